package lower

import (
	"slices"

	"github.com/gokiln/kiln/internal/compiler/edit"
	"github.com/gokiln/kiln/ir"
)

// A device serves the atomic operations on one word one after another, so a counter that all indices
// append to sets a kernel's speed. Devices' compilers make one addition of a subgroup's. This makes one
// of a thread's, for all of its indices, and gives each the value that it would have seen in their order.

// A tally is an integer addition to a word that the whole launch shares, as a step of a path.
type tally struct {
	add *ir.Value
	arm *ir.Block // of the step, if it is a conditional and the addition is the first thing that this arm does
}

func tallyOf(v *ir.Value) (t tally, ok bool) {
	t.add = v
	for i, arm := range v.Blocks {
		first := arm.Values[slices.IndexFunc(arm.Values, func(v *ir.Value) bool { return !v.Op.Pure() })]
		if first.Op == ir.OpAtomicAdd && isPositive(first.Args[1]) && !edit.Summarize(v.Blocks[1-i].Values...).Has(edit.Atomics) {
			t = tally{first, arm}
		}
	}
	return t, t.add.Op == ir.OpAtomicAdd && t.add.Imm == ir.Relaxed && t.add.Type.IsInt() && t.add.Args[0].Op == ir.OpConst
}

// isPositive reports whether v is a constant above zero, and so small that a thread's total cannot wrap around to zero.
func isPositive(v *ir.Value) bool {
	n, _ := v.Int()
	return 0 < n && n < 1<<24
}

// emit emits the step for each index, with one addition for all, which it returns.
func (t tally) emit(b *ir.Builder, step *ir.Value, copiers []edit.Copier) *ir.Value {
	b.Pos = t.add.Pos
	zero := b.Int(t.add.Type, 0)
	total, before := zero, make([]*ir.Value, len(copiers))
	for n, c := range copiers {
		amount := c.Get(t.add.Args[1])
		if t.arm != nil {
			amount = b.Select(b.Eq(c.Get(step.Args[0]), b.Bool(t.arm == step.Blocks[0])), amount, zero)
		}
		before[n], total = total, b.Add(total, amount)
	}
	add := *t.add
	add.Args = []*ir.Value{add.Args[0], total}
	old := b.Emit(add)
	for n, c := range copiers {
		seen := b.Add(old, before[n])
		if t.arm == nil {
			c[step] = seen
			continue
		}
		c[t.add] = seen
		whole := t.arm.Values
		t.arm.Values = slices.DeleteFunc(slices.Clone(whole), func(v *ir.Value) bool { return v == t.add })
		c.Copy(b, step)
		t.arm.Values = whole
	}
	return old
}

// skipEmptyTallies lets a subgroup that has nothing to add skip the addition, as most do if few indices append.
// Its lanes decide together, since compilers join their additions only if all of them take part.
func (l *lowering) skipEmptyTallies(k *ir.Kernel) {
	l.VotesApart = true
	edit.Rewrite(k, k.Body, func(b *ir.Builder, v *ir.Value) *ir.Value {
		if !slices.Contains(l.tallies, v) {
			return v
		}
		zero := b.Int(v.Type, 0)
		b.If(b.Op(ir.OpSubgroupAny, b.Ne(v.Args[1], zero)),
			func() { edit.End(b, ir.OpYield, b.Emit(*v)) }, func() { edit.End(b, ir.OpYield, zero) })
		return edit.AddResult(k, edit.Last(b), v.Type)
	})
}
