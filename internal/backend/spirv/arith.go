package spirv

import (
	"github.com/gokiln/kiln/internal/abi"
	"github.com/gokiln/kiln/internal/backend"
	"github.com/gokiln/kiln/internal/binary/spirv/spec"
	"github.com/gokiln/kiln/ir"
)

func (w *writer) lanewise(v *ir.Value) []id {
	result := make([]id, v.Type.Lanes())
	t := backend.DataType(v).Scalar()
	for lane := range result {
		args := make([]id, len(v.Args))
		for i, arg := range v.Args {
			args[i] = w.Lanes(arg)[lane]
		}
		if at := backend.ComparedClamp(v); at >= 0 {
			args[at] = w.opaque(args[at], t)
		}
		switch {
		case v.Op == ir.OpSelect:
			result[lane] = w.op(spec.OpSelect, t, args...)
		case masksLowBit(v):
			result[lane] = w.maskLowBit(v, args)
		case (v.Op == ir.OpDiv || v.Op == ir.OpRem) && t.IsInt():
			if divisor, known := v.Args[1].Int(); !known || divisor == 0 || divisor == -1 {
				args[1] = w.safeDivisor(args[0], args[1], t)
			}
			result[lane] = w.operator(v.Op, t, args...)
		case v.Op == ir.OpRecip && v.Flags.Has(ir.Approximate):
			result[lane] = w.floatInstruction(ir.OpDiv, t, w.one(t), args[0])
		case v.Op == ir.OpPopCount && mayBeWidened(v.Args[0], lookDepth):
			result[lane] = w.widePopCount(args[0])
		case backend.ScalesByTopBit(v):
			result[lane] = w.scaleByTopBit(v, args)
		case comparesDoubled(v):
			result[lane] = w.compareOpaque(v, args, mayBeDoubled)
		case w.comparesCounterWithStep(v):
			result[lane] = w.compareOpaque(v, args, func(x *ir.Value, _ int) bool { return x.Op != ir.OpConst })
		case testsForOverflow(v):
			result[lane] = w.compareOpaque(v, args, isWidenedProduct)
		case v.Op == ir.OpConvert:
			result[lane] = w.convert(args[0], t, v.Type.Scalar())
		case v.Op == ir.OpShl || v.Op == ir.OpShr:
			result[lane] = w.shift(v, args[0], lane)
		default:
			result[lane] = w.operator(v.Op, t, args...)
		}
	}
	return result
}

// safeDivisor is 1 where the IR leaves the quotient open. In SPIR-V such a division is undefined
// behaviour, so a driver may conclude that it never happens, and drop the check that comes with it.
func (w *writer) safeDivisor(x, y id, t ir.Type) id {
	one := w.constant(t, 1)
	if !t.IsSigned() {
		return w.operator(ir.OpMax, t, y, one)
	}
	equals := func(v id, bits uint64) id { return w.operator(ir.OpEq, t, v, w.constant(t, bits)) }
	overflows := w.operator(ir.OpAnd, ir.Bool, equals(x, 1<<(t.Bits()-1)), equals(y, ^uint64(0)>>(64-t.Bits())))
	return w.op(spec.OpSelect, t, w.operator(ir.OpOr, ir.Bool, equals(y, 0), overflows), one, y)
}

// lowBits masks a word in a form that drivers do not combine with the operations around it.
func (w *writer) lowBits(x id, count int) id {
	return w.op(spec.OpBitFieldUExtract, ir.U32, x, w.word(0), w.word(uint32(count)))
}

// operator applies op to scalars of type t.
func (w *writer) operator(op ir.Op, t ir.Type, args ...id) id {
	switch {
	case t == ir.Bool:
		return w.op(boolOps[op], t, args...)
	case t.IsInt():
		return w.intOperator(op, t, args)
	}
	return w.floatOperator(op, t, args)
}

var boolOps = map[ir.Op]spec.Op{
	ir.OpNot: spec.OpLogicalNot,
	ir.OpAnd: spec.OpLogicalAnd,
	ir.OpOr:  spec.OpLogicalOr,
	ir.OpXor: spec.OpLogicalNotEqual,
	ir.OpEq:  spec.OpLogicalEqual,
	ir.OpNe:  spec.OpLogicalNotEqual,
}

var intOps = map[ir.Op]struct{ unsigned, signed spec.Op }{
	ir.OpNot:        {spec.OpNot, spec.OpNot},
	ir.OpPopCount:   {spec.OpBitCount, spec.OpBitCount},
	ir.OpBitReverse: {spec.OpBitReverse, spec.OpBitReverse},
	ir.OpAdd:        {spec.OpIAdd, spec.OpIAdd},
	ir.OpSub:        {spec.OpISub, spec.OpISub},
	ir.OpMul:        {spec.OpIMul, spec.OpIMul},
	ir.OpDiv:        {spec.OpUDiv, spec.OpSDiv},
	ir.OpAnd:        {spec.OpBitwiseAnd, spec.OpBitwiseAnd},
	ir.OpOr:         {spec.OpBitwiseOr, spec.OpBitwiseOr},
	ir.OpXor:        {spec.OpBitwiseXor, spec.OpBitwiseXor},
	ir.OpEq:         {spec.OpIEqual, spec.OpIEqual},
	ir.OpNe:         {spec.OpINotEqual, spec.OpINotEqual},
	ir.OpLt:         {spec.OpULessThan, spec.OpSLessThan},
	ir.OpLe:         {spec.OpULessThanEqual, spec.OpSLessThanEqual},
}

func (w *writer) intOperator(op ir.Op, t ir.Type, args []id) id {
	typ, signed, x := w.typ(t), t.IsSigned(), args[0]
	switch op {
	case ir.OpNeg:
		// NVIDIA's driver takes OpSNegate never to overflow.
		return w.emit(spec.OpISub, typ, w.constant(t, 0), x)
	case ir.OpAbs:
		if !signed {
			return x
		}
		// NVIDIA's driver takes the result never to be negative, but the least integer stays as it is.
		return w.opaque(w.extended(spec.GLSLSAbs, typ, x), t)
	case ir.OpMin:
		return w.extended(backend.Either(signed, spec.GLSLSMin, spec.GLSLUMin), typ, args...)
	case ir.OpMax:
		return w.extended(backend.Either(signed, spec.GLSLSMax, spec.GLSLUMax), typ, args...)
	case ir.OpRem:
		if !signed {
			return w.emit(spec.OpUMod, typ, args...)
		}
		// Vulkan leaves OpSRem undefined for a negative operand.
		return w.emit(spec.OpISub, typ, x, w.emit(spec.OpIMul, typ, w.emit(spec.OpSDiv, typ, args...), args[1]))
	case ir.OpMulHigh:
		halves := w.emit(backend.Either(signed, spec.OpSMulExtended, spec.OpUMulExtended), w.internType(spec.OpTypeStruct, typ, typ), args...)
		return w.emit(spec.OpCompositeExtract, typ, halves, 1)
	case ir.OpLeadingZeros: // both searches give -1 for zero
		return w.emit(spec.OpISub, typ, w.word(31), w.extended(spec.GLSLFindUMsb, typ, x))
	case ir.OpTrailingZeros:
		return w.extended(spec.GLSLUMin, typ, w.extended(spec.GLSLFindILsb, typ, x), w.word(32))
	case ir.OpDot4:
		w.need(spec.CapabilityDotProduct, abi.FeatureDot4, "SPV_KHR_integer_dot_product")
		w.need(spec.CapabilityDotProductInput4x8BitPacked, abi.FeatureDot4)
		dot := w.emit(backend.Either(signed, spec.OpSDot, spec.OpUDot), typ, x, args[1], uint32(spec.PackedVectorFormatPackedVectorFormat4x8Bit))
		return w.emit(spec.OpIAdd, typ, dot, args[2])
	}
	return w.op(backend.Either(signed, intOps[op].signed, intOps[op].unsigned), backend.Either(op.Compares(), ir.Bool, t), args...)
}

// shift reduces the count itself, since SPIR-V leaves a count of the width or more undefined.
func (w *writer) shift(v *ir.Value, x id, lane int) id {
	t, by := v.Type.Scalar(), v.Args[1]
	mask := uint32(t.Bits() - 1)
	var count id
	if by.Op == ir.OpConst {
		count = w.word(uint32(by.Imm) & mask)
	} else {
		count = w.op(spec.OpBitwiseAnd, ir.U32, w.resize(w.Lanes(by)[lane], by.Type.Scalar(), ir.U32), w.word(mask))
	}
	if backend.ShiftsNegation(v) {
		count = w.opaque(count, ir.U32)
	}
	right := backend.Either(t.IsSigned(), spec.OpShiftRightArithmetic, spec.OpShiftRightLogical)
	return w.op(backend.Either(v.Op == ir.OpShl, spec.OpShiftLeftLogical, right), t, x, count)
}
