package ptx

import (
	"math"

	"github.com/gokiln/kiln/internal/compiler/arith"
	"github.com/gokiln/kiln/internal/compiler/lower"
	"github.com/gokiln/kiln/ir"
)

// idiom returns a scalar that has a shorter translation because of where its operands come from, or "".
func (w *writer) idiom(v *ir.Value) operand {
	switch {
	case v.Op == ir.OpRsqrt && v.Type == ir.F32 && floor(v.Args[0], searchDepth) >= 0x1p-126:
		// With no denormal to scale, this is one instruction in place of four.
		return w.typed("rsqrt.approx.ftz", v.Type, w.Scalar(v.Args[0]))
	case v.Op == ir.OpRecip && v.Type == ir.F32 && v.Flags.Has(ir.Approximate):
		return w.typed("rcp.approx.ftz", v.Type, w.Scalar(v.Args[0]))
	case v.Op == ir.OpRecip && v.Type == ir.F64 && v.Flags.Has(ir.Approximate):
		// The estimate has 20 bits, and one step of third order gives the rest.
		x, t := w.Scalar(v.Args[0]), v.Type
		estimate := w.typed("rcp.approx.ftz", t, x)
		miss := w.typed("fma.rn", t, w.typed("neg", t, x), estimate, w.float(t, 1))
		return w.typed("fma.rn", t, estimate, w.typed("fma.rn", t, miss, miss, miss), estimate)
	case v.Op == ir.OpDiv && isModerateConstant(v.Args[1]) && isModerate(v.Args[0], 2) && !w.kernel.FastMath:
		// With the reciprocal correctly rounded, one correction rounds the quotient correctly too (Markstein).
		// Nothing can overflow or underflow, so this needs none of a division's tests.
		x, t := w.Scalar(v.Args[0]), v.Type
		c := arith.Format(t).Decode(v.Args[1].Imm)
		reciprocal := w.float(t, 1/c)
		estimate := w.typed("mul.rn", t, x, reciprocal)
		return w.typed("fma.rn", t, w.typed("fma.rn", t, estimate, w.float(t, -c), x), reciprocal, estimate)
	case lower.IsFlushedExp2(v):
		return w.typed("ex2.approx.ftz", v.Type, w.Scalar(v.Args[2].Args[0]))
	case v.Op == ir.OpShl && v.Type == ir.U32 && v.Args[1].Op == ir.OpConst && v.Args[1].Imm == 16:
		// This widens a bfloat16. One that was the upper half of a word need not move at all.
		if pair := w.upperHalves[w.Scalar(v.Args[0])]; pair != "" {
			return w.def(word, "and.b32", pair, number(uint32(0xffff0000)))
		}
	case v.Op == ir.OpOr && v.Type == ir.U32:
		for i, left := range v.Args {
			if right := v.Args[1-i]; left.Op == ir.OpShl && right.Op == ir.OpShr && rotates(left.Args[1], right.Args[1]) {
				return w.def(word, "shf.l.wrap.b32", w.Scalar(right.Args[0]), w.Scalar(left.Args[0]), number(int(left.Args[1].Imm)))
			}
		}
	case (v.Op == ir.OpAdd || v.Op == ir.OpSub) && (v.Type == ir.I64 || v.Type == ir.U64) && isUpperWord(v.Args[1]):
		// Changes to a float64's exponent are like this. The assembler would add the zeros too.
		low, high := w.halves(v.Args[0])
		_, change := w.halves(v.Args[1])
		return w.def(double, "mov.b64", list(low, w.operator(v.Op, ir.U32, high, change)))
	case v.Op == ir.OpLt && v.Args[0].Type == ir.U64 && isUpperWord(v.Args[1]):
		_, high := w.halves(v.Args[0])
		_, limit := w.halves(v.Args[1])
		return w.operator(v.Op, ir.U32, high, limit)
	case v.Op == ir.OpMul && (v.Type == ir.I64 || v.Type == ir.U64):
		for _, t := range []ir.Type{ir.U32, ir.I32} {
			if x, y := w.narrowed(v.Args[0], t), w.narrowed(v.Args[1], t); x != "" && y != "" {
				return w.def(double, "mul.wide"+suffix(t), x, y)
			}
		}
	}
	return ""
}

func isModerateConstant(v *ir.Value) bool {
	if v.Op != ir.OpConst || v.Type != ir.F32 && v.Type != ir.F64 {
		return false
	}
	c := arith.Format(v.Type).Decode(v.Imm)
	return 0x1p-16 <= c && c <= 0x1p24
}

// isModerate reports whether a float is +0, or far from both ends of its range, as float32(pixel) is.
func isModerate(v *ir.Value, depth int) bool {
	if v.Op == ir.OpConvert {
		return v.Args[0].Type.IsInt()
	}
	return depth > 1 && (v.Op == ir.OpMul || v.Op == ir.OpAdd) && isModerateConstant(v.Args[1]) && isModerate(v.Args[0], depth-1)
}

// isUpperWord reports whether the lower half of a 64-bit integer is sure to be zero.
func isUpperWord(v *ir.Value) bool {
	if v.Op == ir.OpShl {
		return v.Args[1].Op == ir.OpConst && v.Args[1].Imm%64 >= 32
	}
	return v.Op == ir.OpConst && uint32(v.Imm) == 0
}

// halves returns the two words of a 64-bit integer.
func (w *writer) halves(v *ir.Value) (low, high operand) {
	low, high = w.register(word), w.register(word)
	w.emit("mov.b64", list(low, high), w.inRegister(w.Scalar(v), v.Type))
	return low, high
}

// rotates reports whether two shifts of a word are by constants that add up to its width.
func rotates(left, right *ir.Value) bool {
	return left.Op == ir.OpConst && right.Op == ir.OpConst && 0 < left.Imm && left.Imm < 32 && right.Imm == 32-left.Imm
}

// narrowed returns the t of which a 64-bit integer is the extension, or "".
func (w *writer) narrowed(v *ir.Value, t ir.Type) operand {
	if v.Op == ir.OpConvert && v.Args[0].Type == t {
		return w.Scalar(v.Args[0])
	}
	if n, ok := v.Int(); ok && 0 <= n && n <= math.MaxInt32 {
		return number(n)
	}
	return ""
}

const searchDepth = 8

// floor returns a number that a float32 is not below. It knows sums of squares and constants.
func floor(v *ir.Value, depth int) float32 {
	switch {
	case v.Op == ir.OpConst:
		return math.Float32frombits(uint32(v.Imm))
	case depth == 0:
	case v.Op == ir.OpAbs, v.Op == ir.OpMul && v.Args[0] == v.Args[1]:
		return 0
	case (v.Op == ir.OpFMA || v.Op == ir.OpMaybeFMA) && v.Args[0] == v.Args[1]:
		return floor(v.Args[2], depth-1)
	case v.Op == ir.OpAdd:
		return floor(v.Args[0], depth-1) + floor(v.Args[1], depth-1) // rounding keeps the order
	}
	return float32(math.Inf(-1))
}
