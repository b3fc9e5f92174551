package cpu_test

import (
	"encoding/binary"
	"math/rand/v2"
	"testing"

	"github.com/gokiln/kiln/internal/abi"
	"github.com/gokiln/kiln/internal/compiler/interp"
	"github.com/gokiln/kiln/ir"
)

// A formula is a random kernel of arithmetic from narrow integers to narrow integers, whose
// numbers lie on both sides of what lanes of 8 and 16 bits hold.
type formula struct {
	*ir.Builder
	*rand.Rand
	leaves []*ir.Value
}

func (f *formula) narrowType() ir.Type {
	return pick(f.Rand, ir.U8, ir.U8, ir.U8, ir.I8, ir.U16, ir.I16)
}

func (f *formula) constant(t ir.Type) *ir.Value {
	return f.Builder.Int(t, pick[int64](f.Rand, 1, 2, 3, 7, 9, 25, 100, 127, 128, 129, 255, 256, 257, 1000, 32767, 32768, 65535, -1, -128, -200))
}

func (f *formula) number(t ir.Type, depth int) *ir.Value {
	if depth == 0 {
		return f.Convert(t, pick(f.Rand, f.leaves...))
	}
	x, y := f.number(t, depth-1), f.constant(t)
	if f.IntN(2) == 0 {
		y = f.number(t, f.IntN(depth))
	}
	switch f.IntN(12) {
	case 0:
		return f.Convert(t, f.number(pick(f.Rand, f.narrowType(), ir.I32, ir.U32, ir.I64), depth-1))
	case 1:
		return f.Op(pick(f.Rand, ir.OpShl, ir.OpShr, ir.OpShr), x, f.Builder.Int(t, 1+f.Int64N(int64(min(t.Bits()-1, 17)))))
	case 2:
		return f.Op(pick(f.Rand, ir.OpDiv, ir.OpDiv, ir.OpRem), x, f.Builder.Int(t, 2+f.Int64N(pick[int64](f.Rand, 10, 125))))
	case 3:
		return f.Op(pick(f.Rand, ir.OpNeg, ir.OpNot, ir.OpAbs), x)
	case 4, 5:
		return f.Select(f.condition(t, depth-1), x, y)
	}
	return f.Op(pick(f.Rand, ir.OpAdd, ir.OpAdd, ir.OpSub, ir.OpMul, ir.OpMin, ir.OpMax, ir.OpAnd, ir.OpOr, ir.OpXor), x, y)
}

func (f *formula) condition(t ir.Type, depth int) *ir.Value {
	if depth > 0 && f.IntN(3) == 0 {
		return f.Op(pick(f.Rand, ir.OpAnd, ir.OpOr), f.Op(ir.OpNot, f.condition(t, depth-1)), f.condition(t, 0))
	}
	return f.Op(pick(f.Rand, ir.OpLt, ir.OpLe, ir.OpEq, ir.OpNe), f.number(t, depth), pick(f.Rand, f.constant(t), f.number(t, 0)))
}

// words returns signed numbers of so many bits, of which a few are at or past that limit.
func (f *formula) words(n, bits int) (data []byte) {
	for range n {
		x := f.Int64N(2<<bits) - 1<<bits
		if f.IntN(150) == 0 {
			x = pick[int64](f.Rand, 1<<bits, 1<<bits-1, -1<<bits, -1<<bits-1, 2<<bits, -1<<31)
		}
		data = binary.LittleEndian.AppendUint32(data, uint32(x))
	}
	return data
}

// randomFormula has inputs of 32 bits and arithmetic of 64 if wide is set, around what speculative code takes to be short.
func randomFormula(seed uint64, wide bool) (*ir.Kernel, interp.Launch, error) {
	const n = 211
	f := &formula{Builder: ir.NewElementKernel("formula", 1), Rand: rand.New(rand.NewPCG(seed, 5))}
	l := interp.Launch{Extent: [3]int{n}}
	for _, name := range []string{"a", "b"} {
		t := f.narrowType()
		if wide {
			t = ir.I32
		}
		m, data := f.Input(name, t), make([]byte, (n+1)*t.Size())
		for i := range data {
			data[i] = pick(f.Rand, byte(f.Uint32()), byte(f.Uint32()), 0, 127, 128, 255)
		}
		f.leaves = append(f.leaves, f.Load(m, f.Index(0)), f.Load(m, f.Add(f.Index(0), f.Builder.Int(ir.I64, 1))))
		if uniform := f.Scalar("u"+name, t); wide {
			data = f.words(n+1, pick(f.Rand, 10, 20, 24, 28))
		} else {
			f.leaves = append(f.leaves, uniform)
		}
		l.Args = append(l.Args, interp.Arg{Bytes: data}, interp.Arg{Bits: f.Uint64N(1 << t.Bits())})
	}
	for _, name := range []string{"c", "d"} {
		t := f.narrowType()
		result := f.number(pick(f.Rand, t, ir.I32, ir.I32, ir.U32, ir.I64), 1+f.IntN(3))
		if wide {
			t, result = pick(f.Rand, t, ir.I32, ir.I64, ir.F64), f.number(ir.I64, 2+f.IntN(2))
		}
		f.Store(f.Output(name, t), f.Index(0), f.Convert(t, result))
		l.Args = append(l.Args, interp.Arg{Bytes: make([]byte, n*t.Size())})
	}
	k, err := f.Finish()
	return k, l, err
}

func TestNarrowLanes(t *testing.T) {
	eachSet(t, func(t *testing.T, set abi.InstructionSet) {
		for seed := *firstSeed; seed < *firstSeed+4**seeds; seed++ {
			k, l, err := randomFormula(seed, seed%2 == 1)
			if err == nil {
				err = agree(k, abi.MachineOptions{Set: set}, l)
			}
			if err != nil {
				t.Errorf("seed %d: %v", seed, err)
			}
		}
	})
}
