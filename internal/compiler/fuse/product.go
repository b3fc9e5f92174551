package fuse

import (
	"fmt"
	"math"
	"slices"

	"github.com/gokiln/kiln/internal/compiler/edit"
	"github.com/gokiln/kiln/ir"
)

// A product is any kernel that writes its result in tiles. If those cover the indices of a run exactly once,
// the run can be done on each tile just before it is stored, as an epilogue.

// maxEpilogue is the most instructions of one, since a thread repeats it for each of its elements.
const maxEpilogue = 250

// afterProduct returns the stage that starts with a kernel that has tiles, and why it is no longer.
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
	for hi, size := lo+1, 0; hi <= lo+len(whole.launches); hi++ {
		if size += p.launches[hi].summary.Size; size > maxEpilogue {
			return stage, p.launches[hi].Name + " is too large to repeat for each element of a tile"
		}
		if longer, whyNot := p.epilogue(lo, hi+1, result); whyNot == "" {
			stage = longer
		} else if hi == lo+stage.Steps {
			why = whyNot
		}
	}
	return stage, why
}

// A result is the elements that a product stores, each just once.
type result struct {
	memory *ir.Memory
	bytes  span
	size   int64 // of an element
}

// resultFor finds the result of l that next reads.
func (l *launch) resultFor(next *launch) (result, string) {
	if why := l.whyNotExact(); why != "" {
		return result{}, why
	}
	for _, b := range l.buffers {
		if b.written && slices.ContainsFunc(next.buffers, func(other buffer) bool { return other.read && other.meets(b.span) }) {
			if r, ok := l.coverage(l.kernel.Params[b.param].Mem); ok {
				return r, ""
			}
			return result{}, fmt.Sprintf("the tiles of %s do not fill one matrix that is known ahead", l.Name)
		}
	}
	return result{}, fmt.Sprintf("%s does not read what %s writes", next.Name, l.Name)
}

// epilogue returns the stage in which the product at lo does the steps up to hi, or why it cannot.
func (p *planner) epilogue(lo, hi int, result result) (Stage, string) {
	product := p.launches[lo]
	r, _ := p.runAt(lo+1, hi)
	last := r.launches[len(r.launches)-1]
	cells := r.cells()
	if why := r.whyNotPure(cells); why != "" {
		return Stage{}, why + ", so it cannot be done on the tiles of " + product.Name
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

	outputs := slices.DeleteFunc(slices.Clone(cells), func(c *cell) bool { return c.dead })
	if len(outputs) != 1 || !outputs[0].filled || !outputs[0].dense(r.extent) || tileTypeOf(outputs[0].home.Mem, outputs[0].home.typ()) == ir.Void {
		return Stage{}, fmt.Sprintf("%s does not store just one number for each element of a tile of %s", last.Name, product.Name)
	}
	if r.disturbs(product, result, given) {
		return Stage{}, fmt.Sprintf("%s uses memory that %s is still working on", last.Name, product.Name)
	}
	recipe := newRecipe(0)
	recipe.addRun(&r, cells)
	recipe.fixDivisors(&r)
	recipe.addHost(product, r.extent)
	for v := range product.kernel.Body.All() {
		if v.Op == ir.OpTileStore && v.Mem == result.memory {
			recipe.addSite(v, len(cells)-1, product.view(v.Mem).lo-result.bytes.lo, needed && !modified)
		}
	}
	unwritten := r.unwritten(cells)
	if needed {
		unwritten = slices.DeleteFunc(unwritten, func(n int) bool { return n == scratch })
	}
	return recipe.stage(hi-lo, product.Extent, 0, unwritten), ""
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
