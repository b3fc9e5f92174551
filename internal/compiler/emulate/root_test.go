package emulate_test

import (
	"encoding/binary"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/gokiln/kiln/internal/test/optest"
	"github.com/gokiln/kiln/ir"
)

func TestLongRootRoundsCorrectly(t *testing.T) {
	xs := []float64{0, math.Copysign(0, -1), -1, -5e-324, 5e-324, 1e-310, 0x1p-900, 0x1.fp-901, math.MaxFloat64, math.Inf(1), math.Inf(-1), math.NaN()}
	dice := rand.New(rand.NewPCG(4, 5))
	for _, x := range optest.HardRoots(400) {
		xs = append(xs, math.Ldexp(x, 2*(dice.IntN(1020)-510)), math.Float64frombits(dice.Uint64()>>1))
	}
	var rows []optest.Row
	for _, x := range xs {
		rows = append(rows, float64Row(x, 0))
	}
	native := without(typical, func(v *ir.Value) bool { return v.Op == ir.OpSqrt && v.Type == ir.F64 })
	out := apply(t, native, []optest.Case{{Op: ir.OpSqrt, Operand: ir.F64, Result: ir.F64}}, 1, rows)
	for i, x := range xs {
		got, want := binary.LittleEndian.Uint64(out[8*i:]), math.Sqrt(x)
		if got != math.Float64bits(want) && !(math.IsNaN(want) && math.IsNaN(math.Float64frombits(got))) {
			t.Errorf("the root of %x is %x, want %x", x, math.Float64frombits(got), want)
		}
	}
}
