package jit

import (
	"fmt"
	"os"

	"github.com/gokiln/kiln"
	"github.com/gokiln/kiln/internal/compiler/emulate"
	"github.com/gokiln/kiln/internal/compiler/interp"
	"github.com/gokiln/kiln/internal/compiler/opt"
	"github.com/gokiln/kiln/internal/compiler/tiles"
	"github.com/gokiln/kiln/internal/runtime/host"
	"github.com/gokiln/kiln/ir"
)

func interpret(source *ir.Kernel) (*interp.Program, error) {
	k := source.Clone()
	if !tiles.Used(k) {
		opt.Simplify(k)
	} else if _, err := tiles.Expand(k, tiles.Unit{}); err != nil { // no later pass knows of tiles
		return nil, err
	}
	if err := emulate.Expand(k, accurateOnHost); err != nil {
		return nil, err
	}
	return interp.Compile(k)
}

// accurateOnHost refuses the functions for which Go's math package can be off by many ulps.
func accurateOnHost(_ *ir.Kernel, v *ir.Value) bool {
	return v.Type.Scalar() != ir.F64 || v.Op != ir.OpPow && v.Op != ir.OpSin && v.Op != ir.OpCos
}

// programFor holds the kernel to the CPU device's limits, as a GPU's driver does to its own.
func (k *Kernel) programFor(q kiln.Queue) (*interp.Program, error) {
	group, limit := k.source.Group, host.QueueOf(q).Device().Info.MaxGroupThreads
	if threads := group[0] * group[1] * group[2]; threads > limit {
		return nil, fmt.Errorf("%w: a group of %d threads is past the device's limit of %d", kiln.ErrUnsupported, threads, limit)
	}
	return k.interpreted()
}

func (k *Kernel) bind(q kiln.Queue, size [3]int, args []interp.Arg) (*interp.Job, error) {
	program, err := k.programFor(q)
	if err != nil {
		return nil, err
	}
	return program.Bind(interp.Launch{Extent: size, Args: args, Lanes: host.QueueOf(q).Device().Info.Lanes, Output: os.Stderr})
}
