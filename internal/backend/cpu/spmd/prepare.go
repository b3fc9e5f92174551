package spmd

import (
	"slices"

	"github.com/gokiln/kiln/internal/backend/cpu/mir"
	"github.com/gokiln/kiln/internal/compiler/arith"
	"github.com/gokiln/kiln/internal/compiler/edit"
	"github.com/gokiln/kiln/ir"
)

// IsNative reports whether an instruction is translated as it stands.
func IsNative(v *ir.Value, can mir.Abilities) bool {
	if isHalfCast(v) {
		return can.ConvertsHalves
	}
	t := v.Type
	for _, arg := range append(v.Args[:len(v.Args):len(v.Args)], v) {
		if arg.Type.Lanes() > 1 || arg.Type.IsFloat() && arg.Type.Bits() < 32 {
			return false
		}
	}
	if len(v.Args) > 0 && (t == ir.Void || v.Op.Compares()) {
		t = v.Args[len(v.Args)-1].Type
	}
	wide := t.Bits() >= 32
	switch v.Op {
	case ir.OpLoad, ir.OpStore, ir.OpSelect, ir.OpEq, ir.OpNe, ir.OpUniform:
		return t != ir.Bool || v.Op == ir.OpUniform
	case ir.OpConvert:
		return t != ir.Bool && v.Args[0].Type != ir.Bool
	case ir.OpNot:
		return wide || t == ir.Bool
	case ir.OpNeg, ir.OpAdd, ir.OpSub, ir.OpMul, ir.OpMulHigh, ir.OpDiv, ir.OpShl, ir.OpShr,
		ir.OpSubgroupSum, ir.OpSubgroupMin, ir.OpSubgroupMax, ir.OpSubgroupShuffle, ir.OpSubgroupPrefixSum:
		return wide
	case ir.OpAbs:
		return wide && (t.IsFloat() || t.IsSigned())
	case ir.OpRem:
		return wide && t.IsInt()
	case ir.OpPopCount, ir.OpTrailingZeros:
		return t == ir.U32
	case ir.OpRecip, ir.OpRsqrt, ir.OpExp, ir.OpExp2, ir.OpLog, ir.OpLog2, ir.OpSin, ir.OpCos, ir.OpTanh, ir.OpPow,
		ir.OpLeadingZeros, ir.OpBitReverse, ir.OpDot4, ir.OpSubgroupAny, ir.OpSubgroupAll:
		return false
	}
	return true
}

// maxOffset bounds the scales and offsets that stay in an access, so that no displacement overflows.
const maxOffset = 1 << 20

// prepareAccesses gives every access an index that is an i32 or has 64 bits, with constants moved
// to its offset, so that neighbouring accesses share it.
//
// Where memories are small, so is the index of an active lane, and its low 32 bits are as good as all.
func (c *compiler) prepareAccesses() {
	c.findGranules()
	edit.Rewrite(c.kernel, c.kernel.Body, func(b *ir.Builder, v *ir.Value) *ir.Value {
		if !edit.Accesses(v) {
			return v
		}
		index := v.Args[0]
		if v.Scale == 0 {
			index, v.Scale = b.Int(ir.I32, 0), 1
		}
		if v.Scale < 0 || v.Scale > maxOffset || max(v.Offset, -v.Offset) > maxOffset {
			index = b.MulAdd(b.Convert(ir.I64, index), b.Int(ir.I64, v.Scale), b.Int(ir.I64, v.Offset))
			v.Scale, v.Offset = 1, 0
		}
		small := c.small(v.Mem)
		if index.Type.Bits() < 32 || !small {
			index = b.Convert(either(small, ir.I32, ir.I64), index)
		}
		v.Args[0] = peel(v, index, small)
		if granule := c.granules[v.Mem]; granule > 0 && int64(edit.Accessed(v).Size()) > granule {
			splitConstant(b, v, granule)
			return nil
		}
		return v
	})
}

//go:noinline
func (c *compiler) small(m *ir.Memory) bool { return m.Space != ir.Buffer || !c.options.AnySize }

// peel moves what is added to an index into the access's offset.
func peel(access, index *ir.Value, small bool) *ir.Value {
	for {
		switch index.Op {
		case ir.OpConvert:
			if from := index.Args[0].Type; !wordSized(from) || from.Bits() > index.Type.Bits() || from.Bits() == 32 && !small {
				return index
			}
		case ir.OpAdd:
			n := arith.Extend(index.Type.Signed(), index.Args[1].Imm)
			offset := access.Offset + n*access.Scale
			if index.Args[1].Op != ir.OpConst || n < -maxOffset || n > maxOffset || max(offset, -offset) > maxOffset {
				return index
			}
			access.Offset = offset
		default:
			return index
		}
		index = index.Args[0]
	}
}

func storesConstant(v *ir.Value) bool { return v.Op == ir.OpStore && v.Args[1].Op == ir.OpConst }

// findGranules chooses the bytes of a private array that each lane has side by side: as many as its widest access.
func (c *compiler) findGranules() {
	c.granules = map[*ir.Memory]int64{}
	for v := range c.kernel.Body.All() {
		if edit.Accesses(v) && v.Mem.Space == ir.Private {
			c.granules[v.Mem] = max(c.granules[v.Mem], either(storesConstant(v), 1, int64(edit.Accessed(v).Size())))
		}
	}
}

// splitConstant stores a constant in pieces. Arrays are zeroed in wider pieces than they are used in.
func splitConstant(b *ir.Builder, store *ir.Value, size int64) {
	for at := int64(0); at < int64(store.Args[1].Type.Size()); at += size {
		piece := *store
		piece.Offset, piece.Imm = store.Offset+at, 0
		piece.Args = []*ir.Value{store.Args[0], b.Kernel.Const(arith.Unsigned(size), store.Args[1].Imm>>(8*at))}
		b.Emit(piece)
	}
}

func (c *compiler) findBitTests() {
	c.bitTests = map[*ir.Value]bool{}
	for v := range c.kernel.Body.All() {
		if (v.Op == ir.OpEq || v.Op == ir.OpNe) && v.Args[1].Op == ir.OpConst && v.Args[1].Imm == 0 {
			x := v.Args[0]
			for x.Op == ir.OpConvert {
				x = x.Args[0]
			}
			c.bitTests[x] = x.Op == ir.OpAnd
		}
	}
}

// maxGroup is the most accesses that are made together.
const maxGroup = 32

// A group is the loads, or the stores, of fields of one element.
type group struct {
	accesses []*ir.Value
	passed   []*ir.Value // the stores to that element that are made after the first load
}

// groupAccesses finds groups. Their loads are all made at the first of them and their stores at the
// last, past nothing that bears on them.
func (c *compiler) groupAccesses(block *ir.Block) {
	var open []*group
	closeIf := func(ends func(*group) bool) {
		open = slices.DeleteFunc(open, func(g *group) bool {
			if !ends(g) {
				return false
			}
			c.groups[g.accesses[either(g.accesses[0].Op == ir.OpLoad, 0, len(g.accesses)-1)]] = g.accesses
			return true
		})
	}
	for _, v := range block.Values {
		for _, inner := range v.Blocks {
			c.groupAccesses(inner)
		}
		switch {
		case v.Op.Pure(), c.isPatch(v):
		case v.Op == ir.OpLoad || v.Op == ir.OpStore:
			full := len(open) == maxGroup
			closeIf(func(g *group) bool { return full || len(g.accesses) == maxGroup || !g.passes(v) })
			at := slices.IndexFunc(open, func(g *group) bool { return g.accesses[0].Op == v.Op && sameElement(g.accesses[0], v) })
			if at < 0 {
				at, open = len(open), append(open, &group{passed: waiting(open, v)})
			}
			open[at].accesses = append(open[at].accesses, v)
		default:
			closeIf(func(*group) bool { return true })
		}
	}
}

// waiting returns the stores to v's element that have yet to be made.
func waiting(open []*group, v *ir.Value) []*ir.Value {
	for _, g := range open {
		if g.accesses[0].Op == ir.OpStore && sameElement(g.accesses[0], v) {
			return slices.Clone(g.accesses)
		}
	}
	return nil
}

func sameElement(a, b *ir.Value) bool {
	return a.Mem == b.Mem && a.Args[0] == b.Args[0] && a.Scale == b.Scale
}

// passes reports whether the group may reach past an access, or take it in.
func (g *group) passes(v *ir.Value) bool {
	first := g.accesses[0]
	overlaps := func(other *ir.Value) bool {
		return v.Offset < other.Offset+int64(edit.Accessed(other).Size()) && other.Offset < v.Offset+int64(edit.Accessed(v).Size())
	}
	switch {
	case v.Flags.Has(ir.Unaliased), first.Flags.Has(ir.Unaliased), v.Mem != first.Mem && (v.Mem.Space != ir.Buffer || first.Mem.Space != ir.Buffer):
		return true
	case !sameElement(v, first):
		return v.Op == ir.OpLoad && first.Op == ir.OpLoad
	case first.Op == ir.OpStore:
		return !slices.ContainsFunc(g.accesses, overlaps)
	case v.Op == ir.OpStore:
		g.passed = append(g.passed, v)
		return len(g.passed) < maxGroup
	}
	return !slices.ContainsFunc(g.passed, overlaps)
}
