package opt_test

import (
	"encoding/binary"
	"math"
	"testing"
	"unicode"

	"github.com/gokiln/kiln/internal/compiler/interp"
	"github.com/gokiln/kiln/internal/compiler/lower"
	"github.com/gokiln/kiln/internal/compiler/opt"
	"github.com/gokiln/kiln/internal/test/irtrial"
	"github.com/gokiln/kiln/ir"
)

// A sample is a kernel of 8 threads with an input, an output and a parameter.
type sample struct {
	*ir.Builder
	in, out *ir.Memory
	n, me   *ir.Value
}

func newSample() *sample {
	s := &sample{Builder: ir.NewGroupKernel("sample", 8, 1, 1)}
	s.in, s.out, s.n = s.Input("in", ir.I64), s.Output("out", ir.I64), s.Scalar("n", ir.I64)
	s.me = s.Convert(ir.I64, s.Local(0))
	return s
}

func (s *sample) i64(n int64) *ir.Value { return s.Int(ir.I64, n) }
func (s *sample) input() *ir.Value      { return s.Load(s.in, s.me) }
func (s *sample) result(v *ir.Value)    { s.Store(s.out, s.me, s.Bitcast(ir.I64, v)) }

// launches give the input extreme integers, which are also floats: zeros, denormals, an infinity and a NaN.
func launches() (all []interp.Launch) {
	var in []byte
	for _, n := range []int64{0, math.MinInt64, 1, 7, -7 << 52, 0x7ff << 52, math.MaxInt64, math.MinInt32} {
		in = binary.LittleEndian.AppendUint64(in, uint64(n))
	}
	for _, n := range []int64{3, 8, -5, 1 << 40} {
		all = append(all, interp.Launch{Extent: [3]int{1, 1, 1}, Args: []interp.Arg{{Bytes: in}, irtrial.Ramp(64), irtrial.Int(n)}})
	}
	return all
}

func TestPasses(t *testing.T) {
	type counts map[ir.Op]int
	for name, c := range map[string]struct {
		build func(*sample)
		want  counts // in the fast variant, if there is one
	}{
		"a pointer's tag folds through a loop": {func(s *sample) {
			tag := s.Var(s.Int(ir.U32, 1))
			s.For(s.i64(0), s.And(s.n, s.i64(1023)), func(i *ir.Value) {
				s.If(s.Eq(s.Get(tag), s.Int(ir.U32, 1)), func() { s.result(i) }, func() { s.Print("wrong") })
				s.If(s.Eq(i, s.me), func() { s.Set(tag, s.Int(ir.U32, 1)) }, nil)
			})
		}, counts{ir.OpPrint: 0, ir.OpLoad: 0}},
		"what is below a minimum is below its operands": {func(s *sample) {
			i, length := s.Convert(ir.U64, s.input()), s.Convert(ir.U64, s.Len(s.out))
			s.If(s.Lt(i, s.Op(ir.OpMin, length, s.Int(ir.U64, 5))), func() {
				s.Check(s.Lt(i, length), "out of range")
				s.Store(s.out, i, s.n)
			}, nil)
		}, counts{ir.OpCheck: 0}},
		"a flag is threaded": {func(s *sample) {
			flag := s.Var(s.Int(ir.U32, 0))
			s.If(s.Lt(s.me, s.n), func() { s.result(s.n); s.Set(flag, s.Int(ir.U32, 2)) }, nil)
			s.If(s.Eq(s.Get(flag), s.Int(ir.U32, 2)), nil, func() { s.result(s.input()) })
		}, counts{ir.OpIf: 1, ir.OpSelect: 0}},
		"a cheap conditional is a minimum": {func(s *sample) {
			v := s.Var(s.input())
			s.If(s.Gt(s.Get(v), s.n), func() { s.Set(v, s.n) }, nil)
			s.result(s.Get(v))
		}, counts{ir.OpIf: 0, ir.OpMin: 1}},
		"a minimum is not above its operands, nor a maximum below": {func(s *sample) {
			x, y := s.Convert(ir.U64, s.input()), s.Convert(ir.U64, s.n)
			s.If(s.Lt(x, s.Op(ir.OpMin, x, y)), func() { s.Print("wrong") }, nil)
			s.If(s.Lt(s.Op(ir.OpMax, x, y), y), func() { s.Print("wrong") }, nil)
			s.result(s.n)
		}, counts{ir.OpPrint: 0}},
		"loads and stores are forwarded": {func(s *sample) {
			s.result(s.Add(s.input(), s.input()))
			s.result(s.Mul(s.Load(s.out, s.me), s.n))
		}, counts{ir.OpLoad: 1}},
		"float identities that are not exact stay": {func(s *sample) {
			x, zero := s.Bitcast(ir.F64, s.input()), s.Kernel.Const(ir.F64, 0)
			s.result(s.Add(s.Add(s.Mul(x, zero), s.Sub(x, x)), s.Div(s.Add(x, zero), s.Kernel.Const(ir.F64, math.Float64bits(3)))))
		}, counts{ir.OpAdd: 3, ir.OpMul: 1, ir.OpSub: 1, ir.OpDiv: 1}},
		"a float32 root needs no float64": {func(s *sample) {
			root := s.Op(ir.OpSqrt, s.Convert(ir.F64, s.Bitcast(ir.F32, s.Local(0))))
			s.Store(s.out, s.me, s.Convert(ir.F32, root))
		}, counts{ir.OpSqrt: 1, ir.OpConvert: 0}},
		"dead carried values and arrays go": {func(s *sample) {
			unused, log := s.Var(s.n), s.Private("log", ir.I64, 8)
			s.For(s.i64(0), s.And(s.n, s.i64(1023)), func(i *ir.Value) {
				s.Set(unused, s.Mul(s.Get(unused), i))
				s.Store(log, s.me, i)
			})
		}, counts{ir.OpMul: 0, ir.OpStore: 0}},
		"an unrolled array is registers": {func(s *sample) {
			squares := s.Private("squares", ir.I64, 200)
			s.For(s.i64(0), s.i64(200), func(i *ir.Value) { s.Store(squares, i, s.Mul(i, s.n)) })
			s.result(s.Load(squares, s.i64(150)))
		}, counts{ir.OpLoop: 0, ir.OpLoad: 0, ir.OpStore: 1}},
		"a loop round other loops stays": {func(s *sample) {
			stack := s.Private("stack", ir.I64, 8)
			s.For(s.i64(0), s.i64(8), func(i *ir.Value) {
				s.Store(stack, s.me, i)
				s.For(s.i64(0), s.And(s.n, s.i64(1023)), func(j *ir.Value) { s.Print("{}\n", s.Load(stack, s.me)) })
			})
		}, counts{ir.OpLoop: 2}},
		"a loop divides once": {func(s *sample) {
			sum := s.Var(s.input())
			s.For(s.i64(0), s.And(s.n, s.i64(1023)), func(i *ir.Value) {
				s.Set(sum, s.Sub(s.Div(s.Get(sum), s.n), s.Op(ir.OpRem, s.Add(s.Get(sum), i), s.n)))
			})
			s.result(s.Add(s.Get(sum), s.Div(s.input(), s.i64(-10))))
		}, counts{ir.OpDiv: 1, ir.OpRem: 0}},
		"division by a power of two shifts": {func(s *sample) {
			x := s.Sub(s.input(), s.n)
			even := s.Convert(ir.I64, s.Eq(s.Op(ir.OpRem, x, s.i64(2)), s.i64(0)))
			s.result(s.Add(s.Add(s.Div(x, s.i64(4)), s.Op(ir.OpRem, x, s.i64(1<<62))), even))
		}, counts{ir.OpDiv: 0, ir.OpRem: 0, ir.OpMulHigh: 0}},
		"sixteen bytes are one access": {func(s *sample) {
			at := func(i int) ir.Value { return ir.Value{Scale: 16, Offset: int64(i), Args: []*ir.Value{s.me}} }
			var bytes [16]*ir.Value
			for i := range bytes {
				load := at(i)
				load.Op, load.Type, load.Mem, load.Args[0] = ir.OpLoad, ir.I8, s.in, s.And(s.me, s.i64(3))
				bytes[i] = s.Emit(load)
			}
			for i := range bytes {
				store := at(i)
				store.Op, store.Mem, store.Args = ir.OpStore, s.out, append(store.Args, bytes[(i+3)%16])
				s.Emit(store)
			}
		}, counts{ir.OpLoad: 1, ir.OpStore: 1}},
		"neighbours are one access": {func(s *sample) {
			at := s.Mul(s.Op(ir.OpShr, s.me, s.i64(1)), s.i64(2))
			x, y := s.Load(s.in, at), s.Load(s.in, s.Add(at, s.i64(1)))
			s.Store(s.out, s.Mul(s.me, s.i64(2)), y)
			s.Store(s.out, s.MulAdd(s.me, s.i64(2), s.i64(1)), x)
		}, counts{ir.OpLoad: 1, ir.OpStore: 1}},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSample()
			c.build(s)
			s.Return()
			variants, _ := optimize(t, s.Kernel, lower.Target{}, launches()...)
			if err := opt.Simplify(s.Kernel); err != nil {
				t.Fatal(err)
			}
			got, hot := counts{}, s.Kernel.Body
			for v := range s.Kernel.Body.All() {
				if len(v.Blocks) == 2 && (v.Blocks[0] == variants.Fast || v.Blocks[1] == variants.Fast) {
					hot = variants.Fast
				}
			}
			for v := range hot.All() {
				got[v.Op]++
			}
			for op, want := range c.want {
				if got[op] != want {
					t.Errorf("%d of %v, want %d:\n%v", got[op], op, want, s.Kernel)
				}
			}
		})
	}
}

func TestOverlappingBuffers(t *testing.T) {
	for _, bindings := range []bool{false, true} {
		b := ir.NewElementKernel("running", 1)
		in, out := b.Input("in", ir.I32), b.Output("out", ir.I32)
		b.For(b.Int(ir.I64, 1), b.Len(in), func(i *ir.Value) {
			b.Store(out, i, b.Add(b.Load(in, i), b.Load(in, b.Sub(i, b.Int(ir.I64, 1)))))
		})
		b.Return()
		same := irtrial.Ramp(30)
		optimize(t, b.Kernel, lower.Target{Bindings: bindings}, interp.Launch{Extent: [3]int{1}, Args: []interp.Arg{same, same}},
			interp.Launch{Extent: [3]int{1}, Args: []interp.Arg{same, irtrial.Ramp(30)}})
		marked := false
		for v := range b.Kernel.Body.All() {
			marked = marked || v.Flags.Has(ir.Unaliased)
		}
		if marked == bindings {
			t.Errorf("with bindings %v:\n%v", bindings, b.Kernel)
		}
	}
}

func TestRelaxAtomics(t *testing.T) {
	add := func(s *sample) *ir.Value { return s.Atomic(ir.OpAtomicAdd, s.out, s.i64(9), s.input()) }
	addAt := func(s *sample, i *ir.Value) *ir.Value { return s.Atomic(ir.OpAtomicAdd, s.out, i, s.input()) }
	for name, c := range map[string]struct {
		build func(*sample)
		want  uint64
	}{
		"a histogram":        {func(s *sample) { s.result(s.n); add(s); add(s) }, ir.Relaxed},
		"a ticket":           {func(s *sample) { s.result(add(s)) }, ir.Relaxed},
		"a published store":  {func(s *sample) { s.result(s.n); s.result(add(s)) }, ir.Ordered},
		"two in order":       {func(s *sample) { addAt(s, s.n); s.result(add(s)) }, ir.Ordered},
		"two on one word":    {func(s *sample) { add(s); s.result(add(s)) }, ir.Relaxed},
		"a wait on one word": {func(s *sample) { s.Loop(func() { s.If(s.Eq(add(s), s.n), s.Break, nil) }) }, ir.Relaxed},
		"beside a relaxed load": {func(s *sample) {
			s.result(s.n)
			add(s)
			seen := s.Atomic(ir.OpAtomicLoad, s.out, s.me)
			seen.Imm = ir.Relaxed
			s.result(seen)
		}, ir.Relaxed},
		"a wait on many": {func(s *sample) { s.Loop(func() { s.If(s.Eq(addAt(s, s.input()), s.n), s.Break, nil) }) }, ir.Ordered},
	} {
		s := newSample()
		c.build(s)
		s.Return()
		opt.RelaxAtomics(s.Kernel)
		for v := range s.Kernel.Body.All() {
			if v.Op.Atomic() && v.Imm != c.want {
				t.Errorf("%s: the ordering is %d, want %d", name, v.Imm, c.want)
			}
		}
	}
}

// Each letter of a kernel is a step: a ticket from shared memory (t) or from a buffer (T), a store to
// shared memory (s) or to a buffer (S), or a barrier. The capitals in what is wanted are the tickets that keep their fences.
func TestBarriersSpareFences(t *testing.T) {
	for steps, want := range map[string]string{
		"t|T|S": "tt", // a group appends to a list
		"s|ts":  "t",
		"t|t":   "tt",
		"st":    "T",
		"St":    "T",
		"tt":    "TT",
		"tT":    "tT",
		"Tt":    "tT",
		"S|t|T": "tT", // the last group to finish reads what all have stored
		"s|T":   "t",
		"sT":    "T",
		"T|T":   "TT",
	} {
		s := newSample()
		cells, sum := s.Shared("cells", ir.I64, 8), s.n
		for _, step := range steps {
			in := map[bool]*ir.Memory{true: s.out, false: cells}[unicode.IsUpper(step)]
			switch unicode.ToLower(step) {
			case 't':
				sum = s.Add(sum, s.Atomic(ir.OpAtomicAdd, in, s.input(), s.n))
			case 's':
				s.Store(in, s.me, sum)
			default:
				s.Barrier()
			}
		}
		s.result(sum)
		s.Return()
		opt.RelaxAtomics(s.Kernel)
		got := ""
		for v := range s.Kernel.Body.All() {
			if v.Op.Atomic() {
				got += map[bool]string{true: "T", false: "t"}[v.Imm == ir.Ordered]
			}
		}
		if got != want {
			t.Errorf("%s: got %s, want %s", steps, got, want)
		}
	}
}

func TestNeedZeros(t *testing.T) {
	for name, c := range map[string]struct {
		write func(s *sample, store func(i *ir.Value))
		want  bool
	}{
		"each writes its own": {func(s *sample, store func(*ir.Value)) { store(s.me); s.Barrier() }, false},
		"in two halves": {func(s *sample, store func(*ir.Value)) {
			s.If(s.Lt(s.me, s.i64(4)), func() { store(s.me); store(s.Add(s.me, s.i64(4))) }, nil)
			s.Barrier()
		}, false},
		"on either way": {func(s *sample, store func(*ir.Value)) {
			s.If(s.Lt(s.n, s.i64(4)), func() { store(s.me) }, func() { store(s.Sub(s.i64(7), s.me)) })
			s.Barrier()
		}, false},
		"no barrier":      {func(s *sample, store func(*ir.Value)) { store(s.me) }, true},
		"one is left out": {func(s *sample, store func(*ir.Value)) { store(s.Op(ir.OpMin, s.me, s.i64(6))); s.Barrier() }, true},
		"only some": {func(s *sample, store func(*ir.Value)) {
			s.If(s.Lt(s.me, s.n), func() { store(s.me) }, nil)
			s.Barrier()
		}, true},
		"perhaps no round": {func(s *sample, store func(*ir.Value)) {
			s.For(s.i64(0), s.n, func(*ir.Value) { store(s.me) })
			s.Barrier()
		}, true},
	} {
		s := newSample()
		shared := s.Shared("s", ir.I64, 8)
		c.write(s, func(i *ir.Value) { s.Store(shared, i, s.n) })
		s.result(s.Load(shared, s.input()))
		s.Return()
		if err := opt.Simplify(s.Kernel); err != nil || (len(opt.NeedZeros(s.Kernel, []*ir.Memory{shared})) == 1) != c.want {
			t.Errorf("%s: want %v: %v", name, c.want, err)
		}
	}
}
