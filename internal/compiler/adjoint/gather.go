package adjoint

import (
	"github.com/gokiln/kiln/internal/compiler/edit"
	"github.com/gokiln/kiln/ir"
)

// Where an index loads from five cells, its gradient adds to five, as do its neighbours', and that takes atomics.
// So a stencil's gradient is turned inside out, into two kernels:
//
//	gather: index q runs the way back for each neighbour that has loaded q's cell, and adds their shares up
//	rest:   index p does all that is left, which away from the borders is to clear the adjoints of what it stored
//
// The share of a tap of index p is gathered if no two indices own one cell, p + shift is inside the extent, and the load
// reads the cell of p + shift. Both kernels test that, so a wrong guess costs only time.

// pays reports whether running each index's way back several times costs less than the atomics would.
func (s *stencil) pays(gather, whole *Gradient) bool {
	const atomicCost = 60
	size := func(g *Gradient) int { return edit.Summarize(g.Kernel.Body.Values...).Size }
	return size(gather) <= 2*size(whole)+atomicCost*len(s.taps)
}

func (s *stencil) gather(w *writer) {
	w.Kernel.Name = w.tree.kernel.Name + ".gather" + Suffix
	w.readsOnly = true
	var own []*ir.Value
	for axis := range w.Kernel.Rank {
		own = append(own, w.Index(axis))
	}
	w.If(s.cellsDiffer(w), func() {
		totals := map[*cellField]*ir.Memory{}
		for _, f := range s.fields {
			totals[f] = w.round.emptySum(f.float)
		}
		for _, by := range s.shifts {
			w.divert = func(load, g *ir.Value) {
				if t := s.taps[load]; t != nil && t.shift == by {
					g = w.Select(t.hits(w, load, own), g, w.Int(g.Type, 0))
					w.Set(totals[t.field], w.Add(w.Get(totals[t.field]), g))
				}
			}
			var inside *ir.Value
			w.indices, inside = w.neighbour(own, by, ir.OpSub)
			w.If(inside, w.thread, nil)
		}
		for _, f := range s.fields {
			f.add(w, own, w.Get(totals[f]))
		}
	}, nil)
}

func (s *stencil) rest(w *writer) {
	w.eachIndexInStrides(func() {
		owners, gathered := map[*shift][]*ir.Value{}, map[*shift]*ir.Value{}
		differ := s.cellsDiffer(w)
		allGathered := differ
		for _, by := range s.shifts {
			var inside *ir.Value
			owners[by], inside = w.neighbour(w.indices, by, ir.OpAdd)
			gathered[by], allGathered = w.And(differ, inside), w.And(allGathered, inside)
		}
		thread := func(interior bool) func() {
			return func() {
				w.divert = func(load, g *ir.Value) {
					if t := s.taps[load]; t == nil {
						w.scatter(load, g)
					} else if !interior || !t.exact {
						w.If(w.And(gathered[t.shift], t.hits(w, load, owners[t.shift])), nil, func() { w.scatter(load, g) })
					}
				}
				w.thread()
			}
		}
		// Subgroups that add up must stay together, so those get no way of their own for the interior.
		if w.grouped {
			thread(false)()
		} else {
			w.If(allGathered, thread(true), thread(false))
		}
	})
}

// eachIndexInStrides is eachIndex for code that has little to do at most indices. A GPU would take longer to start
// a thread for each, so a thread takes several along the last axis.
func (w *writer) eachIndexInStrides(body func()) {
	const indicesInThread = 8
	w.eachIndex(func() {
		if w.grouped || w.log != nil {
			body()
			return
		}
		last := w.Kernel.Rank - 1
		w.share = [3]int{1, 1, 1}
		w.share[last] = indicesInThread
		next := w.Var(w.indices[last])
		w.Loop(func() {
			w.indices[last] = w.Get(next)
			w.If(w.isBelow(w.indices[last], w.extent(last)), nil, w.Break)
			w.Set(next, w.Add(w.indices[last], w.Extent(last)))
			body()
		})
	})
}

// neighbour adds a shift to an index, or subtracts it. It also returns whether the result is inside the extent.
func (w *writer) neighbour(index []*ir.Value, by *shift, op ir.Op) (moved []*ir.Value, inside *ir.Value) {
	inside = w.Bool(true)
	for axis, at := range index {
		if len(by[axis]) > 0 {
			at = w.Op(op, at, w.evaluate(by[axis]))
			inside = w.And(inside, w.isBelow(at, w.extent(axis)))
		}
		moved = append(moved, at)
	}
	return moved, inside
}

func (w *writer) extent(axis int) *ir.Value {
	if w.share != [3]int{} {
		return w.scalar(Extent, axis, ir.I64)
	}
	return w.Extent(axis)
}

// isBelow returns whether 0 <= x < limit.
func (w *writer) isBelow(x, limit *ir.Value) *ir.Value {
	return w.Lt(w.Convert(ir.U64, x), w.Convert(ir.U64, limit))
}

// cellsDiffer returns whether no two indices own one cell, as holds if each axis steps over all of the one before.
func (s *stencil) cellsDiffer(w *writer) *ir.Value {
	differ, small := w.Bool(true), w.Int(ir.I64, 1<<31) // so that no product overflows
	for _, g := range s.grids {
		for i := 1; i < len(g.axes); i++ {
			lower, axis := g.axes[i-1], g.axes[i]
			stride, spanned := w.evaluate(g.strides[axis]), w.Mul(w.evaluate(g.strides[lower]), w.extent(lower))
			differ = w.And(differ, w.And(w.isBelow(stride, small), w.Le(spanned, stride)))
			differ = w.And(differ, w.And(w.isBelow(w.extent(lower), small), w.isBelow(w.extent(axis), small)))
		}
	}
	return differ
}

// cellOf returns the number of the cell that an index owns.
func (g *grid) cellOf(w *writer, index []*ir.Value) *ir.Value {
	cell := w.Int(ir.I64, 0)
	for axis, at := range index {
		cell = w.MulAdd(at, w.evaluate(g.strides[axis]), cell)
	}
	return cell
}

// hits returns whether a tap's load reads the cell of an index.
func (t *tap) hits(w *writer, load *ir.Value, owner []*ir.Value) *ir.Value {
	if t.exact {
		return w.Bool(true)
	}
	f, index := t.field, w.Convert(ir.I64, w.value(load.Args[0]))
	if distance := f.offset - load.Offset; load.Scale == f.cell && distance%f.cell == 0 {
		return w.Eq(index, w.Add(f.cellOf(w, owner), w.Int(ir.I64, distance/f.cell)))
	}
	return w.Eq(w.position(place{nil, index, load.Scale, load.Offset}), w.position(place{nil, f.cellOf(w, owner), f.cell, f.offset}))
}

// add adds to the adjoint of the field that an index owns, if the buffer reaches that far.
func (f *cellField) add(w *writer, index []*ir.Value, x *ir.Value) {
	shadow := w.shadow(f.region)
	at := place{shadow, f.cellOf(w, index), f.cell * w.spread, f.offset * w.spread}
	cells := w.Len(shadow)
	if at.scale != shadow.Stride {
		spare := at.scale - at.offset - int64(x.Type.Size()) // the bytes of the last cell that may be missing
		cells = w.Div(w.MulAdd(cells, w.Int(ir.I64, shadow.Stride), w.Int(ir.I64, spare)), w.Int(ir.I64, at.scale))
	}
	old := w.load(x.Type, at) // beside the other loads; see straighten
	w.If(w.isBelow(at.index, cells), func() {
		// A cell that nobody loaded may hold anything, and keeps its bits.
		w.store(at, w.Select(w.Eq(x, w.Int(x.Type, 0)), old, w.Add(old, x)))
	}, nil)
}
