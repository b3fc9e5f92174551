package cpu_test

import (
	"math/rand/v2"
	"testing"

	"github.com/gokiln/kiln/internal/abi"
	"github.com/gokiln/kiln/internal/compiler/interp"
	"github.com/gokiln/kiln/ir"
)

// A pattern is a random kernel made of what the vectoriser treats specially: indices that are
// nearly linear, conditions on them, structs, and loops that lanes leave at different times.
// Each index hashes what it loads, and stores that in the fields of its own element.
type pattern struct {
	*ir.Builder
	*rand.Rand
	x        *ir.Value
	uniforms []*ir.Value
	inputs   []*ir.Memory
	words    *ir.Memory
	local    *ir.Memory
	hash     *ir.Memory
	loops    int
	how      *ir.Memory // the innermost loop was left
	me       *ir.Value  // the thread's number in its group
	shared   *ir.Memory // has an element for each
}

func pick[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

func (p *pattern) i64(n int) *ir.Value { return p.Builder.Int(ir.I64, int64(n)) }

func (p *pattern) uniform() *ir.Value {
	if p.IntN(2) == 0 {
		return pick(p.Rand, p.uniforms...)
	}
	return p.i64(pick(p.Rand, -40, -1, 1, 3, 37, 255, 256, 300, 511))
}

// index returns an i64, which may have wrapped round in 32 bits on the way.
func (p *pattern) index(depth int) *ir.Value {
	if depth == 0 {
		return p.x
	}
	t := pick(p.Rand, ir.I64, ir.I64, ir.I32, ir.U32, ir.U64)
	x, u := p.Convert(t, p.index(depth-1)), p.Convert(t, p.uniform())
	constant := func(choices ...int64) *ir.Value { return p.Builder.Int(t, pick(p.Rand, choices...)) }
	switch p.IntN(14) {
	case 0:
		x = p.Op(pick(p.Rand, ir.OpMin, ir.OpMax), x, u)
	case 1:
		x = p.Op(pick(p.Rand, ir.OpDiv, ir.OpRem), x, p.Op(ir.OpMax, u, constant(1)))
	case 2:
		x = p.And(x, u)
	case 10:
		x = p.Op(pick(p.Rand, ir.OpXor, ir.OpOr), x, pick(p.Rand, u, p.Mul(u, constant(16, 64, 256))))
	case 3:
		x = p.Mul(x, constant(-1, 2, 3, 4))
	case 4:
		x = p.Op(ir.OpShr, x, constant(1, 4, 5, 8))
	case 5:
		x = p.Select(p.condition(depth-1), u, x)
	case 6:
		x = p.Sub(u, x)
	case 8:
		x = p.Op(pick(p.Rand, ir.OpDiv, ir.OpRem), x, constant(4, 8, 16, 32))
	case 9:
		x = p.And(x, constant(7, 15, 31, 47, 48, 0x1f0))
	case 7:
		edge := constant(1<<31-100, -100)
		return p.Sub(p.Convert(ir.I64, p.Add(x, edge)), p.Convert(ir.I64, edge))
	default:
		x = p.Add(x, u)
	}
	return p.Convert(ir.I64, x)
}

func (p *pattern) condition(depth int) *ir.Value {
	switch p.IntN(8) {
	case 0:
		return p.Op(pick(p.Rand, ir.OpAnd, ir.OpOr), p.condition(depth/2), p.condition(depth/2))
	case 1:
		return p.Lt(p.Convert(ir.U8, p.Get(p.hash)), p.Builder.Int(ir.U8, pick[int64](p.Rand, 3, 128, 253)))
	case 2:
		return p.Lt(p.uniform(), p.uniform())
	case 3:
		return p.Le(p.index(depth), p.index(depth))
	case 4:
		return p.Lt(p.uniform(), p.index(depth))
	}
	return p.Op(pick(p.Rand, ir.OpLt, ir.OpLe, ir.OpEq, ir.OpNe), p.index(depth), p.uniform())
}

func (p *pattern) mix(x *ir.Value) {
	if x.Type.IsFloat() {
		x = p.Bitcast(x.Type.Unsigned(), x)
	}
	h := p.Add(p.Mul(p.Get(p.hash), p.Builder.Int(ir.U64, 0x10003)), p.Convert(ir.U64, x))
	p.Set(p.hash, p.Op(ir.OpXor, h, p.Op(ir.OpShr, h, p.Builder.Int(ir.U64, 17))))
}

// record returns the fields of a random struct, of which about the given share of sixteen are used.
func (p *pattern) record(m *ir.Memory, used int) (fields []ir.Value) {
	types := []ir.Type{m.Elem, m.Elem, m.Elem.Signed(), pick(p.Rand, ir.I8, m.Elem), m.Elem}
	if m.Elem.Size() >= 4 {
		types[4] = pick(p.Rand, ir.F32, ir.U16, ir.I32)
	}
	types = types[:1+p.IntN(len(types))]
	for at := int64(0); at < m.Stride; {
		t := pick(p.Rand, types...)
		size := int64(t.Size())
		at = (at + size - 1) &^ (size - 1)
		if at < m.Stride && p.IntN(16) < used {
			fields = append(fields, ir.Value{Type: t, Mem: m, Scale: m.Stride, Offset: at})
		}
		at += size
	}
	return fields
}

func (p *pattern) shape(m *ir.Memory) *ir.Memory {
	m.Stride *= pick[int64](p.Rand, 1, 1, 2, 3, 4, 5, 8)
	return m
}

func (p *pattern) element() ir.Type { return pick(p.Rand, ir.U8, ir.U16, ir.U32, ir.U32, ir.U64) }

// within runs body with an index that is made to lie in m.
func (p *pattern) within(m *ir.Memory, body func(i *ir.Value)) {
	i, n := p.index(p.IntN(3)), p.Len(m)
	if m.Space == ir.Private && p.IntN(2) == 0 {
		i = p.uniform()
	}
	narrowed := func(i *ir.Value) { body(p.Convert(pick(p.Rand, ir.I64, ir.I32, ir.U32), i)) }
	switch p.IntN(3) {
	case 0:
		p.If(p.Lt(p.Convert(ir.U64, i), p.Convert(ir.U64, n)), func() { narrowed(i) }, nil)
	case 1:
		narrowed(p.Op(ir.OpMin, p.Op(ir.OpMax, i, p.i64(0)), p.Sub(n, p.i64(1))))
	default:
		narrowed(p.Op(ir.OpRem, p.Convert(ir.U64, i), p.Convert(ir.U64, n)))
	}
}

func (p *pattern) load(m *ir.Memory, i *ir.Value) {
	for _, f := range p.record(m, pick(p.Rand, 8, 16)) {
		f.Op, f.Args = ir.OpLoad, []*ir.Value{i}
		p.mix(p.Emit(f))
	}
}

func (p *pattern) store(m *ir.Memory, i *ir.Value) {
	for _, f := range p.record(m, pick(p.Rand, 12, 16, 16)) {
		p.mix(p.i64(1))
		x := p.Bitcast(f.Type, p.Convert(f.Type.Unsigned(), p.Get(p.hash)))
		f.Op, f.Type, f.Args = ir.OpStore, ir.Void, []*ir.Value{i, x}
		p.Emit(f)
	}
}

func (p *pattern) statements(depth int) {
	for range 1 + p.IntN(3) {
		switch choice := p.IntN(10); {
		case choice < 2 && depth > 0:
			inner := func() { p.statements(depth - 1) }
			p.If(p.condition(p.IntN(3)), inner, pick(p.Rand, inner, nil))
		case choice < 4 && depth > 0:
			p.loop(depth)
		case choice == 4 && p.loops > 0:
			ways := []func(){p.Break, p.Continue, p.Continue, p.leave, p.leave}
			if p.shared == nil { // or some would miss a barrier
				ways = append(ways, p.Return)
			}
			p.If(p.condition(1), pick(p.Rand, ways...), nil)
		case choice == 5:
			p.within(p.local, func(i *ir.Value) { pick(p.Rand, p.load, p.store)(p.local, i) })
		case choice == 7 && p.IntN(2) == 0:
			i := p.Convert(ir.U64, p.Op(ir.OpXor, p.x, p.uniform()))
			p.If(p.Lt(i, p.Convert(ir.U64, p.Len(p.words))), func() { p.mix(p.Load(p.words, i)) }, nil)
		case choice == 6:
			p.mix(p.index(2))
		default:
			m := pick(p.Rand, p.inputs...)
			p.within(m, func(i *ir.Value) { p.load(m, i) })
		}
	}
}

// leave breaks from a loop, and says how with a constant.
func (p *pattern) leave() {
	p.Set(p.how, p.i64(p.IntN(3)))
	p.Break()
}

func (p *pattern) loop(depth int) {
	x, uniforms, how := p.x, p.uniforms, p.how
	p.how = p.Var(p.i64(0))
	first := pick(p.Rand, p.i64(-1), p.index(1))
	rounds := p.And(pick(p.Rand, p.uniform(), p.uniform(), p.Convert(ir.I64, p.Get(p.hash))), p.i64(3))
	p.For(first, p.Add(first, rounds), func(i *ir.Value) {
		if first.Op == ir.OpConst {
			p.uniforms = append(p.uniforms[:len(uniforms):len(uniforms)], i)
		} else {
			p.x = i
		}
		p.loops++
		p.statements(depth - 1)
		p.loops--
		if p.IntN(2) == 0 {
			p.If(p.condition(1), p.leave, nil)
		}
	})
	p.mix(p.Get(p.how))
	p.x, p.uniforms, p.how = x, uniforms, how
}

// meet has the threads exchange values through shared memory, in code that all of them reach.
func (p *pattern) meet(depth int) {
	for range 1 + p.IntN(2) {
		inner := func() { p.meet(depth - 1) }
		switch choice := p.IntN(6); {
		case choice == 0 && depth > 0:
			p.If(p.Lt(p.uniform(), p.uniform()), inner, pick(p.Rand, inner, nil))
		case choice == 1 && depth > 0:
			uniforms := p.uniforms
			p.For(p.i64(0), p.And(p.uniform(), p.i64(3)), func(i *ir.Value) {
				p.uniforms = append(uniforms[:len(uniforms):len(uniforms)], i)
				inner()
				p.If(p.Eq(i, p.uniform()), pick(p.Rand, p.Break, p.Continue), nil)
			})
			p.uniforms = uniforms
		case choice == 2:
			p.mix(p.Op(ir.OpUniform, p.Convert(pick(p.Rand, ir.U64, ir.U16, ir.F32), p.Convert(ir.U16, p.Get(p.hash)))))
		default:
			x := p.x
			p.x = pick(p.Rand, x, p.me, p.me)
			p.If(p.condition(1), func() { p.store(p.shared, p.me) }, nil)
			p.Barrier()
			p.If(p.condition(1), func() { p.within(p.shared, func(i *ir.Value) { p.load(p.shared, i) }) }, nil)
			p.Barrier()
			p.x = x
		}
	}
}

func randomPattern(seed uint64) (*ir.Kernel, interp.Launch, error) {
	p := &pattern{Rand: rand.New(rand.NewPCG(seed, 17))}
	l := interp.Launch{Extent: [3]int{pick(p.Rand, 5, 64, 333, 700), 2, 1}}
	var own *ir.Value
	count := 2 * l.Extent[0]
	if seed%3 == 0 {
		size := [2]int{pick(p.Rand, 128, 64, 16, 24, 5), pick(p.Rand, 1, 1, 4)}
		p.Builder, l.Extent, count = ir.NewGroupKernel("pattern", size[0], size[1], 1), [3]int{7, 1, 1}, 7*size[0]*size[1]
		p.x = p.MulAdd(p.Convert(ir.I64, p.Group(0)), p.i64(size[0]), p.Convert(ir.I64, p.Local(0)))
		own = p.MulAdd(p.Convert(ir.I64, p.Local(1)), p.i64(7*size[0]), p.x)
		if p.IntN(3) > 0 {
			p.me = p.Convert(ir.I64, p.MulAdd(p.Local(1), p.Builder.Int(ir.U32, int64(size[0])), p.Local(0)))
			p.shared = p.shape(p.Shared("shared", p.element(), size[0]*size[1]))
		}
	} else {
		p.Builder = ir.NewElementKernel("pattern", 2)
		p.x = p.Index(0)
		own = p.MulAdd(p.Index(1), p.Extent(0), p.x)
	}
	noise := func(m *ir.Memory, count int) {
		data := make([]byte, count*int(m.Stride)+8)[:count*int(m.Stride)]
		for i := range data {
			data[i] = byte(p.Uint32())
		}
		l.Args = append(l.Args, interp.Arg{Bytes: data})
	}
	for _, name := range []string{"a", "b"} {
		p.inputs = append(p.inputs, p.shape(p.Input(name, p.element())))
		noise(p.inputs[len(p.inputs)-1], pick(p.Rand, 1, 100, 333, 700, 1500))
		p.uniforms = append(p.uniforms, p.Scalar("u"+name, ir.I64))
		l.Args = append(l.Args, interp.Arg{Bits: uint64(pick[int64](p.Rand, -3, 0, 2, 63, 100, 255, 333))})
	}
	p.words = p.Input("words", ir.U32)
	noise(p.words, pick(p.Rand, 100, 333, 1500))
	out := p.shape(p.Output("out", p.element()))
	noise(out, count)
	p.hash, p.local = p.Var(p.Convert(ir.U64, own)), p.shape(p.Private("local", p.element(), 3))
	for at := int64(0); at < p.local.Size(); at += int64(p.local.Elem.Size()) {
		p.Emit(ir.Value{Op: ir.OpStore, Mem: p.local, Scale: 1, Offset: at, Args: []*ir.Value{p.i64(0), p.Builder.Int(p.local.Elem, at)}})
	}
	if p.shared != nil {
		p.statements(p.IntN(2))
		p.meet(2)
	} else {
		p.statements(2)
	}
	if p.IntN(2) == 0 {
		own = pick(p.Rand, own, p.Sub(p.i64(count-1), own))
		p.If(p.condition(1), func() { p.store(out, own) }, nil)
		p.statements(1)
	}
	p.If(pick(p.Rand, p.Bool(true), p.condition(1)), func() { p.store(out, own) }, nil)
	k, err := p.Finish()
	return k, l, err
}

func TestPatterns(t *testing.T) {
	eachSet(t, func(t *testing.T, set abi.InstructionSet) {
		for seed := *firstSeed; seed < *firstSeed+*seeds; seed++ {
			k, l, err := randomPattern(seed)
			if err == nil {
				err = agree(k, abi.MachineOptions{Set: set, Lanes: 32, AnySize: seed%11 == 0, OneLane: seed%13 == 0, Confine: seed%4 == 0}, l)
			}
			if err != nil {
				t.Errorf("seed %d: %v", seed, err)
			}
		}
	})
}
