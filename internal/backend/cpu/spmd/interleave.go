package spmd

import (
	"slices"

	"github.com/gokiln/kiln/internal/abi"
	"github.com/gokiln/kiln/internal/backend/cpu/mir"
	"github.com/gokiln/kiln/ir"
)

// Here a bundle is moved. Its nth value holds the nth share of the bytes that the gang's structs take.

func (g *gang) loadBundle(a mir.Address, t ir.Type, n int) (values []value) {
	for share := range n {
		values = append(values, g.build(t, func(i int) mir.Reg {
			return g.sel.LoadVector(t, a.Plus((share*g.count(t)+i)*g.vectorBytes), mir.None)
		}))
	}
	return values
}

// gatherBundle loads a bundle whose lanes lie anywhere, as those of a clamped index do at an edge.
// A struct of 16 bytes is a quad, so if all lanes are active it takes one load and no shuffle.
func (g *gang) gatherBundle(p *place, fields []field) []value {
	t := fields[0].t
	byField := func() []value { return g.interleaved(g.gatherAll(p, fields)) }
	if len(fields)*t.Size() != 16 {
		return byField()
	}
	return g.twoWays(slices.Repeat([]ir.Type{t}, len(fields)), func(slow *mir.Label) (values []value) {
		g.unlessFull(slow)
		address, lane := g.addressByLane(p), int64(0)
		for range fields {
			values = append(values, g.build(t, func(int) (x mir.Reg) {
				for quad := range g.quads() {
					x = g.sel.LoadQuad(address(g.int(ir.I64, lane)).Plus(int(fields[0].offset)), x, quad)
					lane++
				}
				return x
			}))
		}
		return values
	}, byField)
}

func (g *gang) storeBundle(a mir.Address, values []value) {
	for share, x := range values {
		for i, part := range g.spread(x) {
			g.sel.StoreVector(x.t, a.Plus((share*g.count(x.t)+i)*g.vectorBytes), part, mir.None)
		}
	}
}

// storeInterleaved stores fields that are a bundle.
func (g *gang) storeInterleaved(p *place, fields []field) {
	var values []value
	for _, f := range fields {
		values = append(values, f.value)
	}
	g.twoWays(nil, func(slow *mir.Label) []value {
		a := g.firstAddress(p, slow)
		g.unlessFull(slow)
		g.storeBundle(a.Plus(int(fields[0].offset)), values)
		return nil
	}, func() []value {
		for i, x := range g.sorted(values) {
			fields[i].value = x
		}
		g.scatter(p, fields)
		return nil
	})
}

// inFrame returns room for a struct in each lane, with these fields.
func (g *gang) inFrame(values []value) (*place, []field) {
	t := values[0].t
	p := &place{scale: int64(len(values) * t.Size()), shape: shape{kind: linear, stride: 1}}
	p.base = mir.Address{Base: mir.Frame, Disp: int32(g.f.Reserve(int(p.scale)*g.lanes, abi.FrameAlign))}
	var fields []field
	for i, x := range values {
		fields = append(fields, field{offset: int64(i * t.Size()), t: t, value: x})
	}
	return p, fields
}

// interleaved returns the bundle of fields that are sorted into lanes.
func (g *gang) interleaved(values []value) []value {
	if !slices.ContainsFunc(values, func(x value) bool { return !x.uniform || x.parts()[0] != values[0].parts()[0] }) {
		return values
	}
	defer func(mask value) { g.mask = mask }(g.mask)
	g.mask = value{}
	p, fields := g.inFrame(values)
	g.linearStore(p, fields)(p.base, nil)
	return g.loadBundle(p.base, values[0].t, len(values))
}

// sorted undoes interleaved.
func (g *gang) sorted(values []value) []value {
	p, fields := g.inFrame(values)
	g.storeBundle(p.base, values)
	load, _ := g.linearLoad(p, fields)
	return load(p.base)
}

// rearrange replaces the bundles among some values, which stand for the given ones.
func rearrange(values []value, of []*ir.Value, bundles []bundle, change func([]value) []value) {
	for _, b := range bundles {
		var old []value
		for _, v := range b {
			old = append(old, values[slices.Index(of, v)])
		}
		for i, x := range change(old) {
			values[slices.Index(of, b[i])] = x
		}
	}
}
