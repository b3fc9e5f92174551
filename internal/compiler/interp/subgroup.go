package interp

import (
	"github.com/gokiln/kiln/internal/compiler/arith"
	"github.com/gokiln/kiln/ir"
)

var reductions = map[ir.Op]ir.Op{
	ir.OpSubgroupSum: ir.OpAdd, ir.OpSubgroupPrefixSum: ir.OpAdd, ir.OpSubgroupMin: ir.OpMin, ir.OpSubgroupMax: ir.OpMax,
	ir.OpSubgroupAny: ir.OpOr, ir.OpSubgroupAll: ir.OpAnd, ir.OpSubgroupBallot: ir.OpOr,
}

// exchange carries out a subgroup operation. Sums go from the lowest lane up.
func exchange(in *instruction, lanes []*Thread) {
	v := in.source
	if v.Op == ir.OpSubgroupShuffle {
		for i := range lanes {
			r := lanes[i].registers
			r[in.to] = 0x0101010101010101 * unstored & arith.Mask(v.Type)
			if from := r[in.y] % r[regLanes]; from < uint64(len(lanes)) {
				r[in.to] = lanes[from].registers[in.x]
			}
		}
		return
	}
	combine := arith.For(reductions[v.Op], v.Type, v.Type)
	var total uint64
	for i := range lanes {
		r := lanes[i].registers
		r[in.to] = total
		x := r[in.x]
		if v.Op == ir.OpSubgroupBallot {
			x <<= i
		}
		if i > 0 {
			x = combine(total, x, 0)
		}
		total = x
	}
	if v.Op != ir.OpSubgroupPrefixSum {
		for i := range lanes {
			lanes[i].registers[in.to] = total
		}
	}
}
