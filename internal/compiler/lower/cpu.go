package lower

import (
	"slices"

	"github.com/gokiln/kiln/internal/abi"
	"github.com/gokiln/kiln/internal/abi/params"
	"github.com/gokiln/kiln/internal/compiler/edit"
	"github.com/gokiln/kiln/internal/compiler/pass"
	"github.com/gokiln/kiln/ir"
)

// ForCPU is a kernel that is lowered for a CPU's back end. Unlike a GPU's, that has the kernel's
// rank and parameters as they were, and deals with checks, prints and OpUniform itself.
type ForCPU struct {
	Kernel     *ir.Kernel
	Fallbacks  map[*ir.Block]bool // arms that run only when a guard fails
	Rare       map[*ir.Block]bool // arms for the special cases of maths functions
	Zeroed     []*ir.Memory       // shared arrays that must start as zeros
	Offsets    []int              // of each parameter in the argument block
	Axes, Size int                // of the argument block
}

// forGPUs names the optimiser's passes that a CPU does better without. They serve threads that have
// registers to spare and hide each other's loads, and they would obscure which indices are neighbours.
var forGPUs = []string{"tighten", "unroll-partly", "speculate", "wrapping", "divide", "vectorize"}

// CPU lowers a copy of a verified kernel.
func CPU(source *ir.Kernel, t Target, options abi.MachineOptions) (*ForCPU, error) {
	k := source.Clone()
	if err := clearFindings(k); err != nil {
		return nil, err
	}
	l := newLowering(k, t)
	l.optimizer.AnyAlignment, l.optimizer.SlowStrides = true, true
	l.rare = map[*ir.Block]bool{}
	all := l.pipeline()
	named := func(name string) int { return slices.IndexFunc(all, func(p pass.Pass) bool { return p.Name == name }) }
	first := named("tiles") + 1
	passes := slices.Concat(all[:first], []pass.Pass{
		{Name: "confine", Run: edit.Confine, When: func(*ir.Kernel) bool { return options.Confine }},
		{Name: "keep-rolled", Run: keepRolled, When: converges},
		{Name: "lanes", Run: func(k *ir.Kernel) { fixLanes(k, options.Lanes) }, When: func(*ir.Kernel) bool { return !l.element }},
	}, all[first:named(firstLowering)+1], all[named("emulate"):named("places")])
	runner := pass.Runner{Kernel: k, Label: t.Name}
	if err := runner.Run(slices.DeleteFunc(passes, func(p pass.Pass) bool { return slices.Contains(forGPUs, p.Name) })...); err != nil {
		return nil, err
	}
	fixLanes(k, options.Lanes) // emulation asks again
	r := &ForCPU{Kernel: k, Fallbacks: l.optimizer.Fallbacks, Rare: l.rare, Axes: abi.Axes(k.Rank)}
	r.Zeroed = slices.DeleteFunc(l.zeroed, func(m *ir.Memory) bool { return !slices.Contains(k.Arrays, m) })
	r.Offsets, r.Size = params.Offsets(k)
	return r, nil
}

// keepRolled keeps a loop that has barriers and other loops from being unrolled. A CPU repeats its code for each gang.
func keepRolled(k *ir.Kernel) {
	var contents edit.Contents
	for v := range k.Body.All() {
		if v.Op == ir.OpLoop && contents.Of(v).Has(edit.GroupOps) && contents.Of(v.Blocks[0].Values...).Has(edit.Loops) {
			v.Flags |= ir.NoUnroll
		}
	}
}

// fixLanes makes the size of a subgroup a constant.
func fixLanes(k *ir.Kernel, lanes int) {
	if k.Rank > 0 {
		return
	}
	edit.Rewrite(k, k.Body, func(b *ir.Builder, v *ir.Value) *ir.Value {
		switch v.Op {
		case ir.OpLanes:
			return b.Int(ir.U32, int64(lanes))
		case ir.OpSubgroups:
			return b.Int(ir.U32, int64((edit.Threads(k)+lanes-1)/lanes))
		}
		return v
	})
}
