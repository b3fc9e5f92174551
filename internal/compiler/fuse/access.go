package fuse

import (
	"cmp"
	"slices"

	"github.com/gokiln/kiln/internal/compiler/edit"
	"github.com/gokiln/kiln/ir"
)

// A track is the bytes that each index may reach: those of the index zero, moved by each axis times its slope.
// With no slopes, every index may reach all of them.
type track struct {
	first  span
	slopes [3]int64
}

// An access is an instruction that reaches a buffer.
type access struct {
	*ir.Value
	track
	hull span // of all indices
	// plain says that it is a load or a store of a scalar, at one place for each index, which is
	// inside the buffer even for the indices that never get to it.
	plain bool
}

func (s *survey) access(v *ir.Value) {
	at, t := s.position(v), edit.Accessed(v)
	if v.Mem.Space != ir.Buffer {
		if s.confined && !(fits(at.interval, v, v.Mem.Size()) && aligned(v)) {
			s.suspect(v)
		}
		return
	}
	view, size := s.view(v.Mem), int64(t.Size())
	if s.confined && !(fits(at.interval, v, view.size()) && aligned(v) && v.Mem.Elem.Scalar().Size() >= t.Scalar().Size()) {
		s.suspect(v)
	}
	// A check, or the promise of "unchecked", keeps the access inside its buffer.
	inside := interval{0, view.size() - size}.within(at.interval)
	a := access{Value: v, hull: span{view.lo + inside.lo, view.lo + inside.hi + size}}
	a.first = a.hull
	if (interval{-maxReach, maxReach}).holds(at.reach(boxOf(s.Extent))) {
		a.track = track{span{view.lo + at.rest.lo, view.lo + at.rest.hi + size}, at.slopes}
		a.plain = at.rest.exact() && fits(at.reach(boxOf(s.Extent)), v, view.size()) && !v.Op.Atomic() && t.Lanes() == 1
	}
	s.found.accesses = append(s.found.accesses, a)
}

func (a *access) typ() ir.Type { return edit.Accessed(a.Value) }

// maxReach keeps sums of positions from overflowing.
const maxReach = 1 << 48

func aligned(v *ir.Value) bool {
	return (v.Scale|v.Offset)%int64(edit.Accessed(v).Scalar().Size()) == 0
}

// over returns the bytes that the indices below an extent reach.
func (t track) over(extent [3]int) span {
	moved := number{slopes: t.slopes}.reach(boxOf(extent)).within(interval{-1 << 60, 1 << 60})
	return span{t.first.lo + moved.lo, t.first.hi + moved.hi}
}

// private reports whether no byte that one index reaches by t is reached by another index by other.
// It finds that the two together are a block, which each axis in turn moves clear of itself.
func (t track) private(other track, extent [3]int) bool {
	if t.slopes != other.slopes {
		return false
	}
	axes := [3]int{0, 1, 2}
	stride := func(axis int) int64 { return max(t.slopes[axis], -t.slopes[axis]) }
	slices.SortFunc(axes[:], func(a, b int) int { return cmp.Compare(stride(a), stride(b)) })
	block := exactly(max(t.first.hi, other.first.hi) - min(t.first.lo, other.first.lo))
	for _, axis := range axes {
		if extent[axis] > 1 && stride(axis) < block.hi {
			return false
		}
		block = block.plus(exactly(stride(axis)).times(exactly(int64(extent[axis] - 1))))
	}
	return true
}

// dense reports whether the indices below an extent reach neighbouring bytes, in order.
func (t track) dense(extent [3]int) bool {
	stride := t.first.size()
	for axis, n := range extent {
		if n > 1 && t.slopes[axis] != stride {
			return false
		}
		stride *= int64(n)
	}
	return true
}

// commute reports whether two atomic operations give the same bits in either order.
func commute(a, b *ir.Value) bool {
	ops := []ir.Op{ir.OpAtomicAdd, ir.OpAtomicMin, ir.OpAtomicMax, ir.OpAtomicAnd, ir.OpAtomicOr, ir.OpAtomicXor}
	return a.Op == b.Op && a.Type == b.Type && a.Type.IsInt() && slices.Contains(ops, a.Op)
}

// uses reports whether any instruction looks at the result of v.
func (s *Source) uses(v *ir.Value) bool {
	for user := range s.kernel.Body.All() {
		if slices.Contains(user.Args, v) {
			return true
		}
	}
	return false
}

// An order is what one launch does on a track, for every index.
type order struct {
	fills   bool // it is sure to store there, unless it faults
	exposed bool // it may load what was there before
}

// orderOn follows the given accesses, which are all on one track, through the kernel.
func (l *launch) orderOn(accesses []*ir.Value) order {
	o := order{fills: true}
	// walk returns whether there has been a store when the block yields. That is true of one that never does.
	var walk func(block *ir.Block, stored bool) bool
	walk = func(block *ir.Block, stored bool) bool {
		for _, v := range block.Values {
			outcome, known := l.outcomes[v]
			switch {
			case v.Op == ir.OpReturn:
				o.fills = o.fills && stored
			case v.Op == ir.OpLoop:
				walk(v.Blocks[0], stored)
			case v.Op == ir.OpIf && known && outcome:
				stored = walk(v.Blocks[0], stored)
			case v.Op == ir.OpIf && known:
				stored = walk(v.Blocks[1], stored)
			case v.Op == ir.OpIf:
				first, second := walk(v.Blocks[0], stored), walk(v.Blocks[1], stored)
				stored = first && second
			case v.Mem == nil || !slices.Contains(accesses, v):
			case v.Op == ir.OpStore:
				stored = true
			default:
				o.exposed = o.exposed || !stored
			}
		}
		return stored || !edit.Yields(block)
	}
	walk(l.kernel.Body, false)
	return o
}

// fills reports whether the launch is sure to store to all of some bytes.
func (l *launch) fills(bytes span) bool {
	if l.facts == nil || l.kernel.Rank == 0 || l.Limited {
		return false
	}
	for _, a := range l.accesses {
		if a.plain && a.Op == ir.OpStore && a.dense(l.Extent) && a.over(l.Extent).holds(bytes) {
			var same []*ir.Value
			for _, other := range l.accesses {
				if other.plain && other.track == a.track {
					same = append(same, other.Value)
				}
			}
			return l.orderOn(same).fills
		}
	}
	return false
}
