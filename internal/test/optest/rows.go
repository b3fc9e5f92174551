package optest

import (
	"math"
	"math/big"
	"math/rand/v2"
	"slices"

	"github.com/gokiln/kiln/ir"
)

func allOnes(t ir.Type) uint64 {
	if t == ir.Bool {
		return 1
	}
	return 1<<t.Bits() - 1
}

// Nearest returns the bits of the float nearest to x.
func Nearest(t ir.Type, x float64) uint64 {
	if math.IsNaN(x) {
		return allOnes(t) >> 1
	}
	return round(t, big.NewFloat(x))
}

// edges returns the values that are tried in all pairs, and those that are tried alone.
func edges(t ir.Type) (paired, single []uint64) {
	top := uint64(1) << (t.Bits() - 1)
	if !t.IsFloat() {
		paired = []uint64{0, 1, 2, 3, 7, uint64(t.Bits()), uint64(t.Bits() - 1), top, top - 1, top + 1, 0x5a3c96e1d2b4780f}
		// Just past a tie when rounded to each precision, where rounding twice goes wrong.
		for _, precision := range []int{3, 4, 8, 11, 24, 53} {
			for _, high := range []int{8, 15, 30, 31, 62, 63} {
				tie := uint64(1)<<high | 1<<max(high-precision, 0)
				single = append(single, tie, tie+1, tie-1, -tie-1)
			}
		}
		for _, x := range paired {
			paired = append(paired, -x)
		}
		return paired, append(single, 65519, 65520, 464, 465)
	}
	paired = []uint64{1, 1 << formats[t].fraction, formats[t].greatest}
	for _, x := range []float64{0, 0.3, 0.5, 1, 2, 2.5, 3, 100, math.Inf(1), math.NaN()} {
		paired = append(paired, Nearest(t, x))
	}
	for _, x := range []float64{
		1, 1.5, 127, 255, 448, 464, 32767, 61440, 65520, 0x1p23, 0x1p31, 0x1p32, 0x1p52, 0x1p63, 0x1p64, 0x1.ffffffp127,
		1 + 0x1p-3, 1 + 0x1p-4, 1 + 0x1p-8, 1 + 0x1p-11, 1 + 0x1p-24, 0x1p-10, 0x1p-17, 0x1p-25, 0x1p-134, 0x1p-150,
		0.5, 0.75, math.Pi, math.Pi / 2, 88.72283, 103.9, 128, 149, 709.7, 745, 1e5, 1e22,
	} {
		bits := Nearest(t, x)
		single = append(single, bits, bits+1, bits-1, top|bits, top|(bits+1))
	}
	for _, x := range paired {
		paired = append(paired, top|x)
	}
	return paired, single
}

// Rows returns edge values in all pairs, and at least that many seeded random rows.
// Their number is a multiple of every count of lanes but 7.
func Rows(t ir.Type, random int) (rows []Row) {
	source := rand.New(rand.NewPCG(1, uint64(t)))
	paired, single := edges(t)
	pick := func() uint64 { return paired[source.IntN(len(paired))] }
	for _, x := range paired {
		for _, y := range paired {
			rows = append(rows, Row{x, y, pick()})
		}
	}
	for _, x := range single {
		rows = append(rows, Row{x, pick(), pick()})
	}
	for n := 0; n < random || len(rows)%120 != 0; n++ {
		rows = append(rows, randomRow(t, source))
	}
	for i := range rows {
		for j := range rows[i] {
			rows[i][j] &= allOnes(t)
		}
	}
	return slices.Clip(rows)
}

func randomRow(t ir.Type, source *rand.Rand) (row Row) {
	kind := source.IntN(5)
	for i := range row {
		switch {
		case kind == 0:
			row[i] = source.Uint64() & allOnes(t)
		case !t.IsFloat():
			row[i] = uint64(int64(source.Uint64()) >> source.IntN(64))
		case kind == 1 && i == 0:
			row[i] = Nearest(t, 0.5+source.Float64())
		default:
			row[i] = Nearest(t, math.Ldexp(source.NormFloat64(), source.IntN(13)-3))
		}
	}
	if t.IsFloat() && source.IntN(3) == 0 { // an addend that all but cancels the product
		row[2] = Nearest(t, -Value(t, row[0])*Value(t, row[1])) ^ source.Uint64N(2)
	}
	return row
}
