package emulate

import "github.com/gokiln/kiln/ir"

func (b *builder) fma(x, y, z num) num {
	switch {
	case b.kernel.FastMath:
		return x.mulAdd(y, z)
	case isSmall(x.Type) && x.Type != ir.BF16: // whose products are past the range of f32
		return fmaThrough(ir.F32, x, y, z)
	case x.Type == ir.F32 && b.has(ir.OpMul, ir.F64, ir.F64, ir.F64):
		return fmaThrough(ir.F64, x, y, z)
	}
	inf := x.inf().bits()
	ordinary := func(v num) num { return v.magnitude().plus(-1).lt(inf.plus(-1)) } // finite and not zero
	product, factors := x.mul(y), ordinary(x).and(ordinary(y))
	// The product of ordinary factors may overflow or underflow, but is not truly infinite or zero.
	special := factors.choose(z.magnitude().isZero().choose(product, z), product.add(z))
	return factors.and(ordinary(z)).branch(func() []num { return []num{fmaOnIntegers(x, y, z)} }, special)[0]
}

// fmaThrough uses a type in which the product is exact. It rounds the sum to odd there,
// which leaves the last rounding all that it needs.
func fmaThrough(wide ir.Type, x, y, z num) num {
	return addToOdd(x.to(wide).mul(y.to(wide)), z.to(wide)).to(x.Type)
}

func addToOdd(x, y num) num {
	sum := x.add(y)
	fromY := sum.sub(x)
	lost := x.sub(sum.sub(fromY)).add(y.sub(fromY))
	bits := sum.bits()
	truncated := bits.sub(bits.xor(lost.bits()).shr(x.Type.Bits() - 1))
	inexact := x.float(0).lt(lost.abs()) // false for the NaN that an infinite sum leaves
	return inexact.choose(truncated.or(bits.int(1)).as(x.Type), sum)
}

// A double is an integer of two words.
type double struct{ high, low num }

func (d double) add(e double) double {
	low := d.low.add(e.low)
	return double{d.high.add(e.high).add(low.lt(d.low).to(low.Type)), low}
}

func (d double) negateIf(cond num) double {
	return chooseDouble(cond, double{d.high.not().add(d.low.isZero().to(d.low.Type)), d.low.neg()}, d)
}

func chooseDouble(cond num, d, e double) double {
	return double{cond.choose(d.high, e.high), cond.choose(d.low, e.low)}
}

// funnelLeft returns the high word after a shift by less than a word.
func (d double) funnelLeft(n num) num { return d.high.shlBy(n).or(d.low.shr(1).shrBy(n.not())) }

// shrSticky shifts right by any count, and sets the lowest bit if a set bit is lost.
func (d double) shrSticky(n num) double {
	width, word := d.low.Type.Bits(), d.low.Type
	n = n.min(n.int(2*width - 1))
	d = chooseDouble(n.lt(n.int(width)), d, double{d.high.int(0), d.high.or(d.low.nonZero().to(word))})
	spill := func(x num) num { return x.shl(1).shlBy(n.not()) }
	return double{d.high.shrBy(n), d.low.shrBy(n).or(spill(d.high)).or(spill(d.low).nonZero().to(word))}
}

// fmaOnIntegers is for operands that are finite, and factors that are not zero. The product and the addend are set
// two places below the top of a double word, so that a sum cannot reach its sign.
func fmaOnIntegers(x, y, z num) num {
	f, width := x.format(), x.Type.Bits()
	// normal returns m, with its leading one that far below the top, and e such that |v| = m * 2^e.
	normal := func(v num, below int) (m, e num) {
		m, e = unpack(v)
		shift := m.leadingZeros().plus(-below)
		return m.shlBy(shift), e.sub(shift).plus(-f.Bias() - f.Fraction)
	}
	mx, ex := normal(x, 1)
	my, ey := normal(y, 1)
	mz, ez := normal(z, 2)
	ep, ez := ex.add(ey), ez.plus(-width)
	product, addend := double{mx.op(ir.OpMulHigh, my), mx.mul(my)}, double{mz, mz.int(0)}
	productSign, productLeads := x.sign().xor(y.sign()), ez.lt(ep)

	trailing := chooseDouble(productLeads, addend, product).shrSticky(ep.sub(ez).abs())
	sum := chooseDouble(productLeads, product, addend).add(trailing.negateIf(productSign.ne(z.sign())))
	flipped := sum.high.mask(f.Sign())
	sum = sum.negateIf(flipped.nonZero())

	short := sum.high.isZero()
	sum = chooseDouble(short, double{sum.low, sum.high}, sum)
	zeros := sum.high.leadingZeros()
	significand := sum.funnelLeft(zeros).or(sum.low.shlBy(zeros).nonZero().to(mz.Type))
	exponent := ep.max(ez).sub(zeros).add(short.choose(ep.int(width), ep.int(2*width))).plus(f.Bias() - 1)
	sign := productLeads.choose(productSign, z.sign()).xor(flipped)
	return sum.high.isZero().choose(sum.high, pack(f, significand, exponent).or(sign)).as(x.Type)
}
