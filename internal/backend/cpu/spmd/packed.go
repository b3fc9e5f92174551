package spmd

import (
	"slices"

	"github.com/gokiln/kiln/internal/backend/cpu/mir"
	"github.com/gokiln/kiln/internal/compiler/arith"
	"github.com/gokiln/kiln/ir"
)

// Narrow integers are held in lanes of 32 bits like any other. But where all the way from loads of
// narrow data to a store can be gone in lanes of 8 or 16 bits, the store goes it again in those,
// with a quarter or half of the instructions. The wide ones are then dead, and package mir drops them.
//
// A packed lane has the low bits of its number. That is enough for sums and products. Other
// operators need the number itself, and so an interval that fits. A packed bool is all ones or all zeros.

// A packer computes values in lanes of one size. A result of nil says that it cannot.
type packer struct {
	*gang
	size  int // bytes in a lane
	lane  ir.Type
	known map[*ir.Value][]mir.Reg
}

// maxPacked bounds the instructions that one store computes again.
const maxPacked = 400

// packedParts returns how many vectors the gang takes in lanes of a size, or 0 if it does not fill them.
func (g *gang) packedParts(size int) int { return g.lanes * size / g.vectorBytes }

// loadPacked loads neighbours in each size of lane that holds them. Most of that is never used.
func (g *gang) loadPacked(v *ir.Value, a mir.Address) {
	var bySize [3][]mir.Reg
	for size := v.Type.Size(); size <= 2; size++ {
		for i := range g.packedParts(size) {
			from := a.Plus(i * g.vectorBytes * v.Type.Size() / size)
			if size == v.Type.Size() {
				bySize[size] = append(bySize[size], g.sel.LoadVector(ir.U32, from, mir.None))
			} else {
				bySize[size] = append(bySize[size], g.sel.LoadWidened(v.Type, from))
			}
		}
	}
	g.packedLoads[v] = bySize
}

// storePacked stores a narrow field of all lanes side by side, if they fill whole quads.
func (g *gang) storePacked(a mir.Address, f field) bool {
	to := f.t.Size()
	if f.source == nil || to >= 4 || g.vectors == 1 || g.lanes*to%16 != 0 {
		return false
	}
	size, parts := 4, g.spread(f.value)
	for _, narrower := range []int{2, 1} {
		if narrower >= to && g.packedParts(narrower) > 0 {
			p := &packer{g, narrower, arith.Unsigned(int64(narrower)), map[*ir.Value][]mir.Reg{}}
			if packed := p.get(f.source); packed != nil {
				size, parts = narrower, packed
			}
		}
	}
	if size > to {
		parts = g.squeeze(parts, size, to, g.interval(f.source).fits(f.t.Unsigned()))
	}
	if bytes := g.lanes * to; bytes < g.vectorBytes {
		for quad := range bytes / 16 {
			g.sel.StoreQuad(a.Plus(16*quad), parts[0], quad)
		}
		return true
	}
	for i, part := range parts {
		g.sel.StoreVector(ir.U32, a.Plus(i*g.vectorBytes), part, mir.None)
	}
	return true
}

// squeeze keeps the low bytes of each lane. Clean says that the others are zeros already.
func (g *gang) squeeze(parts []mir.Reg, from, to int, clean bool) []mir.Reg {
	parts = slices.Clone(parts)
	for i := 0; i < len(parts) && !clean; i++ {
		parts[i] = g.sel.Vector(ir.OpAnd, ir.U32, parts[i], g.f.Splat(from, 1<<(8*to)-1), mir.None)
	}
	for size := from; size > to; size /= 2 {
		var halved []mir.Reg
		for pair := range slices.Chunk(parts, 2) {
			halved = append(halved, g.sel.Pack(arith.Unsigned(int64(size)), pair[0], pair[len(pair)-1]))
		}
		parts = halved
	}
	if g.quads() == 1 {
		return parts
	}
	// Each quad now has a piece of every vector that went into it.
	piece := 4 * to / from
	order := g.table(4, func(n int) int64 { return int64(n/piece%g.quads()*4 + n/piece/g.quads()*piece + n%piece) })
	for i, part := range parts {
		parts[i] = g.sel.Permute(part, order)
	}
	return parts
}

func (p *packer) get(v *ir.Value) []mir.Reg {
	parts, ok := p.known[v]
	if !ok && len(p.known) < maxPacked && (v.Type.IsInt() || v.Type == ir.Bool) {
		p.known[v] = nil
		parts = p.compute(v)
		p.known[v] = parts
	}
	return parts
}

func (p *packer) splat(n int64) []mir.Reg {
	return slices.Repeat([]mir.Reg{p.f.Splat(p.size, uint64(n))}, p.packedParts(p.size))
}

// broadcast fills the lanes with a scalar.
func (p *packer) broadcast(x value) []mir.Reg {
	if x.t == ir.Bool {
		x = p.gang.op(ir.OpNeg, x.as(ir.U32))
	}
	word := p.times(p.and(x.as(ir.U32), arith.Mask(p.lane)), int64(arith.Mask(ir.U32)/arith.Mask(p.lane)))
	return p.spread(word)[:p.packedParts(p.size)]
}

// op applies an operator to lanes that are taken as t.
func (p *packer) op(op ir.Op, t ir.Type, args ...[]mir.Reg) []mir.Reg {
	if t == ir.Void || slices.ContainsFunc(args, func(arg []mir.Reg) bool { return arg == nil }) {
		return nil
	}
	parts := make([]mir.Reg, len(args[0]))
	for i := range parts {
		x, y, z := args[0][i], args[1][i], args[len(args)-1][i]
		if op == ir.OpAnd || op == ir.OpOr || op == ir.OpXor {
			parts[i] = p.sel.Vector(op, ir.U32, x, y, mir.None)
		} else if parts[i] = p.sel.Packed(op, t, x, y, z); parts[i] == mir.None {
			return nil
		}
	}
	return parts
}

func (p *packer) not(x []mir.Reg) []mir.Reg { return p.op(ir.OpXor, p.lane, x, p.splat(-1)) }

// exact returns the type of lane in which all the values are themselves, or Void.
func (p *packer) exact(values ...*ir.Value) ir.Type {
	for _, t := range []ir.Type{p.lane, p.lane.Signed()} {
		if !slices.ContainsFunc(values, func(v *ir.Value) bool { return !p.interval(v).fits(t) }) {
			return t
		}
	}
	return ir.Void
}

func (p *packer) compute(v *ir.Value) []mir.Reg {
	switch {
	case p.shape(v).uniform():
		return p.broadcast(p.gang.get(v))
	case v.Op == ir.OpLoad:
		return p.packedLoads[v][p.size]
	case !v.Op.Pure() || len(v.Args) == 0:
		return nil
	}
	last := v.Args[len(v.Args)-1]
	x, y := p.get(v.Args[0]), p.get(last)
	n, constant := last.Int()
	shifts := constant && 0 < n && n < int64(p.lane.Bits())
	switch op := v.Op; {
	case op == ir.OpConvert, op == ir.OpBitcast:
		return p.truncate(v.Type, last, x)
	case op == ir.OpAdd, op == ir.OpSub, op == ir.OpMul, op == ir.OpAnd, op == ir.OpOr, op == ir.OpXor, op == ir.OpShl && shifts:
		return p.op(op, p.lane, x, y)
	case op == ir.OpNot:
		return p.not(x)
	case op == ir.OpNeg:
		return p.op(ir.OpSub, p.lane, p.splat(0), x)
	case op == ir.OpAbs && p.interval(last).fits(p.lane.Signed()):
		return p.op(ir.OpMax, p.lane.Signed(), x, p.op(ir.OpSub, p.lane, p.splat(0), x))
	case op == ir.OpSelect:
		return p.op(op, p.lane, x, p.get(v.Args[1]), y)
	case op == ir.OpMin, op == ir.OpMax, op == ir.OpShr && shifts:
		return p.op(op, p.exact(v.Args...), x, y)
	case op.Compares() && last.Type.IsInt():
		return p.compare(op, p.exact(v.Args...), x, y)
	case op == ir.OpDiv && constant && p.exact(v.Args...) == ir.U16:
		return p.quotient(x, p.interval(v.Args[0]).hi, n)
	}
	return nil
}

// truncate converts an integer. Only a byte in a lane of 16 bits has any to lose.
func (p *packer) truncate(to ir.Type, from *ir.Value, x []mir.Reg) []mir.Reg {
	switch {
	case to.Size() >= p.size || p.interval(from).fits(to):
		return x
	case to.IsSigned():
		return p.op(ir.OpShr, ir.I16, p.op(ir.OpShl, ir.I16, x, p.splat(8)), p.splat(8))
	}
	return p.op(ir.OpAnd, p.lane, x, p.splat(0xff))
}

func (p *packer) compare(op ir.Op, t ir.Type, x, y []mir.Reg) []mir.Reg {
	switch op {
	case ir.OpNe:
		return p.not(p.op(ir.OpEq, t, x, y))
	case ir.OpLt:
		return p.not(p.compare(ir.OpLe, t, y, x))
	case ir.OpLe:
		return p.op(ir.OpEq, t, p.op(ir.OpMin, t, x, y), x)
	}
	return p.op(op, t, x, y)
}

// quotient divides numbers of up to most by d, if a reciprocal of 16 bits is exact for them all.
func (p *packer) quotient(x []mir.Reg, most, d int64) []mir.Reg {
	for shift := 0; shift < 16 && d > 1; shift++ {
		one := int64(1) << (16 + shift)
		if m := (one + d - 1) / d; m < 1<<16 && (m*d-one)*most < one {
			high := p.op(ir.OpMulHigh, ir.U16, x, p.splat(m))
			if shift == 0 {
				return high
			}
			return p.op(ir.OpShr, ir.U16, high, p.splat(int64(shift)))
		}
	}
	return nil
}
