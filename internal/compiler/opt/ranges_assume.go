package opt

import (
	"math"
	"slices"

	"github.com/gokiln/kiln/internal/compiler/linear"
	"github.com/gokiln/kiln/ir"
)

// What a condition says of the values in it, and how that is undone when the walk leaves its arm.

func (r *ranges) mark() int { return len(r.undo) }

// restore forgets what was assumed since a mark.
func (r *ranges) restore(mark int) {
	for _, c := range slices.Backward(r.undo[mark:]) {
		if c.above != nil {
			delete(r.less, pairOf(c.v, c.above))
		} else {
			r.entries.Set(c.v, c.old)
		}
	}
	r.undo = r.undo[:mark]
}

// given returns the interval of v where a condition has the given truth.
func (r *ranges) given(cond *ir.Value, truth bool, v *ir.Value) interval {
	defer r.restore(r.mark())
	r.budget = 8
	r.refine(cond, exactly(boolInt(truth)))
	return r.of(v)
}

func (r *ranges) assume(cond *ir.Value, truth bool) {
	r.budget = 512
	r.refine(cond, exactly(boolInt(truth)))
}

// refine records that v lies in s, and what follows for its operands. A contradiction is
// ignored: the code is never reached.
func (r *ranges) refine(v *ir.Value, s interval) {
	old := r.of(v)
	s = s.intersect(old)
	if s == old || s.empty() || r.budget == 0 || !bounded(v.Type) {
		return
	}
	r.budget--
	r.undo = append(r.undo, rangeChange{v: v, old: r.entries.Get(v)})
	r.set(v, s)
	switch v.Op {
	case ir.OpExtent:
		if index := r.positions[v.Imm]; index != nil {
			r.refine(index, interval{0, s.hi - 1})
		}
	case ir.OpNot:
		if v.Type == ir.Bool {
			r.refine(v.Args[0], exactly(1-s.lo))
		}
	case ir.OpAnd:
		if v.Type == ir.Bool && s.lo == 1 {
			r.refine(v.Args[0], s)
			r.refine(v.Args[1], s)
		}
	case ir.OpOr:
		if s.lo >= 0 {
			r.refine(v.Args[0], interval{0, s.hi})
			r.refine(v.Args[1], interval{0, s.hi})
		}
	case ir.OpConvert:
		from := v.Args[0].Type
		keepsValue := r.of(v.Args[0]).within(intervalOf(v.Type)) || from.Bits() == v.Type.Bits() && s.within(intervalOf(from))
		if scalarInt(from) && scalarInt(v.Type) && keepsValue {
			r.refine(v.Args[0], s)
		}
	case ir.OpAdd:
		if x, c := linear.Split(v); c != 0 {
			_, exact := r.exactOffset(v)
			if before, ok := s.sub(exactly(c)); ok && (exact != 0 || before.within(intervalOf(v.Type))) {
				r.refine(x, before)
			}
		}
	case ir.OpMul:
		if x := r.of(v.Args[0]); v.Args[0] == v.Args[1] && s.within(interval{0, math.MaxUint32}) {
			if _, exact := unwrapped(ir.OpMul, v.Type, x, x); exact {
				root := int64(math.Sqrt(float64(s.hi)))
				r.refine(v.Args[0], interval{-root, root})
			}
		}
	case ir.OpEq:
		r.refineEqual(v.Args[0], v.Args[1], s.lo == 1)
	case ir.OpLt:
		r.refineLess(v.Args[0], v.Args[1], s.lo == 1)
	}
}

func (r *ranges) refineEqual(a, b *ir.Value, equal bool) {
	for range 2 {
		switch x, y := r.of(a), r.of(b); {
		case equal:
			r.refine(a, y)
		case y == exactly(x.lo) && !x.exact():
			r.refine(a, interval{x.lo + 1, x.hi})
		case y == exactly(x.hi) && !x.exact():
			r.refine(a, interval{x.lo, x.hi - 1})
		}
		a, b = b, a
	}
}

func (r *ranges) refineLess(a, b *ir.Value, less bool) {
	if !scalarInt(a.Type) {
		return
	}
	low, high, gap := a, b, int64(1)
	if !less {
		low, high, gap = b, a, 0
	}
	if !r.of(high).ordered(a.Type) {
		return
	}
	if a.Type == ir.U64 {
		r.refine(low, natural)
	}
	if x, y := r.of(low), r.of(high); x.ordered(a.Type) && x.lo < math.MaxInt64 && y.hi > math.MinInt64 {
		r.refine(low, interval{x.lo, y.hi - gap})
		r.refine(high, interval{x.lo + gap, y.hi})
		r.relate(a, b, less)
	}
}

func (r *ranges) relate(a, b *ir.Value, less bool) {
	a, b = r.root(a), r.root(b)
	key := pairOf(a, b)
	if _, known := r.less[key]; !known {
		r.less[key] = less
		r.undo = append(r.undo, rangeChange{v: a, above: b})
	}
	// What is below a minimum is below each of its operands.
	if less && b.Op == ir.OpMin && r.budget > 0 {
		r.budget--
		for _, arg := range b.Args {
			if r.of(arg).ordered(b.Type) {
				r.relate(a, arg, true)
			}
		}
	}
}
