package emulate_test

import (
	"encoding/binary"
	"flag"
	"math"
	"math/big"
	"math/rand/v2"
	"testing"

	"github.com/gokiln/kiln/internal/test/optest"
	"github.com/gokiln/kiln/ir"
)

var samples = flag.Int("samples", 500, "random arguments for each range of each function of package math")

// withAndWithoutFMA are the two ways in which targets round a multiply-add.
var withAndWithoutFMA = map[string]target{"fused": typical, "unfused": bare}

func float64Row(x, y float64) optest.Row { return optest.Row{math.Float64bits(x), math.Float64bits(y)} }

// A span is where arguments are drawn from: evenly, or with an even exponent if it is wide.
type span struct{ low, high float64 }

func (s span) draw(source *rand.Rand) float64 {
	if s.low > 0 && s.high/1000 > s.low {
		return math.Exp2(span{math.Log2(s.low), math.Log2(s.high)}.draw(source))
	}
	return s.low + (s.high-s.low)*source.Float64()
}

// In each range, the worst error against exact arithmetic is no greater than that of this machine's Go.
func TestNoLessAccurateThanGo(t *testing.T) {
	unary := func(f func(float64) float64) func(x, _ float64) float64 {
		return func(x, _ float64) float64 { return f(x) }
	}
	positives := []span{{0.5, 1.42}, {1.4, 3}, {0.1, 100}, {1e-300, 1e300}}
	angles := []span{{-0.78, 0.78}, {-7, 7}, {10, 1e9}, {1e9, 1e300}}
	for _, c := range []struct {
		op    ir.Op
		plain func(x, y float64) float64
		xs    []span
		y     span
	}{
		{ir.OpExp, unary(math.Exp), []span{{-0.35, 0.35}, {-10, 10}, {-745, 709}}, span{}},
		{ir.OpExp2, unary(math.Exp2), []span{{-0.5, 0.5}, {-10, 10}, {-1074, 1023}}, span{}},
		{ir.OpLog, unary(math.Log), positives, span{}},
		{ir.OpLog2, unary(math.Log2), positives, span{}},
		{ir.OpSin, unary(math.Sin), angles, span{}},
		{ir.OpCos, unary(math.Cos), angles, span{}},
		{ir.OpTanh, unary(math.Tanh), []span{{-0.6, 0.6}, {0.6, 1}, {1, 20}}, span{}},
		{ir.OpPow, math.Pow, positives[:3], span{-100, 100}},
		{ir.OpPow, math.Pow, positives, span{-1, 1}},
		{ir.OpPow, math.Pow, positives, span{0.5, 0.5}},
		{ir.OpPow, math.Pow, positives[:3], span{2, 2}},
		{ir.OpPow, math.Pow, positives, span{-1, -1}},
	} {
		cases, source := []optest.Case{{Op: c.op, Operand: ir.F64, Result: ir.F64}}, rand.New(rand.NewPCG(1, uint64(c.op)))
		for _, x := range c.xs {
			var rows []optest.Row
			var plain []byte
			for range *samples {
				x, y := x.draw(source), c.y.draw(source)
				rows, plain = append(rows, float64Row(x, y)), binary.LittleEndian.AppendUint64(plain, math.Float64bits(c.plain(x, y)))
			}
			limit := optest.Measure(cases, rows, plain, optest.Error)[0].Ulps
			for name, native := range withAndWithoutFMA {
				worst := optest.Measure(cases, rows, apply(t, native, cases, 1, rows), optest.Error)[0]
				t.Logf("%v %v %v, %s: %.3f ulp, and Go %.3f", c.op, x, c.y, name, worst.Ulps, limit)
				// Where both all but round correctly, which has the worse miss is chance.
				if worst.Ulps > limit+0.01 {
					t.Errorf("%s: %v, and Go by at most %.3g", name, worst, limit)
				}
			}
		}
	}
}

// exactPowers returns pairs of arguments, and their powers, which a float64 holds exactly.
func exactPowers() (rows []optest.Row, want []float64) {
	power := func(root *big.Float, n int) (float64, bool) {
		product := big.NewFloat(1).SetPrec(2000)
		for range n {
			product.Mul(product, root)
		}
		x, accuracy := product.Float64()
		return x, accuracy == big.Exact
	}
	source := rand.New(rand.NewPCG(2, 3))
	for range 12 * *samples {
		// Both the base and the result are powers of one root, so the exponent is a fraction.
		over, under := 1+source.IntN(1<<source.IntN(6)), 1<<source.IntN(4)
		bits, reach := max(53/max(over, under), 2), 1000/max(over, under)
		root := big.NewFloat(math.Ldexp(float64(source.Uint64N(1<<bits)|1), source.IntN(2*reach)-reach))
		x, exactBase := power(root, under)
		if result, exact := power(root, over); exact && exactBase {
			rows, want = append(rows, float64Row(x, float64(over)/float64(under))), append(want, result)
		}
	}
	for n := -1074; n < 1024; n++ {
		rows = append(rows, float64Row(2, float64(n)), float64Row(0.25, float64(-n)/2))
		want = append(want, math.Ldexp(1, n), math.Ldexp(1, n))
	}
	for n := range 23 {
		rows, want = append(rows, float64Row(10, float64(n))), append(want, math.Pow10(n))
	}
	return append(rows, float64Row(25, 1.5), float64Row(-3, 33)), append(want, 125, -5559060566555523)
}

func TestRepresentableResultsAreExact(t *testing.T) {
	var exponents, twos []optest.Row
	var wholes, powersOfTwo []float64
	for n := -1074; n < 1024; n++ {
		wholes, powersOfTwo = append(wholes, float64(n)), append(powersOfTwo, math.Ldexp(1, n))
		exponents, twos = append(exponents, float64Row(float64(n), 0)), append(twos, float64Row(math.Ldexp(1, n), 0))
	}
	pairs, powers := exactPowers()
	interpreter := func(*ir.Kernel, *ir.Value) bool { return true }
	for _, c := range []struct {
		op   ir.Op
		rows []optest.Row
		want []float64
	}{{ir.OpExp2, exponents, powersOfTwo}, {ir.OpLog2, twos, wholes}, {ir.OpPow, pairs, powers}} {
		for name, native := range map[string]target{"fused": typical, "unfused": bare, "interpreter": interpreter} {
			out := apply(t, native, []optest.Case{{Op: c.op, Operand: ir.F64, Result: ir.F64}}, 1, c.rows)
			for i, row := range c.rows {
				if got := math.Float64frombits(binary.LittleEndian.Uint64(out[8*i:])); got != c.want[i] {
					t.Errorf("%s: %v of %v, %v is %v, want %v", name, c.op, optest.Value(ir.F64, row[0]), optest.Value(ir.F64, row[1]), got, c.want[i])
					break
				}
			}
		}
	}
}
