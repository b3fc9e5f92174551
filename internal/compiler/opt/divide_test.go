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

func TestLongDivisionByConstants(t *testing.T) {
	dice := rand.New(rand.NewPCG(3, 4))
	divisors := []int64{3, 7, 10, 1e9 + 7, 1<<32 + 1, 1<<61 - 1, 1<<62 + 1, math.MaxInt64}
	for range 60 {
		divisors = append(divisors, dice.Int64()>>dice.IntN(61)|3)
	}
	for _, typ := range []ir.Type{ir.I64, ir.U64} {
		for _, d := range divisors {
			var words []int32
			for _, multiple := range []int64{0, d, math.MaxInt64 / d * d, math.MinInt64 / d * d, int64(math.MaxUint64 / uint64(d) * uint64(d)), math.MinInt64, dice.Int64()} {
				for _, x := range []int64{multiple - 1, multiple, multiple + 1} {
					words = append(words, int32(x), int32(x>>32))
				}
			}
			b := ir.NewElementKernel("divide", 1)
			x, divisor := b.Load(b.Input("x", typ), b.Index(0)), b.Int(typ, d)
			b.Print("{} {}\n", b.Div(x, divisor), b.Op(ir.OpRem, x, divisor))
			b.Return()
			optimize(t, b.Kernel, lower.Target{}, interp.Launch{Extent: [3]int{len(words) / 2}, Args: []interp.Arg{irtrial.Words(words...)}})
			if edit.Contains(b.Kernel.Body, ir.OpDiv) || edit.Contains(b.Kernel.Body, ir.OpRem) {
				t.Errorf("a division of %v by %d remains", typ, d)
			}
		}
	}
}
