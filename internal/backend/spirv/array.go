package spirv

import (
	"encoding/binary"
	"math"

	"github.com/gokiln/kiln/internal/abi"
	"github.com/gokiln/kiln/internal/backend"
	"github.com/gokiln/kiln/internal/binary/spirv/spec"
	"github.com/gokiln/kiln/internal/compiler/arith"
	"github.com/gokiln/kiln/ir"
)

// Cells are untyped bytes held in a SPIR-V array, which has one type of element.
// A wider access takes several cells, and a narrower one shifts and masks.
type cells struct {
	cell    ir.Type
	class   spec.StorageClass
	atomics bool // other threads may change the rest of a cell while part of it is read
	own     bool // no other thread uses them meanwhile
	shared  bool // barriers and atomics must order their accesses
	pointer func(p backend.Position) id
}

// quad is the cell of a shared array that only ever moves in such pieces. Drivers do not find that out for themselves.
var quad = ir.U32.Vector(4)

// manyCells is the length of a private array that takes lavapipe about a second to compile.
const manyCells = 8192

// array returns the cells of a private, shared or constant array.
func (w *writer) array(m *ir.Memory) *cells {
	if c := w.arrays[m]; c != nil {
		return c
	}
	use := w.survey.uses[m]
	if w.pool.holds(m) {
		w.arrays[m] = w.pooledCells(m, use)
		return w.arrays[m]
	}
	c := &cells{cell: cellType(m, use), class: spec.StorageClassFunction, atomics: use.widestAtomic > 0, own: m.Space == ir.Private, shared: m.Space == ir.Shared}
	if m.Space == ir.Private && w.opts.has(abi.QuirkSlowArrays) && m.Size() > manyCells*int64(c.cell.Size()) {
		c.cell = ir.U64 // the widest, for the fewest elements
	}
	count := max(1, (m.Size()+int64(c.cell.Size())-1)/int64(c.cell.Size()))
	w.arrays[m] = c
	if m.Size() > math.MaxInt32 {
		w.fail(nil, "array %s is larger than the limit of 2 GiB", m.Name)
	}
	var variable id
	switch m.Space {
	case ir.Shared:
		c.class = spec.StorageClassWorkgroup
		variable = w.global(c.class, w.arrayType(w.typ(c.cell), count), m.Name)
	case ir.Private:
		variable = w.local(m.Name, w.arrayType(w.typ(c.cell), count))
	default:
		variable = w.table(m, c.cell, count)
	}
	c.pointer = func(p backend.Position) id {
		return w.emit(spec.OpAccessChain, w.pointerType(c.class, w.typ(c.cell)), variable, w.element(p, c.cell.Size()))
	}
	return c
}

// cellType picks cells that no store covers only part of, unless an atomic needs wider ones, or the memory is mostly words.
func cellType(m *ir.Memory, use *usage) ir.Type {
	switch {
	case m.Space == ir.Shared && !use.ragged:
		return quad
	case m.Space == ir.Constant, m.Space == ir.Private && mostlyWords(m, use):
		return arith.Unsigned(max(use.narrowest, 4))
	case use.widestAtomic == use.narrowest && !use.intAtomics:
		return backend.Either(use.narrowest == 4, ir.F32, ir.F64)
	case use.widestAtomic > 0:
		return arith.Unsigned(use.widestAtomic)
	}
	return arith.Unsigned(min(use.narrowestStore, max(use.narrowest, 4)))
}

// mostlyWords reports whether a private array is like a thread's heap, or a struct with a bool among its ints.
// Its few narrow stores must not split every other access into bytes: that is slow, and
// with AVX-512, lavapipe's LLVM can end the process on such code.
func mostlyWords(m *ir.Memory, use *usage) bool {
	return use.wideAccesses > use.narrowStores || use.wideAccesses > 0 && m.Size() >= 1024
}

func (w *writer) local(name string, typ id, initializer ...id) id {
	pointer, v := w.pointerType(spec.StorageClassFunction, typ), w.newID()
	w.variables.add(spec.OpVariable, append([]uint32{pointer, v, uint32(spec.StorageClassFunction)}, initializer...)...)
	w.name(v, name)
	return v
}

// table declares a variable of count cells that hold data and then zeros.
// Most drivers keep one of this form in memory that all threads share.
func (w *writer) table(m *ir.Memory, cell ir.Type, count int64) id {
	typ, data := w.arrayType(w.typ(cell), count), m.Data
	operands := []uint32{typ, w.newID()}
	for range count {
		var bytes [8]byte
		data = data[copy(bytes[:cell.Size()], data):]
		operands = append(operands, w.constant(cell, binary.LittleEndian.Uint64(bytes[:])))
	}
	w.declarations.add(spec.OpConstantComposite, operands...)
	variable := w.local(m.Name, typ, operands[1])
	w.decorate(variable, spec.DecorationNonWritable)
	return variable
}

func (w *writer) cellOperands(c *cells) []uint32 {
	return w.memoryOperands(c.class, c.cell.Size(), c.shared)
}

func (w *writer) loadCell(c *cells, p backend.Position) id {
	return w.op(spec.OpLoad, c.cell, append([]uint32{c.pointer(p)}, w.cellOperands(c)...)...)
}

func (w *writer) storeCell(c *cells, p backend.Position, x id) {
	w.out.add(spec.OpStore, append([]uint32{c.pointer(p), x}, w.cellOperands(c)...)...)
}

// loadCells returns the lanes of the t at p.
func (w *writer) loadCells(c *cells, p backend.Position, t ir.Type) []id {
	lane, size := t.Scalar(), c.cell.Size()
	var ids []id
	if c.cell == quad {
		whole := w.loadCell(c, p)
		for i := range quad.Lanes() {
			ids = append(ids, w.op(spec.OpCompositeExtract, ir.U32, whole, uint32(i)))
		}
		return w.bitcast(ids, ir.U32, lane)
	}
	if lane.Size() >= size {
		for at := 0; at < t.Size(); at += size {
			ids = append(ids, w.loadCell(c, p.Plus(at)))
		}
		if c.class == spec.StorageClassPushConstant && t == lane && len(ids) == 2 {
			// Addresses come this way, so use the form that drivers read as one 64-bit constant.
			return []id{w.op(spec.OpBitcast, t, w.op(spec.OpCompositeConstruct, c.cell.Vector(2), ids...))}
		}
		return w.bitcast(ids, c.cell, lane)
	}
	for at := 0; at < t.Size(); at += lane.Size() {
		var whole id
		if c.atomics {
			whole = w.atomicOn(w.cellTarget(c, p.Plus(at), false), spec.OpAtomicLoad)
		} else {
			whole = w.loadCell(c, p.Plus(at))
		}
		ids = append(ids, w.field(whole, c.cell, w.bitInElement(p.Plus(at), size), lane))
	}
	return ids
}

func (w *writer) storeCells(c *cells, p backend.Position, lanes []id, lane ir.Type) {
	size := c.cell.Size()
	if c.cell == quad {
		whole := w.op(spec.OpCompositeConstruct, quad, w.bitcast(lanes, lane, ir.U32)...)
		w.storeCell(c, p, whole)
		return
	}
	if lane.Size() >= size {
		for i, x := range w.bitcast(lanes, lane, c.cell) {
			w.storeCell(c, p.Plus(i*size), x)
		}
		return
	}
	for i, x := range lanes {
		at := p.Plus(i * lane.Size())
		if c.own {
			shift := w.bitInElement(at, size)
			rest := w.op(spec.OpBitwiseAnd, c.cell, w.loadCell(c, at), w.maskOut(lane, shift, c.cell))
			w.storeCell(c, at, w.op(spec.OpBitwiseOr, c.cell, rest, w.placed(x, lane, shift, c.cell)))
			continue
		}
		// The rest of the cell may be another thread's.
		target, shift := w.cellTarget(c, at, false), w.bitInElement(at, size)
		w.atomicOn(target, spec.OpAtomicAnd, w.maskOut(lane, shift, c.cell))
		w.atomicOn(target, spec.OpAtomicOr, w.placed(x, lane, shift, c.cell))
	}
}

// maskOut returns ones everywhere but in the part that starts at bit shift.
func (w *writer) maskOut(part ir.Type, shift id, whole ir.Type) id {
	return w.op(spec.OpNot, whole, w.placed(w.constant(whole, 1<<part.Bits()-1), whole, shift, whole))
}
