package emulate

import (
	"math"

	"github.com/gokiln/kiln/ir"
)

// A precision holds the constants of the elementary functions for one type. Each polynomial,
// given from its constant term up, interpolates its function at the Chebyshev nodes of the range.
type precision struct {
	expLimit        float64 // past it, e^x is zero or infinite
	normalExp       float64 // up to it, on either side of zero, e^x is a normal number
	ln2High, ln2Low float64 // the high part is short enough to multiply an exponent exactly
	twoThirdsLow    float64 // what rounding takes from 2/3
	fused, unfused  reduction

	exp   []float64 // (e^r - 1 - r) / r², for |r| to 0.35
	log   []float64 // (ln(1+f) - f) / f², for 1+f within a factor √2 of 1; nil where atanh is quicker
	atanh []float64 // (2 atanh(s)/s - 2 - 2z/3) / z², for z = s² to 0.02945
	sin   []float64 // (sin(r)/r - 1) / z, for z = r² to 0.64
	cos   []float64 // (cos(r) - 1 + z/2) / z², likewise
	tanh  []float64 // (tanh(x)/x - 1) / z, for z = x² to tanhNear²
}

// A reduction subtracts a multiple of π/2 in parts, from angles up to limit.
// Each part is what the earlier ones leave of π/2, rounded to some number of bits.
type reduction struct {
	limit float64
	parts []float64
}

const (
	tanhNear = 0.75
	ln2Rest  = math.Ln2 - 0x1.62e42fefa39efp-1 // what rounding to float64 takes from it
)

// likeGo reports whether a function of x must be no less accurate than package math's, which costs a few more steps.
func (x num) likeGo() bool { return x.Type == ir.F64 && !x.b.kernel.FastMath }

func (x num) constants() *precision {
	if x.Type == ir.F64 {
		return &precision64
	}
	return &precision32
}

var precision32 = precision{
	expLimit:     110,
	normalExp:    87,
	ln2High:      0x1.62e4p-1,
	ln2Low:       math.Ln2 - 0x1.62e4p-1,
	twoThirdsLow: 2.0/3 - 0x1.555556p-1,
	fused:        reduction{1e5, []float64{0x1.921fb6p0, -0x1.777a5cp-25, -0x1.ee59dap-50}},         // of 24, 24, 24 bits
	unfused:      reduction{6000, []float64{0x1.922p0, -0x1.2ap-18, -0x1.ddep-27, -0x1.2e7b96p-40}}, // of 12, 8, 12, 24 bits
	exp: []float64{
		0.5, 0.166665733, 0.0416665487, 0.0083637666,
		0.00139269186,
	},
	log: []float64{
		-0.49999997, 0.333333313, -0.250007808, 0.200012341,
		-0.166266456, 0.142048553, -0.13127555, 0.127226725,
		-0.0767364129,
	},
	atanh: []float64{
		0.400000006, 0.285715312, 0.222047508, 0.191207781,
	},
	sin: []float64{
		-0.166666642, 0.00833270326, -0.000195784436,
	},
	cos: []float64{
		0.0416666642, -0.00138882583, 2.45384745e-05,
	},
	tanh: []float64{
		-0.333333313, 0.133331791, -0.0539358519, 0.021615319,
		-0.00793380756, 0.00190950243,
	},
}

var precision64 = precision{
	expLimit:     750,
	normalExp:    704,
	ln2High:      0x1.62e42fefa38p-1,
	ln2Low:       math.Ln2 - 0x1.62e42fefa38p-1,
	twoThirdsLow: 2.0/3 - 0x1.5555555555555p-1,
	fused:        reduction{1e9, []float64{0x1.921fb54442d18p0, 0x1.1a62633145c07p-54, -0x1.f1976b7ed8fbcp-110}},       // of 53, 53, 53 bits
	unfused:      reduction{1e6, []float64{0x1.921fb544p0, 0x1.0b4611a6p-34, 0x1.3198a2ep-69, 0x1.b839a252049c1p-104}}, // of 33, 33, 33, 53 bits
	exp: []float64{
		0.5, 0.1666666666666667, 0.04166666666666667, 0.008333333333325551,
		0.0013888888888883332, 0.00019841269876840357, 2.480158732699005e-05, 2.755725286336732e-06,
		2.755727183153613e-07, 2.5106262550879078e-08, 2.0915433598076003e-09,
	},
	atanh: []float64{
		0.4, 0.2857142857142937, 0.22222222221654733, 0.1818181833565416,
		0.15384594934597917, 0.13334806212100603, 0.11706195689881364, 0.11723603622905411,
	},
	sin: []float64{
		-0.16666666666666666, 0.008333333333333331, -0.000198412698412641, 2.7557319218602575e-06,
		-2.5052105981350752e-08, 1.6058492556729892e-10, -7.584436884170301e-13,
	},
	cos: []float64{
		0.041666666666666664, -0.0013888888888887096, 2.4801587298318395e-05, -2.755731704403567e-07,
		2.0876099692314926e-09, -1.1379338585298136e-11,
	},
	tanh: []float64{
		-0.3333333333333333, 0.13333333333333294, -0.0539682539682076, 0.021869488534033452,
		-0.008863235479105364, 0.003592127305771337, -0.0014558275482916571, 0.0005899837682081133,
		-0.0002389332673687292, 9.628953316427487e-05, -3.784864316675998e-05, 1.3601729022897116e-05,
		-3.833589294501544e-06, 5.985399672039163e-07,
	},
}
