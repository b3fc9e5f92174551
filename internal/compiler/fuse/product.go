package fuse

import (
	"fmt"
	"math"
	"slices"

	"github.com/gokiln/kiln/internal/compiler/edit"
	"github.com/gokiln/kiln/ir"
)

// A product is any kernel that writes its result in tiles, or a group kernel that has promised to fill a buffer.
// If its stores cover the indices of a run exactly once, the run can be done just before each, as an epilogue.

// The most instructions in an epilogue, which is repeated for each of a thread's elements.
const (
	maxEpilogue      = 250
	maxEpilogueOnCPU = 100
)

func (l *launch) isProduct() bool {
	return l.tiled || l.kernel.Rank == 0 && slices.ContainsFunc(l.buffers, func(b buffer) bool { return b.filled })
}

// afterProduct returns the stage that starts with a product, and why it is no longer.
func (p *planner) afterProduct(lo int) (stage Stage, why string) {
	stage.Steps = 1
	product := p.launches[lo]
	whole, why := p.runAt(lo+1, len(p.launches))
	if len(whole.launches) == 0 {
		return stage, why
	}
	result, whyNot := product.resultFor(whole.launches[0])
	if whyNot != "" {
		return stage, whyNot
	}
	onCPU := p.device.Threads == 0 && !result.tiled
	for hi, size := lo+1, 0; hi <= lo+len(whole.launches); hi++ {
		next := p.launches[hi]
		if size += next.summary.Size; size > maxEpilogue || onCPU && size > maxEpilogueOnCPU {
			return stage, next.Name + " is too large to repeat for each element of a product"
		}
		if v := next.slowFloatOp(); v != nil && onCPU {
			return stage, fmt.Sprintf("%s computes %v%s, which a CPU does faster in a pass of its own", next.Name, v.Op, placeOf(v))
		}
		if longer, whyNot := p.epilogue(lo, hi+1, result); whyNot == "" {
			stage = longer
		} else if hi == lo+stage.Steps {
			why = whyNot
		}
	}
	return stage, why
}

// slowFloatOp returns a quotient or a function such as exp, or nil. Those have long latencies,
// which a CPU hides only if it has registers for several vectors at once.
func (l *launch) slowFloatOp() *ir.Value {
	for v := range l.kernel.Body.All() {
		if v.Type.IsFloat() && edit.Summarize(v).Size > 1 {
			return v
		}
	}
	return nil
}

// A result is the elements that a product stores, each just once.
type result struct {
	memory *ir.Memory
	bytes  span
	size   int64 // of an element
	tiled  bool
}

// resultFor finds the result of l that next reads.
func (l *launch) resultFor(next *launch) (result, string) {
	if why := l.whyNotExact(); why != "" {
		return result{}, why
	}
	for _, b := range l.buffers {
		if b.written && slices.ContainsFunc(next.buffers, func(other buffer) bool { return other.read && other.meets(b.span) }) {
			if r, ok := l.promised(b); ok {
				return r, ""
			}
			if r, ok := l.coverage(l.kernel.Params[b.param].Mem); ok {
				return r, ""
			}
			return result{}, fmt.Sprintf("the stores of %s do not fill one matrix that is known ahead", l.Name)
		}
	}
	return result{}, fmt.Sprintf("%s does not read what %s writes", next.Name, l.Name)
}

// promised returns the result in a buffer that l has promised to fill, if all that it does there is to store whole elements.
func (l *launch) promised(b buffer) (result, bool) {
	m := l.kernel.Params[b.param].Mem
	if !b.filled || b.size() == 0 || l.tiled || l.confined {
		return result{}, false
	}
	for v := range l.kernel.Body.All() {
		if v.Mem != m || v.Op == ir.OpLen {
			continue
		}
		if v.Op != ir.OpStore || v.Scale%m.Stride != 0 || v.Offset%m.Stride != 0 {
			return result{}, false
		}
		if t := edit.Accessed(v); t.Lanes() > 1 || int64(t.Size()) != m.Stride {
			return result{}, false
		}
	}
	return result{memory: m, bytes: b.span, size: m.Stride}, true
}

// epilogue returns the stage in which the product at lo does the steps up to hi, or why it cannot.
func (p *planner) epilogue(lo, hi int, result result) (Stage, string) {
	product := p.launches[lo]
	r, _ := p.runAt(lo+1, hi)
	last := r.launches[len(r.launches)-1]
	cells := r.cells()
	if why := r.whyNotPure(cells); why != "" {
		return Stage{}, why + ", so it cannot be done at the stores of " + product.Name
	}
	given := r.cellOf(result)
	if given == nil {
		return Stage{}, fmt.Sprintf("the indices of %s are not the elements that %s stores, in order", last.Name, product.Name)
	}
	modified := slices.ContainsFunc(cells, func(c *cell) bool { return c.track == given.track })
	cells = append(slices.DeleteFunc(cells, func(c *cell) bool { return c.track == given.track }), given)
	given.exposed, given.filled = false, true
	p.markDead(&r, cells, lo, hi)
	scratch := product.buffer(result.memory).scratch
	needed := p.needed(scratch, result.bytes, lo, hi)
	given.dead = !modified || given.dead && !needed

	if result.tiled && !r.storesOneTile(cells) {
		return Stage{}, fmt.Sprintf("%s does not store just one number for each element of a tile of %s", last.Name, product.Name)
	}
	if r.disturbs(product, result, given) {
		return Stage{}, fmt.Sprintf("%s uses memory that %s is still working on", last.Name, product.Name)
	}
	recipe := newRecipe(0)
	inputs := slices.DeleteFunc(r.inputs(), func(c *cell) bool { return c.track == given.track })
	recipe.addRun(&r, slices.Concat(cells, inputs))
	recipe.fixDivisors(&r)
	recipe.addHost(product, r.extent)
	for v := range product.kernel.Body.All() {
		if (v.Op == ir.OpTileStore || v.Op == ir.OpStore) && v.Mem == result.memory {
			recipe.addSite(v, len(cells)-1, product.view(v.Mem).lo-result.bytes.lo, needed && !modified)
		}
	}
	unwritten := r.unwritten(cells)
	if needed {
		unwritten = slices.DeleteFunc(unwritten, func(n int) bool { return n == scratch })
	}
	return recipe.stage(hi-lo, product.Extent, 0, unwritten), ""
}

// storesOneTile reports whether all that the run stores can be one more tile.
func (r *run) storesOneTile(cells []*cell) bool {
	outputs := slices.DeleteFunc(slices.Clone(cells), func(c *cell) bool { return c.dead })
	if len(outputs) != 1 {
		return false
	}
	c := outputs[0]
	return c.filled && c.dense(r.extent) && tileTypeOf(c.home.Mem, c.home.typ()) != ir.Void
}

// cellOf returns the cell that a product's result is to the run, or nil.
func (r *run) cellOf(result result) *cell {
	if volume(r.extent)*result.size != result.bytes.size() || volume(r.extent) > math.MaxInt32 {
		return nil
	}
	t, stride := track{first: span{result.bytes.lo, result.bytes.lo + result.size}}, result.size
	for axis, n := range r.extent {
		t.slopes[axis] = stride * int64(min(n-1, 1))
		stride *= int64(n)
	}
	return r.cellOn(t, r.users())
}

// disturbs reports whether the run and the product meet in memory, other than in the cell of its result.
func (r *run) disturbs(product *launch, result result, given *cell) bool {
	for _, b := range product.buffers {
		isResult := product.kernel.Params[b.param].Mem == result.memory
		if !isResult && (b.read || b.written) && b.meets(result.bytes) {
			return true
		}
		for _, u := range r.users() {
			if !isResult && u.hull.meets(b.span) && (b.written || b.read && u.Op.Writes()) {
				return true
			}
			if u.hull.meets(result.bytes) && !slices.Contains(given.users, u) {
				return true
			}
		}
	}
	return false
}

// tileTypeOf returns the element of a tile that stores a t to m unchanged, or Void.
func tileTypeOf(m *ir.Memory, t ir.Type) ir.Type {
	if t == ir.U16 && len(m.Floats) == 1 {
		t = m.Floats[0].Type
	}
	switch t {
	case ir.F32, ir.F16, ir.BF16:
		return t
	case ir.I32, ir.U32, ir.I8, ir.U8:
		return t.Signed()
	}
	return ir.Void
}

// emitAtStore does the run's work for the element that v stores.
func (f *builder) emitAtStore(b *ir.Builder, v *ir.Value, s site) *ir.Value {
	w := f.begin(b, f.placeOf(b, cellsBefore(b, v, v.Mem.Stride)))
	b.Set(w.variables[s.cell], toWord(b, v.Args[1]))
	w.conceal(b, s.cell)
	w.run(b)
	w.end(b)
	if s.kept {
		return v
	}
	return nil
}

// emitEpilogue maps the tile that v stores to one of the run's output, and stores that.
func (f *builder) emitEpilogue(b *ir.Builder, v *ir.Value, s site) *ir.Value {
	tile, rowStride, colStride := v.Args[0], v.Args[4], v.Args[5]
	shape := tile.TileShape()
	output := slices.IndexFunc(f.cells, func(h holder) bool { return h.store })
	h := f.cells[output]
	home := f.kernel.Params[h.slot].Mem
	elem := tileTypeOf(home, h.typ)

	first := b.Div(b.Add(v.Args[1], f.term(s.shift)), b.Int(ir.I64, int64(shape.Elem.Size())))
	narrow := func(v *ir.Value) *ir.Value { return b.Convert(ir.U32, v) }
	count := b.Mul(b.Mul(f.term(f.extent[0]), f.term(f.extent[1])), f.term(f.extent[2]))
	last := narrow(b.Sub(count, b.Int(ir.I64, 1)))
	mapped := b.Tile(elem, shape.Rows, shape.Cols)
	b.MapTile(mapped, func(row, col *ir.Value) *ir.Value {
		index := b.MulAdd(narrow(row), narrow(rowStride), b.MulAdd(narrow(col), narrow(colStride), narrow(first)))
		// An element past the matrix's edge is never stored, so any index will do for it.
		w := f.begin(b, f.placeOf(b, b.Op(ir.OpMin, index, last)))
		b.Set(w.variables[s.cell], toWord(b, b.Op(ir.OpTileElement, tile)))
		w.conceal(b, s.cell)
		w.run(b)
		return fromWord(b, elem, b.Get(w.variables[output]))
	})
	position := b.MulAdd(b.Add(first, f.term(h.start)), b.Int(ir.I64, h.scale), b.Int(ir.I64, h.offset))
	b.MoveTile(ir.OpTileStore, mapped, home, append([]*ir.Value{position}, v.Args[2:]...)...)
	if s.kept {
		edit.Append(b, v)
	}
	return nil
}
