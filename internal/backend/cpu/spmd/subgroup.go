package spmd

import (
	"math"

	"github.com/gokiln/kiln/internal/backend/cpu/mir"
	"github.com/gokiln/kiln/internal/compiler/arith"
	"github.com/gokiln/kiln/ir"
)

// In a kernel that uses subgroups, a gang is one subgroup.

func (g *gang) subgroup(v *ir.Value) value {
	x := g.get(v.Args[0])
	switch v.Op {
	case ir.OpSubgroupBallot:
		if g.lanes == 1 {
			return scalar(ir.U64, g.sel.Extend(ir.U32, x.scalar))
		}
		return g.laneBits(g.active(x))
	case ir.OpSubgroupShuffle:
		return g.shuffle(x, g.and(g.get(v.Args[1]), uint64(g.options.Lanes-1)), g.shape(v).uniform())
	case ir.OpSubgroupPrefixSum:
		return g.prefixSum(x)
	case ir.OpSubgroupMin:
		return g.reduce(ir.OpMin, x)
	case ir.OpSubgroupMax:
		return g.reduce(ir.OpMax, x)
	}
	return g.reduce(ir.OpAdd, x)
}

// identity returns the operand that leaves the other as it is.
func (g *gang) identity(op ir.Op, t ir.Type) value {
	least := either(t.IsSigned(), uint64(1)<<(t.Bits()-1), 0)
	switch {
	case t.IsFloat() && op == ir.OpAdd:
		return g.float(t, math.Copysign(0, -1))
	case t.IsFloat():
		return g.float(t, math.Inf(either(op == ir.OpMin, 1, -1)))
	case op == ir.OpMin:
		return g.constant(t, least-1)
	case op == ir.OpMax:
		return g.constant(t, least)
	}
	return g.constant(t, either(op == ir.OpAnd, arith.Mask(t), 0))
}

// orIdentity returns the parts of x, with op's identity in the lanes that are not active.
func (g *gang) orIdentity(op ir.Op, x value) []mir.Reg {
	if g.masked() {
		x = g.choose(g.mask, x, g.identity(op, x.t))
	}
	return g.spread(x)
}

// onPart applies an operator to single registers.
func (g *gang) onPart(op ir.Op, t ir.Type, x, y mir.Reg) mir.Reg {
	return g.vectorOp(op, []value{g.repeat(t, x), g.repeat(t, y)}).parts()[0]
}

// reduce combines the active lanes: first the parts, and then each lane with ever nearer ones.
func (g *gang) reduce(op ir.Op, x value) value {
	if g.lanes == 1 {
		return x
	}
	parts := g.orIdentity(op, x)
	for len(parts) > 1 {
		parts = append(parts[2:len(parts):len(parts)], g.onPart(op, x.t, parts[0], parts[1]))
	}
	if x.t == ir.F32 && op != ir.OpAdd {
		return g.floatExtreme(op, parts[0])
	}
	return g.asUniform(g.repeat(x.t, g.combineLanes(op, x.t, parts[0])))
}

// floatExtreme reduces one part of float32s as integers of the same order. Go's rules for NaN and
// for zeros take several instructions, and each step waits for the last.
func (g *gang) floatExtreme(op ir.Op, part mir.Reg) value {
	// Flipping all but the sign of a negative number leads from either order to the other.
	reorder := func(x value) value { return g.op(ir.OpXor, x, g.and(g.shr(x, 31), math.MaxInt32)) }
	x := g.vector(ir.F32, g.repeat(ir.F32, part))
	winner := g.int(ir.I32, either[int64](op == ir.OpMax, math.MaxInt32, math.MinInt32)) // the bits of a NaN, once reordered
	keys := g.choose(g.op(ir.OpNe, x, x), winner, reorder(x.as(ir.I32)))
	best := g.vector(ir.I32, g.repeat(ir.I32, g.combineLanes(op, ir.I32, keys.parts()[0])))
	return g.asUniform(reorder(best).as(ir.F32))
}

// combineLanes returns a part whose lanes all have the result for the whole of this one.
func (g *gang) combineLanes(op ir.Op, t ir.Type, all mir.Reg) mir.Reg {
	for distance := g.perVector / 2; distance >= t.Size()/4; distance /= 2 {
		all = g.onPart(op, t, all, g.sel.Permute(all, g.table(4, func(n int) int64 { return int64(n ^ distance) })))
	}
	return all
}

// prefixSum scans each part by doubling, and adds the totals of the parts before it.
func (g *gang) prefixSum(x value) value {
	if g.lanes == 1 {
		return g.constant(x.t, 0)
	}
	size := x.t.Size()
	words := size / 4 // in a lane
	add := func(a, b mir.Reg) mir.Reg { return g.onPart(ir.OpAdd, x.t, a, b) }
	// from gives each lane that which source names, or zero if that is negative.
	from := func(part mir.Reg, source func(lane int) int) mir.Reg {
		moved := g.sel.Permute(part, g.table(4, func(n int) int64 { return int64(source(n/words)*words + n%words) }))
		if source(0) >= 0 {
			return moved
		}
		return g.onPart(ir.OpAnd, ir.U32, moved, g.table(4, func(n int) int64 { return either[int64](source(n/words) < 0, 0, -1) }))
	}
	parts, before, lanes := g.orIdentity(ir.OpAdd, x), mir.None, g.vectorBytes/size
	return g.build(x.t, func(i int) mir.Reg {
		sums := parts[i]
		for bytes := size; bytes < 16; bytes *= 2 { // within quads, which is quicker
			sums = add(sums, g.sel.ShuffleBytes(sums, g.table(1, func(n int) int64 { return int64(either(n%16 < bytes, 0x80, n%16-bytes)) })))
		}
		for run := 16 / size; run < lanes; run *= 2 { // every other run gets the total of the one before it
			sums = add(sums, from(sums, func(lane int) int { return either(lane&run == 0, -1, lane&^(run-1)-1) }))
		}
		total := from(sums, func(int) int { return lanes - 1 })
		var lower mir.Reg
		if x.t.IsInt() {
			lower = g.onPart(ir.OpSub, x.t, sums, parts[i])
		} else {
			lower = from(sums, func(lane int) int { return lane - 1 })
		}
		if before != mir.None {
			total, lower = add(before, total), add(before, lower)
		}
		before = total
		return lower
	})
}

func (g *gang) shuffle(x, lane value, uniform bool) value {
	switch at, constant := g.bitsOf(lane); {
	case x.uniform:
		return x
	case uniform && constant && x.t.IsFloat():
		size := uint64(x.t.Size())
		part, first := at*size/uint64(g.vectorBytes), at*size%uint64(g.vectorBytes)/4
		return g.repeat(x.t, g.sel.Permute(g.spread(x)[part], g.table(4, func(n int) int64 { return int64(first + uint64(n)%(size/4)) })))
	case uniform:
		return g.loadUniform(x.t, g.indexed(g.stash(x), lane, int64(x.t.Size())), false)
	case x.t.Bits() == 64:
		bits := g.vector(ir.U64, x)
		half := func(x value) value { return g.convert(ir.U64, g.shuffle(g.convert(ir.U32, x), lane, false)) }
		return g.op(ir.OpOr, half(bits), g.shl(half(g.shr(bits, 32)), 32)).as(x.t)
	}
	// Each part of x is permuted for all lanes, and each bit of the part's number then chooses between two.
	indices := g.spread(lane)
	var candidates []value
	for _, part := range g.spread(x) {
		candidates = append(candidates, g.build(x.t, func(i int) mir.Reg { return g.sel.Permute(part, indices[i]) }))
	}
	for bit := g.perVector; len(candidates) > 1; bit *= 2 {
		even := g.op(ir.OpEq, g.and(g.vector(ir.U32, lane), uint64(bit)), g.int(ir.U32, 0))
		for i := range len(candidates) / 2 {
			candidates[i] = g.choose(even, candidates[2*i], candidates[2*i+1])
		}
		candidates = candidates[:len(candidates)/2]
	}
	return candidates[0]
}
