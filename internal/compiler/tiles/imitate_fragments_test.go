package tiles_test

import (
	"slices"

	"github.com/gokiln/kiln/internal/abi/intrinsic"
	"github.com/gokiln/kiln/ir"
)

// A thread has eight parts of an imitated fragment, as on NVIDIA's cards. Of a factor it copies its own rows or columns.
const parts = 8

// lineOf numbers a part's row among the thread's two, or its column among the four.
func lineOf(part, axis int) int { return [2]int{part / 4, part % 4}[axis] }

func (m *imitator) line(axis, n int) *ir.Value {
	four, place := m.quad()
	return [2]*ir.Value{m.plus(four, 8*n), m.plus(m.times(place, 2), n%2+n/2*8)}[axis]
}

func (m *imitator) variable(number *ir.Value, elem ir.Type) *ir.Memory {
	if m.numbered[number.Imm] == nil {
		m.numbered[number.Imm] = m.Private("", elem, parts)
	}
	return m.numbered[number.Imm]
}

// factor copies the thread's lines, and returns the token that stands for them.
func (m *imitator) factor(axis int, element func(line int, depth *ir.Value) *ir.Value) *ir.Value {
	depth, count := m.unit.Depth(), 2+2*axis
	token, lines := m.Lane(), m.Private("", m.unit.Sum(), count*depth)
	m.For(m.u32(0), m.u32(depth), func(k *ir.Value) {
		for n := range count {
			m.Store(lines, m.plus(k, n*depth), m.Convert(lines.Elem, element(n, k)))
		}
	})
	m.held[token] = lines
	return token
}

func (m *imitator) fragment(v *ir.Value) *ir.Value {
	args, sum := v.Args, m.unit.Sum()
	element := func(row, col *ir.Value) *ir.Value {
		if elem := ir.Type(args[0].Imm); args[4].Imm == 0 {
			row, col = m.Mul(row, args[3]), m.times(col, elem.Size())
		} else {
			row, col = m.times(row, elem.Size()), m.Mul(col, args[3])
		}
		return m.read(ir.Type(args[0].Imm), m.shared, m.Add(m.Add(m.plus(m.times(args[1], m.unit.Piece()), m.bases[v.Mem]), args[2]), m.Add(row, col)))
	}
	each := func(f func(part int) *ir.Value) *ir.Value {
		lanes := make([]*ir.Value, parts)
		for part := range lanes {
			lanes[part] = f(part)
		}
		return m.Vector(lanes...)
	}
	switch v.Intrinsic {
	case intrinsic.FragmentA:
		return m.factor(0, func(n int, k *ir.Value) *ir.Value { return element(m.line(0, n), k) })
	case intrinsic.FragmentB:
		return m.factor(1, func(n int, k *ir.Value) *ir.Value { return element(k, m.line(1, n)) })
	case intrinsic.FragmentKept:
		return m.factor(0, func(n int, k *ir.Value) *ir.Value {
			four, _ := m.quad()
			own := m.Load(m.variable(args[0], sum), m.Add(m.plus(m.bits(k, 0, 1), 4*n), m.times(m.bits(k, 3, 1), 2)))
			return m.shuffle(own, m.Add(m.times(four, 4), m.bits(k, 1, 2)))
		})
	case intrinsic.FragmentSum:
		return each(func(part int) *ir.Value { return element(m.line(0, lineOf(part, 0)), m.line(1, lineOf(part, 1))) })
	case intrinsic.FragmentGet:
		return each(func(part int) *ir.Value { return m.Load(m.variable(args[0], sum), m.u32(part)) })
	case intrinsic.FragmentSet, intrinsic.FragmentKeep:
		values := append(slices.Repeat([]*ir.Value{m.Kernel.Const(sum, 0)}, parts), args[1:]...)
		for part, x := range values[len(values)-parts:] {
			m.Store(m.variable(args[0], sum), m.u32(part), x)
		}
	case intrinsic.FragmentMulAdd:
		sums, depth := m.variable(args[0], sum), m.unit.Depth()
		m.For(m.u32(0), m.u32(depth), func(k *ir.Value) {
			for part := range parts {
				a, b := m.Load(m.held[args[1]], m.plus(k, lineOf(part, 0)*depth)), m.Load(m.held[args[2]], m.plus(k, lineOf(part, 1)*depth))
				m.Store(sums, m.u32(part), m.MulAdd(a, b, m.Load(sums, m.u32(part))))
			}
		})
	case intrinsic.FragmentReduce:
		return each(func(part int) *ir.Value { return m.reduce(ir.Op(args[0].Imm), int(args[1].Imm), part, args[2:]) })
	}
	return nil
}

func (m *imitator) reduce(op ir.Op, along, part int, values []*ir.Value) (result *ir.Value) {
	for i, x := range values {
		switch {
		case lineOf(i*parts/len(values), 1-along) != lineOf(part, 1-along):
		case result == nil:
			result = x
		default:
			result = m.Op(op, result, x)
		}
	}
	for _, bit := range [2][]int{{4, 8, 16}, {1, 2}}[along] {
		result = m.Op(op, result, m.shuffle(result, m.Op(ir.OpXor, m.Lane(), m.u32(bit))))
	}
	return result
}
