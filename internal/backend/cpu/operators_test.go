package cpu_test

import (
	"encoding/binary"
	"fmt"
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

// TestOperators judges every operator with its operands in vectors, and in scalars, as a gang of one lane has them.
func TestOperators(t *testing.T) {
	eachSet(t, func(t *testing.T, set abi.InstructionSet) {
		for _, operand := range optest.Types {
			rows := optest.Rows(operand, 100)
			cases := slices.DeleteFunc(optest.Cases(operand), func(c optest.Case) bool { return operand.IsFloat() && slices.Contains(inexact, c.Op) })
			k, err := optest.Kernel(cases, 1)
			if err != nil {
				t.Fatal(err)
			}
			var first []byte
			for _, k := range []*ir.Kernel{k, oneLane(k)} {
				in, out := optest.Columns(operand, rows), make([]byte, 8*len(cases)*len(rows))
				l := interp.Launch{Extent: [3]int{len(rows)}, Args: []interp.Arg{{Bytes: in[0]}, {Bytes: in[1]}, {Bytes: in[2]}, {Bytes: out}}}
				if err := (&cpurun.Kernel{Source: k, Options: abi.MachineOptions{Set: set}}).Run(l, false); err != nil {
					t.Fatal(err)
				}
				if slices.Equal(out, first) {
					continue
				}
				for _, worst := range optest.Measure(cases, rows, out, optest.Error) {
					if worst.Ulps > 0 {
						t.Errorf("scalar: %t: %v", first != nil, worst)
					}
				}
				first = out
			}
		}
	})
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
