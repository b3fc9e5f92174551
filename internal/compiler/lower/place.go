package lower

import (
	"github.com/gokiln/kiln/internal/abi"
	"github.com/gokiln/kiln/internal/compiler/edit"
	"github.com/gokiln/kiln/ir"
)

// A fault's report says which index or thread had it. Keeping the index for that would hold registers
// all through a kernel that never faults, so the report asks the device again for the group and the
// thread. That code goes in after the last optimisation, which would share it with the hot path.
// Until then one store marks the spot, and holds which of the thread's indices failed.

// A spread says how an element kernel's thread takes several indices: copies of them along one axis, step apart.
type spread struct{ axis, copies, step int }

// noteCopy records that the checks in code belong to a thread's nth index.
func (l *lowering) noteCopy(n *ir.Value, code ...*ir.Value) {
	for v := range (&ir.Block{Values: code}).All() {
		if v.Op == ir.OpCheck {
			l.copyOf[v] = n
		}
	}
}

// markPlace emits the mark for the first of the checks that failed.
func (l *lowering) markPlace(b *ir.Builder, checks []*ir.Value) {
	var failed *ir.Value
	for i := len(checks) - 1; i >= 0; i-- {
		n := l.copyOf[checks[i]]
		if n == nil {
			n = b.Int(ir.U32, 0)
		}
		if failed != nil && failed != n {
			n = b.Select(checks[i].Args[0], failed, n)
		}
		failed = n
	}
	word(b, ir.OpStore, l.Report, abi.ReportPlace, failed)
}

// reportPlaces replaces the marks.
func (l *lowering) reportPlaces(k *ir.Kernel) {
	if len(l.Program.Sites) == 0 {
		return
	}
	edit.Rewrite(k, k.Body, func(b *ir.Builder, v *ir.Value) *ir.Value {
		if v.Op != ir.OpStore || v.Mem != l.Report || v.Offset != abi.ReportPlace {
			return v
		}
		// The place is still zero. A driver cannot know that, and so cannot keep the hot path's own sums alive for use here.
		zero := word(b, ir.OpAtomicLoad, l.Report, abi.ReportPlace)
		for axis := range l.Program.Axes {
			at := abi.ReportPlace + abi.PlaceStride*int64(axis)
			word(b, ir.OpStore, l.Report, at, b.Add(b.Group(axis), b.Op(ir.OpXor, zero, l.base[axis])))
			if within := l.within(b, axis, v.Args[1]); within != nil {
				word(b, ir.OpStore, l.Report, at+4, within)
			}
		}
		return nil
	})
}

// within returns how far along an axis the thread's nth index lies from its group's first.
// It is nil where that is always zero, as the report is already.
func (l *lowering) within(b *ir.Builder, axis int, n *ir.Value) *ir.Value {
	s := l.spread
	switch {
	case s.copies > 1 && axis == s.axis && s.step == 1:
		return b.Add(b.Mul(b.Local(axis), b.Int(ir.U32, int64(s.copies))), n)
	case s.copies > 1 && axis == s.axis:
		return b.Add(b.Mul(n, b.Int(ir.U32, int64(s.step))), b.Local(axis))
	case b.Kernel.Group[axis] > 1:
		return b.Local(axis)
	}
	return nil
}
