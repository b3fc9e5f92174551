package ptx

import (
	"github.com/gokiln/kiln/internal/backend"
	"github.com/gokiln/kiln/ir"
)

func (w *writer) lanewise(v *ir.Value) []operand {
	if x := w.idiom(v); x != "" {
		return []operand{x}
	}
	t := backend.DataType(v).Scalar()
	var result []operand
	for lane := range v.Type.Lanes() {
		var args []operand
		for _, arg := range v.Args {
			if isLongConstant(arg) && v.Op != ir.OpSelect {
				args = append(args, w.fromBank(arg.Imm))
			} else {
				args = append(args, w.Lanes(arg)[lane])
			}
		}
		if at := backend.ComparedClamp(v); at >= 0 {
			args[at] = w.opaque(args[at], t)
		}
		if v.Op == ir.OpMul && scalesByBit31(v) {
			factor := backend.Either(v.Args[1].Op == ir.OpConst, 1, 0)
			args[factor] = w.opaque(args[factor], t)
		}
		var x operand
		switch v.Op {
		case ir.OpConvert:
			x = w.convert(args[0], t, v.Type.Scalar())
		case ir.OpSelect:
			x = w.choose(t, args[0], args[1], args[2])
		case ir.OpShl, ir.OpShr:
			x = w.shift(v, args[0], args[1])
		default:
			x = w.operator(v.Op, t, args...)
		}
		result = append(result, x)
	}
	return result
}

// operator applies op to scalars of type t.
func (w *writer) operator(op ir.Op, t ir.Type, args ...operand) operand {
	switch {
	case t == ir.Bool && op == ir.OpEq:
		return w.typed("not", t, w.typed("xor", t, args...))
	case t == ir.Bool && op == ir.OpNe:
		return w.typed("xor", t, args...)
	case t == ir.Bool:
		return w.typed(op.String(), t, args...)
	case t == ir.F16:
		return w.halfOperator(op, args)
	case op.Compares():
		return w.def(predicate, comparison(op, t)+suffix(t), args...)
	case t.IsInt():
		return w.intOperator(op, t, args)
	}
	return w.floatOperator(op, t, args)
}

func comparison(op ir.Op, t ir.Type) string {
	if op == ir.OpNe && t.IsFloat() {
		return "setp.neu" // true with a NaN
	}
	return "setp." + op.String()
}

func (w *writer) choose(t ir.Type, cond, yes, no operand) operand {
	if t == ir.Bool {
		return w.typed("or", t, w.typed("and", t, cond, yes), w.typed("and", t, w.typed("not", t, cond), no))
	}
	return w.typed("selp", t, yes, no, cond)
}

// wrap extends the low bits of a register that should hold a t.
func (w *writer) wrap(x operand, t ir.Type) operand {
	switch {
	case t.Bits() >= 32:
		return x
	case t.IsSigned():
		return w.def(word, "cvt.s32.s"+number(t.Bits()), w.inRegister(x, t))
	}
	return w.def(word, "and.b32", x, number(1<<t.Bits()-1))
}

// inRegister moves an immediate to a register, for the places that take no other, or that would read it as another type.
func (w *writer) inRegister(x operand, t ir.Type) operand {
	if isRegister(x) {
		return x
	}
	return w.typed("mov", t, x)
}

func isRegister(x operand) bool { return x[0] == '%' }

func (w *writer) intOperator(op ir.Op, t ir.Type, args []operand) operand {
	c, x := classOf(t), args[0]
	switch op {
	case ir.OpAnd, ir.OpOr, ir.OpXor:
		return w.def(c, op.String()+untyped(t), args...)
	case ir.OpNot:
		return w.wrap(w.def(c, "not"+untyped(t), x), t)
	case ir.OpMin, ir.OpMax:
		return w.typed(op.String(), t, args...)
	case ir.OpAbs:
		if !t.IsSigned() {
			return x
		}
		// The assembler takes the result never to be negative, but the least integer stays as it is.
		return w.opaque(w.wrap(w.typed("abs", t, x), t), t)
	case ir.OpNeg:
		return w.wrap(w.typed("neg", t.Signed(), x), t)
	case ir.OpMul:
		return w.wrap(w.typed("mul.lo", t, args...), t)
	case ir.OpMulHigh:
		if t.Bits() < 32 {
			return w.typed("shr", t, w.typed("mul.lo", t, args...), number(t.Bits()))
		}
		return w.typed("mul.hi", t, args...)
	case ir.OpDiv, ir.OpRem:
		if c == double && isRegister(args[1]) {
			return w.divideWide(op.String(), t, x, args[1])
		}
	case ir.OpBitReverse:
		return w.def(c, "brev"+untyped(t), x)
	case ir.OpPopCount:
		return w.convert(w.def(word, "popc"+untyped(t), x), ir.U32, t)
	case ir.OpTrailingZeros:
		x = w.def(c, "brev"+untyped(t), x)
		fallthrough
	case ir.OpLeadingZeros:
		return w.convert(w.def(word, "clz"+untyped(t), x), ir.U32, t)
	case ir.OpDot4:
		return w.typed("dp4a"+suffix(t), t, args...)
	}
	return w.wrap(w.typed(op.String(), t, args...), t)
}

// divideWide divides in 32 bits when both operands allow. The assembler's 64-bit routine is several times slower.
func (w *writer) divideWide(op string, t ir.Type, x, y operand) operand {
	result, slow, done := w.register(double), w.newLabel(), w.newLabel()
	high := w.def(double, "and.b64", w.def(double, "or.b64", x, y), "0xFFFFFFFF00000000")
	w.emit("@"+w.def(predicate, "setp.ne.u64", high, "0")+" bra", slow)
	w.emit("cvt.u64.u32", result, w.typed(op, ir.U32, w.convert(x, t, ir.U32), w.convert(y, t, ir.U32)))
	w.emit("bra", done)
	w.place(slow)
	w.emit(op+suffix(t), result, x, y)
	w.place(done)
	return result
}

// shift reduces the count itself, since PTX clamps it.
func (w *writer) shift(v *ir.Value, x, count operand) operand {
	t, by := v.Type.Scalar(), v.Args[1]
	if by.Op == ir.OpConst {
		count = number(int(by.Imm & uint64(t.Bits()-1)))
	} else {
		count = w.def(word, "and.b32", w.convert(count, by.Type.Scalar(), ir.U32), number(t.Bits()-1))
	}
	if backend.ShiftsNegation(v) || scalesByBit31(v) {
		count = w.opaque(count, ir.U32)
	}
	if v.Op == ir.OpShr {
		return w.typed("shr", t, x, count)
	}
	return w.wrap(w.def(classOf(t), "shl"+untyped(t), x, count), t)
}
