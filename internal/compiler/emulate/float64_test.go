package emulate_test

import (
	"encoding/binary"
	"flag"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/gokiln/kiln/internal/test/optest"
	"github.com/gokiln/kiln/ir"
)

var operands = flag.Int("operands", 20_000, "random operands for each operation of software float64; a long run has 10000000")

var noFloat64 = without(bare, usesF64)

// Exact arithmetic judges every operator, package math's too, and every conversion.
func TestSoftwareFloat64(t *testing.T) {
	native := without(typical, usesF64)
	check(t, native, optest.Cases(ir.F64), 1, optest.Rows(ir.F64, *random/4))
	for _, from := range optest.Types {
		check(t, noFloat64, []optest.Case{{Op: ir.OpConvert, Operand: from, Result: ir.F64}}, 2, optest.Rows(from, *random))
	}
}

// A hardwareCase is an operation as this processor does it. It reports false where Go leaves the result open.
type hardwareCase struct {
	optest.Case
	want func(row optest.Row) (uint64, bool)
}

func hardwareCases() (cases []hardwareCase) {
	bits, float := math.Float64bits, math.Float64frombits
	add := func(op ir.Op, from, to ir.Type, want func(optest.Row) (uint64, bool)) {
		cases = append(cases, hardwareCase{optest.Case{Op: op, Operand: from, Result: to}, want})
	}
	arithmetic := func(op ir.Op, f func(x, y, z float64) float64) {
		add(op, ir.F64, ir.F64, func(r optest.Row) (uint64, bool) { return bits(f(float(r[0]), float(r[1]), float(r[2]))), true })
	}
	arithmetic(ir.OpAdd, func(x, y, _ float64) float64 { return x + y })
	arithmetic(ir.OpSub, func(x, y, _ float64) float64 { return x - y })
	arithmetic(ir.OpMul, func(x, y, _ float64) float64 { return x * y })
	arithmetic(ir.OpDiv, func(x, y, _ float64) float64 { return x / y })
	arithmetic(ir.OpFMA, math.FMA)
	arithmetic(ir.OpMin, func(x, y, _ float64) float64 { return min(x, y) })
	arithmetic(ir.OpMax, func(x, y, _ float64) float64 { return max(x, y) })
	unary := func(op ir.Op, f func(float64) float64) {
		arithmetic(op, func(x, _, _ float64) float64 { return f(x) })
	}
	unary(ir.OpNeg, func(x float64) float64 { return -x })
	unary(ir.OpRecip, func(x float64) float64 { return 1 / x })
	unary(ir.OpAbs, math.Abs)
	unary(ir.OpSqrt, math.Sqrt)
	unary(ir.OpFloor, math.Floor)
	unary(ir.OpCeil, math.Ceil)
	unary(ir.OpTrunc, math.Trunc)
	unary(ir.OpRoundEven, math.RoundToEven)
	comparison := func(op ir.Op, f func(x, y float64) bool) {
		add(op, ir.F64, ir.Bool, func(r optest.Row) (uint64, bool) {
			if f(float(r[0]), float(r[1])) {
				return 1, true
			}
			return 0, true
		})
	}
	comparison(ir.OpEq, func(x, y float64) bool { return x == y })
	comparison(ir.OpNe, func(x, y float64) bool { return x != y })
	comparison(ir.OpLt, func(x, y float64) bool { return x < y })
	comparison(ir.OpLe, func(x, y float64) bool { return x <= y })
	conversion := func(from, to ir.Type, f func(x uint64) (uint64, bool)) {
		add(ir.OpConvert, from, to, func(r optest.Row) (uint64, bool) { return f(r[0]) })
	}
	conversion(ir.F64, ir.F32, func(x uint64) (uint64, bool) { return uint64(math.Float32bits(float32(float(x)))), true })
	conversion(ir.F32, ir.F64, func(x uint64) (uint64, bool) { return bits(float64(math.Float32frombits(uint32(x)))), true })
	conversion(ir.I32, ir.F64, func(x uint64) (uint64, bool) { return bits(float64(int32(x))), true })
	conversion(ir.U32, ir.F64, func(x uint64) (uint64, bool) { return bits(float64(uint32(x))), true })
	conversion(ir.F64, ir.I32, func(x uint64) (uint64, bool) { return uint64(uint32(int32(float(x)))), math.Abs(float(x)) < 0x1p31 })
	conversion(ir.F64, ir.U32, func(x uint64) (uint64, bool) { return uint64(uint32(float(x))), -1 < float(x) && float(x) < 0x1p32 })
	conversion(ir.I64, ir.F64, func(x uint64) (uint64, bool) { return bits(float64(int64(x))), true })
	conversion(ir.U64, ir.F64, func(x uint64) (uint64, bool) { return bits(float64(x)), true })
	conversion(ir.F64, ir.I64, func(x uint64) (uint64, bool) { return uint64(int64(float(x))), math.Abs(float(x)) < 0x1p63 })
	conversion(ir.F64, ir.U64, func(x uint64) (uint64, bool) { return uint64(float(x)), -1 < float(x) && float(x) < 0x1p64 })
	return cases
}

// hardRow returns operands that often cancel, tie, carry, overflow or underflow, as random bits seldom do.
func hardRow(source *rand.Rand) (row optest.Row) {
	centres := []int{0, 511, 897, 1023, 1023, 1070, 1535, 2046, source.IntN(2048)}
	centre := centres[source.IntN(len(centres))]
	for i := range row {
		fraction := source.Uint64()
		switch source.IntN(4) {
		case 0:
			fraction <<= source.IntN(53)
		case 1:
			low, high := source.IntN(53), source.IntN(53)
			fraction = (1<<low - 1) ^ (1<<high - 1) ^ source.Uint64N(2) // a run of ones
		}
		if source.IntN(4) == 0 {
			centre = centres[source.IntN(len(centres))]
		}
		reach := 1 << source.IntN(7)
		exponent := min(max(centre+source.IntN(2*reach)-reach, 0), 2047)
		row[i] = source.Uint64()<<63 | uint64(exponent)<<52 | fraction&(1<<52-1)
	}
	x, y, near := math.Float64frombits(row[0]), math.Float64frombits(row[1]), source.Uint64N(3)-1
	switch source.IntN(8) {
	case 0:
		row[2] = math.Float64bits(-x*y) + near
	case 1:
		row[0] = math.Float64bits(x*y) + near
	case 2:
		row[0] = math.Float64bits(x*x) + near
	case 3:
		row[1] = math.Float64bits(-x) + near
	}
	return row
}

// Processors differ in which NaN they give, so any will do for another.
func TestSoftwareFloat64EqualsHardware(t *testing.T) {
	const batch = 20_000
	for _, c := range hardwareCases() {
		t.Run(c.String(), func(t *testing.T) {
			t.Parallel()
			cases, source := []optest.Case{c.Case}, rand.New(rand.NewPCG(64, uint64(c.Op)))
			k, err := optest.Kernel(cases, 1)
			if err != nil {
				t.Fatal(err)
			}
			k = expand(t, k, without(typical, usesF64))
			rows := optest.Rows(c.Operand, 0)
			for done := 0; done < *operands; done += batch {
				for range batch {
					row := hardRow(source)
					if c.Operand != ir.F64 {
						row[0] = row[0] << source.IntN(16) >> source.IntN(48) & (1<<c.Operand.Bits() - 1)
					}
					rows = append(rows, row)
				}
				out := interpret(t, k, cases, 1, rows)
				for i, bytes := range slices.Collect(slices.Chunk(out, c.Result.Size()))[:len(rows)] {
					var word [8]byte
					copy(word[:], bytes)
					got := binary.LittleEndian.Uint64(word[:])
					want, defined := c.want(rows[i])
					isNaN := func(bits uint64) bool { return c.Result.IsFloat() && math.IsNaN(optest.Value(c.Result, bits)) }
					if defined && got != want && !(isNaN(got) && isNaN(want)) {
						t.Fatalf("%#x gave %#x, want %#x", rows[i][:c.Arity()], got, want)
					}
				}
				rows = rows[:0]
			}
		})
	}
}
