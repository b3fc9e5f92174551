package tiles

import "github.com/gokiln/kiln/ir"

var reductions = map[ir.Op]ir.Op{ir.OpTileSum: ir.OpAdd, ir.OpTileMin: ir.OpMin, ir.OpTileMax: ir.OpMax}

// reduce combines within each thread, then within each warp if its lanes are known, and then in shared memory.
func (e *expander) reduce(op ir.Op, dst, x view) {
	along := 0
	if want := swapped(dst.size(), dst.transposed != x.transposed); want == [2]int{x.Rows, 1} {
		along = 1
	}
	kept, s := 1-along, e.spread(x.tile)
	var firsts []slot
	var lists [][]*ir.Value
	for _, first := range s.slots() {
		if first.at[along] != 0 {
			continue
		}
		var values []*ir.Value
		for at := first; at.at[along] < len(s.offsets[along]); at.at[along]++ {
			values = append(values, e.Get(x.slots[s.index(at)]))
		}
		firsts, lists = append(firsts, first), append(lists, values)
	}
	var partials []*ir.Value
	size, lanes := x.size()[along], laneSet{places: 1}
	if size > 1 {
		lanes = e.unit.lanesAlong(e, along, size)
	}
	// So many partial results are left after the shuffles. A thread's first place says which it has.
	_, _, period := e.pattern(along, size)
	peers, peer := period/lanes.places, func(p place) *ir.Value { return e.over(p.base, lanes.places) }
	if e.reducesFragments(x, along) {
		partials = e.acrossFragments(op, lists, along)
		peers, peer = e.peers(along), func(place) *ir.Value { return e.peer(along) }
	} else {
		for _, values := range lists {
			partials = append(partials, e.acrossLanes(op, e.combine(op, values), lanes))
		}
	}
	if peers == 1 && dst.transposed == x.transposed {
		e.setAll(dst.slots, partials)
		return
	}
	length, s := x.size()[kept], e.locate(x.tile)
	cell := e.partialCells(peers, length)
	e.sharedBarrier()
	for i, first := range firsts {
		at := s.place(first)
		e.put(cell(peer(at[along]), at[kept]), partials[i])
	}
	e.sharedBarrier()
	for first := 0; first < length && peers > 1; first += e.threads {
		// Only one thread may do each, since the result takes the place of a partial.
		at := place{e.threadNumber(), first}
		e.If(e.Lt(at.base, e.u32(min(length, e.threads))), func() {
			values := make([]*ir.Value, peers)
			for i := range values {
				values[i] = e.read(x.Elem, cell(e.u32(i), at))
			}
			e.put(cell(e.u32(0), at), e.combine(op, values))
		}, nil)
	}
	e.sharedBarrier()
	s = e.locate(dst.tile)
	for i, at := range s.slots() {
		e.Set(dst.slots[i], e.read(x.Elem, cell(e.u32(0), swapped(s.place(at), dst.transposed != x.transposed)[kept])))
	}
}

// combine folds values as a tree, whose branches do not wait for each other.
func (e *expander) combine(op ir.Op, values []*ir.Value) *ir.Value {
	if len(values) == 1 {
		return values[0]
	}
	half := len(values) / 2
	return e.Op(op, e.combine(op, values[:half]), e.combine(op, values[half:]))
}

// A laneSet is the lanes of a subgroup that can combine what they hold along an axis by shuffles.
type laneSet struct {
	lane   *ir.Value
	bits   []int // in which their numbers differ
	places int   // neighbours that they hold between them
}

func (e *expander) acrossLanes(op ir.Op, x *ir.Value, lanes laneSet) *ir.Value {
	for _, bit := range lanes.bits {
		x = e.Op(op, x, e.Op(ir.OpSubgroupShuffle, x, e.Op(ir.OpXor, lanes.lane, e.u32(bit))))
	}
	return x
}

// partialCells makes room for each peer's partial results. All of a kernel's reductions use the same.
func (e *expander) partialCells(peers, length int) func(peer *ir.Value, at place) position {
	const size = 4
	if e.partials == nil {
		e.partials = e.array(ir.U32, 0)
	}
	stride := length | 1 // odd, for the sake of the banks
	e.partials.Count = max(e.partials.Count, int64(peers*stride))
	return func(peer *ir.Value, at place) position {
		return position{e.partials, e.Add(e.times(peer, stride), at.base), size, at.offset * size}
	}
}
