package opt_test

import (
	"encoding/binary"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/gokiln/kiln/internal/compiler/interp"
	"github.com/gokiln/kiln/internal/compiler/lower"
	"github.com/gokiln/kiln/internal/compiler/opt"
	"github.com/gokiln/kiln/internal/test/irtrial"
	"github.com/gokiln/kiln/ir"
)

// These random kernels each have one idiom, which those of irtrial seldom hit on. Each test also requires
// that its pass took effect in some of them, and held back in others.

type idiom struct {
	*ir.Builder
	*rand.Rand
}

func newIdiom(seed uint64) idiom {
	return idiom{ir.NewElementKernel("idiom", 1), rand.New(rand.NewPCG(seed, 1))}
}

func pick[T any](g idiom, choices ...T) T { return choices[g.IntN(len(choices))] }

func (g idiom) i64(n int64) *ir.Value { return g.Builder.Int(ir.I64, n) }

func (g idiom) checked(m *ir.Memory, i *ir.Value) *ir.Value {
	i = g.Convert(ir.I64, i)
	g.Check(g.Lt(g.Convert(ir.U64, i), g.Convert(ir.U64, g.Len(m))), "index {}", i)
	return i
}

// tryIdioms optimises the kernels that build makes, and counts those whose fast code has nothing of which left is true.
func tryIdioms(t *testing.T, build func(g idiom) []interp.Launch, left func(v *ir.Value) bool) {
	cleaned := uint64(0)
	for seed := *firstSeed; seed < *firstSeed+*seeds; seed++ {
		g := newIdiom(seed)
		launches := build(g)
		k, err := g.Finish()
		if err != nil {
			t.Fatal(err)
		}
		variants, _ := optimize(t, k, lower.Target{}, launches...)
		if err := opt.Simplify(k); err != nil {
			t.Fatal(err)
		}
		if !hasHot(k.Body, variants, left) {
			cleaned++
		}
	}
	t.Logf("the idiom was taken out of %d of %d kernels", cleaned, *seeds)
	if *seeds >= 100 && (cleaned < *seeds/10 || cleaned > *seeds*9/10) {
		t.Error("the generator has lost its balance")
	}
}

func hasHot(block *ir.Block, variants opt.Variants, wanted func(v *ir.Value) bool) bool {
	return !variants.Fallbacks[block] && slices.ContainsFunc(block.Values, func(v *ir.Value) bool {
		return wanted(v) || slices.ContainsFunc(v.Blocks, func(inner *ir.Block) bool { return hasHot(inner, variants, wanted) })
	})
}

func floats(values ...float32) (arg interp.Arg) {
	for _, x := range values {
		arg.Bytes = binary.LittleEndian.AppendUint32(arg.Bytes, math.Float32bits(x))
	}
	return arg
}

// floatIndex emits a read of a table at a float that passes through random clamps, tests and arithmetic.
func floatIndex(g idiom) {
	t := pick(g, ir.F32, ir.F32, ir.F64)
	n, scale := g.Scalar("n", ir.I64), g.Convert(t, g.Scalar("scale", ir.F32))
	in, table, out := g.Input("in", ir.F32), g.Input("table", ir.I32), g.Output("out", ir.I32)
	number := func(x float64) *ir.Value { return g.Convert(t, g.Kernel.Const(ir.F64, math.Float64bits(x))) }
	low := func() *ir.Value { return pick(g, number(0), number(0), number(-0.5), number(2), number(-3), scale) }
	high := func() *ir.Value { return pick(g, number(1), number(7), number(7.5), g.Convert(t, n), scale) }
	f := pick(g, g.Convert(t, g.Load(in, g.Index(0))), g.Convert(t, g.Index(0)))
	for range 2 + g.IntN(4) {
		switch g.IntN(10) {
		case 0, 1:
			f = g.Op(ir.OpMin, g.Op(ir.OpMax, f, low()), high())
		case 2:
			g.If(g.Op(pick(g, ir.OpLt, ir.OpLe), f, low()), g.Return, nil)
			g.If(g.Op(pick(g, ir.OpLt, ir.OpLe), high(), f), g.Return, nil)
		case 3:
			g.If(g.And(g.Le(low(), f), g.Op(pick(g, ir.OpLt, ir.OpLe), f, high())), nil, g.Return)
		case 4:
			limit := high()
			f = g.Select(g.Lt(limit, f), limit, f)
		case 5:
			f = g.Op(pick(g, ir.OpAbs, ir.OpNeg, ir.OpFloor, ir.OpCeil, ir.OpRoundEven), f)
		case 6:
			f = g.Op(ir.OpMaybeFMA, f, pick(g, number(0.1), number(3), number(-1)), high())
		case 7:
			f = g.Op(ir.OpDiv, f, pick(g, number(7), number(0.1), number(-3)))
		default:
			f = g.Op(pick(g, ir.OpAdd, ir.OpSub, ir.OpMul), pick(g, f, f, high()), pick(g, f, high(), low()))
		}
	}
	j := g.Convert(pick(g, ir.I64, ir.I64, ir.I32), f)
	j = g.Add(j, g.Builder.Int(j.Type, pick[int64](g, 0, 0, 1, -1, 3)))
	g.Store(out, g.Index(0), g.Load(table, g.checked(table, j)))
}

func floatLaunch(n int64, scale float32, table int, in ...float32) interp.Launch {
	args := []interp.Arg{irtrial.Int(n), {Bits: uint64(math.Float32bits(scale))}, floats(in...), irtrial.Ramp(table), irtrial.Ramp(len(in))}
	return interp.Launch{Extent: [3]int{len(in), 1, 1}, Args: args}
}

func TestRandomFloatIndices(t *testing.T) {
	tryIdioms(t, func(g idiom) (launches []interp.Launch) {
		floatIndex(g)
		for range 12 {
			n, scale, table := pick[int64](g, 0, 1, 7, 8, -2), pick[float32](g, 0, 0.5, 2, -1, 7), pick(g, 1, 2, 7, 8, 9, 300)
			launches = append(launches, floatLaunch(n, scale, table, 0, 0.99999994, 1, 6.9999995, 7, 7.5, 8, -0.5, -4, 100))
		}
		return launches
	}, func(v *ir.Value) bool { return v.Op == ir.OpCheck })
}

// What NaN converts to is unspecified, but it must never reach outside the table.
func TestRandomFloatIndicesOfNaN(t *testing.T) {
	nan, inf := float32(math.NaN()), float32(math.Inf(1))
	for seed := *firstSeed; seed < *firstSeed+*seeds; seed++ {
		g := newIdiom(seed)
		floatIndex(g)
		g.Return()
		if _, err := lower.Optimize(g.Kernel, lower.Target{}, nil); err != nil {
			t.Fatal(err)
		}
		for range 12 {
			l := floatLaunch(pick[int64](g, 0, 8, -2, 1<<40), pick(g, 0, 2, -1, nan, inf), pick(g, 1, 8, 300), nan, inf, -inf, 3e9, -3e9)
			if _, err := irtrial.Run(g.Kernel, l); err != nil {
				t.Fatalf("seed %d: %v\n%v", seed, err, g.Kernel)
			}
		}
	}
}

// The elements grow by steps that are chosen to pass 32 bits in some kernels.
func TestRandomNarrowArrays(t *testing.T) {
	tryIdioms(t, func(g idiom) (launches []interp.Launch) {
		n, out := g.Scalar("n", ir.I64), g.Output("out", ir.I64)
		array, kept := g.Private("array", ir.I64, 4), g.Var(g.i64(0))
		for i := range int64(4) {
			g.Store(array, g.i64(i), g.i64(pick[int64](g, 0, 0, 5, -5, math.MaxInt32-600)))
		}
		place := func(j *ir.Value) *ir.Value {
			return g.And(g.Add(j, pick(g, n, g.Index(0))), g.i64(pick[int64](g, 0, 1, 3)))
		}
		var value func(j *ir.Value, depth int) *ir.Value
		value = func(j *ir.Value, depth int) *ir.Value {
			step := pick(g, g.i64(1), g.i64(-1), g.i64(7), g.i64(1<<23), g.i64(-1<<23), j)
			switch choice := g.IntN(12); {
			case depth == 0:
				return pick(g, g.Load(array, place(j)), g.Load(array, place(j)), g.Get(kept), j)
			case choice < 3:
				return g.Op(pick(g, ir.OpMin, ir.OpMax), value(j, depth-1), value(j, depth-1))
			case choice == 3:
				return g.Op(pick(g, ir.OpAdd, ir.OpSub), value(j, depth-1), value(j, depth-1))
			}
			return g.Op(pick(g, ir.OpAdd, ir.OpSub), value(j, depth-1), step)
		}
		g.For(g.i64(0), pick(g, g.i64(1), g.i64(2), g.And(n, g.i64(3))), func(*ir.Value) {
			g.For(g.i64(0), pick(g, g.i64(300), g.Op(ir.OpMin, n, g.i64(300)), n), func(j *ir.Value) {
				g.Set(kept, value(j, g.IntN(2)))
				g.Store(array, place(j), value(j, 1+g.IntN(2)))
			})
		})
		g.Store(out, g.Index(0), g.Op(ir.OpMax, g.Add(g.Load(array, g.Index(0)), g.i64(700)), g.Get(kept)))
		for _, n := range []int64{3, 299} {
			launches = append(launches, interp.Launch{Extent: [3]int{2, 1, 1}, Args: []interp.Arg{irtrial.Int(n), irtrial.Ramp(4)}})
		}
		return launches
	}, func(v *ir.Value) bool { return v.Op == ir.OpLoad && v.Mem.Space == ir.Private && v.Type == ir.I64 })
}

// A word is read from bytes in either order or in none, and written back in the same ways.
func TestRandomWords(t *testing.T) {
	tryIdioms(t, func(g idiom) []interp.Launch {
		in, out := g.Input("in", ir.U8), g.Output("out", ir.U8)
		t := pick(g, ir.U32, ir.I32, ir.U64, ir.I64)
		order := func() []int {
			places := []int{0, 1, 2, 3, 4, 5, 6, 7}[:t.Size()]
			if choice := g.IntN(5); choice == 0 {
				places = g.Perm(t.Size())
			} else if choice < 3 {
				slices.Reverse(places)
			}
			return places
		}
		first := g.Mul(g.Index(0), g.i64(8))
		word, byteType := g.Builder.Int(t, 0), pick(g, ir.U8, ir.U8, ir.U8, ir.U8, ir.I8)
		for i, place := range order() {
			part := g.Convert(t, g.LoadAs(byteType, in, g.Add(first, g.i64(int64(i)))))
			word = g.Or(word, g.Op(ir.OpShl, part, g.Builder.Int(t, int64(8*place))))
		}
		word = pick(g, word, g.Mul(word, g.Builder.Int(t, 0x9e3779b1)), g.Op(ir.OpShr, word, g.Builder.Int(t, 8)))
		for i, place := range order() {
			g.Store(out, g.Add(first, g.i64(int64(i))), g.Convert(ir.U8, g.Op(ir.OpShr, word, g.Builder.Int(t, int64(8*place)))))
		}
		data := irtrial.Words(int32(g.Uint32()), int32(g.Uint32()), int32(g.Uint32()), int32(g.Uint32()))
		return []interp.Launch{{Extent: [3]int{2, 1, 1}, Args: []interp.Arg{data, irtrial.Ramp(4)}}}
	}, func(v *ir.Value) bool { return v.Type.Bits() == 8 && v.Type.IsInt() })
}
