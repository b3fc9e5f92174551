package emulate_test

import (
	"encoding/binary"
	"errors"
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/x448/float16"

	"github.com/gokiln/kiln/internal/compiler/emulate"
	"github.com/gokiln/kiln/internal/compiler/interp"
	"github.com/gokiln/kiln/internal/test/optest"
	"github.com/gokiln/kiln/ir"
)

var random = flag.Int("rows", 500, "random rows for each type")

type target func(*ir.Kernel, *ir.Value) bool

// mentions reports whether an instruction has an operand or a result of that kind.
func mentions(v *ir.Value, kind func(ir.Type) bool) bool {
	return kind(v.Type) || slices.ContainsFunc(slices.Concat(v.Args, v.Results), func(x *ir.Value) bool { return kind(x.Type) })
}

func small(t ir.Type) bool { return t.IsFloat() && t.Bits() < 32 }

// bare has only what no rule can replace.
func bare(_ *ir.Kernel, v *ir.Value) bool {
	if mentions(v, func(t ir.Type) bool { return t.Lanes() > 1 || small(t) }) {
		return false
	}
	narrow := mentions(v, func(t ir.Type) bool { return t.IsInt() && t.Bits() < 32 })
	bools := !slices.ContainsFunc(v.Args, func(x *ir.Value) bool { return x.Type != ir.Bool })
	switch v.Op {
	case ir.OpAdd, ir.OpSub, ir.OpMul, ir.OpDiv, ir.OpSqrt, ir.OpAnd, ir.OpOr, ir.OpXor, ir.OpShl, ir.OpShr, ir.OpLt, ir.OpLe:
		return !narrow
	case ir.OpEq, ir.OpSelect:
		return !narrow && !bools
	case ir.OpNe:
		return v.Args[0].Type.IsInt() && !narrow
	case ir.OpConvert:
		return v.Type.IsInt() && v.Args[0].Type.IsInt() && mentions(v, func(t ir.Type) bool { return t.Bits() == 32 })
	case ir.OpLoad, ir.OpStore:
		return !mentions(v, func(t ir.Type) bool { return t == ir.Bool })
	case ir.OpSubgroupShuffle:
		return v.Type == ir.U32
	case ir.OpAtomicCAS, ir.OpAtomicLoad, ir.OpAtomicSwap:
		return !v.Type.IsFloat()
	}
	return !v.Op.Lanewise() && !v.Op.Atomic() && !v.Op.SubgroupWide()
}

// typical is like a graphics card: short vectors, FMA, and conversions for f16.
func typical(_ *ir.Kernel, v *ir.Value) bool {
	switch {
	case mentions(v, func(t ir.Type) bool { return t.Lanes() > 4 || small(t) && t != ir.F16 }):
		return false
	case mentions(v, small):
		return v.Op == ir.OpBitcast || v.Op == ir.OpConvert && mentions(v, func(t ir.Type) bool { return t == ir.F32 })
	case v.Op == ir.OpExp2:
		return v.Type == ir.F32
	}
	return !slices.Contains(inexact, v.Op) && !slices.Contains([]ir.Op{ir.OpMaybeFMA, ir.OpMulHigh, ir.OpRem}, v.Op)
}

func without(native target, refuses func(*ir.Value) bool) target {
	return func(k *ir.Kernel, v *ir.Value) bool { return native(k, v) && !refuses(v) }
}

func usesF64(v *ir.Value) bool {
	return mentions(v, func(t ir.Type) bool { return t.Scalar() == ir.F64 })
}

var inexact = []ir.Op{ir.OpRsqrt, ir.OpExp, ir.OpExp2, ir.OpLog, ir.OpLog2, ir.OpSin, ir.OpCos, ir.OpTanh, ir.OpPow}

func expand(t *testing.T, k *ir.Kernel, native target) *ir.Kernel {
	t.Helper()
	k = k.Clone()
	if err := emulate.Expand(k, native); err != nil {
		t.Fatal(err)
	}
	for v := range k.Body.All() {
		if len(v.Blocks) == 0 && !v.Op.Terminates() && !native(k, v) {
			t.Fatalf("%v on %v is left", v.Op, v.Type)
		}
	}
	return k
}

func apply(t *testing.T, native target, cases []optest.Case, lanes int, rows []optest.Row) []byte {
	t.Helper()
	k, err := optest.Kernel(cases, lanes)
	if err != nil {
		t.Fatal(err)
	}
	return interpret(t, expand(t, k, native), cases, lanes, rows)
}

func interpret(t *testing.T, k *ir.Kernel, cases []optest.Case, lanes int, rows []optest.Row) []byte {
	t.Helper()
	in, out := optest.Columns(cases[0].Operand, rows), make([]byte, 8*len(cases)*len(rows))
	args := []interp.Arg{{Bytes: in[0]}, {Bytes: in[1]}, {Bytes: in[2]}, {Bytes: out}}
	if err := interp.Run(k, interp.Launch{Extent: [3]int{len(rows) / lanes}, Args: args}); err != nil {
		t.Fatal(err)
	}
	return out
}

func check(t *testing.T, native target, cases []optest.Case, lanes int, rows []optest.Row) {
	t.Helper()
	for _, worst := range optest.Measure(cases, rows, apply(t, native, cases, lanes, rows), optest.Error) {
		limit := 0.0
		if slices.Contains(inexact, worst.Op) && worst.Operand.IsFloat() {
			limit = 2.5
			if small(worst.Operand) {
				limit = 0.51
			}
		}
		if worst.Ulps > limit {
			t.Error(worst)
		} else if worst.Ulps > 0 {
			t.Log(worst)
		}
	}
}

func TestOperators(t *testing.T) {
	for _, typ := range optest.Types {
		cases, rows := optest.Cases(typ), optest.Rows(typ, *random)
		t.Run("bare/"+typ.String(), func(t *testing.T) { check(t, bare, cases, 3, rows) })
		t.Run("typical/"+typ.String(), func(t *testing.T) { check(t, typical, cases, 6, rows) })
	}
}

func TestLongDivision(t *testing.T) {
	native := without(bare, func(v *ir.Value) bool { return v.Op == ir.OpDiv && v.Type.IsInt() && v.Type.Bits() == 64 })
	random := rand.New(rand.NewPCG(1, 2))
	for _, typ := range []ir.Type{ir.U64, ir.I64} {
		rows := optest.Rows(typ, 100)
		for range 5000 { // around exact multiples, where an estimate is most likely to be off
			divisor := random.Uint64()>>random.IntN(64) | 1
			multiple := random.Uint64() >> random.IntN(8) / divisor * divisor
			rows = append(rows, optest.Row{multiple - 1, divisor}, optest.Row{multiple, divisor})
		}
		check(t, native, []optest.Case{{Op: ir.OpDiv, Operand: typ, Result: typ}, {Op: ir.OpRem, Operand: typ, Result: typ}}, 1, rows)
	}
}

func TestFMAWithoutF64(t *testing.T) {
	check(t, without(bare, usesF64), []optest.Case{{Op: ir.OpFMA, Operand: ir.F32, Result: ir.F32}}, 1, optest.Rows(ir.F32, 40**random))
}

func TestAnglesNearMultiplesOfHalfPi(t *testing.T) {
	for _, typ := range []ir.Type{ir.F32, ir.F64} {
		rows := []optest.Row{{optest.Nearest(typ, 0x1.6ac5b262ca1ffp+849)}, {optest.Nearest(typ, 0x1.f37c8ap+95)}} // the nearest of all
		for n := 1.0; n < 1e10; n = math.Ceil(n * (1 + 5/float64(*random))) {
			rows = append(rows, optest.Row{optest.Nearest(typ, n*(math.Pi/2))})
		}
		cases := []optest.Case{{Op: ir.OpSin, Operand: typ, Result: typ}, {Op: ir.OpCos, Operand: typ, Result: typ}}
		check(t, bare, cases, 1, rows)
		check(t, typical, cases, 1, rows)
	}
}

func TestExactPowersAreExact(t *testing.T) {
	for _, typ := range []ir.Type{ir.F32, ir.F64} {
		var rows []optest.Row
		for x := 2.0; x < 300; x++ {
			for n, power := 1.0, x; power < 1<<24; n, power = n+1, power*x {
				rows = append(rows, optest.Row{optest.Nearest(typ, -x), optest.Nearest(typ, n)})
			}
		}
		cases := []optest.Case{{Op: ir.OpPow, Operand: typ, Result: typ}}
		for _, native := range []target{bare, typical} {
			if worst := optest.Measure(cases, rows, apply(t, native, cases, 1, rows), optest.Error)[0]; worst.Ulps > 0 {
				t.Error(worst)
			}
		}
	}
}

func TestEveryFloat16(t *testing.T) {
	var halves, singles []optest.Row
	for bits := range uint16(0x7c00) {
		x, next := float16.Frombits(bits).Float32(), min(float16.Frombits(bits+1).Float32(), 65536)
		tie := uint64(math.Float32bits((x + next) / 2))
		halves, singles = append(halves, optest.Row{uint64(bits)}), append(singles, optest.Row{tie - 1}, optest.Row{tie}, optest.Row{tie + 1})
	}
	for _, native := range []target{bare, typical} {
		wide := apply(t, native, []optest.Case{{Op: ir.OpConvert, Operand: ir.F16, Result: ir.F32}}, 1, halves)
		for i, row := range halves {
			if got, want := binary.LittleEndian.Uint32(wide[4*i:]), float16.Frombits(uint16(row[0])).Float32(); got != math.Float32bits(want) {
				t.Fatalf("%#x widens to %#x, want %g", row[0], got, want)
			}
		}
		narrow := apply(t, native, []optest.Case{{Op: ir.OpConvert, Operand: ir.F32, Result: ir.F16}}, 1, singles)
		for i, row := range singles {
			if got, want := binary.LittleEndian.Uint16(narrow[2*i:]), float16.Fromfloat32(math.Float32frombits(uint32(row[0]))); got != want.Bits() {
				t.Fatalf("%#x narrows to %#x, want %#x", row[0], got, want.Bits())
			}
		}
	}
}

// compare runs a kernel of one buffer before and after expansion.
func compare(t *testing.T, b *ir.Builder, native target, lanes int, contents []byte, scalars ...interp.Arg) {
	t.Helper()
	source, err := b.Finish()
	if err != nil {
		t.Fatal(err)
	}
	var results [2][]byte
	for i, k := range []*ir.Kernel{source, expand(t, source, native)} {
		results[i] = slices.Clone(contents)
		args := append([]interp.Arg{{Bytes: results[i]}}, scalars...)
		if err := interp.Run(k, interp.Launch{Extent: [3]int{1, 1, 1}, Lanes: lanes, Args: args}); err != nil {
			t.Fatal(err)
		}
	}
	if !slices.Equal(results[0], results[1]) || slices.Equal(results[0], contents) {
		t.Errorf("%s: from %x\n got %x\nwant %x", source.Name, contents, results[1], results[0])
	}
}

// counts returns n small whole numbers, whose sums are exact in any order.
func counts(typ ir.Type, n int) []byte {
	rows := make([]optest.Row, n)
	for i := range rows {
		if rows[i][0] = uint64(i*7+2) % 5; typ.IsFloat() {
			rows[i][0] = optest.Nearest(typ, float64(rows[i][0]))
		}
	}
	return optest.Columns(typ, rows)[0]
}

func TestSubgroups(t *testing.T) {
	for _, shape := range [][2]int{{64, 64}, {64, 8}, {45, 32}, {7, 4}, {3, 16}} {
		for _, typ := range []ir.Type{ir.I8, ir.U16, ir.I32, ir.U64, ir.F16, ir.F32, ir.F64} {
			for op := ir.OpSubgroupSum; op <= ir.OpSubgroupAll; op++ {
				b := ir.NewGroupKernel(fmt.Sprint(op, typ, shape), shape[0], 1, 1)
				data := b.Output("data", typ)
				args := []*ir.Value{b.Load(data, b.Local(0))}
				if op == ir.OpSubgroupShuffle {
					args = append(args, b.Add(b.Lanes(), b.Int(ir.U32, 2)))
				} else if op >= ir.OpSubgroupBallot {
					args[0] = b.Convert(ir.Bool, args[0])
				}
				b.Store(data, b.Local(0), b.Convert(typ, b.Op(op, args...)))
				compare(t, b, noFloat64, shape[1], counts(typ, shape[0]))
			}
		}
	}
}

func TestAtomics(t *testing.T) {
	for _, typ := range []ir.Type{ir.I32, ir.U64, ir.F32, ir.F64} {
		for op := ir.OpAtomicSwap; op <= ir.OpAtomicXor && (op <= ir.OpAtomicMax || typ.IsInt()); op++ {
			b := ir.NewGroupKernel(fmt.Sprint(op, typ), 9, 1, 1)
			data, i := b.Output("data", typ), b.Local(0)
			b.Store(data, i, b.Atomic(op, data, b.Int(ir.I32, 9), b.Sub(b.Load(data, i), b.Int(typ, 1))))
			compare(t, b, noFloat64, 4, counts(typ, 10))
		}
	}
}

func TestBitcastsRegroupLanes(t *testing.T) {
	types := []ir.Type{ir.F64, ir.I8.Vector(8), ir.F8E5M2.Vector(8), ir.BF16.Vector(4), ir.I16.Vector(4), ir.F32.Vector(2)}
	for _, from := range types {
		for _, to := range types {
			b := ir.NewElementKernel(fmt.Sprint(from, to), 1)
			data := b.Output("data", ir.U64)
			b.Store(data, b.Int(ir.I32, 1), b.Bitcast(to, b.LoadAs(from, data, b.Index(0))))
			compare(t, b, bare, 4, []byte("\x81\x92\xa3\xb4\xc5\xd6\xe7\xf8........"))
		}
	}
}

func TestCarriedValuesAndParameters(t *testing.T) {
	for _, typ := range []ir.Type{ir.F16, ir.BF16.Vector(8), ir.F8E4M3.Vector(2), ir.F64, ir.F64.Vector(3)} {
		b := ir.NewElementKernel(typ.String(), 1)
		data, step := b.Output("data", typ), b.Scalar("step", typ.Scalar())
		if typ.Lanes() > 1 {
			step = b.Vector(slices.Repeat([]*ir.Value{step}, typ.Lanes())...)
		}
		loop := b.Emit(ir.Value{Op: ir.OpLoop, Args: []*ir.Value{b.Load(data, b.Index(0)), b.Bool(false)}})
		owned := func(op ir.Op, t ir.Type) *ir.Value { return b.Kernel.New(ir.Value{Op: op, Type: t, Owner: loop}) }
		x, done := owned(ir.OpCarried, typ), owned(ir.OpCarried, ir.Bool)
		b.Block = &ir.Block{Params: []*ir.Value{x, done}}
		loop.Blocks, loop.Results = []*ir.Block{b.Block}, []*ir.Value{owned(ir.OpResult, typ)}
		sum := b.Add(x, step)
		b.If(done, func() { b.Emit(ir.Value{Op: ir.OpBreak, Args: []*ir.Value{sum}}) }, nil)
		b.Emit(ir.Value{Op: ir.OpContinue, Args: []*ir.Value{sum, b.Bool(true)}})
		b.Block = b.Kernel.Body
		b.Store(data, b.Index(0), loop.Results[0])
		compare(t, b, noFloat64, 4, counts(typ.Scalar(), typ.Lanes()), interp.Arg{Bits: optest.Nearest(typ.Scalar(), 1.5)})
	}
}

func TestRefusalHasThePlace(t *testing.T) {
	b := ir.NewElementKernel("k", 1)
	data := b.Output("data", ir.F32)
	x := b.Load(data, b.Index(0))
	b.Pos = &ir.Pos{File: "k.go", Line: 3}
	b.Store(data, b.Index(0), b.Convert(ir.F32, b.Op(ir.OpSqrt, b.Convert(ir.F64, x))))
	b.Return()
	err := emulate.Expand(b.Kernel, without(typical, func(v *ir.Value) bool { return v.Op == ir.OpSqrt }))
	if e, ok := errors.AsType[*ir.Error](err); !ok || e.Pos != b.Pos {
		t.Errorf("got %v, want an error at %v", err, b.Pos)
	}
}

func TestFastMathStaysClose(t *testing.T) {
	var rows []optest.Row
	for x := 0.05; x < 9; x += 0.07 {
		rows = append(rows, optest.Row{optest.Nearest(ir.F32, x), optest.Nearest(ir.F32, 3-x/2), optest.Nearest(ir.F32, 100)})
	}
	withLog2 := func(k *ir.Kernel, v *ir.Value) bool { return v.Op == ir.OpLog2 || typical(k, v) }
	cases := optest.Cases(ir.F32)
	for _, native := range []target{bare, withLog2} {
		k, err := optest.Kernel(cases, 1)
		if err != nil {
			t.Fatal(err)
		}
		k.FastMath = true
		out := interpret(t, expand(t, k, native), cases, 1, rows)
		for _, worst := range optest.Measure(cases, rows, out, optest.Error) {
			if worst.Ulps > 16 {
				t.Error(worst)
			}
		}
	}
}

func TestGrowthHasALimit(t *testing.T) {
	b := ir.NewElementKernel("k", 1)
	b.Var(b.Op(ir.OpSin, b.Scalar("x", ir.F32)))
	b.Return()
	for b.Kernel.NumValues() < 1<<23 {
		b.Kernel.New(ir.Value{})
	}
	if err := emulate.Expand(b.Kernel, bare); err == nil || !strings.Contains(err.Error(), "sin on f32 and the rest takes it past the limit") {
		t.Errorf("got %v", err)
	}
}
