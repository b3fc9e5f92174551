package opt

import (
	"math/bits"

	"github.com/gokiln/kiln/internal/compiler/edit"
	"github.com/gokiln/kiln/internal/compiler/linear"
	"github.com/gokiln/kiln/ir"
)

// AlignAccesses notes how far loads and stores are aligned because their indices are multiples of a power of two,
// as the counter of an unrolled loop is, or the start of a slice that a loop advances. It serves the buffers whose own alignment is known.
func (o *Optimizer) AlignAccesses(k *ir.Kernel) {
	factors := findFactors(k)
	for v := range k.Body.All() {
		if (v.Op == ir.OpLoad || v.Op == ir.OpStore) && o.Aligned[v.Mem] {
			v.Imm = max(v.Imm, uint64(factorOf(factors.of(v.Args[0])*v.Scale|v.Offset)))
		}
	}
}

// factorOf returns the greatest power of two that divides n, up to the most alignment that is of use.
func factorOf(n int64) int64 { return 1 << bits.TrailingZeros64(uint64(n|maxVectorBytes)) }

// A factorTable has a power of two that divides each integer. One that is not in it yet may have any.
type factorTable map[*ir.Value]int64

//go:noinline
func (t factorTable) of(v *ir.Value) int64 {
	switch {
	case !scalarInt(v.Type) || v.Op == ir.OpParam:
		return 1
	case isConst(v):
		return factorOf(int64(v.Imm))
	case t[v] == 0:
		return maxVectorBytes
	}
	return t[v]
}

// findFactors hopes for the best of what loops carry, and lowers the factors until they all hold.
func findFactors(k *ir.Kernel) factorTable {
	t, settled := factorTable{}, false
	lower := func(v *ir.Value, factor int64) {
		if factor < t.of(v) {
			t[v], settled = factor, settled && v.Op != ir.OpCarried
		}
	}
	var walk func(block *ir.Block, owner, loop *ir.Value)
	walk = func(block *ir.Block, owner, loop *ir.Value) {
		for _, v := range block.Values {
			for i, to := range edit.Receivers(v, owner, loop) {
				lower(to, t.of(v.Args[i]))
			}
			for _, inner := range v.Blocks {
				walk(inner, v, edit.Innermost(v, loop))
			}
			if scalarInt(v.Type) {
				lower(v, t.compute(v))
			}
		}
	}
	for !settled {
		settled = true
		walk(k.Body, nil, nil)
	}
	return t
}

// compute holds also where the arithmetic wraps around, since that takes away a greater power of two.
func (t factorTable) compute(v *ir.Value) int64 {
	switch v.Op {
	case ir.OpConvert, ir.OpNeg:
		return t.of(v.Args[0])
	case ir.OpAdd, ir.OpSub, ir.OpMin, ir.OpMax:
		return min(t.of(v.Args[0]), t.of(v.Args[1]))
	case ir.OpSelect:
		return min(t.of(v.Args[1]), t.of(v.Args[2]))
	case ir.OpAnd:
		return max(t.of(v.Args[0]), t.of(v.Args[1]))
	case ir.OpMul:
		return factorOf(t.of(v.Args[0]) * t.of(v.Args[1]))
	case ir.OpShl:
		return factorOf(t.of(v.Args[0]) * max(linear.Multiplier(v), 1))
	}
	return 1
}
