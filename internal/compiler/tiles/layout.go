package tiles

import (
	"math/bits"
	"slices"

	"github.com/gokiln/kiln/ir"
)

// A layout says which elements of a tile each thread holds. Along an axis, a thread's places are
// its own base plus offsets that all threads have in common. A tile that is too small to go round is
// held several times over, so one row or one column is at hand wherever a map repeats it.
type layout struct {
	Unit
	traits
	unit    matrixUnit
	threads int      // a power of two; any others in the group repeat the work of the first
	bits    [2][]int // those of the thread's number, or the subgroup's if fragments are square, that count along each axis
}

func log2(n int) int { return bits.Len(uint(n)) - 1 }

func newLayout(u Unit, threads int, s *survey) *layout {
	l := &layout{Unit: u, threads: 1 << log2(threads)}
	l.unit = l.newUnit(s)
	l.unit.describe(s)
	largest, least := [2]int{1, 1}, [2]int{ir.MaxTileSide, ir.MaxTileSide}
	for _, t := range s.tiles {
		for axis, n := range t.size() {
			if !t.staged() && n > 1 {
				largest[axis], least[axis] = max(largest[axis], n), min(least[axis], n)
			}
		}
	}
	count := l.threads
	if u.square() {
		count = l.threads / u.Lanes
	}
	byRows := l.wholeRows && slices.ContainsFunc(s.tiles, func(t *tile) bool { return t.left && !t.staged() })
	// Halving the longer side each time gives the squarest share, which reads the least of the factors.
	for bit := range log2(count) {
		axis := 0
		if !byRows && largest[1]/l.peers(1) > largest[0]/l.peers(0) {
			axis = 1
		}
		if u.square() && 2*l.peers(axis)*u.Side > least[axis] {
			axis = 1 - axis
		}
		l.bits[axis] = append(l.bits[axis], bit)
	}
	return l
}

func (l *layout) peers(axis int) int { return 1 << len(l.bits[axis]) }

// pattern describes an axis: a thread holds run places, step apart, out of every period.
func (l *layout) pattern(axis, size int) (run, step, period int) {
	if size == 1 {
		return 1, 1, 1
	}
	return l.unit.pattern(axis, size)
}

func (l *layout) fits(axis, size int) bool {
	_, _, period := l.pattern(axis, size)
	return period <= size
}

func (l *layout) offsets(axis, size int) (offsets []int) {
	run, step, period := l.pattern(axis, size)
	for start := 0; start < size; start += period {
		for i := range run {
			offsets = append(offsets, start+i*step)
		}
	}
	return offsets
}

// A place is a row or a column: a u32, plus a constant that has no bit in common with it.
type place struct {
	base   *ir.Value
	offset int
}

// A slot is one of a thread's elements: which of its rows and columns, and which part of the fragment.
type slot struct {
	at   [2]int
	part int
}

// A spread is a layout applied to one shape.
type spread struct {
	offsets [2][]int
	parts   int
	bases   [2][]*ir.Value // by part; only once located
}

func (l *layout) spread(t *tile) *spread {
	return &spread{offsets: [2][]int{l.offsets(0, t.Rows), l.offsets(1, t.Cols)}, parts: l.parts}
}

func (s *spread) slots() (all []slot) {
	for i := range s.offsets[0] {
		for j := range s.offsets[1] {
			for part := range s.parts {
				all = append(all, slot{[2]int{i, j}, part})
			}
		}
	}
	return all
}

// index numbers a slot. One of a larger tile finds the element that is repeated there.
func (s *spread) index(x slot) int {
	rows, cols := len(s.offsets[0]), len(s.offsets[1])
	return (x.at[0]%rows*cols+x.at[1]%cols)*s.parts + x.part
}

func (s *spread) place(x slot) (at [2]place) {
	for axis := range at {
		at[axis] = place{s.bases[axis][x.part], s.offsets[axis][x.at[axis]]}
	}
	return at
}

// locate returns a tile's spread with the bases worked out.
func (e *expander) locate(t *tile) *spread {
	s := e.spread(t)
	s.bases = e.unit.bases(e, t.size())
	for axis, size := range t.size() {
		if size == 1 {
			s.bases[axis] = slices.Repeat([]*ir.Value{e.u32(0)}, e.parts)
		}
	}
	return s
}

// peer returns the number along an axis of the thread, or of its subgroup if fragments are square.
func (e *expander) peer(axis int) *ir.Value {
	from, n := e.thread, e.u32(0)
	if e.square() {
		from = e.Subgroup()
	}
	for i, bit := range e.bits[axis] {
		n = e.Or(n, e.And(e.over(from, 1<<(bit-i)), e.u32(1<<i)))
	}
	return n
}
