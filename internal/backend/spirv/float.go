package spirv

import (
	"math"

	"github.com/gokiln/kiln/internal/abi"
	"github.com/gokiln/kiln/internal/backend"
	"github.com/gokiln/kiln/internal/binary/spirv/spec"
	"github.com/gokiln/kiln/ir"
)

var floatOps = map[ir.Op]spec.Op{
	ir.OpNeg: spec.OpFNegate,
	ir.OpAdd: spec.OpFAdd,
	ir.OpSub: spec.OpFSub,
	ir.OpMul: spec.OpFMul,
	ir.OpDiv: spec.OpFDiv,
	ir.OpFMA: spec.OpFmaKHR,
	ir.OpEq:  spec.OpFOrdEqual,
	ir.OpNe:  spec.OpFUnordNotEqual,
	ir.OpLt:  spec.OpFOrdLessThan,
	ir.OpLe:  spec.OpFOrdLessThanEqual,
}

var floatFunctions = map[ir.Op]spec.GLSL{
	ir.OpAbs:       spec.GLSLFAbs,
	ir.OpSqrt:      spec.GLSLSqrt,
	ir.OpRsqrt:     spec.GLSLInverseSqrt,
	ir.OpExp:       spec.GLSLExp,
	ir.OpExp2:      spec.GLSLExp2,
	ir.OpLog:       spec.GLSLLog,
	ir.OpLog2:      spec.GLSLLog2,
	ir.OpSin:       spec.GLSLSin,
	ir.OpCos:       spec.GLSLCos,
	ir.OpFloor:     spec.GLSLFloor,
	ir.OpCeil:      spec.GLSLCeil,
	ir.OpTrunc:     spec.GLSLTrunc,
	ir.OpRoundEven: spec.GLSLRoundEven,
	ir.OpMin:       spec.GLSLFMin,
	ir.OpMax:       spec.GLSLFMax,
	ir.OpMaybeFMA:  spec.GLSLFma,
}

func (w *writer) floatOperator(op ir.Op, t ir.Type, args []id) id {
	refine := t == ir.F32 && !w.kernel.FastMath
	switch {
	case op == ir.OpRecip:
		return w.operator(ir.OpDiv, t, w.one(t), args[0])
	case op == ir.OpDiv && refine:
		return w.quotient(args[0], args[1])
	case op == ir.OpSqrt && refine:
		return w.root(args[0])
	case (op == ir.OpMin || op == ir.OpMax) && refine:
		return w.extreme(op, args[0], args[1])
	case op == ir.OpRsqrt && t == ir.F64:
		return w.operator(ir.OpRecip, t, w.operator(ir.OpSqrt, t, args[0]))
	case op == ir.OpTrunc && t == ir.F64:
		return w.towardsZero(args[0])
	case op == ir.OpRoundEven && t == ir.F64:
		return w.nearest(args[0])
	case op == ir.OpFMA && (w.kernel.FastMath || w.opts.has(abi.FeatureAlwaysFuses)):
		op = ir.OpMaybeFMA
	case op == ir.OpFMA:
		w.need(spec.CapabilityFMAKHR, abi.FeatureFMA, "SPV_KHR_fma")
	}
	return w.floatInstruction(op, t, args...)
}

// floatInstruction is the device's own form of op.
func (w *writer) floatInstruction(op ir.Op, t ir.Type, args ...id) id {
	for i, x := range args {
		if w.opts.has(abi.QuirkFoldsZeros) && !op.Compares() && !w.kernel.FastMath {
			// Any operand may turn out to be a constant once the driver has unrolled loops.
			x = w.retype(w.opaque(w.retype(x, t, t.Unsigned()), t.Unsigned()), t.Unsigned(), t)
		}
		args[i] = w.asFloat(x, t)
	}
	if op.Compares() {
		return w.op(floatOps[op], ir.Bool, args...)
	}
	var result id
	if inst, ok := floatFunctions[op]; ok {
		result = w.extended(inst, w.floatType(t), args...)
	} else {
		result = w.emit(floatOps[op], w.floatType(t), args...)
	}
	// Without this a driver may fuse and reorder. GLSL's Fma keeps its choice of one rounding or two.
	if !w.kernel.FastMath {
		w.decorate(result, spec.DecorationNoContraction)
	}
	return w.fromFloat(result, t)
}

// one returns 1 as a t.
func (w *writer) one(t ir.Type) id {
	switch t {
	case ir.F32:
		return w.float32(1)
	case ir.F64:
		return w.constant(t, math.Float64bits(1))
	}
	return w.constant(t, 1)
}

func (w *writer) float32(x float32) id { return w.constant(ir.F32, uint64(math.Float32bits(x))) }

// extreme returns the least or the greatest of two float32 values, or NaN if either is one.
func (w *writer) extreme(op ir.Op, x, y id) id {
	number := w.extended(backend.Either(op == ir.OpMin, spec.GLSLNMin, spec.GLSLNMax), w.typ(ir.F32), x, y)
	unordered := w.operator(ir.OpOr, ir.Bool, w.op(spec.OpIsNan, ir.Bool, x), w.op(spec.OpIsNan, ir.Bool, y))
	return w.op(spec.OpSelect, ir.F32, unordered, w.float32(float32(math.NaN())), number)
}

// quotient divides float32 values. Vulkan's own division may be 2.5 ULP out, so that 49/49 is not 1,
// and promises nothing for a divisor whose reciprocal is not a normal number.
func (w *writer) quotient(x, y id) id {
	f := func(op ir.Op, args ...id) id { return w.floatInstruction(op, ir.F32, args...) }
	size := f(ir.OpAbs, y)
	scale := w.op(spec.OpSelect, ir.F32, f(ir.OpLt, size, w.float32(0x1p-96)), w.float32(0x1p32), w.float32(1))
	scale = w.op(spec.OpSelect, ir.F32, f(ir.OpLt, w.float32(0x1p96), size), w.float32(0x1p-32), scale)
	x, y = f(ir.OpMul, x, scale), f(ir.OpMul, y, scale)
	return w.corrected(f(ir.OpDiv, x, y), y, x, f(ir.OpDiv, w.float32(1), y))
}

// root takes the square root of a float32, with the same care.
func (w *writer) root(x id) id {
	f := func(op ir.Op, args ...id) id { return w.floatInstruction(op, ir.F32, args...) }
	estimate := f(ir.OpSqrt, x)
	normal := f(ir.OpMax, x, w.float32(0x1p-126)) // or the slope could be infinite where the error is not zero
	half := w.float32(0x1.fffffcp-2)              // a little less, so that no correctly rounded estimate moves
	return w.corrected(estimate, estimate, x, f(ir.OpMul, f(ir.OpRsqrt, normal), half))
}

// corrected takes one step of Newton's method towards estimate*factor = goal.
// At zeros, denormals and infinities the step gives NaN or loses the sign, and the estimate stands.
// It also stands where a driver that does not fuse lets the product overflow.
func (w *writer) corrected(estimate, factor, goal, slope id) id {
	f := func(op ir.Op, args ...id) id { return w.floatInstruction(op, ir.F32, args...) }
	better := f(ir.OpMaybeFMA, f(ir.OpMaybeFMA, f(ir.OpNeg, estimate), factor, goal), slope, estimate)
	size := f(ir.OpAbs, better)
	normal := f(ir.OpLt, w.float32(0x1p-126), size)
	if !w.opts.has(abi.FeatureAlwaysFuses) {
		normal = w.operator(ir.OpAnd, ir.Bool, normal, f(ir.OpLe, size, w.float32(math.MaxFloat32)))
	}
	return w.op(spec.OpSelect, ir.F32, normal, better, estimate)
}

// towardsZero and nearest round a float64 by way of Floor. Without AVX-512, lavapipe's own Trunc
// and RoundEven treat it as a float32.
func (w *writer) towardsZero(x id) id {
	return w.withSignOf(w.floatInstruction(ir.OpFloor, ir.F64, w.floatInstruction(ir.OpAbs, ir.F64, x)), x)
}

func (w *writer) nearest(x id) id {
	f := func(op ir.Op, args ...id) id { return w.floatInstruction(op, ir.F64, args...) }
	half := w.constant(ir.F64, math.Float64bits(0.5))
	size := f(ir.OpAbs, x)
	below := f(ir.OpFloor, size)
	rest, halved := f(ir.OpSub, size, below), f(ir.OpMul, below, half)
	tieGoesUp := w.operator(ir.OpAnd, ir.Bool, f(ir.OpEq, rest, half), f(ir.OpNe, halved, f(ir.OpFloor, halved)))
	up := w.operator(ir.OpOr, ir.Bool, f(ir.OpLt, half, rest), tieGoesUp)
	return w.withSignOf(w.op(spec.OpSelect, ir.F64, up, f(ir.OpAdd, below, w.one(ir.F64)), below), x)
}

// withSignOf gives a float64 that is not negative the sign of x.
func (w *writer) withSignOf(size, x id) id {
	sign := w.op(spec.OpBitwiseAnd, ir.U64, w.retype(x, ir.F64, ir.U64), w.constant(ir.U64, 1<<63))
	return w.retype(w.op(spec.OpBitwiseOr, ir.U64, w.retype(size, ir.F64, ir.U64), sign), ir.U64, ir.F64)
}
