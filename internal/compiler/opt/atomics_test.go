package opt_test

import (
	"testing"

	"github.com/gokiln/kiln/internal/compiler/interp"
	"github.com/gokiln/kiln/internal/compiler/lower"
	"github.com/gokiln/kiln/internal/test/irtrial"
	"github.com/gokiln/kiln/ir"
)

// A prober writes kernels that claim slots of a table in a loop.
type prober struct {
	*ir.Builder
	table, counter, out *ir.Memory
}

func (p prober) word(n int64) *ir.Value { return p.Int(ir.I32, n) }

func (p prober) ticket() *ir.Value {
	return p.Atomic(ir.OpAtomicAdd, p.counter, p.Int(ir.I64, 0), p.word(1))
}

func TestChainsOfAtomics(t *testing.T) {
	for name, c := range map[string]struct {
		claimed func(p prober, slot *ir.Value)
		fenced  bool
	}{
		"a count":                   {claimed: func(p prober, slot *ir.Value) { p.Atomic(ir.OpAtomicAdd, p.counter, slot, p.word(1)) }},
		"a list":                    {claimed: func(p prober, _ *ir.Value) { p.Store(p.out, p.ticket(), p.word(1)) }},
		"the thread's own":          {claimed: func(p prober, _ *ir.Value) { p.Store(p.out, p.Index(0), p.word(1)) }},
		"a load after its swap":     {claimed: func(p prober, slot *ir.Value) { p.Print("{}", p.Atomic(ir.OpAtomicLoad, p.table, slot)) }},
		"a load of another word":    {func(p prober, slot *ir.Value) { p.Print("{}", p.Atomic(ir.OpAtomicLoad, p.counter, slot)) }, true},
		"a store that is published": {func(p prober, slot *ir.Value) { p.Store(p.out, slot, p.word(1)) }, true},
		"a plain load of the table": {func(p prober, _ *ir.Value) { p.Print("{}", p.Load(p.table, p.Index(0))) }, true},
		"a ring":                    {func(p prober, _ *ir.Value) { p.Store(p.out, p.And(p.ticket(), p.word(7)), p.word(1)) }, true},
		"a lock": {func(p prober, slot *ir.Value) {
			p.Store(p.out, slot, p.word(1))
			p.Atomic(ir.OpAtomicStore, p.table, slot, p.word(0))
		}, true},
	} {
		b := ir.NewElementKernel("probe", 1)
		p := prober{b, b.Output("table", ir.I32), b.Output("counter", ir.I32), b.Output("out", ir.I32)}
		b.For(b.Int(ir.I64, 0), b.Len(p.table), func(slot *ir.Value) {
			old := b.Atomic(ir.OpAtomicCAS, p.table, slot, p.word(0), p.word(1))
			b.If(b.Eq(old, p.word(0)), func() { c.claimed(p, slot) }, nil)
		})
		b.Return()
		zeros := func() interp.Arg { return irtrial.Words(make([]int32, 8)...) }
		variants, _ := optimize(t, b.Kernel, lower.Target{Fences: true}, interp.Launch{Extent: [3]int{1}, Args: []interp.Arg{zeros(), zeros(), zeros()}})
		fenced, waits := false, false
		for v := range variants.Fast.All() {
			fenced = fenced || v.Op.Atomic() && v.Imm == ir.Ordered
			waits = waits || v.Op == ir.OpReturn
		}
		if fenced != c.fenced || waits == fenced {
			t.Errorf("%s: fences %v and waits %v:\n%v", name, fenced, waits, b.Kernel)
		}
	}
}
