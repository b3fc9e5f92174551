package emulate

import (
	"encoding/binary"
	"math"
	"math/big"
	"sync"

	"github.com/gokiln/kiln/ir"
)

func sinCos(op ir.Op, x num) num {
	c := x.constants()
	angle, quadrant := reduceAngle(x.abs())
	r := angle.high
	z := r.mul(r)
	sin := r.mul(z).mulAdd(z.polynomial(c.sin), r)
	cos := z.polynomial(append([]float64{1, -0.5}, c.cos...))
	if x.likeGo() {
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

// reduceAngle returns r, of at most about π/4, and n modulo 4, such that a = r + n π/2.
// Only a float64 gets a low part.
func reduceAngle(a num) (r pair, n num) {
	// Without an exact FMA, the parts of π/2 must be short enough for their products to be exact.
	plan, mulAdd := a.constants().unfused, ir.OpMaybeFMA
	if a.fuses() {
		plan, mulAdd = a.constants().fused, ir.OpFMA
	}
	whole, n := a.nearest(2 / math.Pi)
	r = pair{a, a.float(0)}
	rest := new(big.Float).SetMantExp(pi(), -1)
	for i, bits := range plan.parts {
		part := new(big.Float).SetPrec(bits).Set(rest)
		rest.Sub(rest, part)
		value, _ := part.Float64()
		lessPart := func(x num) num { return whole.op(mulAdd, a.float(-value), x) }
		switch {
		case i == 0 || !a.likeGo(): // the first difference is exact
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
	if a.likeGo() {
		r = exactSum(r.high, r.low)
	}
	reduced := a.float(plan.limit).lt(a).branch(func() []num { return append(reduceLargeAngle(a), a.float(0)) }, r.high, n, r.low)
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
	quarterPi, _ := new(big.Float).SetMantExp(pi(), 62).Uint64()
	radians := fraction.funnelLeft(zeros).op(ir.OpMulHigh, m.raw(quarterPi))
	r := radians.to(a.Type).mul(a.twoTo(zeros.int(-63).sub(zeros))).negateIf(negative)
	return []num{a.eq(a.inf()).choose(a.nan(), r), n}
}

// tableWords covers the greatest exponent and a window. The first word is the zeros before the point.
const tableWords = 20

func (b *builder) twoOverPiTable() *ir.Memory {
	if b.twoOverPi == nil {
		scaled := new(big.Float).Quo(big.NewFloat(2), pi())
		whole, _ := scaled.SetMantExp(scaled, 64*(tableWords-1)).Int(nil)
		data := whole.FillBytes(make([]byte, 8*tableWords))
		for i := 0; i < len(data); i += 8 {
			binary.LittleEndian.PutUint64(data[i:], binary.BigEndian.Uint64(data[i:]))
		}
		b.twoOverPi = b.Table("twoOverPi", ir.U64, data)
	}
	return b.twoOverPi
}

// pi sums π = 2 (1 + 1/3 + 1·2/(3·5) + ...), in which each term gives one more bit.
var pi = sync.OnceValue(func() *big.Float {
	const precision = 64 * (tableWords + 1)
	sum, term := new(big.Int), new(big.Int).Lsh(big.NewInt(2), precision)
	for n := int64(1); term.Sign() > 0; n++ {
		sum.Add(sum, term)
		term.Quo(term.Mul(term, big.NewInt(n)), big.NewInt(2*n+1))
	}
	result := new(big.Float).SetInt(sum)
	return result.SetMantExp(result, -precision)
})
