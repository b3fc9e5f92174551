package algo

import (
	"iter"
	"math/bits"

	"github.com/gokiln/kiln"
	"github.com/gokiln/kiln/gpu"
)

// A team of threads works on each row, and holds it in registers if it can. The team is made of
// squads, and each squad takes a run of the row. So only the squad at the end of the row tests
// what is in range, and those past the end do nothing.
const (
	squad      = 32 // threads, whatever the size of a subgroup
	rowItems   = 16 // that a thread holds
	shortItems = 8  // the same where a team is one squad or less

	shortRow = squad * shortItems
	heldRow  = threads * rowItems // the rest of a longer one is read twice
)

// A rowClass is a range of lengths that has its own kernels.
type rowClass int

const (
	short rowClass = iota
	medium
	long
)

func (c rowClass) items() int {
	if c == short {
		return shortItems
	}
	return rowItems
}

// A teaming says how the threads of a group share out rows.
type teaming struct {
	cols     int
	teamBits uint8 // the logarithm of a team's threads
}

// planRows returns the launcher for the class of a matrix's rows, with the grid and the teaming to give it.
func planRows[F any](rows, cols int, launchers ...F) (F, kiln.Grid, teaming) {
	class := long
	if cols <= shortRow {
		class = short
	} else if cols <= heldRow {
		class = medium
	}
	teamBits := bits.Len(uint(min(ceilDiv(cols, class.items()), threads) - 1))
	return launchers[class], kiln.Groups(ceilDiv(rows, threads>>teamBits)), teaming{cols, uint8(teamBits)}
}

// A share is one thread's part of a row: the elements that are stride apart, from a first column.
type share struct {
	gpu.Thread
	class                rowClass
	row, cols, items     int
	team, stride, column uint32
}

// shareOf repeats the limits of the class, so that the compiler knows them.
func shareOf(t gpu.Thread, class rowClass, shape teaming) share {
	squadBits, groupBits := uint32(bits.Len(squad-1)), uint32(bits.Len(threads-1))
	teamBits, stride := groupBits, uint32(squad)
	switch class {
	case short:
		teamBits = min(uint32(shape.teamBits), squadBits)
		stride = 1 << teamBits
	case medium:
		teamBits = max(min(uint32(shape.teamBits), groupBits), squadBits)
	}
	me := uint32(t.Local().X)
	row, member := t.Group().X*int(uint32(threads)>>teamBits)+int(me>>teamBits), me&(1<<teamBits-1)
	column := member/squad*squad*uint32(class.items()) + member%squad
	return share{t, class, row, shape.cols, class.items(), 1 << teamBits, stride, column}
}

// inMatrix returns the thread's row, from its first column.
func inMatrix[T any](s share, matrix []T) []T {
	start := s.row * s.cols
	return after(upTo(matrix, start+s.cols), start+int(s.column))
}

// each yields the numbers and the places of the items that fit in a part of a row.
func (s share) each(length int) iter.Seq2[int, int] {
	return func(yield func(i, at int) bool) {
		if length > (s.items-1)*int(s.stride) {
			for i := range s.items {
				yield(i, i*int(s.stride))
			}
		} else if length > 0 {
			for i := range s.items {
				if at := i * int(s.stride); at < length {
					yield(i, at)
				}
			}
		}
	}
}

// beyond yields how far along each further batch of the thread's items is, in a row too long to hold.
func (s share) beyond(length int) iter.Seq[int] {
	return func(yield func(int) bool) {
		for at := heldRow; s.class == long && at < length && yield(at); at += heldRow {
		}
	}
}

type batch [rowItems]float32

// loadBatch puts filler in place of the items past the end of the row.
func loadBatch[T Real](s share, part []T, filler float32) (b batch) {
	var loaded [rowItems]T
	for i := range s.items {
		loaded[i] = gpu.Convert[T](filler)
	}
	for i, at := range s.each(len(part)) {
		loaded[i] = part[at]
	}
	for i := range s.items {
		b[i] = gpu.Convert[float32](loaded[i])
	}
	return b
}

func storeBatch[T Real](s share, part []T, b batch) {
	var narrowed [rowItems]T
	for i := range s.items {
		narrowed[i] = gpu.Convert[T](b[i])
	}
	for i, at := range s.each(len(part)) {
		part[at] = narrowed[i]
	}
}

// reduce gives each member of a team the combination of their v. The order of two does not matter to combine.
func (s share) reduce(v, none float32, combine func(a, b float32) float32) float32 {
	lanes := uint32(min(s.Lanes(), squad))
	v = s.butterfly(v, min(s.team, lanes), combine)
	if s.team <= lanes {
		return v
	}
	// Each lane fetches the results of other subgroups, from a different bank of shared memory.
	cells := gpu.Shared[[threads]float32](s.Thread)
	me, width := uint32(s.Local().X), min(uint32(threads)>>bits.TrailingZeros32(lanes), lanes)
	cells[me] = v
	s.Barrier()
	for part, first := me&(width-1), uint32(0); first < threads; first += lanes * lanes {
		if at := first + part*(lanes+1); at < s.team {
			none = combine(none, cells[(me&^(s.team-1)+at)%threads])
		}
	}
	return s.butterfly(none, width, combine)
}

func (s share) butterfly(v float32, lanes uint32, combine func(a, b float32) float32) float32 {
	for distance := 1; distance < squad; distance *= 2 {
		if uint32(distance) < lanes {
			v = combine(v, gpu.SubgroupShuffle(s.Thread, v, s.Lane()^distance))
		}
	}
	return v
}
