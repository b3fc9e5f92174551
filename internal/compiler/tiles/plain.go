package tiles

import (
	"slices"

	"github.com/gokiln/kiln/ir"
)

// plainUnit multiplies with scalar arithmetic, on any device.
type plainUnit struct{ *layout }

// maxRun is how many neighbours a thread holds in plain code: one load's worth of float32.
const maxRun = 4

func (u plainUnit) describe(*survey)        { u.traits = traits{team: 1, parts: 1} }
func (plainUnit) multiplies(_, _ view) bool { return true }
func (plainUnit) inRegisters(view) bool     { return false }

func (u plainUnit) pattern(axis, size int) (run, step, period int) {
	run = min(max(size/u.peers(axis), 1), maxRun)
	return run, 1, min(run*u.peers(axis), size)
}

func (u plainUnit) bases(e *expander, size [2]int) (bases [2][]*ir.Value) {
	for axis := range bases {
		run, _, period := u.pattern(axis, size[axis])
		bases[axis] = []*ir.Value{e.times(e.modulo(e.peer(axis), period/run), run)}
	}
	return bases
}

func (plainUnit) arrange(s *storage, _ *tile) {
	if s.turned {
		s.pad(1)
	} else {
		s.pad(maxRun)
	}
}

func (u plainUnit) lanesAlong(_ *expander, axis, size int) laneSet {
	run, _, _ := u.pattern(axis, size)
	return laneSet{places: run}
}

func (plainUnit) storing(e *expander, t *tile, _ *spread) storeForm { return e.inRuns(t) }

// begin picks the float32 walks that are copied an element at a time, to lie transposed in
// shared memory. A thread's loads then run along the sum, and not along the depth, which keeps far
// fewer registers alive and lets the assembler avoid conflicts between their banks.
func (plainUnit) begin(e *expander) {
	const worthwhile = 64 // sums for each thread
	if e.layout.Shared == 0 {
		return
	}
	for _, t := range e.tiles {
		t.turned = t.staged() && t.Elem == ir.F32 && len(t.walks) > 0 && t.walks[0].Mem.Space == ir.Buffer
	}
	for _, v := range e.products {
		sum := v.Args[0].TileShape()
		for axis, arg := range v.Args[1:] {
			x := e.view(arg)
			x.turned = x.turned && x.transposed == (axis == 1) && sum.Rows*sum.Cols >= worthwhile*e.threads
		}
	}
}

// multiply gives each thread the outer products of a few columns of a and rows of b at a time.
func (plainUnit) multiply(e *expander, p *product) {
	s, step, unrolled := e.locate(p.sum), min(p.depth, maxRun), min(p.depth, maxRun)
	if p.factors[0].Elem == ir.F32 {
		unrolled = min(p.depth, 4*maxRun) // so that one step's loads overlap another's arithmetic
		if !p.deep(0) && !p.deep(1) {
			step = 1 // nothing is gained by reading ahead in depth
		}
	}
	// Adding up each block of a deep float32 product on its own cuts the rounding error to a third.
	// It takes a second set of registers, so large sums go without.
	const deep, small = 64, 32
	blocked := p.factors[0].Elem == ir.F32 && p.depth >= deep && len(p.sum.slots) <= small
	e.rolled(p.depth, unrolled, func(first *ir.Value) {
		before := e.getAll(p.sum.slots)
		sums := slices.Clone(before)
		for k := 0; k < unrolled; k += step {
			a, b := e.plainFactor(p, s, 0, place{first, k}, step), e.plainFactor(p, s, 1, place{first, k}, step)
			for d := range step {
				for i, x := range s.slots() {
					if left, right := a[x.at[0]][d], b[x.at[1]][d]; blocked && k+d == 0 {
						sums[i] = e.Mul(left, right)
					} else if p.sum.Elem.IsFloat() {
						sums[i] = e.Op(ir.OpMaybeFMA, left, right, sums[i])
					} else {
						sums[i] = e.MulAdd(left, right, sums[i])
					}
				}
			}
		}
		for i := 0; blocked && i < len(sums); i++ {
			sums[i] = e.Add(before[i], sums[i])
		}
		e.setAll(p.sum.slots, sums)
	})
}

// plainFactor reads, for each of the thread's places along an axis, a factor's next few elements in depth.
func (e *expander) plainFactor(p *product, s *spread, axis int, from place, count int) [][]*ir.Value {
	values := make([][]*ir.Value, len(s.offsets[axis]))
	read := func(i, d, lanes int) (widened []*ir.Value) {
		at := e.factorAt(p, axis, place{s.bases[axis][0], s.offsets[axis][i]}, place{from.base, from.offset + d})
		for _, lane := range e.lanes(e.read(p.factors[axis].Elem.Vector(lanes), at)) {
			widened = append(widened, e.Convert(p.sum.Elem, lane))
		}
		return widened
	}
	if p.deep(axis) {
		for i := range values {
			values[i] = read(i, 0, count)
		}
		return values
	}
	run, _, _ := e.pattern(axis, p.sum.size()[axis])
	for d := range count {
		for i := 0; i < len(values); i += run {
			for j, v := range read(i, d, run) {
				values[i+j] = append(values[i+j], v)
			}
		}
	}
	return values
}
