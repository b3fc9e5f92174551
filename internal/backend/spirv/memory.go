package spirv

import (
	"math/bits"
	"slices"

	"github.com/gokiln/kiln/internal/backend"
	"github.com/gokiln/kiln/internal/binary/spirv/spec"
	"github.com/gokiln/kiln/ir"
)

func (w *writer) load(v *ir.Value) []id {
	m, p := v.Mem, backend.PositionOf(v)
	switch offset, uploaded := w.args.tableOffsets[m]; {
	case m.Space == ir.Buffer:
		return w.loadBuffer(v)
	case p.Outside(m, v.Type):
		return slices.Repeat([]id{w.constant(v.Type.Scalar(), 0)}, v.Type.Lanes())
	case m.Space == ir.Argument:
		return w.loadBlock(p.Plus(w.args.offsets[w.args.memories[m]]), v.Type)
	case uploaded:
		return w.loadCells(w.annexCells(&w.args.tables, "tables"), p.Plus(offset), v.Type)
	}
	return w.loadCells(w.array(m), p, v.Type)
}

func (w *writer) store(v *ir.Value) {
	switch p, x := backend.PositionOf(v), v.Args[1]; {
	case v.Mem.Space == ir.Buffer:
		w.storeBuffer(v)
	case !p.Outside(v.Mem, x.Type):
		w.storeCells(w.array(v.Mem), p, w.Lanes(x), x.Type.Scalar())
	}
}

// linear returns index*scale + offset in the unsigned type t. Only the sum need be in range.
func (w *writer) linear(p backend.Position, t ir.Type) id {
	if p.Index == nil {
		return w.constant(t, uint64(p.Offset))
	}
	x := w.resize(w.Scalar(p.Index), p.Index.Type, t)
	if p.Scale != 1 {
		x = w.op(spec.OpIMul, t, x, w.constant(t, uint64(p.Scale)))
	}
	return w.addConstant(x, t, p.Offset)
}

func (w *writer) addConstant(x id, t ir.Type, n int64) id {
	if n == 0 {
		return x
	}
	return w.op(spec.OpIAdd, t, x, w.constant(t, uint64(n)))
}

// element returns which element of that size, a power of two, holds a position.
func (w *writer) element(p backend.Position, size int) id {
	log := bits.TrailingZeros(uint(size))
	if p.Scale%int64(size) == 0 {
		return w.linear(backend.Position{Index: p.Index, Scale: p.Scale >> log, Offset: p.Offset >> log}, ir.U32)
	}
	return w.op(spec.OpShiftRightLogical, ir.U32, w.linear(p, ir.U32), w.word(uint32(log)))
}

// bitInElement returns where a position lies in its element, as a count for field and placed.
func (w *writer) bitInElement(p backend.Position, size int) id {
	if p.Scale%int64(size) == 0 {
		return w.shiftCount(8 * int(p.Offset&int64(size-1)))
	}
	return w.op(spec.OpBitwiseAnd, ir.U32, w.linear(backend.Position{Index: p.Index, Scale: 8 * p.Scale, Offset: 8 * p.Offset}, ir.U32), w.word(uint32(8*size-1)))
}

// memoryOperands returns what follows the pointer, or the value, of a plain load or store.
// Barriers and atomics order only the accesses that are marked as shared between threads.
func (w *writer) memoryOperands(class spec.StorageClass, size int, shared bool) []uint32 {
	var mask spec.MemoryAccess
	if shared && w.survey.needsMemoryModel() {
		mask = spec.MemoryAccessNonPrivatePointer
	}
	switch {
	case class == spec.StorageClassPhysicalStorageBuffer:
		return []uint32{uint32(mask | spec.MemoryAccessAligned), uint32(size)}
	case mask != 0:
		return []uint32{uint32(mask)}
	}
	return nil
}
