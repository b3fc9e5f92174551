package spmd

import (
	"unsafe"

	"github.com/gokiln/kiln/internal/abi"
	"github.com/gokiln/kiln/internal/backend/cpu/mir"
	"github.com/gokiln/kiln/internal/compiler/edit"
	"github.com/gokiln/kiln/ir"
)

// A place is the element that a group of accesses reaches: in lane n, the byte base + index*scale + n*step.
type place struct {
	access *ir.Value
	base   mir.Address
	scale  int64
	step   int64
	shape  shape // of the index
	// The index is source, unless that is nil.
	source   *ir.Value
	computed value
}

// A field is what one access moves, at an offset from a place.
type field struct {
	offset int64
	t      ir.Type
	value  value     // for a store
	source *ir.Value // what has the value in its low bits, unless fields were joined
}

func (f field) end() int64 { return f.offset + int64(f.t.Size()) }

// stride returns the bytes between neighbouring lanes, if the index is linear.
//
//go:noinline
func (p *place) stride() int64 { return p.shape.stride*p.scale + p.step }

func (p *place) uniform() bool { return p.shape.uniform() && p.step == 0 }

// state returns the address of a field of the abi.MachineState.
//
//go:noinline
func (c *compiler) state(offset uintptr) mir.Address {
	return mir.Address{Base: c.stateAddress, Disp: int32(offset)}
}

// fixed loads what does not change during a call.
//
//go:noinline
func (c *compiler) fixed(t ir.Type, a mir.Address) value {
	return scalar(t, c.f.EmitPure(c.sel.Load(t, a)))
}

//go:noinline
func (c *compiler) argument(offset int) mir.Address {
	return mir.Address{Base: c.fixed(ir.U64, c.state(unsafe.Offsetof(state.Args))).scalar, Disp: int32(offset)}
}

// start returns the address of a memory's first byte.
func (g *gang) start(m *ir.Memory) mir.Address {
	switch m.Space {
	case ir.Buffer:
		return mir.Address{Base: g.fixed(ir.U64, g.argument(g.offsets[m])).scalar}
	case ir.Argument:
		return g.argument(g.offsets[m])
	case ir.Constant:
		return mir.Address{Base: g.fixed(ir.U64, g.state(unsafe.Offsetof(state.Tables))).scalar, Disp: int32(g.offsets[m])}
	case ir.Shared:
		return g.shared().Plus(g.offsets[m])
	}
	return mir.Address{Base: mir.Frame, Disp: int32(g.offsets[m])}
}

func (c *compiler) shared() mir.Address {
	return mir.Address{Base: c.fixed(ir.U64, c.state(unsafe.Offsetof(state.Shared))).scalar}
}

// locate returns the place and the fields of a group of accesses.
func (g *gang) locate(accesses []*ir.Value, types func(*ir.Value) ir.Type) (*place, []field) {
	v := accesses[0]
	p := &place{access: v, base: g.start(v.Mem), scale: v.Scale, source: v.Args[0], shape: g.shape(v.Args[0])}
	fields := make([]field, len(accesses))
	for i, access := range accesses {
		fields[i] = field{offset: access.Offset, t: types(access)}
	}
	if v.Mem.Space != ir.Private || g.lanes == 1 {
		return p, fields
	}
	// The lanes' granules are interleaved, so that one index for all is one run of memory.
	granule, lanes := g.granules[v.Mem], int64(g.lanes)
	p.step = granule
	if v.Scale%granule == 0 {
		p.scale *= lanes
		for i, f := range fields {
			fields[i].offset = f.offset&-granule*lanes + f.offset&(granule-1)
		}
		return p, fields
	}
	at := g.add(g.times(g.convert(ir.I32, g.get(p.source)), v.Scale), g.int(ir.I32, v.Offset))
	p.source, p.scale, fields[0].offset = nil, 1, 0
	p.computed = g.add(g.times(g.and(at, uint64(-granule)), lanes), g.and(at, uint64(granule-1)))
	p.shape = either(p.computed.uniform, uniformShape, varyingShape)
	return p, fields
}

// alone reports whether an access stays out of its group: it cannot share a place, or gains
// nothing by that, and moving it would only hold registers.
func (g *gang) alone(v *ir.Value) bool {
	s, size := g.shape(v.Args[0]), int64(edit.Accessed(v).Size())
	if v.Mem.Space == ir.Private && g.lanes > 1 {
		return v.Scale%g.granules[v.Mem] != 0 || s.uniform() && size == g.granules[v.Mem]
	}
	return s.uniform() || s.kind == linear && s.stride*v.Scale == size
}

func (g *gang) index(p *place) value {
	if p.source == nil {
		return p.computed
	}
	return g.get(p.source)
}

// firstAddress returns the address of a place in lane 0, or goes to slow if the index is not linear after all.
func (g *gang) firstAddress(p *place, slow *mir.Label) mir.Address {
	if p.source == nil {
		return g.indexed(p.base, p.computed, p.scale)
	}
	index := g.follower(slow).first(p.source)
	natural := p.access.Offset < p.access.Scale || p.source.Type == ir.I32 && g.interval(p.source).lo >= 0
	if natural && (p.shape.uniform() || !g.masked()) && index.t.Bits() == 32 {
		index = g.convert(ir.U64, index.as(ir.U32)) // it is in range, and so not negative. That is often no instruction
	}
	return g.indexed(p.base, index, p.scale)
}

// unlessInside goes to slow unless the fields of all lanes lie in their memory, inactive lanes too. A is the place in lane 0.
func (g *gang) unlessInside(p *place, a mir.Address, fields []field, slow *mir.Label) {
	span := p.stride() * int64(g.lanes-1)
	start, end := extent(fields)
	g.unlessWithin(p, a, start+min(span, 0), end+max(span, 0), slow)
}

// unlessWithin goes to slow unless the bytes from start to end past a lie in the place's memory.
func (g *gang) unlessWithin(p *place, a mir.Address, start, end int64, slow *mir.Label) {
	m := p.access.Mem
	size := g.int(ir.I64, m.Size())
	if m.Space == ir.Buffer {
		size = g.times(g.length(m), m.Stride)
	}
	first := g.int(ir.I64, int64(a.Disp-p.base.Disp)+start)
	if a.Index != mir.None {
		first = g.add(g.times(scalar(ir.I64, a.Index), int64(a.Scale)), first)
	}
	room := g.op(ir.OpMax, g.add(size, g.int(ir.I64, start-end+1)), g.int(ir.I64, 0))
	g.branch(g.cond(ir.OpLe, room.as(ir.U64), first.as(ir.U64)), slow)
}

// hardwareScale returns the largest factor of n that an address can apply.
func hardwareScale(n int64) int64 { return min(n&-n, 8) }

// indexed returns the address a + index*scale, for an a that has no index yet.
func (g *gang) indexed(a mir.Address, index value, scale int64) mir.Address {
	index = g.convert(ir.I64, index.as(index.t.Signed()))
	if n, ok := g.f.IntOf(index.scalar); ok && max(n, -n) <= maxOffset && max(n, -n)*scale <= maxOffset*8 {
		return a.Plus(int(n * scale))
	}
	applied := hardwareScale(scale)
	a.Index, a.Scale = g.times(index, scale/applied).scalar, uint8(applied)
	return a
}

// flat returns an address that has no index, for many accesses to share.
func (g *gang) flat(a mir.Address) mir.Address {
	if a.Index == mir.None {
		return a
	}
	return mir.Address{Base: g.add(scalar(ir.I64, a.Base), g.times(scalar(ir.I64, a.Index), int64(a.Scale))).scalar, Disp: a.Disp}
}

// addressByLane returns the address of a place in any lane.
func (g *gang) addressByLane(p *place) func(lane value) mir.Address {
	indices := g.byLane(g.index(p))
	return func(lane value) mir.Address {
		a := p.base
		if p.step != 0 {
			a = g.flat(g.indexed(a, lane, p.step))
		}
		return g.indexed(a, indices(lane), p.scale)
	}
}

// scratch returns room in the frame for a value, which lasts until the next instruction of the kernel.
func (g *gang) scratch() mir.Address {
	if g.scratchUsed == len(g.scratches) {
		g.scratches = append(g.scratches, g.f.Reserve(2*g.vectors*g.vectorBytes, abi.FrameAlign))
	}
	g.scratchUsed++
	return mir.Address{Base: mir.Frame, Disp: int32(g.scratches[g.scratchUsed-1])}
}

// stash puts all lanes of a number in the frame.
func (g *gang) stash(x value) mir.Address {
	a := g.scratch()
	for i, part := range g.spread(x) {
		g.sel.StoreVector(held(x.t), a.Plus(i*g.vectorBytes), part, mir.None)
	}
	return a
}

// word returns the integer type that has a t's bits.
func word(t ir.Type) ir.Type { return either(t.IsFloat(), t.Unsigned(), t) }

// byLane returns the value of any lane of x, as a scalar. A float is its bits.
func (g *gang) byLane(x value) func(lane value) value {
	t := word(x.t)
	switch {
	case x.uniform:
		bits := g.bitcast(t, x)
		return func(value) value { return bits }
	case x.parts() == nil:
		return func(lane value) value { return g.add(scalar(t, x.scalar), g.times(g.convert(t, lane), x.stride)) }
	}
	a := g.stash(x)
	return func(lane value) value {
		return scalar(t, g.f.Emit(g.sel.Load(held(t), g.indexed(a, lane, int64(held(t).Size())))))
	}
}

// eachLane emits body for each active lane in order. The lane is an i64.
func (g *gang) eachLane(body func(lane value)) {
	if !g.masked() && (!g.f.Cold() && g.lanes <= maxUnrolledLanes || g.lanes == 1) {
		for lane := range g.lanes {
			body(g.int(ir.I64, int64(lane)))
		}
		return
	}
	defer g.forget(len(g.f.Vars))
	done := g.f.NewLabel()
	left := g.variableFor(g.laneBits(g.mask), uniformShape)
	l := g.f.BeginLoop(false, mir.Int)
	l.Repeats(g.lanes)
	bits := g.read(left)
	g.branch(g.cond(ir.OpEq, bits, g.int(ir.U64, 0)), done)
	body(scalar(ir.I64, g.sel.Scalar(ir.OpTrailingZeros, ir.U64, bits.scalar, mir.None)))
	g.set(left, g.op(ir.OpAnd, bits, g.add(bits, g.int(ir.U64, -1))))
	g.f.Continue(l)
	g.f.EndLoop(l)
	g.f.Bind(done)
}

const maxUnrolledLanes = 64

// collect returns the value whose active lanes are computed one by one. A float is computed as its bits.
func (g *gang) collect(t ir.Type, compute func(lane value) value) value {
	if g.lanes == 1 {
		return g.bitcast(t, compute(g.int(ir.I64, 0)))
	}
	a, kept := g.scratch(), held(word(t))
	g.eachLane(func(lane value) {
		x := compute(lane)
		g.sel.Store(kept, g.indexed(a, lane, int64(kept.Size())), x.scalar)
	})
	return g.build(t, func(i int) mir.Reg { return g.sel.LoadVector(kept, a.Plus(i*g.vectorBytes), mir.None) })
}
