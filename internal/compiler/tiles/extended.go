package tiles

import (
	"slices"

	"github.com/gokiln/kiln/internal/abi/intrinsic"
	"github.com/gokiln/kiln/ir"
)

// An extended unit lets a subgroup that holds whole rows reduce them, and multiply by them, on its own.

// maxKept is the most elements, for each thread, of a loaded tile that is better off in registers.
const maxKept = 128

// keepFactors takes out of shared memory each left factor that is loaded once for a loop of products.
func (l *layout) keepFactors(s *survey) {
	rows := l.Side * l.threads / l.Lanes
	if slices.ContainsFunc(s.products, func(v *ir.Value) bool { return s.view(v.Args[0]).Rows < rows }) {
		return
	}
	for _, t := range s.tiles {
		if t.left && !t.notLeft && len(t.walks) == 0 && t.loopsAtLoad < t.loopsAtProduct && t.Rows*t.Cols <= maxKept*l.threads {
			t.other = true
		}
	}
}

func (e *expander) newKept(t *tile) {
	if e.Extended && e.peers(1) == 1 && t.left && !t.staged() {
		t.kept = e.numberFragments(t)
	}
}

// keep brings up to date the left factors that stand for t's slots.
func (e *expander) keep(t *tile) {
	for i, number := range t.kept {
		args := []*ir.Value{number, e.u32(int(t.Elem))}
		for _, x := range e.getAll(t.slots[i*e.parts:][:e.parts]) {
			args = append(args, e.Convert(ir.F32, x))
		}
		e.signal(intrinsic.FragmentKeep, e.numbered, args...)
	}
}

// loadKept has a branch for the sake of NVIDIA's driver, which otherwise holds the elements
// as float32, and narrows them again for each product.
func (e *expander) loadKept(t *tile, w window) {
	e.If(e.inside(w, [2]place{{base: e.u32(0)}, {base: e.u32(0)}}), func() {
		e.loadSlots(t, w)
		e.keep(t)
	}, func() {
		e.clear(t)
		e.keep(t)
	})
}

func (e *expander) reducesFragments(x view, along int) bool {
	return e.Extended && x.Elem == ir.F32 && x.size()[along] > 1
}

// acrossFragments returns a result for each list of elements. The lists come in runs, one for each part of a fragment.
func (e *expander) acrossFragments(op ir.Op, lists [][]*ir.Value, along int) (results []*ir.Value) {
	for parts := range slices.Chunk(lists, e.parts) {
		args := append([]*ir.Value{e.u32(int(op)), e.u32(along)}, slices.Concat(parts...)...)
		results = append(results, e.lanes(e.target(intrinsic.FragmentReduce, ir.F32.Vector(e.parts), e.numbered, args...))...)
	}
	return results
}
