package tiles_test

import (
	"fmt"
	"testing"

	"github.com/gokiln/kiln/internal/abi/intrinsic"
	"github.com/gokiln/kiln/internal/compiler/edit"
	"github.com/gokiln/kiln/internal/compiler/tiles"
	"github.com/gokiln/kiln/internal/test/kerneltest"
	"github.com/gokiln/kiln/ir"
)

// An imitator replaces NVIDIA's instructions by ordinary ones, so that their layouts can be tested
// without a card. A copy spoils its destination at once, and lands only when it is waited for.
type imitator struct {
	*ir.Builder
	shared              *ir.Memory // all the arrays, end to end
	bases               map[*ir.Memory]int
	pending             *ir.Memory // a ring of copies
	head, tail, batches *ir.Memory
	unit                tiles.Unit
	numbered            map[uint64]*ir.Memory // accumulators and kept factors
	held                map[*ir.Value]*ir.Memory
}

const ring, copyFields = 1 << 10, 5

func imitate(k *ir.Kernel, u tiles.Unit) {
	m := &imitator{unit: u, numbered: map[uint64]*ir.Memory{}, bases: map[*ir.Memory]int{}, held: map[*ir.Value]*ir.Memory{}}
	size := 0
	for _, a := range k.Arrays {
		if a.Space == ir.Shared {
			m.bases[a] = size
			size += (int(a.Size())/tiles.SwizzleAlign + 1) * tiles.SwizzleAlign
		}
	}
	edit.Prepend(k, func(b *ir.Builder) {
		m.Builder = b
		m.shared, m.pending = b.Shared("all", ir.U32, size/4+1), b.Private("", ir.I64, ring*copyFields)
		m.head, m.tail, m.batches = b.Var(m.u32(0)), b.Var(m.u32(0)), b.Var(m.u32(0))
	})
	edit.Rewrite(k, k.Body, func(b *ir.Builder, v *ir.Value) *ir.Value {
		m.Builder = b
		if v.Op == ir.OpTarget {
			return m.instruction(v)
		}
		if base, ok := m.bases[v.Mem]; ok {
			v.Mem, v.Offset = m.shared, v.Offset+int64(base)
		}
		return v
	})
}

func (m *imitator) u32(n int) *ir.Value                { return m.Int(ir.U32, int64(uint32(n))) }
func (m *imitator) plus(x *ir.Value, n int) *ir.Value  { return m.Add(x, m.u32(n)) }
func (m *imitator) times(x *ir.Value, n int) *ir.Value { return m.Mul(x, m.u32(n)) }

func (m *imitator) bits(x *ir.Value, first, count int) *ir.Value {
	return m.And(m.Op(ir.OpShr, x, m.u32(first)), m.u32(1<<count-1))
}

func (m *imitator) read(t ir.Type, from *ir.Memory, at *ir.Value) *ir.Value {
	return m.Emit(ir.Value{Op: ir.OpLoad, Type: t, Mem: from, Scale: 1, Imm: uint64(t.Size()), Args: []*ir.Value{at}})
}

func (m *imitator) write(at, x *ir.Value) {
	m.Emit(ir.Value{Op: ir.OpStore, Mem: m.shared, Scale: 1, Imm: uint64(x.Type.Size()), Args: []*ir.Value{at, x}})
}

func (m *imitator) shuffle(x, lane *ir.Value) *ir.Value { return m.Op(ir.OpSubgroupShuffle, x, lane) }

// quad returns the number of the lane's four, and its place among them.
func (m *imitator) quad() (four, place *ir.Value) {
	return m.bits(m.Lane(), 2, 3), m.bits(m.Lane(), 0, 2)
}

func (m *imitator) instruction(v *ir.Value) *ir.Value {
	args, base := v.Args, m.bases[v.Mem]
	var lanes []*ir.Value
	switch four, place := m.quad(); v.Intrinsic {
	case intrinsic.Copy:
		m.copy(m.plus(args[0], base), args[1], args[2], args[3])
	case intrinsic.CopyCommit:
		m.Set(m.batches, m.plus(m.Get(m.batches), 1))
	case intrinsic.CopyWait:
		m.land(args[0])
	case intrinsic.WarpLoad:
		for i := range 4 {
			row := func(n *ir.Value) *ir.Value { return m.plus(m.shuffle(args[0], m.plus(n, 8*i)), base) }
			if args[1].Imm == 0 {
				lanes = append(lanes, m.read(ir.U32, m.shared, m.Add(row(four), m.times(place, 4))))
				continue
			}
			half := func(n int) *ir.Value {
				return m.read(ir.U16, m.shared, m.Add(row(m.plus(m.times(place, 2), n)), m.times(four, 2)))
			}
			lanes = append(lanes, m.Bitcast(ir.U32, m.Vector(half(0), half(1))))
		}
	case intrinsic.Permute:
		both := m.Bitcast(ir.U8.Vector(8), m.Vector(args[0], args[1]))
		for i := range 4 {
			lanes = append(lanes, m.Extract(both, int(args[2].Imm>>(4*i)&7)))
		}
		return m.Bitcast(ir.U32, m.Vector(lanes...))
	case intrinsic.WarpMulAdd:
		return m.mma(ir.Type(args[0].Imm), args[1:5], args[5:7], args[7:])
	case intrinsic.GroupAddress:
		return m.u32(base)
	case intrinsic.GroupHold:
		token, sums := m.Lane(), m.Private("", args[1].Type, len(args)-1)
		for i, x := range args[1:] {
			m.Store(sums, m.u32(i), x)
		}
		m.held[token] = sums
		return token
	case intrinsic.GroupMulAdd:
		m.wgmma(m.held[args[0]], int(args[1].Imm), ir.Type(args[2].Imm), args[3].Imm != 0, args[4].Imm != 0, args[5], args[6:])
	case intrinsic.GroupTake:
		for i := range v.Type.Lanes() {
			lanes = append(lanes, m.Load(m.held[args[0]], m.plus(args[1], i)))
		}
	default:
		return m.fragment(v)
	}
	if lanes == nil {
		return nil
	}
	return m.Vector(lanes...)
}

func (m *imitator) field(n *ir.Value, i int) *ir.Value {
	return m.plus(m.times(m.And(n, m.u32(ring-1)), copyFields), i)
}

func (m *imitator) copy(to, from, inside, size *ir.Value) {
	m.For(m.u32(0), m.Div(size, m.u32(4)), func(i *ir.Value) { m.write(m.Add(to, m.times(i, 4)), m.u32(-1)) })
	n := m.Get(m.tail)
	for i, x := range []*ir.Value{m.Get(m.batches), to, from, inside, size} {
		m.Store(m.pending, m.field(n, i), m.Convert(ir.I64, x))
	}
	m.Set(m.tail, m.plus(n, 1))
}

func (m *imitator) land(latest *ir.Value) {
	m.Loop(func() {
		n := m.Get(m.head)
		m.If(m.Eq(n, m.Get(m.tail)), m.Break, nil)
		get := func(t ir.Type, i int) *ir.Value { return m.Convert(t, m.Load(m.pending, m.field(n, i))) }
		m.If(m.Ge(m.Add(get(ir.U32, 0), latest), m.Get(m.batches)), m.Break, nil)
		m.For(m.u32(0), m.Div(get(ir.U32, 4), m.u32(4)), func(i *ir.Value) {
			to, from := m.Add(get(ir.U32, 1), m.times(i, 4)), m.Add(get(ir.U64, 2), m.Convert(ir.U64, m.times(i, 4)))
			m.If(m.Not(get(ir.Bool, 3)), func() { m.write(to, m.u32(0)) }, func() {
				for _, p := range m.Kernel.Params {
					if p.Mem == nil {
						continue
					}
					at := m.Sub(from, m.Emit(ir.Value{Op: ir.OpAddress, Type: ir.U64, Mem: p.Mem}))
					m.If(m.Lt(at, m.Convert(ir.U64, m.Len(p.Mem))), func() { m.write(to, m.read(ir.U32, p.Mem, m.Convert(ir.I64, at))) }, nil)
				}
			})
		})
		m.Set(m.head, m.plus(n, 1))
	})
}

func (m *imitator) mma(elem ir.Type, a, b, sums []*ir.Value) *ir.Value {
	four, place := m.quad()
	all, packed := m.Var(m.Vector(sums...)), elem.Vector(4/elem.Size())
	m.For(m.u32(0), m.u32(4), func(peer *ir.Value) {
		before := m.Get(all)
		var after []*ir.Value
		for i := range sums {
			sum := m.Extract(before, i)
			for half := range 2 {
				x := m.Bitcast(packed, m.shuffle(a[i/2+2*half], m.Add(m.times(four, 4), peer)))
				y := m.Bitcast(packed, m.shuffle(b[half], m.Add(m.plus(m.times(place, 8), i%2*4), peer)))
				for n := range packed.Lanes() {
					sum = m.MulAdd(m.Convert(sum.Type, m.Extract(x, n)), m.Convert(sum.Type, m.Extract(y, n)), sum)
				}
			}
			after = append(after, sum)
		}
		m.Set(all, m.Vector(after...))
	})
	return m.Get(all)
}

// described reads the element at a place along the sum and a depth, from a swizzled factor.
func (m *imitator) described(elem ir.Type, descriptor *ir.Value, transposed bool, outer, depth *ir.Value) *ir.Value {
	words := m.Bitcast(ir.U32.Vector(2), descriptor)
	low, high := m.Extract(words, 0), m.Extract(words, 1)
	at, rowBytes := m.times(m.bits(low, 0, 14), 16), m.Op(ir.OpShr, m.u32(256), m.bits(high, 30, 2))
	row, col := outer, m.times(depth, elem.Size())
	if transposed {
		row, col = depth, m.Op(ir.OpRem, m.times(outer, 2), rowBytes)
		at = m.MulAdd(m.Div(m.times(outer, 2), rowBytes), m.times(m.bits(low, 16, 14), 16), at)
	}
	at = m.MulAdd(m.bits(row, 3, 8), m.times(m.bits(high, 0, 14), 16), m.MulAdd(m.bits(row, 0, 3), rowBytes, m.Add(at, col)))
	return m.read(elem, m.shared, m.Op(ir.OpXor, at, m.And(m.times(m.bits(at, 7, 3), 16), m.plus(rowBytes, -1))))
}

func (m *imitator) wgmma(sums *ir.Memory, cols int, elem ir.Type, turnA, turnB bool, b *ir.Value, a []*ir.Value) {
	four, place := m.quad()
	m.For(m.u32(0), m.u32(2*32/elem.Size()), func(n *ir.Value) {
		lower, k := m.bits(n, 0, 1), m.bits(n, 1, 5)
		var x *ir.Value
		if len(a) == 1 {
			x = m.described(elem, a[0], turnA, m.Add(m.Add(m.times(m.bits(m.Local(0), 5, 2), 16), m.times(lower, 8)), four), k)
		} else {
			either := func(bit, x, y *ir.Value) *ir.Value { return m.Select(m.Eq(bit, m.u32(0)), x, y) }
			word := m.shuffle(either(m.bits(k, 3, 1), either(lower, a[0], a[1]), either(lower, a[2], a[3])), m.Add(m.times(four, 4), m.bits(k, 1, 2)))
			x = m.Bitcast(elem, m.Convert(ir.U16, m.Op(ir.OpShr, word, m.times(m.bits(k, 0, 1), 16))))
		}
		m.For(m.u32(0), m.u32(min(int(sums.Count/2), cols/4)), func(i *ir.Value) {
			block, odd := m.bits(i, 1, 8), m.bits(i, 0, 1)
			y := m.described(elem, b, turnB, m.Add(m.Add(m.times(block, 8), m.times(place, 2)), odd), k)
			at := m.Add(m.Add(m.times(block, 4), m.times(lower, 2)), odd)
			m.Store(sums, at, m.MulAdd(m.Convert(sums.Elem, x), m.Convert(sums.Elem, y), m.Load(sums, at)))
		})
	})
}

func TestRandomKernelsOnImitatedUnits(t *testing.T) {
	eachProgram(t, 12, func(t *testing.T, p *program, k *ir.Kernel) {
		room := oneOf(p, 1, 24<<10, 224<<10) // decides how many stages a walk has
		units := []tiles.Unit{
			{Shared: room}, {Kind: tiles.Warp, Shared: room}, {Kind: tiles.WarpGroup, Shared: room},
			{Kind: tiles.Opaque, Side: 16, Lanes: 32, Extended: p.chance(2)}, {Kind: tiles.Opaque, Side: 16, Lanes: 32, ByteDepth: 32},
		}
		for i, u := range units {
			if !u.Suits(k) || i == 0 && units[1].Suits(k) {
				continue
			}
			t.Run(fmt.Sprint(u), func(t *testing.T) {
				got, err := kerneltest.LoweredFor(u, func(k *ir.Kernel) { imitate(k, u) }).Run(k, p.launch())
				p.compareOutcome(t, got, err)
			})
		}
	})
}
