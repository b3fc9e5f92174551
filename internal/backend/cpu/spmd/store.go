package spmd

import (
	"slices"
	"sort"

	"github.com/gokiln/kiln/internal/backend/cpu/mir"
	"github.com/gokiln/kiln/internal/compiler/arith"
	"github.com/gokiln/kiln/ir"
)

// store emits a group of stores, which do not overlap.
func (g *gang) store(stores []*ir.Value) {
	p, fields := g.locate(stores, func(v *ir.Value) ir.Type { return v.Args[1].Type })
	for i, v := range stores {
		x := v.Args[1]
		if x.Op == ir.OpConvert && x.Type.Bits() < 32 && wordSized(x.Args[0].Type) { // the store truncates
			fields[i].value, fields[i].source = g.convert(ir.U32, g.get(x.Args[0])), x.Args[0]
		} else {
			fields[i].value, fields[i].source = g.get(x), x
		}
	}
	if p.uniform() && !slices.ContainsFunc(fields, func(f field) bool { return !f.value.uniform }) {
		a := g.firstAddress(p, nil)
		for _, f := range fields {
			if f.t.IsFloat() {
				g.sel.Store(f.t, a.Plus(int(f.offset)), f.value.parts()[0])
			} else {
				g.sel.Store(f.t, a.Plus(int(f.offset)), f.value.scalar)
			}
		}
		return
	}
	sort.Slice(fields, func(i, j int) bool { return fields[i].offset < fields[j].offset })
	if g.bundles.accesses[p.access] {
		g.storeInterleaved(p, fields)
		return
	}
	if g.storeWhole(p, fields) {
		return
	}
	if p.step == 0 && (!p.shape.maybeLinear() || p.stride() != int64(fields[0].t.Size())) {
		fields = g.joinNarrow(fields)
	}
	quick := g.linearStore(p, fields)
	if quick == nil {
		g.note(p.access, Scatter)
		g.scatter(p, fields)
		return
	}
	g.twoWays(nil, func(slow *mir.Label) []value {
		quick(g.firstAddress(p, slow), slow)
		return nil
	}, func() []value {
		g.scatter(p, fields)
		return nil
	})
}

// joinNarrow turns each run of narrow fields that fills four bytes, or two, into one.
func (g *gang) joinNarrow(fields []field) (joined []field) {
	for len(fields) > 0 {
		n := 1
		for i := 1; i < len(fields) && fields[i].offset == fields[i-1].end(); i++ {
			if size := fields[i].end() - fields[0].offset; size == 2 || size == 4 {
				n = i + 1
			}
		}
		f := fields[0]
		if n > 1 {
			f.t, f.value, f.source = arith.Unsigned(fields[n-1].end()-f.offset), g.pack(fields[:n]), nil
		}
		joined, fields = append(joined, f), fields[n:]
	}
	return joined
}

// pack returns the u32 that holds neighbouring narrow fields.
func (g *gang) pack(fields []field) (packed value) {
	for i, f := range fields {
		x := f.value
		if i < len(fields)-1 && (f.source == nil || !g.interval(f.source).fits(f.t.Unsigned())) {
			x = g.convert(f.t.Unsigned(), x)
		}
		x = g.shl(x.as(ir.U32), int(8*(f.offset-fields[0].offset)))
		if i > 0 {
			x = g.op(ir.OpOr, packed, x)
		}
		packed = x
	}
	return packed
}

// linearStore is like linearLoad. What it returns goes to slow if it needs all lanes and lacks some.
func (g *gang) linearStore(p *place, fields []field) func(a mir.Address, slow *mir.Label) {
	stride := p.stride()
	if !p.shape.maybeLinear() || stride == 0 || max(stride, -stride) > maxOffset {
		return nil
	}
	if !slices.ContainsFunc(fields, func(f field) bool { return int64(f.t.Size()) != stride }) {
		return func(a mir.Address, slow *mir.Label) { g.storeRuns(p, a, fields, slow) }
	}
	if g.fillsVectors(fields, stride) {
		return func(a mir.Address, slow *mir.Label) {
			g.unlessFull(slow)
			g.storePermuted(a, stride, fields)
		}
	}
	if windows := storeWindows(fields, stride); windows != nil {
		return func(a mir.Address, slow *mir.Label) {
			g.unlessFull(slow)
			g.storeTransposed(fields, windows, g.strided(a, stride))
		}
	}
	if start, end := extent(fields); stride == 3 && end-start == 3 && len(fields) == 2 && fields[0].t.Size()+fields[1].t.Size() == 3 {
		return func(a mir.Address, slow *mir.Label) {
			g.unlessFull(slow)
			g.storeTriples(a.Plus(int(start)), g.pack(fields))
		}
	}
	return nil
}

// storeRuns stores fields whose lanes are neighbours.
func (g *gang) storeRuns(p *place, a mir.Address, fields []field, slow *mir.Label) {
	under := func(mask value) {
		for _, f := range fields {
			if mask.parts() == nil && g.storePacked(a.Plus(int(f.offset)), f) {
				continue
			}
			for i, part := range g.spread(f.value) {
				if none, all := g.sure(mask, f.t, i); !none {
					g.sel.StoreVector(f.t, a.Plus(int(f.offset)+i*g.partBytes(f.t)), part, g.maskPart(either(all, value{}, mask), f.t, i))
				}
			}
		}
	}
	canMask := g.canMask(fields[0].t)
	switch {
	case !g.masked(), canMask && !g.can.SlowMaskedStores:
		under(g.mask)
	case g.ownsAllLanes(p):
		g.storeBlended(a, fields)
	case p.access.Mem.Space == ir.Shared: // no other processor writes what lies between
		g.unlessInside(p, a, fields, slow)
		g.storeBlended(a, fields)
	case canMask:
		some, done := g.f.NewLabel(), g.f.NewLabel()
		g.unlessFull(some)
		under(value{})
		g.f.Jump(done)
		if g.f.Bind(some) {
			under(g.mask)
		}
		g.f.Bind(done)
	default:
		g.unlessFull(slow)
		under(value{})
	}
}

// storeBlended is for a masked store that may write back what the inactive lanes' places hold.
func (g *gang) storeBlended(a mir.Address, fields []field) {
	for _, f := range fields {
		at := func(i int) mir.Address { return a.Plus(int(f.offset) + i*g.partBytes(f.t)) }
		old := g.build(f.t, func(i int) mir.Reg { return g.sel.LoadVector(f.t, at(i), mir.None) })
		for i, part := range g.choose(g.mask, f.value, old).parts() {
			if none, _ := g.sure(g.mask, f.t, i); !none {
				g.sel.StoreVector(f.t, at(i), part, mir.None)
			}
		}
	}
}

// storeTriples stores the low three bytes of each lane side by side. Each quad's last four bytes
// are overwritten by the next, and the last quad goes by way of the frame.
func (g *gang) storeTriples(a mir.Address, x value) {
	squeeze := g.table(1, func(n int) int64 { return int64(min(n%16, 11)/3*4 + min(n%16, 11)%3) })
	spare, quads := g.scratch(), g.vectors*g.quads()
	for quad := range quads {
		packed := g.sel.ShuffleBytes(g.spread(x)[quad/g.quads()], squeeze)
		g.sel.StoreQuad(either(quad < quads-1, a.Plus(12*quad), spare), packed, quad%g.quads())
	}
	for _, at := range []int{0, 4} {
		g.sel.Store(ir.U64, a.Plus(12*(quads-1)+at), g.loadUniform(ir.U64, spare.Plus(at), false).scalar)
	}
}

func (g *gang) scatter(p *place, fields []field) {
	if g.can.Scatters && g.small(p.access.Mem) && !slices.ContainsFunc(fields, func(f field) bool { return f.t.Bits() < 32 }) {
		scale := hardwareScale(p.scale | p.step)
		indices := g.spread(g.positions(p, scale))
		for _, f := range fields {
			a, wide := p.base.Plus(int(f.offset)), f.t.Size()/4
			for i, part := range g.spread(f.value) {
				a.Index, a.Scale = indices[i/wide], uint8(scale)
				g.sel.Scatter(f.t, a, i%wide, part, g.maskPart(g.mask, f.t, i))
			}
		}
		return
	}
	addresses := g.addressByLane(p)
	values := make([]func(value) value, len(fields))
	for i, f := range fields {
		values[i] = g.byLane(f.value)
	}
	g.eachLane(func(lane value) {
		a := addresses(lane)
		for i, f := range fields {
			g.sel.Store(word(f.t), a.Plus(int(f.offset)), values[i](lane).scalar)
		}
	})
}
