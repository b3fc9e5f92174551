package emulate

import (
	"encoding/binary"
	"math/big"
	"testing"
)

// exactPi sums π = 2 (1 + 1/3 + 1·2/(3·5) + ...), in which each term gives one more bit.
func exactPi() *big.Float {
	const precision = 64 * (len(twoOverPiBits) + 1)
	sum, term := new(big.Int), new(big.Int).Lsh(big.NewInt(2), uint(precision))
	for n := int64(1); term.Sign() > 0; n++ {
		sum.Add(sum, term)
		term.Quo(term.Mul(term, big.NewInt(n)), big.NewInt(2*n+1))
	}
	result := new(big.Float).SetInt(sum)
	return result.SetMantExp(result, -precision)
}

func TestTheDigitsOfPi(t *testing.T) {
	if want, _ := new(big.Float).SetMantExp(exactPi(), 62).Uint64(); quarterPi != want {
		t.Errorf("π/4 is %#x", want)
	}
	scaled := new(big.Float).Quo(big.NewFloat(2), exactPi())
	whole, _ := scaled.SetMantExp(scaled, 64*(len(twoOverPiBits)-1)).Int(nil)
	digits := whole.FillBytes(make([]byte, 8*len(twoOverPiBits)))
	for i, word := range twoOverPiBits {
		if want := binary.BigEndian.Uint64(digits[8*i:]); word != want {
			t.Errorf("word %d of 2/π is %#x", i, want)
		}
	}
	for _, c := range []struct {
		plan reduction
		bits []uint
	}{
		{precision32.fused, []uint{24, 24, 24}}, {precision32.unfused, []uint{12, 8, 12, 24}},
		{precision64.fused, []uint{53, 53, 53}}, {precision64.unfused, []uint{33, 33, 33, 53}},
	} {
		rest := new(big.Float).SetMantExp(exactPi(), -1)
		for i, bits := range c.bits {
			part := new(big.Float).SetPrec(bits).Set(rest)
			rest.Sub(rest, part)
			if want, _ := part.Float64(); c.plan.parts[i] != want {
				t.Errorf("part %d of %v is %x", i, c.bits, want)
			}
		}
	}
}
