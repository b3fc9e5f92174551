package spmd

import (
	"slices"

	"github.com/gokiln/kiln/internal/abi"
	"github.com/gokiln/kiln/internal/backend/cpu/mir"
	"github.com/gokiln/kiln/ir"
)

// load emits a group of loads.
func (g *gang) load(loads []*ir.Value) {
	if g.bundles.accesses[loads[0]] {
		loads = byOffset(loads)
	}
	p, fields := g.locate(loads, func(v *ir.Value) ir.Type { return v.Type })
	if p.uniform() {
		a := g.firstAddress(p, nil)
		g.prefetchUniform(p, a)
		for i, f := range fields {
			// Unlike other memory, the argument block can be read wherever the code is.
			pure := p.access.Mem.Space == ir.Argument && p.source.Op == ir.OpConst && g.inside(loads[i])
			g.values[loads[i].ID] = g.loadUniform(f.t, a.Plus(int(f.offset)), pure)
		}
		return
	}
	g.loadWhole(p, loads)
	for _, v := range loads {
		delete(g.packedLoads, v)
		if v.Type.Bits() < 32 && !g.masked() && p.shape.kind == linear && p.step == 0 && p.stride() == int64(v.Type.Size()) {
			g.loadPacked(v, g.firstAddress(p, nil).Plus(int(v.Offset)))
		}
	}
	var moved []field
	at := make([]int, len(fields))
	for i, f := range fields {
		f = wordAround(p, fields, f)
		at[i] = slices.IndexFunc(moved, func(other field) bool { return other.offset == f.offset && other.t == f.t })
		if at[i] < 0 {
			at[i], moved = len(moved), append(moved, f)
		}
	}
	values := g.loadFields(p, moved)
	for i, f := range fields {
		x := values[at[i]]
		if x.t != f.t {
			x = g.narrowField(f.t, x, int(f.offset-moved[at[i]].offset))
		}
		g.values[loads[i].ID] = x
	}
}

// inside reports whether an access with a constant index lies in its array.
func (g *gang) inside(v *ir.Value) bool {
	n, _ := v.Args[0].Int()
	at := n*v.Scale + v.Offset
	return max(n, -n) <= maxOffset && 0 <= at && at+int64(v.Type.Size()) <= v.Mem.Size()
}

func (g *gang) loadUniform(t ir.Type, a mir.Address, pure bool) value {
	emit := either(pure, g.f.EmitPure, g.f.Emit)
	if t.IsFloat() {
		return g.repeat(t, emit(g.sel.LoadAll(t, a)))
	}
	return scalar(t, emit(g.sel.Load(t, a)))
}

// extent returns the bytes from the first field to the end of the last.
func extent(fields []field) (start, end int64) {
	start, end = fields[0].offset, fields[0].end()
	for _, f := range fields[1:] {
		start, end = min(start, f.offset), max(end, f.end())
	}
	return start, end
}

// wordAround returns the u32 that holds a narrow field, if that is sure to lie in the memory and is easier to load.
func wordAround(p *place, fields []field, f field) field {
	start, end := extent(fields)
	size := int64(f.t.Size())
	switch {
	case size >= 4 || p.shape.maybeLinear() && p.stride() == size:
		return f
	case p.access.Mem.Stride%4 == 0 && p.scale%4 == 0 && p.step%4 == 0:
		return field{offset: f.offset &^ 3, t: ir.U32}
	case end-start >= 4 && p.step == 0:
		return field{offset: min(f.offset-(f.offset-start)&(4-size), end-4), t: ir.U32}
	}
	return f
}

// narrowField returns the t that starts so many bytes into each lane of a u32.
func (g *gang) narrowField(t ir.Type, x value, bytes int) value {
	above := 32 - 8*bytes - t.Bits()
	switch {
	case t.IsSigned():
		return g.shr(g.shl(x, above).as(ir.I32), 32-t.Bits()).as(t)
	case above == 0:
		return g.shr(x, 8*bytes).as(t)
	case bytes == 0:
		return g.convert(t, x)
	}
	return g.pickBytes(t, g.spread(x), func(_, lane int) int { return 4*lane + bytes })
}

// pickBytes returns the narrow integers that start at(part, lane) bytes into each quad of the parts.
func (g *gang) pickBytes(t ir.Type, parts []mir.Reg, at func(quad, lane int) int) value {
	x := g.build(t.Unsigned(), func(i int) mir.Reg {
		return g.sel.ShuffleBytes(parts[i], g.table(1, func(n int) int64 {
			if n%4 >= t.Size() {
				return 0x80
			}
			return int64(at(i*g.quads()+n/16, n%16/4) + n%4)
		}))
	})
	return g.convert(t, x)
}

//go:noinline
func (g *gang) quads() int { return g.vectorBytes / 16 }

func (g *gang) loadFields(p *place, fields []field) []value {
	gather := func() []value { return g.gatherAll(p, fields) }
	quick, needsAll := g.linearLoad(p, fields)
	if g.bundles.accesses[p.access] {
		quick = func(a mir.Address) []value {
			return g.loadBundle(a.Plus(int(fields[0].offset)), fields[0].t, len(fields))
		}
		gather = func() []value { return g.gatherBundle(p, fields) }
	}
	if quick == nil {
		if i, _ := g.butterfly(p, fields); i == nil {
			g.note(p.access, Gather)
		}
		return gather()
	}
	types := make([]ir.Type, len(fields))
	for i, f := range fields {
		types[i] = f.t
	}
	return g.twoWays(types, func(slow *mir.Label) []value {
		a := g.firstAddress(p, slow)
		switch {
		case !needsAll || !g.masked():
		case p.step == 0:
			g.unlessInside(p, a, fields, slow)
		default:
			g.unlessFull(slow)
		}
		g.prefetch(p, a, fields)
		return quick(a)
	}, gather)
}

// linearLoad returns how to load fields whose index is linear, from their address in lane 0,
// and whether that reads for inactive lanes too. It returns nil if a gather is as good.
func (g *gang) linearLoad(p *place, fields []field) (load func(mir.Address) []value, needsAll bool) {
	if !p.shape.maybeLinear() {
		return nil, false
	}
	stride := p.stride()
	each := func(load func(a mir.Address, t ir.Type) value) func(mir.Address) []value {
		return func(a mir.Address) (values []value) {
			for _, f := range fields {
				values = append(values, load(a.Plus(int(f.offset)), f.t))
			}
			return values
		}
	}
	start, end := extent(fields)
	narrow := func(f field) bool { return f.t.Bits() < 32 }
	switch {
	case stride == 0:
		return each(func(a mir.Address, t ir.Type) value { return g.loadUniform(t, a, false) }), false
	case !slices.ContainsFunc(fields, func(f field) bool { return int64(f.t.Size()) != stride }):
		mask := either(g.ownsAllLanes(p), value{}, g.mask)
		if needsAll = mask.parts() != nil && !g.canMask(fields[0].t); needsAll {
			mask = value{}
		}
		return each(func(a mir.Address, t ir.Type) value {
			return g.build(t, func(i int) mir.Reg {
				none, all := g.sure(mask, t, i)
				if none {
					return g.f.Splat(4, 0)
				}
				return g.sel.LoadVector(t, a.Plus(i*g.partBytes(t)), g.maskPart(either(all, value{}, mask), t, i))
			})
		}), needsAll
	case max(stride, -stride) > maxOffset:
	case !slices.ContainsFunc(fields, narrow):
		if starts := g.vectorStarts(wordOffsets(fields), stride); starts != nil {
			return func(a mir.Address) []value { return g.loadPermuted(a, stride, fields, starts) }, !g.ownsAllLanes(p)
		}
		if windows := stridedWindows(wordOffsets(fields), stride); windows != nil {
			return func(a mir.Address) []value { return g.loadWindows(fields, windows, g.strided(a, stride)) }, !g.ownsAllLanes(p)
		}
	case stride > 0 && 3*stride+end-start <= 16 && int64(g.lanes-1)*stride+end-start >= 16 &&
		!slices.ContainsFunc(fields, func(f field) bool { return !narrow(f) }):
		return func(a mir.Address) []value { return g.loadBytes(a, stride, fields) }, true
	}
	return nil, false
}

// ownsAllLanes reports whether a place is valid for inactive lanes too: a private array, at one index for all.
func (g *gang) ownsAllLanes(p *place) bool { return p.step != 0 && p.shape.uniform() }

func (g *gang) canMask(t ir.Type) bool { return g.can.MaskedBits != 0 && t.Bits() >= g.can.MaskedBits }

// partBytes returns the bytes of memory that one part of a t covers.
//
//go:noinline
func (g *gang) partBytes(t ir.Type) int { return g.vectorBytes * t.Size() / held(t).Size() }

// loadBytes loads narrow fields that lie a few bytes apart: a quad for each four lanes, and then each field from those.
func (g *gang) loadBytes(a mir.Address, stride int64, fields []field) (values []value) {
	start, end := extent(fields)
	last := int64(g.lanes-1)*stride + end - 16
	window := func(quad int) int64 { return min(4*int64(quad)*stride+start, last) }
	parts := g.build(ir.U32, func(i int) (x mir.Reg) {
		for quad := range g.quads() {
			x = g.sel.LoadQuad(a.Plus(int(window(i*g.quads()+quad))), x, quad)
		}
		return x
	}).parts()
	for _, f := range fields {
		values = append(values, g.pickBytes(f.t, parts, func(quad, lane int) int {
			return int(int64(4*quad+lane)*stride + f.offset - window(quad))
		}))
	}
	return values
}

func (g *gang) gatherAll(p *place, fields []field) []value {
	if i, k := g.butterfly(p, fields); i != nil {
		return g.loadButterfly(p, fields[0], i, k)
	}
	return g.gatherEach(p, fields)
}

func (g *gang) gatherEach(p *place, fields []field) (values []value) {
	if windows := laneWindows(wordOffsets(fields)); windows != nil && !g.masked() && !g.f.Cold() && p.step == 0 {
		addresses := g.addressByLane(p)
		var known [64]*mir.Address
		return g.loadWindows(fields, windows, func(lane int) mir.Address {
			if known[lane] == nil {
				known[lane] = new(addresses(g.int(ir.I64, int64(lane))))
			}
			return *known[lane]
		})
	}
	if !g.can.Gathers || !g.small(p.access.Mem) {
		addresses := g.addressByLane(p)
		for _, f := range fields {
			values = append(values, g.collect(f.t, func(lane value) value {
				return g.loadUniform(word(f.t), addresses(lane).Plus(int(f.offset)), false)
			}))
		}
		return values
	}
	for _, f := range fields {
		values = append(values, g.gather(p, f))
	}
	return values
}

// positions returns an i32 for each lane that, times the scale, is how far a place is from its base.
func (g *gang) positions(p *place, scale int64) value {
	at := g.times(g.convert(ir.I32, g.index(p)), p.scale/scale)
	if p.step != 0 {
		at = g.add(at, value{typed: typed{t: ir.I32}, scalar: g.f.Int(0), stride: p.step / scale})
	}
	return at
}

func (g *gang) gather(p *place, f field) value {
	words := func(t ir.Type, a mir.Address, at value, scale int64) value {
		indices, wide := g.spread(at), t.Size()/4
		return g.build(t, func(i int) mir.Reg {
			a.Index, a.Scale = indices[i/wide], uint8(scale)
			return g.sel.Gather(t, a, i%wide, g.maskPart(g.mask, t, i))
		})
	}
	m := p.access.Mem
	if f.t.Bits() >= 32 || m.Space != ir.Buffer { // arrays have room after them
		scale := hardwareScale(p.scale | p.step)
		return g.convert(f.t, words(held(f.t), p.base.Plus(int(f.offset)), g.positions(p, scale), scale))
	}
	// A byte comes with the three after it, or near the buffer's end with some before it.
	g.gathered[m] = true
	last := g.add(g.times(g.convert(ir.I32, g.length(m)), m.Stride), g.int(ir.I32, -abi.MinGathered))
	at := g.add(g.positions(p, 1), g.int(ir.I32, f.offset))
	from := g.op(ir.OpMin, at, last)
	return g.convert(f.t, g.op(ir.OpShr, words(ir.U32, p.base, from, 1), g.shl(g.op(ir.OpSub, at, from), 3).as(ir.U32)))
}

//go:noinline
func (g *gang) length(m *ir.Memory) value { return g.fixed(ir.I64, g.argument(g.offsets[m]+8)) }
