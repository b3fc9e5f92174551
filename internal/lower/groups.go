package lower

import (
	"github.com/gokiln/kiln/internal/opt/edit"
	"github.com/gokiln/kiln/ir"
)

// groupSizes gives the group of an element kernel by its rank.
var groupSizes = [4][3]int{1: {128, 1, 1}, 2: {32, 8, 1}, 3: {32, 4, 2}}

// mapToGroups makes every kernel a group kernel that works in a launch of several dispatches.
func (l *lowering) mapToGroups(k *ir.Kernel) {
	l.Program.Tile = [3]int{1, 1, 1}
	for _, m := range k.Arrays {
		if m.Space == ir.Shared {
			l.zeroed = append(l.zeroed, m)
		}
	}
	if !l.element {
		l.replacePositions(k.Body, [3]*ir.Value{})
		return
	}
	rank := k.Rank
	k.Rank, k.Grid, k.Group = 0, [3]int{}, groupSizes[rank]
	l.Program.Tile = k.Group
	body := &ir.Block{Values: edit.Take(k.Body)}
	b := &ir.Builder{Kernel: k, Block: k.Body}
	var index [3]*ir.Value
	inside := b.Bool(true)
	for axis := range rank {
		group := b.Convert(ir.I64, b.Add(b.Group(axis), l.base[axis]))
		index[axis] = b.MulAdd(group, b.Int(ir.I64, int64(k.Group[axis])), b.Convert(ir.I64, b.Local(axis)))
		inside = b.And(inside, b.Lt(index[axis], l.extent[axis]))
	}
	b.If(inside, nil, b.Return)
	l.replacePositions(body, index)
	edit.Append(b, body.Values...)
}

// replacePositions rewrites the operations that ask where in the launch a thread is.
func (l *lowering) replacePositions(block *ir.Block, index [3]*ir.Value) {
	edit.Rewrite(l.Kernel, block, func(b *ir.Builder, v *ir.Value) *ir.Value {
		switch v.Op {
		case ir.OpIndex:
			return index[v.Imm]
		case ir.OpExtent:
			return l.extent[v.Imm]
		case ir.OpGroups:
			return b.Convert(ir.U32, l.extent[v.Imm])
		case ir.OpGroup:
			return b.Add(b.Group(int(v.Imm)), l.base[v.Imm])
		}
		return v
	})
}
