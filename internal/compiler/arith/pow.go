package arith

import "math"

// A pair is the unevaluated sum of two floats, which has about 100 bits.
type pair struct{ high, low float64 }

func exactSum(x, y float64) pair {
	sum := x + y
	fromY := sum - x
	return pair{sum, (x - (sum - fromY)) + (y - fromY)}
}

func (p pair) plus(q pair) pair {
	sum := exactSum(p.high, q.high)
	return exactSum(sum.high, sum.low+p.low+q.low)
}

func (p pair) times(q pair) pair {
	product := float64(p.high * q.high)
	return exactSum(product, math.FMA(p.high, q.high, -product)+p.high*q.low+p.low*q.high)
}

func (p pair) over(q pair) pair {
	first := p.high / q.high
	return exactSum(first, p.plus(q.times(pair{-first, 0})).high/q.high)
}

var ln2 = pair{math.Ln2, math.Ln2 - 0x1.62e42fefa39efp-1}

// pow is exact where the result can be represented, as the IR promises and math.Pow is not.
// It leaves that only the special cases, and the results that are far out of range.
func pow(x, y float64) float64 {
	rough := math.Pow(x, y)
	if math.IsNaN(rough) || x == 0 || !(math.Abs(y*log(math.Abs(x))) < 750) {
		return rough
	}
	power := pairLog(math.Abs(x)).times(pair{y, 0})
	n := math.Round(power.high / math.Ln2)
	r := power.plus(ln2.times(pair{-n, 0}))
	sum := pair{1, 0}
	for term := 18.0; term > 0; term-- {
		sum = sum.times(r).over(pair{term, 0}).plus(pair{1, 0})
	}
	return math.Copysign(scaled(sum, int(n)), rough)
}

// scaled returns p * 2^n. For a denormal, an anchor whose last place is the least one makes that a single rounding.
func scaled(p pair, n int) float64 {
	if anchor := math.Ldexp(1, -1022-n); p.high < anchor {
		return math.Ldexp(p.plus(pair{anchor, 0}).high-anchor, n)
	}
	return math.Ldexp(p.high, n)
}

// pairLog sums the series of ln(m) = 2 atanh((m-1) / (m+1)), for the m near 1 that is x over a power of two.
func pairLog(x float64) pair {
	m, e := math.Frexp(x)
	if m < math.Sqrt2/2 {
		m, e = 2*m, e-1
	}
	s := pair{m - 1, 0}.over(exactSum(m, 1))
	var sum pair
	for odd := 33.0; odd > 0; odd -= 2 {
		sum = sum.times(s).times(s).plus(pair{2, 0}.over(pair{odd, 0}))
	}
	return sum.times(s).plus(ln2.times(pair{float64(e), 0}))
}
