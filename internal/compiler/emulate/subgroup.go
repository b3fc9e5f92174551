package emulate

import "github.com/gokiln/kiln/ir"

const maxLanes = 64

func (x num) shuffle(lane num) num { return x.op(ir.OpSubgroupShuffle, lane) }

func (b *builder) subgroup(op ir.Op, args []num) num {
	x := args[0]
	switch {
	case op == ir.OpSubgroupShuffle:
		return shuffleWords(x, args[1])
	case op == ir.OpSubgroupAny:
		return x.op(ir.OpSubgroupBallot).nonZero()
	case op == ir.OpSubgroupAll:
		return x.not().op(ir.OpSubgroupBallot).isZero()
	case op == ir.OpSubgroupBallot:
		return b.reduce(ir.OpOr, x.to(ir.U64).shlBy(b.num(b.Lane())))
	case x.Type.Bits() < 32:
		return x.to(widened(x.Type)).op(op).to(x.Type)
	case op == ir.OpSubgroupPrefixSum:
		return b.prefixSum(x)
	case op == ir.OpSubgroupMin:
		return b.reduce(ir.OpMin, x)
	case op == ir.OpSubgroupMax:
		return b.reduce(ir.OpMax, x)
	}
	return b.reduce(ir.OpAdd, x)
}

// shuffleWords moves any scalar as u32s.
func shuffleWords(x, lane num) num {
	switch t := x.Type; {
	case t == ir.U32:
		return num{}
	case t.Bits() == 64:
		low, high := x.bits().halves()
		return joinHalves(low.shuffle(lane), high.shuffle(lane)).as(t)
	}
	word := x.Type.Unsigned()
	return x.recast(word).to(ir.U32).shuffle(lane).to(word).recast(x.Type)
}

// doubling applies step at each power of two below the subgroup's size. The steps are written
// out, because the size is a constant to the driver, which then drops the conditions.
func (b *builder) doubling(x num, step func(x, distance num) num) num {
	lanes, group := b.num(b.Lanes()), b.kernel.Group
	for d := 1; d < min(maxLanes, group[0]*group[1]*group[2]); d *= 2 {
		x = lanes.int(d).lt(lanes).branch(func() []num { return []num{step(x, lanes.int(d))} }, x)[0]
	}
	return x
}

func (b *builder) reduce(op ir.Op, x num) num {
	lane, lanes := b.num(b.Lane()), b.num(b.Lanes())
	threads := b.kernel.Group[0] * b.kernel.Group[1] * b.kernel.Group[2]
	if threads%maxLanes == 0 {
		return b.doubling(x, func(x, distance num) num { return x.op(op, x.shuffle(lane.xor(distance))) })
	}
	// A lane with no partner keeps its value, and then only the first is sure to have met all.
	present := lanes.int(threads).sub(b.num(b.Subgroup()).mul(lanes))
	return b.doubling(x, func(x, distance num) num {
		partner := lane.xor(distance)
		return partner.lt(present).choose(x.op(op, x.shuffle(partner)), x)
	}).shuffle(lane.int(0))
}

func (b *builder) prefixSum(x num) num {
	lane := b.num(b.Lane())
	inclusive := b.doubling(x, func(x, distance num) num {
		return distance.le(lane).choose(x.shuffle(lane.sub(distance)).add(x), x)
	})
	return lane.isZero().choose(x.raw(0), inclusive.shuffle(lane.plus(-1)))
}
