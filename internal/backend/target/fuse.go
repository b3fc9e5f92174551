package target

import (
	"crypto/sha256"
	"fmt"
	"slices"

	"github.com/gokiln/kiln/internal/abi"
	"github.com/gokiln/kiln/internal/compiler/fuse"
	"github.com/gokiln/kiln/ir"
)

// Fuse implements abi.Fuser.
func (*Kernel) Fuse(steps []abi.Step, device abi.FusingDevice) []abi.Stage {
	stages, err := plan(steps, device)
	if err != nil {
		return slices.Repeat([]abi.Stage{{Steps: 1, Why: err.Error()}}, len(steps))
	}
	return stages
}

func plan(steps []abi.Step, device abi.FusingDevice) (stages []abi.Stage, err error) {
	defer recoverAs(&err, "a graph")
	sources := make([]*fuse.Source, len(steps))
	for i, step := range steps {
		if k, ok := step.Kernel.(*Kernel); ok {
			if sources[i], err = k.fusible(); err != nil {
				return nil, fmt.Errorf("kernel %s: %w", step.Name, err)
			}
		}
	}
	for _, stage := range fuse.Plan(steps, sources, device) {
		if recipe := stage.Recipe; recipe != nil {
			digest := recipe.Digest()
			stage.Code = &Kernel{Digest: func() [sha256.Size]byte { return digest }, Source: recipe.Build, Confine: recipe.Confined()}
			stage.Key = string(digest[:])
		}
		stages = append(stages, stage.Stage)
	}
	return stages, nil
}

func (k *Kernel) fusible() (*fuse.Source, error) {
	if known := k.prepared.Load(); known != nil {
		return known.(*fuse.Source), nil
	}
	kernel, err := k.Source()
	if err != nil {
		return nil, err
	}
	source, err := fuse.NewSource(kernel, k.Digest(), k.Confine)
	if err == nil {
		k.prepared.Store(source)
	}
	return source, err
}

// Limited implements abi.Fuser.
func (k *Kernel) Limited() (abi.Code, error) {
	source, err := k.Source()
	if err == nil {
		source, err = fuse.Limit(source)
	}
	if err != nil {
		return nil, err
	}
	return &Kernel{
		Digest:  func() [sha256.Size]byte { return sha256.Sum256(fmt.Appendf(nil, "limited %x", k.Digest())) },
		Source:  func() (*ir.Kernel, error) { return source, nil },
		Confine: k.Confine,
	}, nil
}
