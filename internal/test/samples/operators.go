package samples

import (
	"encoding/binary"
	"math"

	"github.com/gokiln/kiln/internal/compiler/arith"
	"github.com/gokiln/kiln/ir"
)

var (
	integers = []ir.Type{ir.I8, ir.I16, ir.I32, ir.I64, ir.U8, ir.U16, ir.U32, ir.U64}
	floats   = []ir.Type{ir.F16, ir.BF16, ir.F32, ir.F64, ir.F8E4M3, ir.F8E5M2}
	scalars  = append(append([]ir.Type{ir.Bool}, integers...), floats...)
)

const edgeCount = 16

// edges returns values of t at which devices are apt to go wrong. Devices may flush denormals, so there are none.
func edges(t ir.Type) (bits [edgeCount]uint64) {
	top := uint64(1) << (t.Bits() - 1)
	bits = [...]uint64{0, 1, 2, 3, 7, 33, 65, 100, top - 1, top, top + 1, 1<<64 - 1, 1<<64 - 2, 1<<64 - 7, 0x123456789abcdef1, 0x8000008001000081}
	if t.IsFloat() {
		for i, x := range []float64{0, math.Copysign(0, -1), 1, -1, 0.5, -0.5, 1.5, 2.5, -2.5, 1.0 / 3, 1.0007, 100.3, 127, math.Inf(1), math.Inf(-1), math.NaN()} {
			bits[i] = float(t, x)
		}
	}
	return bits
}

func float(t ir.Type, x float64) uint64 {
	return arith.Eval(ir.OpConvert, t, ir.F64, math.Float64bits(x))
}

// edge loads the edge of t that the lowest bits of i select.
func (b *builder) edge(name string, t ir.Type, i *ir.Value) *ir.Value {
	var data []byte
	for _, bits := range edges(t) {
		data = append(data, binary.LittleEndian.AppendUint64(nil, bits)[:t.Size()]...)
	}
	return b.Load(b.buffer(name, t, data), b.And(i, b.Int(i.Type, edgeCount-1)))
}

// operators applies the exact operators to all pairs of edges.
func operators() (all []Sample) {
	for _, t := range scalars {
		b := elementKernel("operators_"+t.String(), edgeCount*edgeCount)
		x, y := b.edge("x", t, b.thread), b.edge("y", t, b.Div(b.thread, b.Int(ir.I64, edgeCount)))
		unary, binary := []ir.Op{ir.OpNot}, []ir.Op{ir.OpAnd, ir.OpOr, ir.OpXor}
		switch {
		case t.IsInt():
			unary = append(unary, ir.OpNeg, ir.OpAbs, ir.OpPopCount, ir.OpLeadingZeros, ir.OpTrailingZeros, ir.OpBitReverse)
			binary = append(binary, ir.OpAdd, ir.OpSub, ir.OpMul, ir.OpMulHigh, ir.OpMin, ir.OpMax, ir.OpShl, ir.OpShr, ir.OpLt, ir.OpLe)
			b.divisions(x, y)
		case t.IsFloat():
			unary = []ir.Op{ir.OpNeg, ir.OpAbs, ir.OpFloor, ir.OpCeil, ir.OpTrunc, ir.OpRoundEven}
			binary = []ir.Op{ir.OpAdd, ir.OpSub, ir.OpMul, ir.OpMin, ir.OpMax, ir.OpLt, ir.OpLe}
			b.put(b.Op(ir.OpFMA, x, y, x))
			b.put(b.MulAdd(x, y, x))
		}
		for _, op := range unary {
			b.put(b.Op(op, x))
		}
		for _, op := range append(binary, ir.OpEq, ir.OpNe) {
			b.put(b.Op(op, x, y))
			b.put(b.Op(op, b.Kernel.Const(t, edges(t)[13]), x))
		}
		if t == ir.I32 || t == ir.U32 {
			b.put(b.Op(ir.OpDot4, x, y, x))
			for _, factor := range []*ir.Value{b.Convert(ir.I64, y), b.Convert(ir.I64, b.Convert(ir.U32, y)), b.Int(ir.I64, 1e9), b.Int(ir.I64, -3)} {
				b.put(b.Mul(b.Convert(ir.I64, x), factor))
			}
		}
		b.put(b.Select(b.Eq(b.Vector(x, y, x), b.Kernel.Const(t.Vector(3), edges(t)[2])), b.Vector(y, x, y), b.Kernel.Const(t.Vector(3), edges(t)[3])))
		all = append(all, b.done())
	}
	return all
}

func (b *builder) divisions(x, y *ir.Value) {
	t := x.Type
	overflows := b.And(b.Eq(x, b.Kernel.Const(t, 1<<(t.Bits()-1))), b.Eq(y, b.Int(t, -1)))
	y = b.Select(b.Or(b.Eq(y, b.Int(t, 0)), overflows), b.Int(t, 5), y)
	for _, divisor := range []*ir.Value{y, b.Int(t, -7)} {
		b.put(b.Div(x, divisor))
		b.put(b.Op(ir.OpRem, x, divisor))
	}
}

// conversions casts each type to every other.
func conversions() (all []Sample) {
	for _, from := range scalars {
		b := elementKernel("convert_"+from.String(), edgeCount)
		x := b.edge("x", from, b.thread)
		fits := x
		if from.IsFloat() {
			fits = b.Select(b.Le(b.Op(ir.OpAbs, x), b.Kernel.Const(from, float(from, 112))), x, b.Kernel.Const(from, 0))
		}
		for _, to := range scalars {
			switch {
			case from.IsFloat() && to.IsSigned():
				b.put(b.Convert(to, fits))
			case from.IsFloat() && to.IsInt():
				b.put(b.Convert(to, b.Op(ir.OpAbs, fits)))
			default:
				b.put(b.Convert(to, x))
			}
			if from.IsInt() && to.IsInt() && to.Size() < from.Size() {
				parts := b.Bitcast(to.Vector(from.Size()/to.Size()), x)
				b.put(parts)
				b.put(b.Bitcast(from, b.Not(parts)))
			}
		}
		all = append(all, b.done())
	}
	return all
}

// quotients divides, and takes roots, where the result is a float32: an approximation would miss it.
func quotients() []Sample {
	b := elementKernel("quotients", 4096)
	f := func(x float64) *ir.Value { return b.Float(ir.F32, x) }
	n := b.Convert(ir.F32, b.thread)
	d := b.Convert(ir.F32, b.Add(b.Op(ir.OpRem, b.thread, b.Int(ir.I64, 509)), b.Int(ir.I64, 1)))
	b.put(b.Div(b.Mul(n, d), d))
	b.put(b.Div(n, n))
	b.put(b.Op(ir.OpSqrt, b.Mul(n, n)))
	for _, scale := range []float64{0x1p119, -0x1p-125} {
		extreme := b.Mul(d, f(scale))
		for _, x := range []*ir.Value{extreme, b.Mul(extreme, f(0.5)), f(math.Inf(1)), f(0)} {
			b.put(b.Div(x, extreme))
		}
	}
	x := b.edge("x", ir.F32, b.thread)
	for _, special := range []*ir.Value{b.Mul(x, f(0)), b.Mul(x, f(math.Inf(1)))} {
		b.put(b.Div(b.Sub(n, f(7)), special))
		b.put(b.Div(special, d))
		b.put(b.Op(ir.OpSqrt, special))
	}
	return []Sample{b.done()}
}
