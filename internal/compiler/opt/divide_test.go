package opt_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/gokiln/kiln/internal/compiler/edit"
	"github.com/gokiln/kiln/internal/compiler/interp"
	"github.com/gokiln/kiln/internal/compiler/lower"
	"github.com/gokiln/kiln/internal/test/irtrial"
	"github.com/gokiln/kiln/ir"
)

func TestDivisionByConstants(t *testing.T) {
	dice := rand.New(rand.NewPCG(1, 2))
	divisors := []int32{3, 5, 6, 7, 10, 14, 19, 641, 1<<30 + 1, math.MaxInt32, math.MinInt32 + 1, -3, -2}
	for range 60 {
		divisors = append(divisors, int32(dice.Uint32()>>dice.IntN(30)|3))
	}
	for _, typ := range []ir.Type{ir.I32, ir.U32} {
		for _, d := range divisors {
			if d == -1 || typ == ir.I32 && d < 0 {
				continue
			}
			// Errors show first next to the greatest multiples.
			var dividends []int32
			for _, multiple := range []int32{0, d, math.MaxInt32 / d * d, math.MinInt32 / d * d, int32(math.MaxUint32 / uint32(d) * uint32(d)), math.MinInt32, dice.Int32()} {
				dividends = append(dividends, multiple-1, multiple, multiple+1)
			}
			b := ir.NewElementKernel("divide", 1)
			x, divisor := b.Load(b.Input("x", typ), b.Index(0)), b.Int(typ, int64(d))
			b.Print("{} {}\n", b.Div(x, divisor), b.Op(ir.OpRem, x, divisor))
			b.Return()
			optimize(t, b.Kernel, lower.Target{}, interp.Launch{Extent: [3]int{len(dividends)}, Args: []interp.Arg{irtrial.Words(dividends...)}})
			if edit.Contains(b.Kernel.Body, ir.OpDiv) || edit.Contains(b.Kernel.Body, ir.OpRem) {
				t.Errorf("a division of %v by %d remains", typ, d)
			}
		}
	}
}
