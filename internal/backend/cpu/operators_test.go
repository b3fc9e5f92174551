package cpu_test

import (
	"encoding/binary"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/gokiln/kiln/internal/abi"
	"github.com/gokiln/kiln/internal/compiler/edit"
	"github.com/gokiln/kiln/internal/compiler/interp"
	"github.com/gokiln/kiln/internal/test/cpurun"
	"github.com/gokiln/kiln/internal/test/optest"
	"github.com/gokiln/kiln/ir"
)

var inexact = []ir.Op{ir.OpRsqrt, ir.OpExp, ir.OpExp2, ir.OpLog, ir.OpLog2, ir.OpSin, ir.OpCos, ir.OpTanh, ir.OpPow}

// TestOperators judges every operator that has one right result.
func TestOperators(t *testing.T) {
	eachSet(t, func(t *testing.T, set abi.InstructionSet) {
		for _, operand := range optest.Types {
			cases := slices.DeleteFunc(optest.Cases(operand), isInexact)
			judgeOperators(t, set, cases, optest.Rows(operand, 100), 0)
		}
	})
}

// TestMathsFunctions covers their special cases, which are cold code, and the edges at which those begin.
func TestMathsFunctions(t *testing.T) {
	eachSet(t, func(t *testing.T, set abi.InstructionSet) {
		for _, operand := range []ir.Type{ir.F32, ir.F64} {
			rows := optest.Rows(operand, 100)
			for _, edge := range []float64{87, 88.7, 103.9, 110, 704, 709.7, 745, 750} {
				for _, x := range []float64{edge - 1e-4, edge, -edge + 1e-4, -edge} {
					rows = append(rows, optest.Row{optest.Nearest(operand, x), optest.Nearest(operand, 3)})
					rows = append(rows, optest.Row{optest.Nearest(operand, math.E), optest.Nearest(operand, x)}) // for Pow
				}
			}
			cases := slices.DeleteFunc(optest.Cases(operand), func(c optest.Case) bool { return !isInexact(c) })
			judgeOperators(t, set, cases, rows, 1.5)
		}
	})
}

func isInexact(c optest.Case) bool { return c.Operand.IsFloat() && slices.Contains(inexact, c.Op) }

// judgeOperators runs cases with their operands in vectors, and in scalars, as a gang of one lane has them.
func judgeOperators(t *testing.T, set abi.InstructionSet, cases []optest.Case, rows []optest.Row, maxUlps float64) {
	t.Helper()
	k, err := optest.Kernel(cases, 1)
	if err != nil {
		t.Fatal(err)
	}
	var first []byte
	for _, k := range []*ir.Kernel{k, oneLane(k)} {
		in, out := optest.Columns(cases[0].Operand, rows), make([]byte, 8*len(cases)*len(rows))
		l := interp.Launch{Extent: [3]int{len(rows)}, Args: []interp.Arg{{Bytes: in[0]}, {Bytes: in[1]}, {Bytes: in[2]}, {Bytes: out}}}
		if err := (&cpurun.Kernel{Source: k, Options: abi.MachineOptions{Set: set}}).Run(l, false); err != nil {
			t.Fatal(err)
		}
		if slices.Equal(out, first) {
			continue
		}
		for _, worst := range optest.Measure(cases, rows, out, optest.Error) {
			if worst.Ulps > maxUlps {
				t.Errorf("scalar: %t: %v", first != nil, worst)
			}
		}
		first = out
	}
}

// oneLane returns a kernel that does the same, and has a print that no index reaches.
func oneLane(k *ir.Kernel) *ir.Kernel {
	k = k.Clone()
	edit.Prepend(k, func(b *ir.Builder) {
		b.If(b.Eq(b.Index(0), b.Int(ir.I64, 1<<40)), func() { b.Print("never") }, nil)
	})
	return k
}

// TestKnownOperands covers the shorter ways for a second operand that is a constant, or the same in all lanes.
func TestKnownOperands(t *testing.T) {
	eachSet(t, func(t *testing.T, set abi.InstructionSet) {
		random := rand.New(rand.NewPCG(1, 2))
		for _, typ := range []ir.Type{ir.I32, ir.U32, ir.I64, ir.U64, ir.F32, ir.F64} {
			ops := []ir.Op{ir.OpDiv, ir.OpRem, ir.OpMul, ir.OpMulHigh, ir.OpShl, ir.OpShr, ir.OpMin}
			seconds := []uint64{1, 2, 3, 5, 7, 10, 64, 255, 641, 1<<31 - 1, 1 << 31, 1<<32 - 3, 1 << 63, 1<<64 - 2, 1<<64 - 7, random.Uint64(), random.Uint64() >> 20}
			if typ.IsFloat() {
				ops, seconds = []ir.Op{ir.OpMin, ir.OpMax}, []uint64{0, 1 << (typ.Bits() - 1), optest.Nearest(typ, 1), optest.Nearest(typ, -2)}
			}
			rows := optest.Rows(typ, 100)
			for _, second := range seconds {
				if second<<(64-typ.Bits()) == 0 && typ.IsInt() {
					continue
				}
				b := ir.NewElementKernel(fmt.Sprint(typ, second), 1)
				in, out, y := b.Input("in", typ), b.Output("out", typ), b.Scalar("y", typ)
				n := int64(0)
				for _, y := range []*ir.Value{y, b.Kernel.Const(typ, second)} {
					for _, op := range ops {
						result := b.Op(op, b.Load(in, b.Index(0)), y)
						result = b.Select(b.Eq(result, result), result, b.Int(typ, 77)) // any NaN will do
						b.Store(out, b.MulAdd(b.Int(ir.I64, n), b.Extent(0), b.Index(0)), result)
						n++
					}
				}
				k, err := b.Finish()
				if err != nil {
					t.Fatal(err)
				}
				var data []byte
				for _, row := range rows {
					data = binary.LittleEndian.AppendUint64(data, row[0])[:len(data)+typ.Size()]
				}
				l := interp.Launch{Extent: [3]int{len(rows)}, Args: []interp.Arg{{Bytes: data}, {Bytes: make([]byte, int(n)*len(data))}, {Bits: second}}}
				if err := agree(k, abi.MachineOptions{Set: set}, l); err != nil {
					t.Errorf("%v with %#x: %v", typ, second, err)
				}
			}
		}
	})
}

// TestLongsThatAreSmall covers the shorter ways for 64-bit integers that have few bits, as tests
// on a whole gang or their origin show. The numbers lie on both sides of multiples of the divisor.
func TestLongsThatAreSmall(t *testing.T) {
	eachSet(t, func(t *testing.T, set abi.InstructionSet) {
		random := rand.New(rand.NewPCG(3, 4))
		for _, d := range []int64{3, 7, 10, 49, 1_000_003, 1<<31 - 1, 1<<32 - 5, 1<<47 + 1, 1<<62 + 3} {
			var data []byte
			for bits := range 56 {
				for range 128 {
					n := random.Int64N(1 << bits)
					n = (n - n%d + random.Int64N(3) - 1) * pick[int64](random, 1, 1, 1-2*int64(bits%2))
					data = binary.LittleEndian.AppendUint64(data, uint64(n))
				}
			}
			b := ir.NewElementKernel(fmt.Sprint("by", d), 1)
			in, out, u := b.Input("in", ir.I64), b.Output("out", ir.I64), b.Scalar("u", ir.I64)
			n := int64(0)
			for _, origin := range []ir.Type{ir.I64, ir.I32, ir.U32} {
				through := func(x *ir.Value) *ir.Value { return b.Convert(ir.I64, b.Convert(origin, x)) }
				for _, y := range []*ir.Value{b.Int(ir.I64, d), b.Op(ir.OpMax, through(u), b.Int(ir.I64, 1))} {
					for _, op := range []ir.Op{ir.OpDiv, ir.OpRem, ir.OpMul} {
						b.Store(out, b.MulAdd(b.Int(ir.I64, n), b.Extent(0), b.Index(0)), b.Op(op, through(b.Load(in, b.Index(0))), y))
						n++
					}
				}
			}
			k, err := b.Finish()
			if err == nil {
				args := []interp.Arg{{Bytes: data}, {Bytes: make([]byte, int(n)*len(data))}, {Bits: uint64(d)}}
				err = agree(k, abi.MachineOptions{Set: set}, interp.Launch{Extent: [3]int{len(data) / 8}, Args: args})
			}
			if err != nil {
				t.Errorf("by %d: %v", d, err)
			}
		}
	})
}

// A shuffled constant is known only as the code is emitted, when its interval is still that of any byte.
func TestDivisorsThatTurnOutConstant(t *testing.T) {
	eachSet(t, func(t *testing.T, set abi.InstructionSet) {
		for _, op := range []ir.Op{ir.OpDiv, ir.OpRem} {
			b := ir.NewGroupKernel("late", 32, 1, 1)
			me := b.Local(0)
			shuffled := b.Op(ir.OpSubgroupShuffle, b.Int(ir.U32, 6), b.Op(ir.OpXor, me, b.Int(ir.U32, 1)))
			divisor := b.Add(b.And(shuffled, b.Int(ir.U32, 255)), b.Int(ir.U32, 1))
			b.Store(b.Output("out", ir.U32), me, b.Op(op, me, divisor))
			k, err := b.Finish()
			if err == nil {
				err = agree(k, abi.MachineOptions{Set: set, Lanes: 32}, interp.Launch{Extent: [3]int{1, 1, 1}, Args: []interp.Arg{{Bytes: make([]byte, 128)}}})
			}
			if err != nil {
				t.Errorf("%v: %v", op, err)
			}
		}
	})
}

// TestSubgroupExtremes puts each special number in each lane, among others that it must beat or lose to.
func TestSubgroupExtremes(t *testing.T) {
	const lanes = 32
	special := []float64{math.NaN(), math.Copysign(math.NaN(), -1), math.Inf(1), math.Inf(-1), 0, math.Copysign(0, -1), 1e-45, -1e-45, 2, -2, -3}
	var data []byte
	for i, odd := range special {
		for j, others := range special {
			for lane := range lanes {
				x := others
				if lane == (i*len(special)+j)%lanes {
					x = odd
				}
				data = binary.LittleEndian.AppendUint32(data, math.Float32bits(float32(x)))
			}
		}
	}
	for _, op := range []ir.Op{ir.OpSubgroupMin, ir.OpSubgroupMax} {
		b := ir.NewGroupKernel("extremes", lanes, 1, 1)
		numbers, at := b.Output("numbers", ir.F32), b.MulAdd(b.Group(0), b.Int(ir.U32, lanes), b.Local(0))
		result := b.Op(op, b.Load(numbers, at))
		b.Store(numbers, at, b.Select(b.Eq(result, result), result, b.Float(ir.F32, 77))) // any NaN will do
		k, err := b.Finish()
		if err != nil {
			t.Fatal(err)
		}
		eachSet(t, func(t *testing.T, set abi.InstructionSet) {
			l := interp.Launch{Extent: [3]int{len(data) / 4 / lanes, 1, 1}, Args: []interp.Arg{{Bytes: data}}}
			if err := agree(k, abi.MachineOptions{Set: set, Lanes: lanes}, l); err != nil {
				t.Errorf("%v: %v", op, err)
			}
		})
	}
}
