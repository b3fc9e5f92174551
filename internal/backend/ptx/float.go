package ptx

import (
	"fmt"
	"math"

	"github.com/gokiln/kiln/internal/backend"
	"github.com/gokiln/kiln/ir"
)

// exactOps name their rounding, which also keeps the assembler from fusing them.
var exactOps = map[ir.Op]string{
	ir.OpNeg:      "neg",
	ir.OpAbs:      "abs",
	ir.OpAdd:      "add.rn",
	ir.OpSub:      "sub.rn",
	ir.OpMul:      "mul.rn",
	ir.OpDiv:      "div.rn",
	ir.OpRecip:    "rcp.rn",
	ir.OpSqrt:     "sqrt.rn",
	ir.OpFMA:      "fma.rn",
	ir.OpMaybeFMA: "fma.rn",
}

// approximations are for float32 under fast math.
var approximations = map[ir.Op]string{
	ir.OpDiv:   "div.approx.ftz",
	ir.OpRecip: "rcp.approx.ftz",
	ir.OpSqrt:  "sqrt.approx.ftz",
	ir.OpRsqrt: "rsqrt.approx.ftz",
	ir.OpExp2:  "ex2.approx.ftz",
	ir.OpLog2:  "lg2.approx.ftz",
	ir.OpSin:   "sin.approx.ftz",
	ir.OpCos:   "cos.approx.ftz",
}

var roundings = map[ir.Op]string{
	ir.OpFloor:     "cvt.rmi",
	ir.OpCeil:      "cvt.rpi",
	ir.OpTrunc:     "cvt.rzi",
	ir.OpRoundEven: "cvt.rni",
}

func (w *writer) floatOperator(op ir.Op, t ir.Type, args []operand) operand {
	fast, x := w.kernel.FastMath, args[0]
	if name, ok := approximations[op]; ok && fast && t == ir.F32 {
		return w.typed(name, t, args...)
	}
	switch op {
	case ir.OpAdd, ir.OpSub, ir.OpMul:
		if fast {
			return w.typed(op.String(), t, args...)
		}
	case ir.OpDiv:
		if t != ir.F16 && x == w.float(t, 1) {
			return w.operator(ir.OpRecip, t, args[1]) // which rounds alike, in fewer instructions and registers
		}
	case ir.OpFloor, ir.OpCeil, ir.OpTrunc, ir.OpRoundEven:
		return w.typed(roundings[op]+suffix(t), t, w.inRegister(x, t))
	case ir.OpExp:
		return w.operator(ir.OpExp2, t, w.operator(ir.OpMul, t, x, w.float(t, math.Log2E)))
	case ir.OpExp2:
		return w.typed("ex2.approx", t, x) // within 2 ULP, denormals included
	case ir.OpLog:
		return w.operator(ir.OpMul, t, w.operator(ir.OpLog2, t, x), w.float(t, math.Ln2))
	case ir.OpRsqrt:
		if t == ir.F32 {
			return w.typed("rsqrt.approx", t, x) // within 2 ULP, and right for denormals, zeros and infinity
		}
		return w.operator(ir.OpRecip, t, w.operator(ir.OpSqrt, t, x))
	case ir.OpMin, ir.OpMax:
		// The instruction puts -0 below +0. It prefers a number to a NaN, unless it has the suffix that came with sm_80.
		if t == ir.F32 && w.recent {
			return w.typed(op.String()+".NaN", t, args...)
		}
		result := w.typed(op.String(), t, args...)
		if fast {
			return result
		}
		return w.choose(t, w.def(predicate, "setp.nan"+suffix(t), args...), w.float(t, math.NaN()), result)
	}
	return w.typed(exactOps[op], t, args...)
}

// float returns x as an immediate of type float32 or float64.
func (w *writer) float(t ir.Type, x float64) operand {
	return w.constant(t, backend.Either(t == ir.F32, uint64(math.Float32bits(float32(x))), math.Float64bits(x)))
}

// isLongConstant reports whether v is a float64 that does not fit in an instruction, which holds only the upper word.
func isLongConstant(v *ir.Value) bool {
	return v.Op == ir.OpConst && v.Type == ir.F64 && uint32(v.Imm) != 0
}

// fromBank reads a float64 from the constant bank. That takes one instruction, which may leave a loop, and building it takes two.
func (w *writer) fromBank(bits uint64) operand {
	const room = 1024 // of the bank's 8,192
	literal := w.constant(ir.F64, bits)
	name := w.arrayPrefix() + literal
	if !w.banked[bits] {
		if len(w.banked) == room {
			return literal
		}
		w.banked[bits] = true
		fmt.Fprintf(&w.globals, ".const .f64 %s = %s;\n", name, literal)
	}
	return w.def(double, "ld.const.f64", "["+name+"]")
}

func (w *writer) halfOperator(op ir.Op, args []operand) operand {
	halves := make([]operand, len(args))
	for i, x := range args {
		halves[i] = w.toHalf(x)
	}
	if op.Compares() {
		return w.def(predicate, comparison(op, ir.F16)+".f16", halves...)
	}
	return w.fromHalf(w.def(half, exactOps[op]+".f16", halves...))
}

func (w *writer) toHalf(x operand) operand {
	return w.def(half, "cvt.u16.u32", w.inRegister(x, ir.F16))
}

func (w *writer) fromHalf(x operand) operand { return w.def(word, "cvt.u32.u16", x) }
