package emulate

import (
	"encoding/binary"
	"math"

	"github.com/gokiln/kiln/ir"
)

func sinCos(op ir.Op, x num) num {
	c := x.constants()
	angle, quadrant := reduceAngleOnce(x)
	r := angle.high
	z := r.mul(r)
	sin := r.mul(z).mulAdd(z.polynomial(c.sin), r)
	cos := z.polynomial(append([]float64{1, -0.5}, c.cos...))
	if x.compensatesAngle() {
		sin = r.add(r.mul(z).mulAdd(z.polynomial(c.sin), angle.low))
		head := exactSum(x.float(1), z.times(-0.5))
		cos = head.high.add(z.mul(z).mulAdd(z.polynomial(c.cos), r.neg().mulAdd(angle.low, head.low)))
	}
	if op == ir.OpCos {
		quadrant = quadrant.plus(1)
	}
	sign := quadrant.mask(2).to(x.Type.Unsigned()).shl(x.Type.Bits() - 2)
	if op == ir.OpSin {
		sign = sign.xor(x.sign())
	}
	return quadrant.mask(1).isZero().choose(sin, cos).bits().xor(sign).as(x.Type)
}

// compensatesAngle reports whether the reduced angle needs a low part, for its sine to be as accurate as Go's.
func (x num) compensatesAngle() bool { return x.likeGo() && !x.fuses() }

// reduceAngleOnce lets the sine and the cosine of one angle share its reduction. That has a branch, so folding could not.
func reduceAngleOnce(x num) (r pair, n num) {
	b, key := x.b, angle{x.b.destination, x.Value}
	if earlier := b.reduced[key]; earlier != nil {
		return pair{b.num(earlier[0]), b.num(earlier[1])}, b.num(earlier[2])
	}
	r, n = reduceAngle(x)
	b.reduced[key] = values(r.high, r.low, n)
	return r, n
}

// reduceAngle returns r, of at most about π/4, and n modulo 4, such that |x| = r + n π/2.
// The low part is zero unless compensatesAngle holds.
func reduceAngle(x num) (r pair, n num) {
	a := x.abs()
	// Without an exact FMA, the parts of π/2 must be short enough for their products to be exact.
	plan, mulAdd := a.constants().unfused, ir.OpMaybeFMA
	if a.fuses() {
		plan, mulAdd = a.constants().fused, ir.OpFMA
	}
	whole, n := a.nearest(2 / math.Pi)
	r = pair{a, a.float(0)}
	for i, value := range plan.parts {
		lessPart := func(y num) num { return whole.op(mulAdd, a.float(-value), y) }
		switch {
		case i == 0 || !a.compensatesAngle(): // the first difference is exact
			r.high = lessPart(r.high)
		case i == 1:
			high := r.high.sub(whole.times(value)) // not fused, so that taking it away again is exact
			r = pair{high, lessPart(r.high.sub(high))}
		case i < len(plan.parts)-1:
			r = exactSum(r.high, lessPart(r.low))
		default:
			r.low = lessPart(r.low)
		}
	}
	large := a.float(plan.limit).lt(a)
	if a.Type == ir.F64 {
		large = a.float(plan.limit).upperMagnitude().le(x.upperMagnitude()) // as in exp
	}
	reduced := large.seldom(func() []num { return append(reduceLargeAngle(a), a.float(0)) }, r.high, n, r.low)
	return pair{reduced[0], reduced[2]}, reduced[1]
}

// reduceLargeAngle is Payne and Hanek's method. It multiplies the significand by only those bits
// of 2/π that reach the product's last two whole bits and its fraction.
func reduceLargeAngle(a num) []num {
	b, f := a.b, a.format()
	significand, exponent := unpack(a)
	m := significand.to(ir.U64)
	first := exponent.plus(62 - f.Bias() - f.Fraction) // the bit that m's last place makes worth 2
	word := func(i int) num { return b.num(b.Load(b.twoOverPiTable(), first.shr(6).plus(i).Value)) }
	window := func(i int) num { return double{word(i), word(i + 1)}.funnelLeft(first) }
	middle := window(1)
	turns := double{m.mul(window(0)).add(m.op(ir.OpMulHigh, middle)), m.mul(middle)}
	if a.Type == ir.F64 {
		turns = turns.add(double{m.int(0), m.op(ir.OpMulHigh, window(2))})
	}
	n := turns.high.add(m.raw(1 << 61)).shr(62).to(ir.I32)

	// No float is so near a multiple of π/2 that the fraction's high word is empty.
	fraction := double{turns.funnelLeft(n.int(2)), turns.low.shl(2)}
	negative := fraction.high.shr(63).nonZero()
	fraction = fraction.negateIf(negative)
	zeros := fraction.high.leadingZeros()
	radians := fraction.funnelLeft(zeros).op(ir.OpMulHigh, m.raw(quarterPi))
	r := radians.to(a.Type).mul(a.twoTo(zeros.int(-63).sub(zeros))).negateIf(negative)
	return []num{a.lt(a.inf()).choose(r, a.nan()), n}
}

// quarterPi is the first 64 bits of π/4.
const quarterPi = 0xc90fdaa22168c234

// twoOverPiBits covers the greatest exponent and a window. The first word is the zeros before the point.
var twoOverPiBits = [...]uint64{
	0x0000000000000000, 0xa2f9836e4e441529, 0xfc2757d1f534ddc0, 0xdb6295993c439041,
	0xfe5163abdebbc561, 0xb7246e3a424dd2e0, 0x06492eea09d1921c, 0xfe1deb1cb129a73e,
	0xe88235f52ebb4484, 0xe99c7026b45f7e41, 0x3991d639835339f4, 0x9c845f8bbdf9283b,
	0x1ff897ffde05980f, 0xef2f118b5a0a6d1f, 0x6d367ecf27cb09b7, 0x4f463f669e5fea2d,
	0x7527bac7ebe5f17b, 0x3d0739f78a5292ea, 0x6bfb5fb11f8d5d08, 0x56033046fc7b6bab,
}

func (b *builder) twoOverPiTable() *ir.Memory {
	if b.twoOverPi == nil {
		var data []byte
		for _, word := range twoOverPiBits {
			data = binary.LittleEndian.AppendUint64(data, word)
		}
		b.twoOverPi = b.Table("twoOverPi", ir.U64, data)
	}
	return b.twoOverPi
}
