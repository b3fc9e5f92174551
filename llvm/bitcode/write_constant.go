package bitcode

import (
	"encoding/binary"
	"math"
	"math/big"
	"slices"

	"github.com/gokiln/kiln/llvm"
	"github.com/gokiln/kiln/llvm/internal/bitstream"
	"github.com/gokiln/kiln/llvm/internal/spell"
)

func pack(ops []uint64) string {
	var packed []byte
	for _, op := range ops {
		packed = binary.AppendUvarint(packed, op)
	}
	return string(packed)
}

func unpack(packed string) (ops []uint64) {
	for rest := []byte(packed); len(rest) > 0; {
		op, n := binary.Uvarint(rest)
		ops, rest = append(ops, op), rest[n:]
	}
	return ops
}

const maxTypeChain = 1000 * llvm.MaxNesting

// typeID numbers a type after its parts. Only an identified struct may be used ahead of its record.
func (w *writer) typeID(t *llvm.Type) uint64 {
	const underWay = math.MaxUint64
	if id, ok := w.typeIDs[t]; ok {
		return id
	}
	switch {
	case t == nil:
		w.fail("a type is missing")
	case t.IsPointer() && t.Elem == nil:
		w.tooNew("opaque pointers (ptr)")
	case t.Kind == llvm.TargetKind, t.Kind == llvm.ArrayKind && t.Elem.Scalable:
		w.tooNew("the type %v", t)
	case t.Identified:
		w.typeIDs[t] = underWay
	}
	w.typeDepth++
	if w.typeDepth > maxTypeChain {
		w.fail("a chain of types that refer to each other is longer than the limit of %d", maxTypeChain)
	}
	if t.Elem != nil {
		w.typeID(t.Elem)
	}
	for _, f := range t.Fields {
		w.typeID(f)
	}
	w.typeDepth--
	// A cycle through a struct may have come back to t and numbered it.
	if id, ok := w.typeIDs[t]; ok && id != underWay {
		return id
	}
	w.typeIDs[t], w.types = uint64(len(w.types)), append(w.types, t)
	return w.typeIDs[t]
}

func (w *writer) writeTypes(out *bitstream.Writer) {
	out.Enter(blockTypes, 4)
	out.Record(typeCount, uint64(len(w.types)))
	for _, t := range w.types {
		if t.Name != "" {
			out.Record(typeName, chars(nil, t.Name)...)
		}
		code, ops := w.typeRecord(t)
		for _, f := range t.Fields {
			ops = append(ops, w.typeIDs[f])
		}
		out.Record(code, ops...)
	}
	out.End()
}

func (w *writer) typeRecord(t *llvm.Type) (code uint64, ops []uint64) {
	switch elem := w.typeIDs[t.Elem]; {
	case t.IsInt():
		return typeInt, []uint64{uint64(t.Bits)}
	case t.IsPointer():
		return typePointer, []uint64{elem, uint64(t.AddrSpace)}
	case t.Scalable:
		return typeVector, []uint64{t.Len, elem, 1}
	case t.IsVector():
		return typeVector, []uint64{t.Len, elem}
	case t.Kind == llvm.ArrayKind:
		return typeArray, []uint64{t.Len, elem}
	case t.Kind == llvm.FuncKind:
		return typeFunc, []uint64{bit(t.Variadic), elem}
	case t.Opaque:
		return typeOpaque, []uint64{0}
	case t.Identified:
		return typeNamedStruct, []uint64{bit(t.Packed)}
	}
	for code, simple := range simpleTypes {
		if simple == t {
			return code, nil
		}
	}
	return typeLiteralStruct, []uint64{bit(t.Packed)}
}

// constantID numbers a constant after its operands. All constants are written at module level.
func (w *writer) constantID(v llvm.Value) uint64 {
	id, ok := w.valueIDs[v]
	if ok {
		return id
	}
	if e, ok := v.(*llvm.Expr); ok && (e.Op == llvm.OpSplat || e.Op == llvm.OpExtractValue || e.Op == llvm.OpInsertValue) {
		id = w.constantID(w.fold(e))
	} else {
		code, ops := w.constantRecord(v)
		id = uint64(len(w.globals)) + w.constants.id(pack(append(ops, code, w.typeID(v.Type()))))
	}
	w.valueIDs[v] = id
	return id
}

func (w *writer) writeConstants(out *bitstream.Writer) {
	out.Enter(blockConstants, 4)
	current := uint64(math.MaxUint64)
	for _, packed := range w.constants.keys {
		ops := unpack(packed)
		n := len(ops) - 2
		if ops[n+1] != current {
			current = ops[n+1]
			out.Record(constSetType, current)
		}
		out.Record(ops[n], ops[:n]...)
	}
	out.End()
}

// wideWords returns v in two's complement at the given width, lowest word first.
func wideWords(v *big.Int, width int) (words []uint64) {
	mask := new(big.Int).Lsh(big.NewInt(1), uint(width))
	mask.And(v, mask.Sub(mask, big.NewInt(1)))
	raw := mask.FillBytes(make([]byte, max(1, (mask.BitLen()+63)/64)*8))
	for end := len(raw); end > 0; end -= 8 {
		words = append(words, bitstream.EncodeSigned(int64(binary.BigEndian.Uint64(raw[end-8:]))))
	}
	return words
}

func (w *writer) constantRecord(v llvm.Value) (code uint64, ops []uint64) {
	switch c := v.(type) {
	case *llvm.IntConst:
		if c.Typ.Bits > 64 {
			return constWideInt, wideWords(c.Big(), c.Typ.Bits)
		}
		return constInt, []uint64{bitstream.EncodeSigned(c.V)}
	case *llvm.FloatConst:
		if c.Typ == llvm.X86FP80 {
			return constFloat, []uint64{c.Hi<<48 | c.Lo>>16, c.Lo & 0xffff}
		}
		return constFloat, []uint64{c.Lo, c.Hi}[:(c.Typ.Bits+63)/64]
	case *llvm.Special:
		return []uint64{constNull, constUndef, constPoison}[c.Kind], nil
	case *llvm.Bytes:
		if c.Data == "" {
			return constNull, nil
		}
		return constString, chars(nil, c.Data)
	case *llvm.Aggregate:
		return w.aggregateRecord(c)
	case *llvm.InlineAsm:
		flags := bit(c.SideEffect) | bit(c.AlignStack)<<1 | bit(c.Intel)<<2 | bit(c.Unwind)<<3
		ops = chars([]uint64{w.typeID(c.Sig), flags, uint64(len(c.Asm))}, c.Asm)
		return constAsm, chars(append(ops, uint64(len(c.Constraints))), c.Constraints)
	case *llvm.Expr:
		return w.exprRecord(c)
	case llvm.GlobalValue:
		w.fail("@%s is used, but is not in the module", spell.Safe(c.Base().Name))
	}
	w.fail("an operand is missing, or belongs to another function")
	return 0, nil
}

func (w *writer) aggregateRecord(c *llvm.Aggregate) (code uint64, ops []uint64) {
	if err := c.Check(); err != nil {
		w.fail("%v", err)
	}
	switch {
	case len(c.Elems) == 0 && c.Typ.Kind == llvm.ArrayKind:
		return constUndef, nil // which is how LLVM reads []
	case len(c.Elems) == 0:
		return constNull, nil
	}
	for _, e := range c.Elems {
		switch number := e.(type) {
		case *llvm.IntConst:
			ops = append(ops, number.Uint64())
		case *llvm.FloatConst:
			ops = append(ops, number.Lo)
		}
	}
	if len(ops) == len(c.Elems) && isDataElement(c.Typ.Elem) {
		return constData, ops
	}
	ops = ops[:0]
	for _, e := range c.Elems {
		ops = append(ops, w.constantID(e))
	}
	return constAggregate, ops
}

// isDataElement reports whether an array or vector of t can be written as a list of numbers.
func isDataElement(t *llvm.Type) bool {
	return t != nil && (t.IsInt() || t.IsFloat()) && slices.Contains([]int{8, 16, 32, 64}, t.Bits)
}

func binaryCode(op llvm.Opcode) uint64 {
	return uint64(max(slices.Index(intOps, op), slices.Index(floatOps, op)))
}

// flagsCode encodes the flags that a record keeps in one operand.
func (w *writer) flagsCode(op llvm.Opcode, flags llvm.Flags) (code uint64) {
	if op == llvm.OpGetElementPtr && flags&llvm.InBounds != 0 {
		flags &^= llvm.NUSW
	}
	old := llvm.InBounds | llvm.Exact | llvm.FastMath | llvm.Tail | llvm.MustTail | llvm.NoTail
	if op.IsBinary() {
		old |= llvm.NUW | llvm.NSW
	}
	if flags&^old != 0 || op.IsCast() && flags != 0 {
		w.tooNew("these flags on %v", op)
	}
	for i, flag := range flagBits(op) {
		if flag != llvm.FastMath && flags&flag != 0 {
			code |= 1 << i
		}
	}
	return code
}

func (w *writer) exprRecord(e *llvm.Expr) (code uint64, ops []uint64) {
	if _, err := e.ResultType(); err != nil {
		w.fail("%v", err)
	}
	flags := w.flagsCode(e.Op, e.Flags)
	id := func(i int) uint64 { return w.constantID(e.Args[i]) }
	typ := func(i int) uint64 { return w.typeID(e.Args[i].Type()) }
	switch op := e.Op; {
	case op == llvm.OpPtrToAddr, op == llvm.OpPtrAuth:
		w.tooNew("%v", op)
	case op.IsBinary():
		return constBinary, []uint64{binaryCode(op), id(0), id(1), flags}
	case op.IsCast():
		return constCast, []uint64{uint64(op - llvm.OpTrunc), typ(0), id(0)}
	}
	switch e.Op {
	case llvm.OpFNeg:
		return constUnary, []uint64{0, id(0)}
	case llvm.OpICmp, llvm.OpFCmp:
		return constCompare, []uint64{typ(0), id(0), id(1), uint64(e.Pred)}
	case llvm.OpSelect:
		return constSelect, []uint64{id(0), id(1), id(2)}
	case llvm.OpExtractElement:
		return constExtractElement, []uint64{typ(0), id(0), typ(1), id(1)}
	case llvm.OpInsertElement:
		return constInsertElement, []uint64{id(0), id(1), typ(2), id(2)}
	case llvm.OpShuffleVector:
		return constShuffleTyped, []uint64{typ(0), id(0), id(1), id(2)}
	case llvm.OpBlockAddress:
		f, _ := e.Args[0].(*llvm.Function)
		return constBlockAddress, []uint64{typ(0), id(0), w.blockID(f, e.Args[1])}
	case llvm.OpDSOLocalEquivalent:
		return constDSOLocal, []uint64{typ(0), id(0)}
	case llvm.OpNoCFI:
		return constNoCFI, []uint64{typ(0), id(0)}
	}
	code, ops = []uint64{constOldGEP, constInBoundsGEP}[flags], []uint64{w.typeID(e.Elem)}
	if e.InRange != nil {
		if e.InRange.Arg == 0 {
			w.tooNew("inrange with offsets")
		}
		code, ops = constIndexRangeGEP, append(ops, uint64(e.InRange.Arg-1)<<1|flags)
	}
	for i := range e.Args {
		ops = append(ops, typ(i), id(i))
	}
	return code, ops
}

func (w *writer) blockID(f *llvm.Function, v llvm.Value) uint64 {
	if f != nil && w.blockIDs[f] == nil {
		w.blockIDs[f] = make(map[*llvm.Block]uint64, len(f.Blocks))
		for i, b := range f.Blocks {
			w.blockIDs[f][b] = uint64(i)
		}
	}
	b, _ := v.(*llvm.Block)
	id, ok := w.blockIDs[f][b]
	if !ok {
		w.fail("a block is used that is not in the function")
	}
	return id
}

// fold computes the expressions that bitcode has no record for.
func (w *writer) fold(v llvm.Value) llvm.Value {
	e, ok := v.(*llvm.Expr)
	if !ok {
		return v
	}
	if _, err := e.ResultType(); err != nil {
		w.fail("%v", err)
	}
	switch e.Op {
	case llvm.OpSplat:
		return llvm.ConstAggregate(e.Typ, w.members(e)...)
	case llvm.OpExtractValue:
		v = e.Args[0]
		for _, index := range e.Args[1:] {
			v = w.members(w.fold(v))[index.(*llvm.IntConst).Uint64()]
		}
	case llvm.OpInsertValue:
		v = w.withMember(e.Args[0], e.Args[1], e.Args[2:])
	}
	return v
}

func (w *writer) withMember(aggregate, member llvm.Value, indices []llvm.Value) llvm.Value {
	if len(indices) == 0 {
		return member
	}
	members, i := slices.Clone(w.members(w.fold(aggregate))), indices[0].(*llvm.IntConst).Uint64()
	members[i] = w.withMember(members[i], member, indices[1:])
	return llvm.ConstAggregate(aggregate.Type(), members...)
}

func (w *writer) members(v llvm.Value) (members []llvm.Value) {
	const most = 1 << 16
	if c, ok := v.(*llvm.Aggregate); ok {
		return c.Elems
	}
	t := v.Type()
	e, _ := v.(*llvm.Expr)
	if t.Count() > most || t.Scalable || e != nil && e.Op != llvm.OpSplat {
		w.tooNew("this constant expression of type %v", t)
	}
	for i := range t.Count() {
		switch c := v.(type) {
		case *llvm.Bytes:
			members = append(members, llvm.ConstInt(llvm.I8, int64(c.Data[i])))
		case *llvm.Special:
			members = append(members, &llvm.Special{Typ: t.Member(i), Kind: c.Kind})
		case *llvm.Expr:
			members = append(members, c.Args[0])
		}
	}
	return members
}
