package emit

import (
	"github.com/gokiln/kiln/internal/backend"
	"github.com/gokiln/kiln/internal/backend/metal/air"
	"github.com/gokiln/kiln/ir"
	"github.com/gokiln/kiln/llvm"
)

// call calls an intrinsic that is named after its first operand's type, and returns that type.
func (e *emitter) call(name string, args ...llvm.Value) llvm.Value {
	return e.symbols.Call(e.Builder, "air."+name+"."+air.Suffix(args[0].Type()), args[0].Type(), args...)
}

// signed adds to an intrinsic's name the sign of an integer type.
func signed(name string, t ir.Type) string {
	if !t.IsInt() {
		return name
	}
	return name + backend.Either(t.IsSigned(), ".s", ".u")
}

func (e *emitter) bitcast(x llvm.Value, t *llvm.Type) llvm.Value {
	if x.Type() == t {
		return x
	}
	return e.Cast(llvm.OpBitCast, x, t)
}

func (e *emitter) convert(x llvm.Value, from, to ir.Type) llvm.Value {
	var op llvm.Opcode
	switch t := typeOf(to); {
	case t == x.Type():
		return x
	case to == ir.Bool:
		return e.Cmp(backend.Either(from.IsFloat(), llvm.FloatUNE, llvm.IntNE), x, llvm.Zero(x.Type()))
	case from.IsFloat() && to.IsFloat():
		op = backend.Either(to == ir.F32, llvm.OpFPExt, llvm.OpFPTrunc)
	case from.IsFloat():
		op = backend.Either(to.IsSigned(), llvm.OpFPToSI, llvm.OpFPToUI)
	case to.IsFloat():
		op = backend.Either(from.IsSigned(), llvm.OpSIToFP, llvm.OpUIToFP)
	case t.Bits < x.Type().Bits:
		op = llvm.OpTrunc
	default:
		op = backend.Either(from.IsSigned(), llvm.OpSExt, llvm.OpZExt)
	}
	return e.Cast(op, x, typeOf(to))
}

var (
	floatOps = map[ir.Op]llvm.Opcode{
		ir.OpAdd: llvm.OpFAdd, ir.OpSub: llvm.OpFSub, ir.OpMul: llvm.OpFMul, ir.OpDiv: llvm.OpFDiv, ir.OpNeg: llvm.OpFNeg,
	}
	floatPredicates = map[ir.Op]llvm.Predicate{ir.OpEq: llvm.FloatOEQ, ir.OpNe: llvm.FloatUNE, ir.OpLt: llvm.FloatOLT, ir.OpLe: llvm.FloatOLE}
	// floatNames are those of AIR's intrinsics that differ from the IR's.
	floatNames = map[ir.Op]string{ir.OpAbs: "fabs", ir.OpRoundEven: "rint"}
)

func (e *emitter) float(op ir.Op, args []llvm.Value) llvm.Value {
	switch op {
	case ir.OpFMA, ir.OpMaybeFMA:
		return e.call("fma", args...)
	case ir.OpRecip:
		return e.float(ir.OpDiv, []llvm.Value{llvm.ConstFloat(llvm.Float, 1), args[0]})
	}
	if op.Compares() {
		return e.Cmp(floatPredicates[op], args[0], args[1])
	}
	if opcode, ok := floatOps[op]; ok {
		in := e.Op(opcode, args...)
		if e.Kernel.FastMath {
			in.Flags = llvm.FastMath
		}
		return in
	}
	name, ok := floatNames[op]
	if !ok {
		name = op.String()
	}
	return e.call(backend.Either(e.Kernel.FastMath, "fast_", "")+name, args...)
}

var (
	// These have the unsigned form, and then the signed one.
	integerOps = map[ir.Op][2]llvm.Opcode{
		ir.OpAdd: {llvm.OpAdd, llvm.OpAdd}, ir.OpSub: {llvm.OpSub, llvm.OpSub}, ir.OpMul: {llvm.OpMul, llvm.OpMul},
		ir.OpAnd: {llvm.OpAnd, llvm.OpAnd}, ir.OpOr: {llvm.OpOr, llvm.OpOr}, ir.OpXor: {llvm.OpXor, llvm.OpXor},
		ir.OpDiv: {llvm.OpUDiv, llvm.OpSDiv}, ir.OpRem: {llvm.OpURem, llvm.OpSRem},
		ir.OpShl: {llvm.OpShl, llvm.OpShl}, ir.OpShr: {llvm.OpLShr, llvm.OpAShr},
	}
	integerPredicates = map[ir.Op][2]llvm.Predicate{
		ir.OpEq: {llvm.IntEQ, llvm.IntEQ}, ir.OpNe: {llvm.IntNE, llvm.IntNE},
		ir.OpLt: {llvm.IntULT, llvm.IntSLT}, ir.OpLe: {llvm.IntULE, llvm.IntSLE},
	}
)

func (e *emitter) integer(v *ir.Value, args []llvm.Value) llvm.Value {
	x, t := args[0], v.Args[0].Type
	form, zero := backend.Either(t.IsSigned(), 1, 0), llvm.Zero(x.Type())
	less := func(x, y llvm.Value) llvm.Value { return e.Cmp(integerPredicates[ir.OpLt][form], x, y) }
	switch v.Op {
	case ir.OpNeg:
		return e.Op(llvm.OpSub, zero, x)
	case ir.OpNot:
		return e.Op(llvm.OpXor, x, llvm.ConstInt(x.Type(), -1))
	case ir.OpAbs:
		return e.Op(llvm.OpSelect, less(x, zero), e.Op(llvm.OpSub, zero, x), x)
	case ir.OpMin:
		return e.Op(llvm.OpSelect, less(x, args[1]), x, args[1])
	case ir.OpMax:
		return e.Op(llvm.OpSelect, less(x, args[1]), args[1], x)
	case ir.OpMulHigh:
		return e.call(signed("mul_hi", t), args...)
	case ir.OpPopCount:
		return e.call("popcount", x)
	case ir.OpLeadingZeros:
		return e.call("clz", x, llvm.ConstBool(false))
	case ir.OpTrailingZeros:
		return e.call("ctz", x, llvm.ConstBool(false))
	case ir.OpBitReverse:
		return e.call("reverse_bits", x)
	case ir.OpEq, ir.OpNe, ir.OpLt, ir.OpLe:
		return e.Cmp(integerPredicates[v.Op][form], x, args[1])
	case ir.OpShl, ir.OpShr:
		if count, ok := v.Args[1].Int(); ok {
			args[1] = llvm.ConstInt(x.Type(), count&int64(t.Bits()-1))
		} else {
			args[1] = e.Op(llvm.OpAnd, args[1], llvm.ConstInt(x.Type(), int64(t.Bits()-1)))
		}
	case ir.OpDiv, ir.OpRem:
		if divisor, ok := v.Args[1].Int(); !ok || divisor == 0 || divisor == -1 {
			args[1] = e.safeDivisor(x, args[1], t)
		}
	}
	return e.Op(integerOps[v.Op][form], args...)
}

// safeDivisor is 1 where the IR leaves the quotient open. For LLVM such a division would make the whole kernel undefined.
func (e *emitter) safeDivisor(x, y llvm.Value, t ir.Type) llvm.Value {
	equals := func(v llvm.Value, n int64) llvm.Value { return e.Cmp(llvm.IntEQ, v, llvm.ConstInt(v.Type(), n)) }
	open := equals(y, 0)
	if t.IsSigned() {
		open = e.Op(llvm.OpOr, open, e.Op(llvm.OpAnd, equals(x, -1<<(t.Bits()-1)), equals(y, -1)))
	}
	return e.Op(llvm.OpSelect, open, llvm.ConstInt(y.Type(), 1), y)
}
