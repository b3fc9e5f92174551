package tiles

import (
	"slices"

	"github.com/gokiln/kiln/internal/abi/intrinsic"
	"github.com/gokiln/kiln/ir"
)

// A matrix is memory that a tile moves to or from. Its numbers are i64s, and all but start count elements.
type matrix struct {
	mem          *ir.Memory
	start        *ir.Value
	size, stride [2]*ir.Value
}

// matrixOf returns the matrix in v's operands, turned to suit the tile behind the view.
func matrixOf(v *ir.Value, x view) matrix { return matrixIn(v.Mem, v.Args[1:]).flipped(x.transposed) }

// matrixIn is the reverse of numbers.
func matrixIn(mem *ir.Memory, numbers []*ir.Value) matrix {
	return matrix{mem, numbers[0], [2]*ir.Value(numbers[1:3]), [2]*ir.Value(numbers[3:5])}
}

// numbers returns the start, the sizes and the strides.
func (m matrix) numbers() []*ir.Value {
	return []*ir.Value{m.start, m.size[0], m.size[1], m.stride[0], m.stride[1]}
}

func (m matrix) flipped(flip bool) matrix {
	return matrix{m.mem, m.start, swapped(m.size, flip), swapped(m.stride, flip)}
}

// A window is the part of a matrix under a tile.
type window struct {
	matrix
	elem  ir.Type
	limit [2]*ir.Value // i32s: the size, cut to the tile's
}

func (e *expander) window(t *tile, m matrix) window {
	w := window{matrix: m, elem: t.Elem}
	for axis, n := range t.size() {
		w.limit[axis] = e.Convert(ir.I32, e.Op(ir.OpMax, e.Op(ir.OpMin, m.size[axis], e.i64(n)), e.i64(0)))
	}
	return w
}

func (e *expander) inside(w window, at [2]place) *ir.Value {
	return e.And(e.within(w, at, 0), e.within(w, at, 1))
}

func (e *expander) within(w window, at [2]place, axis int) *ir.Value {
	return e.Lt(e.Int(ir.I32, int64(at[axis].offset)), e.Sub(w.limit[axis], e.Convert(ir.I32, at[axis].base)))
}

// element returns where an element of the window is. If dense is set, the columns are known to be neighbours.
func (e *expander) element(w window, at [2]place, dense bool) position {
	size, index := w.elem.Size(), w.start
	step := [2]*ir.Value{e.times(w.stride[0], size), e.times(w.stride[1], size)}
	if dense {
		step[1] = e.i64(size)
	}
	for axis := range at {
		index = e.Add(index, e.Mul(e.Convert(ir.I64, at[axis].base), step[axis]))
	}
	index = e.Add(index, e.times(step[0], at[0].offset))
	if dense {
		return position{w.mem, index, 1, at[1].offset * size}
	}
	return position{w.mem, e.Add(index, e.times(step[1], at[1].offset)), 1, 0}
}

// dense tests whether the window's rows can move in pieces of that many bytes.
func (e *expander) dense(w window, bytes int) *ir.Value {
	if w.mem.Space != ir.Buffer {
		return e.Bool(false)
	}
	odd := e.Or(e.Add(e.address(w.mem), w.start), e.times(e.Or(w.stride[0], e.Convert(ir.I64, w.limit[1])), w.elem.Size()))
	return e.And(e.Eq(w.stride[1], e.i64(1)), e.Eq(e.modulo(odd, bytes), e.i64(0)))
}

func (e *expander) address(m *ir.Memory) *ir.Value {
	return e.Convert(ir.I64, e.Emit(ir.Value{Op: ir.OpAddress, Type: ir.U64, Mem: m}))
}

// readInto sets a variable to what is at a place in the window, or to zero outside it.
func (e *expander) readInto(variable *ir.Memory, w window, at [2]place, dense bool) {
	e.readIf(e.inside(w, at), variable, e.element(w, at, dense))
}

func (e *expander) readIf(wanted *ir.Value, variable *ir.Memory, from position) {
	e.Set(variable, e.Kernel.Const(variable.Elem, 0))
	e.If(wanted, func() { e.Set(variable, e.read(variable.Elem, from)) }, nil)
}

func (e *expander) load(t *tile, m matrix) {
	e.Barrier()
	w := e.window(t, m)
	switch {
	case len(t.kept) > 0:
		e.loadKept(t, w)
		e.Barrier()
	case !t.staged():
		e.loadSlots(t, w)
		e.Barrier()
	case e.layout.Shared > 0:
		e.startCopy(t, w, e.u32(0))
		e.signal(intrinsic.CopyCommit, t.store.mem)
		e.await(t.store, 0)
	default:
		e.loadThroughRegisters(t, w)
		e.Barrier()
	}
}

func (e *expander) loadSlots(t *tile, w window) {
	s := e.locate(t)
	for i, x := range s.slots() {
		e.readInto(t.slots[i], w, s.place(x), false)
	}
}

// A storeForm is how a unit's threads store a tile that lies inside a dense matrix.
type storeForm struct {
	run     int       // neighbours in one store
	allowed *ir.Value // a further condition
	write   func(w window, s *spread, values []*ir.Value, run int)
	ragged  bool // it tests each store, so the tile may reach past the matrix
}

// inRuns is the form in which each thread stores the neighbours that it holds.
func (e *expander) inRuns(t *tile) storeForm {
	run, _, _ := e.pattern(1, t.Cols)
	return storeForm{run: run, allowed: e.Bool(true), write: e.writeRuns}
}

func (e *expander) writeRuns(w window, s *spread, values []*ir.Value, run int) {
	slots := s.slots()
	for i := 0; i < len(slots); i += run {
		e.put(e.element(w, s.place(slots[i]), true), e.vector(values[i:i+run:i+run]))
	}
}

// write stores a tile, without tests if all of it is inside a dense matrix. A barrier after it
// would wait for memory, so there is none if the store is the last that the kernel does with any.
func (e *expander) write(t *tile, m matrix, last bool) {
	e.Barrier()
	w, s, values := e.window(t, m), e.locate(t), e.getAll(t.slots)
	if e.Kind == Plain && e.layout.Shared > 0 && t.Elem == ir.F32 && m.mem.Space == ir.Buffer {
		e.detach(values, m.mem)
	}
	form := e.unit.storing(e, t, s)
	whole := e.And(e.Le(e.i64(t.Rows), m.size[0]), e.Le(e.i64(t.Cols), m.size[1]))
	e.If(e.And(e.And(e.Or(whole, e.Bool(form.ragged)), form.allowed), e.dense(w, form.run*t.Elem.Size())),
		func() { form.write(w, s, values, form.run) },
		func() { e.scatter(t, w, s, values) })
	if !last {
		e.Barrier()
	}
}

// detach replaces float32s by copies that NVIDIA's assembler cannot see through. It would otherwise keep each sum in
// the register that a wide store needs. That shares a bank with the factor of its column, which costs a multiply-add a cycle.
func (e *expander) detach(values []*ir.Value, buffer *ir.Memory) {
	address := e.address(buffer)
	zero := e.Convert(ir.U32, e.Op(ir.OpShr, address, e.Int(address.Type, 62))) // no address is that high
	for i, x := range values {
		values[i] = e.Bitcast(ir.F32, e.Op(ir.OpXor, e.Bitcast(ir.U32, x), zero))
	}
}

// lastStores returns the stores after which a kernel does nothing with memory.
func lastStores(k *ir.Kernel) (stores []*ir.Value) {
	usesMemory := func(v *ir.Value) bool { return v.Mem != nil || v.Op.OnTiles() }
	for v := range k.Body.All() {
		if v.Op == ir.OpTileStore && !slices.ContainsFunc(following(k, func(other *ir.Value) bool { return other == v }), usesMemory) {
			stores = append(stores, v)
		}
	}
	return stores
}

// scatter stores to any window. It loops over a copy of the thread's elements, to keep the code short.
// A GPU's Vulkan driver would keep that copy in registers, and search them all for each element, so it gets no loop.
func (e *expander) scatter(t *tile, w window, s *spread, values []*ir.Value) {
	store := func(at [2]place, x *ir.Value) {
		e.If(e.inside(w, at), func() { e.put(e.element(w, at, false), x) }, nil)
	}
	if e.opaque && e.layout.Lanes == warpLanes {
		for i, x := range s.slots() {
			store(s.place(x), values[i])
		}
		return
	}
	copied, cols := e.Private("", t.Elem, len(values)), len(s.offsets[1])
	for i, x := range values {
		e.Store(copied, e.u32(i), x)
	}
	e.rolled(len(values)/s.parts, 1, func(n *ir.Value) {
		var offsets [2]*ir.Value
		for axis, i := range []*ir.Value{e.over(n, cols), e.modulo(n, cols)} {
			run, step, period := e.pattern(axis, t.size()[axis])
			offsets[axis] = e.Add(e.times(e.over(i, run), period), e.times(e.modulo(i, run), step))
		}
		for part := range s.parts {
			at := [2]place{{base: e.Add(s.bases[0][part], offsets[0])}, {base: e.Add(s.bases[1][part], offsets[1])}}
			store(at, e.Load(copied, e.Add(e.times(n, s.parts), e.u32(part))))
		}
	})
}
