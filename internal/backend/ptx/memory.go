package ptx

import (
	"encoding/binary"
	"fmt"
	"math"
	"slices"

	"github.com/gokiln/kiln/internal/backend"
	"github.com/gokiln/kiln/ir"
)

const argumentsName = "$arguments"

// An address is a register or a symbol, and a constant that instructions add to it.
type address struct {
	space  string
	base   operand
	offset int64
}

func (a address) at(bytes int) operand {
	if a.offset+int64(bytes) == 0 {
		return "[" + a.base + "]"
	}
	return "[" + a.base + "+" + number(a.offset+int64(bytes)) + "]"
}

// Only memory that nothing can write is read through the non-coherent cache.
// A read-only buffer may overlap one that the kernel writes, unless the optimiser has marked the load.
const unchanging = ".global.nc"

var spaces = [...]string{ir.Buffer: ".global", ir.Constant: unchanging, ir.Shared: ".shared", ir.Private: ".local"}

// addressOf returns where an access starts.
func (w *writer) addressOf(v *ir.Value) address {
	m, p := v.Mem, backend.PositionOf(v)
	if m.Space != ir.Buffer && p.Outside(m, backend.DataType(v)) {
		p.Offset = 0
	}
	switch m.Space {
	case ir.Argument:
		end := int(m.Size())
		if p.Index == nil {
			end = int(p.Offset) + v.Type.Size()
		}
		return w.inBlock(p.Plus(w.offsets[m]), w.offsets[m]+end)
	case ir.Shared, ir.Private:
		base := w.base(m)
		if row, ok := w.rowOf(p); ok {
			base = w.indexed("", base, backend.Position{Index: p.Index.Args[row], Scale: p.Scale}, ir.U32).base
			p.Index = p.Index.Args[1-row]
		}
		return w.indexed(spaces[m.Space], base, p, ir.U32)
	}
	space := backend.Either(v.Flags.Has(ir.Unaliased), unchanging, spaces[m.Space])
	return w.indexed(space, w.addresses.Of(m, w.base(m), p, w.advanced), backend.Position{Offset: p.Offset}, ir.U64)
}

// rowOf returns which term of an index an earlier index has had too, as those of one row of an array have.
// Their accesses then share the row's address. An array's addresses have 32 bits, so it is the same if the sum wraps.
func (w *writer) rowOf(p backend.Position) (term int, ok bool) {
	if p.Index == nil || p.Index.Op != ir.OpAdd || p.Index.Type.Bits() < 32 {
		return 0, false
	}
	for i, term := range p.Index.Args {
		if first := w.firstSums[term]; first == nil {
			w.firstSums[term] = p.Index
		} else if first != p.Index && term.Op != ir.OpConst {
			return i, true
		}
	}
	return 0, false
}

// advanced adds a position without an offset to an address in global memory.
func (w *writer) advanced(base operand, p backend.Position) operand {
	return w.indexed("", base, p, ir.U64).base
}

// inBlock returns an address in the argument block, for an access that stays below end.
func (w *writer) inBlock(p backend.Position, end int) address {
	switch {
	case end <= w.inline && p.Index == nil:
		return address{".param", argumentsName, p.Offset}
	case end <= w.inline:
		return w.indexed(".param", w.def(double, "mov.u64", argumentsName), p, ir.U64)
	}
	return w.indexed(unchanging, w.spillAddress(), p, ir.U64)
}

// indexed adds a position to a base of type t, which is U32 or U64.
func (w *writer) indexed(space string, base operand, p backend.Position, t ir.Type) address {
	for _, p.Index = range terms(p.Index) {
		base = w.typed("add", t, base, w.scaled(p, t))
	}
	// Hardware folds in 24 bits, and the assembler takes no more than 32.
	if p.Offset < -1<<23 || p.Offset >= 1<<23 {
		return address{space, w.typed("add", t, base, w.constant(t, uint64(p.Offset)&(1<<t.Bits()-1))), 0}
	}
	return address{space, base, p.Offset}
}

// terms splits an index into a slice's start and a narrow index within it, if it is their sum.
// Accesses to that slice then share its address, and each adds to it in one instruction.
func terms(index *ir.Value) []*ir.Value {
	if index == nil {
		return nil
	}
	if index.Op == ir.OpAdd && index.Type.Bits() == 64 {
		for i, term := range index.Args {
			if term.Op == ir.OpConvert && term.Args[0].Type.IsInt() && term.Args[0].Type.Bits() == 32 {
				return []*ir.Value{index.Args[1-i], term.Args[0]}
			}
		}
	}
	return []*ir.Value{index}
}

func (w *writer) scaled(p backend.Position, t ir.Type) operand {
	index, from := w.Scalar(p.Index), p.Index.Type
	switch {
	case p.Scale == 1:
		return w.convert(index, from, t)
	case t == ir.U64 && classOf(from) == word && 0 < p.Scale && p.Scale <= math.MaxInt32:
		return w.def(double, "mul.wide"+suffix(from), index, number(p.Scale))
	}
	return w.typed("mul.lo", t, w.convert(index, from, t), w.constant(t, uint64(p.Scale)&(1<<t.Bits()-1)))
}

// base returns the register that holds where a buffer or an array starts, and declares the array.
func (w *writer) base(m *ir.Memory) operand {
	if w.bases[m] != "" {
		return w.bases[m]
	}
	if m.Size() > math.MaxInt32 {
		w.fail(nil, "array %s is larger than the limit of 2 GiB", m.Name)
	}
	defer w.atEntry()()
	name := fmt.Sprintf("%s%d_%s", w.arrayPrefix(), len(w.bases), identifier(m.Name))
	switch m.Space {
	case ir.Buffer:
		w.bases[m] = w.def(double, "cvta.to.global.u64", w.loadAtEntry(w.offsets[m], ir.U64)[0])
	case ir.Constant:
		w.table(name, m.Data)
		w.bases[m] = w.def(double, "mov.u64", name)
	default:
		if offset, ok := w.shared[m]; ok {
			w.bases[m] = w.typed("add", ir.U32, w.def(word, "mov.u32", sharedName), number(offset))
			break
		}
		fmt.Fprintf(&w.arrays, "\t%s .align 16 .b8 %s[%d];\n", spaces[m.Space], name, max(m.Size(), 1))
		w.bases[m] = w.def(word, "mov.u32", name)
	}
	return w.bases[m]
}

// spillAddress returns the register that holds where the copy of the argument block is.
func (w *writer) spillAddress() operand {
	if w.spill == "" {
		defer w.atEntry()()
		w.spill = w.def(double, "cvta.to.global.u64", w.def(double, "ld.param.u64", address{base: argumentsName}.at(w.inline)))
	}
	return w.spill
}

// table declares a constant in global memory, since the constant bank serves one address at a time.
func (w *writer) table(name string, data []byte) {
	if len(data) == 0 {
		data = []byte{0}
	}
	fmt.Fprintf(&w.globals, ".global .align 16 .b32 %s[%d] = {", name, (len(data)+3)/4)
	separator := ""
	for line := range slices.Chunk(data, 64) {
		separator += "\n\t"
		for part := range slices.Chunk(line, 4) {
			var bytes [4]byte
			copy(bytes[:], part)
			w.globals.WriteString(separator + number(binary.LittleEndian.Uint32(bytes[:])))
			separator = ","
		}
	}
	w.globals.WriteString("};\n")
}

// memoryType returns the suffixes of a load or store that moves a piece. A load extends as they say.
func memoryType(piece ir.Type) string {
	t := suffix(piece.Scalar())
	if piece.Bits() < 32 {
		t = t[:2] + number(piece.Bits())
	}
	if piece.Lanes() > 1 {
		return ".v" + number(piece.Lanes()) + t
	}
	return t
}

// laneInMemory returns the type of one of t's lanes when it is moved alone.
func laneInMemory(t ir.Type) ir.Type { return backend.Either(t.Scalar() == ir.Bool, ir.U8, t.Scalar()) }

func (w *writer) load(v *ir.Value) []operand {
	piece := backend.Either(v.Mem.Space == ir.Argument, laneInMemory(v.Type), backend.PieceType(v))
	return w.loadPieces(w.addressOf(v), piece, v.Type)
}

func (w *writer) loadPieces(from address, piece, t ir.Type) []operand {
	var all []operand
	for at := 0; at < t.Size(); at += piece.Size() {
		lanes := w.newLanes(piece)
		w.emit("ld"+from.space+memoryType(piece), list(lanes...), from.at(at))
		all = append(all, lanes...)
	}
	return w.bitcast(all, piece.Scalar(), t.Scalar())
}

// loadAtEntry reads the t at an offset in the argument block.
func (w *writer) loadAtEntry(offset int, t ir.Type) []operand {
	defer w.atEntry()()
	return w.loadPieces(w.inBlock(backend.Position{Offset: int64(offset)}, offset+t.Size()), laneInMemory(t), t)
}

func (w *writer) store(v *ir.Value) {
	piece, to := backend.PieceType(v), w.addressOf(v)
	at := 0
	for part := range slices.Chunk(w.reinterpret(v.Args[1], piece.Scalar()), piece.Lanes()) {
		var lanes []operand
		for _, x := range part {
			lanes = append(lanes, w.inRegister(x, piece.Scalar()))
		}
		w.emit("st"+to.space+memoryType(piece), to.at(at), list(lanes...))
		at += piece.Size()
	}
}

var atomicNames = map[ir.Op]string{
	ir.OpAtomicSwap: ".exch",
	ir.OpAtomicCAS:  ".cas",
	ir.OpAtomicAdd:  ".add",
	ir.OpAtomicMin:  ".min",
	ir.OpAtomicMax:  ".max",
	ir.OpAtomicAnd:  ".and",
	ir.OpAtomicOr:   ".or",
	ir.OpAtomicXor:  ".xor",
}

// atomic makes an ordered operation sequentially consistent with a fence before it, and acquires after it.
func (w *writer) atomic(v *ir.Value) operand {
	t, at := backend.DataType(v), w.addressOf(v)
	operands := []operand{at.at(0)}
	for _, x := range w.Flatten(v.Args[1:]) {
		operands = append(operands, w.inRegister(x, t))
	}
	order, scope := ".relaxed", backend.Either(v.Mem.Space == ir.Shared, ".cta", ".gpu")
	if v.Imm == ir.Ordered && !backend.IsStatus(w.lowered, v.Mem) {
		w.emit("fence.sc" + scope)
		order = ".acquire"
	}
	typ := untyped(t)
	switch v.Op {
	case ir.OpAtomicLoad:
		return w.def(classOf(t), "ld"+order+scope+at.space+typ, operands...)
	case ir.OpAtomicStore:
		w.emit("st.relaxed"+scope+at.space+typ, operands...)
		return ""
	case ir.OpAtomicAdd:
		typ = suffix(backend.Either(t.IsInt(), t.Unsigned(), t))
	case ir.OpAtomicMin, ir.OpAtomicMax:
		typ = suffix(t)
	}
	return w.def(classOf(t), "atom"+order+scope+at.space+atomicNames[v.Op]+typ, operands...)
}
