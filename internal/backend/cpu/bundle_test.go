package cpu_test

import (
	"encoding/binary"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/gokiln/kiln/internal/abi"
	"github.com/gokiln/kiln/internal/backend/cpu"
	"github.com/gokiln/kiln/internal/backend/cpu/amd64"
	"github.com/gokiln/kiln/internal/compiler/interp"
	"github.com/gokiln/kiln/ir"
)

// A mixing is a random kernel that treats the fields of a struct of floats alike, or nearly so.
type mixing struct {
	*pattern
	in   *ir.Memory
	sums []*ir.Memory
}

func (m *mixing) field(memory *ir.Memory, field int) ir.Value {
	return ir.Value{Mem: memory, Scale: memory.Stride, Offset: int64(field * memory.Elem.Size())}
}

func (m *mixing) loadAll(i *ir.Value) (fields []*ir.Value) {
	for field := range m.sums {
		v := m.field(m.in, field)
		v.Op, v.Type, v.Args = ir.OpLoad, m.in.Elem, []*ir.Value{i}
		fields = append(fields, m.Emit(v))
	}
	return fields
}

// add adds a struct to the sums, now and then with a flaw that must keep the fields apart.
func (m *mixing) add(i *ir.Value) {
	fields, weight := m.loadAll(i), m.Convert(m.in.Elem, m.uniform())
	op := pick(m.Rand, ir.OpAdd, ir.OpSub, ir.OpMax)
	switch m.IntN(16) {
	case 0:
		slices.Reverse(fields)
	case 1:
		weight = pick(m.Rand, fields[0], m.Convert(m.in.Elem, m.x))
	case 2:
		m.mix(pick(m.Rand, fields[1], m.Get(m.sums[1])))
	case 3:
		fields[0] = pick(m.Rand, fields[1], m.Op(ir.OpNeg, fields[0]))
	}
	for field, sum := range m.sums {
		m.Set(sum, m.Op(op, m.Get(sum), m.Mul(weight, fields[field])))
	}
}

func (m *mixing) statement(depth int) {
	inner := func() { m.statement(depth - 1) }
	switch choice := m.IntN(6); {
	case depth == 0:
		i := m.Add(m.x, m.uniform())
		m.add(m.Op(ir.OpMin, m.Op(ir.OpMax, i, m.i64(0)), m.Sub(m.Len(m.in), m.i64(1))))
	case choice == 0:
		m.If(m.condition(0), inner, pick(m.Rand, inner, nil))
	default:
		uniforms := m.uniforms
		m.For(m.i64(0), m.And(pick(m.Rand, uniforms[0], uniforms[0], uniforms[0], m.x), m.i64(3)), func(i *ir.Value) {
			m.uniforms = []*ir.Value{uniforms[0], i}
			inner()
			if choice == 1 {
				m.If(m.condition(0), pick(m.Rand, m.Break, m.Continue), nil)
			}
		})
		m.uniforms = uniforms
	}
}

func randomMixing(seed uint64) (*ir.Kernel, interp.Launch, error) {
	const count = 203
	t, fields := []ir.Type{ir.F32, ir.F32, ir.F64}[seed%3], []int{2, 3, 4, 4, 4, 5, 8}[seed%7]
	m, out := newMixing(seed, t, fields)
	hashes := m.Output("hashes", ir.U64)
	m.hash = m.Var(m.Builder.Int(ir.U64, 0))
	m.uniforms = []*ir.Value{m.Scalar("rounds", ir.I64)}
	first := slices.Repeat([]*ir.Value{m.Convert(t, m.i64(1))}, fields)
	if m.IntN(3) == 0 {
		first = m.loadAll(m.x)
	}
	for field, v := range first {
		m.sums[field] = m.Var(v)
	}
	for range 1 + m.IntN(2) {
		m.statement(m.IntN(3))
	}
	m.If(pick(m.Rand, m.Bool(true), m.Bool(true), m.condition(0)), func() {
		var sums []*ir.Value
		for _, sum := range m.sums {
			sums = append(sums, m.Get(sum))
		}
		m.storeAll(out, sums)
	}, nil)
	m.Store(hashes, m.x, m.Get(m.hash))

	data := m.smallFloats(count*fields, 100)
	k, err := m.Finish()
	args := []interp.Arg{{Bytes: data}, {Bytes: make([]byte, len(data))}, {Bytes: make([]byte, 8*count)}, {Bits: pick[uint64](m.Rand, 0, 1, 3, 3, 7)}}
	return k, interp.Launch{Extent: [3]int{count, 1, 1}, Args: args}, err
}

func TestBundles(t *testing.T) {
	eachSet(t, func(t *testing.T, set abi.InstructionSet) {
		for seed := *firstSeed; seed < *firstSeed+*seeds; seed++ {
			k, l, err := randomMixing(seed)
			if err == nil {
				err = agree(k, abi.MachineOptions{Set: set, Lanes: 32, AnySize: seed%11 == 0}, l)
			}
			if err != nil {
				t.Errorf("seed %d: %v", seed, err)
			}
		}
	})
}

// expression returns arithmetic on structs in which each field keeps its position, but for a rare flaw.
// Some fields get an expression of their own.
func (m *mixing) expression(depth int) []*ir.Value {
	var fields []*ir.Value
	switch {
	case depth > 0:
		fields = m.expression(depth - 1)
		op, others := pick(m.Rand, ir.OpAdd, ir.OpSub, ir.OpMul, ir.OpMin), m.expression(m.IntN(depth))
		for i := range fields {
			fields[i] = m.Op(op, fields[i], others[i])
		}
	case m.IntN(4) == 0:
		for range m.sums {
			fields = append(fields, m.Convert(m.in.Elem, pick(m.Rand, m.uniforms[0], m.i64(2))))
		}
	default:
		fields = m.loadAll(m.Add(m.x, m.i64(m.IntN(2))))
	}
	switch at := m.IntN(len(fields)); m.IntN(24) {
	case 0:
		fields[at] = pick(m.Rand, fields[0], m.Convert(m.in.Elem, m.x))
	case 1, 2, 3, 4, 5, 6:
		fields[at] = m.expression(0)[at]
	}
	return fields
}

func (m *mixing) storeAll(out *ir.Memory, fields []*ir.Value) {
	for field, x := range fields {
		v := m.field(out, field)
		v.Op, v.Args = ir.OpStore, []*ir.Value{m.x, x}
		m.Emit(v)
	}
}

// newMixing starts a kernel on structs of so many floats, and returns its output.
func newMixing(seed uint64, t ir.Type, fields int) (*mixing, *ir.Memory) {
	m := &mixing{pattern: &pattern{Rand: rand.New(rand.NewPCG(seed, 18)), Builder: ir.NewElementKernel("mixing", 1)}, sums: make([]*ir.Memory, fields)}
	m.x, m.in = m.Index(0), m.Input("in", t)
	out := m.Output("out", t)
	m.in.Stride, out.Stride = m.in.Stride*int64(fields), out.Stride*int64(fields)
	return m, out
}

// smallFloats returns numbers so small and whole that nothing rounds.
func (m *mixing) smallFloats(count, most int) (data []byte) {
	for range count {
		if n := 1 + m.IntN(most); m.in.Elem == ir.F32 {
			data = binary.LittleEndian.AppendUint32(data, math.Float32bits(float32(n)))
		} else {
			data = binary.LittleEndian.AppendUint64(data, math.Float64bits(float64(n)))
		}
	}
	return data
}

func TestBlendedStructs(t *testing.T) {
	const count = 150
	eachSet(t, func(t *testing.T, set abi.InstructionSet) {
		for seed := *firstSeed; seed < *firstSeed+*seeds; seed++ {
			m, out := newMixing(seed, []ir.Type{ir.F32, ir.F32, ir.F64}[seed%3], int(2+seed%7))
			m.uniforms = []*ir.Value{m.Scalar("factor", ir.I64)}
			m.storeAll(out, m.expression(m.IntN(3)))
			data := m.smallFloats((count+1)*len(m.sums), 50)
			l := interp.Launch{Extent: [3]int{count, 1, 1}, Args: []interp.Arg{{Bytes: data}, {Bytes: make([]byte, len(data))}, {Bits: 3}}}
			k, err := m.Finish()
			if err == nil {
				err = agree(k, abi.MachineOptions{Set: set, Lanes: 32}, l)
			}
			if err != nil {
				t.Errorf("seed %d: %v", seed, err)
			}
		}
	})
}

func TestStructsThatAreScaledAreNotShuffled(t *testing.T) {
	for _, scaled := range []int{3, 2} { // of three fields: a bundle, and a blend
		m, out := newMixing(0, ir.F32, 3)
		factor, fields := m.Scalar("factor", ir.F32), m.loadAll(m.x)
		for i := range scaled {
			fields[i] = m.Mul(fields[i], factor)
		}
		m.storeAll(out, fields)
		k, err := m.Finish()
		if err != nil {
			t.Fatal(err)
		}
		_, code, err := cpu.Assembly(amd64.Target{Wide: true}, k, abi.MachineOptions{Set: abi.AVX512, Lanes: 32})
		if err != nil {
			t.Fatal(err)
		}
		_, loop, _ := strings.Cut(code, ".p2align")
		loop, _, _ = strings.Cut(loop, "call")
		if !strings.Contains(loop, "vmulps") || strings.Contains(loop, "vperm") {
			t.Errorf("with %d fields scaled, the first loop is\n%s", scaled, loop)
		}
	}
}
