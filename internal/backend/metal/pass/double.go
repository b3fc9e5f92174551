package pass

import (
	"slices"
	"strings"

	"github.com/gokiln/kiln/internal/backend/metal/air"
	"github.com/gokiln/kiln/internal/backend/metal/emit"
	"github.com/gokiln/kiln/internal/backend/metal/expr"
	"github.com/gokiln/kiln/ir"
	"github.com/gokiln/kiln/llvm"
)

func isDouble(t *llvm.Type) bool { return t == llvm.Double }

// softenDoubles holds each double as an i64, and computes with the software float64 of Go kernels.
func (u *unit) softenDoubles() {
	u.m.OpaquePointers = false // as those routines are written
	u.rewriteAll(u.softenInstruction)
	u.makePointersOpaque()
	u.prune()
	u.substitute(substitution{
		leaf: func(t *llvm.Type) *llvm.Type {
			if isDouble(t) {
				return llvm.I64
			}
			return t
		},
		number: func(c llvm.Value, _ *llvm.Type) llvm.Value { return i64(c.(*llvm.FloatConst).Lo) },
	})
}

var (
	doubleInstructions = map[llvm.Opcode]ir.Op{
		llvm.OpFAdd: ir.OpAdd, llvm.OpFSub: ir.OpSub, llvm.OpFMul: ir.OpMul, llvm.OpFDiv: ir.OpDiv, llvm.OpFRem: ir.OpRem, llvm.OpFNeg: ir.OpNeg,
	}
	doubleIntrinsics = map[string]ir.Op{
		"fabs": ir.OpAbs, "sqrt": ir.OpSqrt, "fma": ir.OpFMA, "floor": ir.OpFloor, "ceil": ir.OpCeil, "trunc": ir.OpTrunc, "rint": ir.OpRoundEven,
		"exp": ir.OpExp, "exp2": ir.OpExp2, "log": ir.OpLog, "log2": ir.OpLog2, "sin": ir.OpSin, "cos": ir.OpCos, "tanh": ir.OpTanh, "pow": ir.OpPow,
	}
)

func (u *unit) softenInstruction(b *llvm.Builder, in *llvm.Instr) llvm.Value {
	hasDoubles := func(v llvm.Value) bool { return isDouble(v.Type().Scalar()) }
	if !hasDoubles(in) && !slices.ContainsFunc(in.Args, hasDoubles) {
		return in
	}
	var scalar func(lane []expr.Value) expr.Value
	switch op := in.Op; {
	case in.Ordering != llvm.NotAtomic:
		u.refuse(in, "Metal has no atomic operations on double, only on numbers of up to 32 bits")
	case doubleInstructions[op] != ir.OpInvalid:
		scalar = func(lane []expr.Value) expr.Value { return soft(doubleInstructions[op], lane...) }
	case op == llvm.OpFCmp:
		scalar = func(lane []expr.Value) expr.Value { return compareDoubles(in.Pred, lane[0], lane[1]) }
	case op.IsCast() && op != llvm.OpBitCast:
		scalar = func(lane []expr.Value) expr.Value { return u.convertDouble(in, lane[0]) }
	case in.Callee() != nil && strings.HasPrefix(in.Callee().Name, "air."):
		scalar = func(lane []expr.Value) expr.Value { return u.doubleIntrinsic(in, lane) }
	default:
		return in
	}
	return expr.EachLane(u.in(b).All(in.Args), scalar).IR
}

// irType returns the type in Kiln's IR of a float, a condition, or an integer of 64 bits.
func irType(t *llvm.Type, unsigned bool) ir.Type {
	if t == llvm.I64 && unsigned {
		return ir.U64
	}
	return map[*llvm.Type]ir.Type{
		llvm.I1: ir.Bool, llvm.I64: ir.I64, llvm.Half: ir.F16, llvm.BFloat: ir.BF16, llvm.Float: ir.F32, llvm.Double: ir.F64,
	}[t]
}

// callSoft calls the routine for an operator. An integer, be it operand or result, has the first operand's sign.
func callSoft(op ir.Op, result *llvm.Type, args ...expr.Value) expr.Value {
	b, unsigned := args[0].B, args[0].Unsigned
	types := mapped(args, func(x expr.Value) ir.Type { return irType(x.Type(), unsigned) })
	routine := emit.Float64Routine(b.IR.Module, b.Symbols, op, irType(result, unsigned), types...)
	operands := make([]llvm.Value, len(args))
	for i, x := range args {
		operands[i] = x.As(routine.Params[i].Typ).IR
	}
	return b.Of(b.IR.Call(routine, operands...)).As(result)
}

func soft(op ir.Op, args ...expr.Value) expr.Value {
	if op.Compares() {
		return callSoft(op, llvm.I1, args...)
	}
	return callSoft(op, llvm.Double, args...)
}

func compareDoubles(pred llvm.Predicate, x, y expr.Value) expr.Value {
	switch pred {
	case llvm.FloatFalse:
		return x.B.Bool(false)
	case llvm.FloatOEQ:
		return soft(ir.OpEq, x, y)
	case llvm.FloatOLT:
		return soft(ir.OpLt, x, y)
	case llvm.FloatOGT:
		return soft(ir.OpLt, y, x)
	case llvm.FloatOLE:
		return soft(ir.OpLe, x, y)
	case llvm.FloatOGE:
		return soft(ir.OpLe, y, x)
	case llvm.FloatONE:
		return soft(ir.OpLt, x, y).Or(soft(ir.OpLt, y, x))
	case llvm.FloatORD:
		return soft(ir.OpEq, x, x).And(soft(ir.OpEq, y, y))
	}
	// Each predicate that holds for NaN is the opposite of one above.
	return compareDoubles(llvm.FloatTrue-pred, x, y).Not()
}

func (u *unit) convertDouble(in *llvm.Instr, x expr.Value) expr.Value {
	to := in.Typ.Scalar()
	x = x.Signed(in.Op == llvm.OpSIToFP || in.Op == llvm.OpFPToSI)
	switch {
	case max(to.Bits, x.Width()) > 64:
		u.refuse(in, "Metal has no floats of over 64 bits")
	case to.IsInt():
		return callSoft(ir.OpConvert, llvm.I64, x).To(to)
	case !x.IsFloat():
		x = x.To(llvm.I64)
	}
	return callSoft(ir.OpConvert, to, x)
}

// doubleIntrinsic does one of AIR's functions, which the expansion of LLVM's has asked for on double.
func (u *unit) doubleIntrinsic(in *llvm.Instr, args []expr.Value) expr.Value {
	name, x, y := strings.TrimSuffix(strings.TrimPrefix(in.Callee().Name, "air."), ".f64"), args[0], args[len(args)-1]
	switch op, known := doubleIntrinsics[name]; {
	case known:
		return soft(op, args...)
	case name == "fmin":
		return soft(ir.OpLe, x, y).Or(soft(ir.OpNe, y, y)).Pick(x, y)
	case name == "fmax":
		return soft(ir.OpLe, y, x).Or(soft(ir.OpNe, y, y)).Pick(x, y)
	case name == "round":
		// Twice the fraction truncates to 1 just where it is a half or more. An infinity has none.
		whole := soft(ir.OpTrunc, x)
		carry := soft(ir.OpTrunc, soft(ir.OpMul, soft(ir.OpSub, x, whole), x.Const(2)))
		return soft(ir.OpEq, x, whole).Pick(x, soft(ir.OpAdd, whole, carry))
	}
	panic(air.Errorf(u.m, in, "Metal has no double, and Kiln has no %s", air.Name(in.Callee())))
}
