package lower

import (
	"errors"

	"github.com/gokiln/kiln/internal/compiler/opt"
	"github.com/gokiln/kiln/internal/compiler/tiles"
	"github.com/gokiln/kiln/ir"
)

// checkTiles is Check for a kernel that has tiles.
func checkTiles(k *ir.Kernel) error {
	k = k.Clone()
	tiles.Outline(k)
	if err := opt.Simplify(k); err != nil {
		return err
	}
	errs := []error{refusals(k)}
	for _, err := range tiles.Disagreements(k) {
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}

// expandTiles returns the shared arrays that tiles brought in.
func expandTiles(p *opt.Pipeline, k *ir.Kernel, u tiles.Unit) (arrays []*ir.Memory) {
	p.Fail(tiles.CheckSource(k))
	if !tiles.Used(k) {
		return nil
	}
	p.Fail(checkTiles(k))
	p.Run(opt.Pass{Name: "tiles", Run: func(k *ir.Kernel) {
		var err error
		arrays, err = tiles.Expand(k, u)
		p.Fail(err)
	}})
	return arrays
}
