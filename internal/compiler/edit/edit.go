// Package edit holds what passes over the IR have in common: replacing values, copying and
// building code, and knowing what a conditional or loop holds.
package edit

import (
	"slices"

	"github.com/gokiln/kiln/ir"
)

// Replacements says which values stand for which.
type Replacements struct{ to Table[*ir.Value] }

// Set makes to stand for v.
//
//go:noinline
func (r *Replacements) Set(v, to *ir.Value) {
	if v != to {
		r.to.Set(v, to)
	}
}

// Get returns what stands for v, which may be v.
func (r *Replacements) Get(v *ir.Value) *ir.Value {
	last := v
	for next := r.to.Get(last); next != nil; next = r.to.Get(last) {
		last = next
	}
	for v != last {
		next := r.to.Get(v)
		r.to.Set(v, last)
		v = next
	}
	return last
}

// Release forgets all replacements, and lets another table have their memory.
func (r *Replacements) Release() { r.to.Release() }

// Args replaces v's operands.
func (r *Replacements) Args(v *ir.Value) {
	for i, arg := range v.Args {
		if r.to.Get(arg) != nil {
			v.Args[i] = r.Get(arg)
		}
	}
}

// Block replaces the operands of everything in block.
func (r *Replacements) Block(block *ir.Block) {
	if r.to.items == nil {
		return
	}
	for v := range block.All() {
		r.Args(v)
	}
}

// Rewrite offers visit each instruction, inner blocks first, with b at its place. What visit
// emits comes before the instruction. It returns the instruction to keep it, another value to
// replace it, or nil to drop it.
func Rewrite(k *ir.Kernel, block *ir.Block, visit func(b *ir.Builder, v *ir.Value) *ir.Value) {
	var replaced Replacements
	defer replaced.Release()
	var walk func(*ir.Block)
	walk = func(block *ir.Block) {
		b := &ir.Builder{Kernel: k, Block: block}
		for _, v := range Take(block) {
			replaced.Args(v)
			for _, inner := range v.Blocks {
				walk(inner)
			}
			b.Pos = v.Pos
			if to := visit(b, v); to == v {
				Append(b, v)
			} else if to != nil {
				replaced.Set(v, to)
			}
		}
	}
	walk(block)
}

// Take empties a block and returns what it held.
//
//go:noinline
func Take(block *ir.Block) []*ir.Value {
	values := block.Values
	block.Values = make([]*ir.Value, 0, len(values))
	return values
}

// Append puts existing instructions where b is.
//
//go:noinline
func Append(b *ir.Builder, values ...*ir.Value) { b.Block.Values = append(b.Block.Values, values...) }

// Prepend puts what build emits at the start of the kernel.
//
//go:noinline
func Prepend(k *ir.Kernel, build func(b *ir.Builder)) {
	b := &ir.Builder{Kernel: k, Block: k.Body}
	body := Take(k.Body)
	build(b)
	Append(b, body...)
}

// Body returns a block's instructions without the terminator.
func Body(block *ir.Block) []*ir.Value { return slices.Clip(block.Values[:len(block.Values)-1]) }

// Yields reports whether control can leave an arm of a conditional by its end.
//
//go:noinline
func Yields(arm *ir.Block) bool { return arm.Terminator().Op == ir.OpYield }

// Exits returns the breaks or the continues, as op says, that belong to the loop around block.
func Exits(block *ir.Block, op ir.Op) []*ir.Value { return appendExits(nil, block, op) }

func appendExits(exits []*ir.Value, block *ir.Block, op ir.Op) []*ir.Value {
	for _, v := range block.Values {
		switch v.Op {
		case op:
			exits = append(exits, v)
		case ir.OpIf:
			exits = appendExits(appendExits(exits, v.Blocks[0], op), v.Blocks[1], op)
		}
	}
	return exits
}

// Contains reports whether a block, or one inside it, has an instruction with that operation.
func Contains(block *ir.Block, op ir.Op) bool {
	for _, v := range block.Values {
		if v.Op == op {
			return true
		}
		for _, inner := range v.Blocks {
			if Contains(inner, op) {
				return true
			}
		}
	}
	return false
}

// Innermost returns the innermost loop around the blocks of v, which itself lies in loop.
func Innermost(v, loop *ir.Value) *ir.Value {
	if v.Op == ir.OpLoop {
		return v
	}
	return loop
}

// Uses counts the uses of each value.
func Uses(k *ir.Kernel) Table[int32] {
	uses := NewTable[int32](k)
	for v := range k.Body.All() {
		for _, arg := range v.Args {
			uses.items[arg.ID]++
		}
	}
	return uses
}

// Accesses reports whether v reads or writes its Mem.
//
//go:noinline
func Accesses(v *ir.Value) bool { return v.Op.Reads() || v.Op.Writes() }

// Accessed returns the type that a load, store or atomic operation moves.
func Accessed(v *ir.Value) ir.Type {
	if v.Type != ir.Void {
		return v.Type
	}
	return v.Args[1].Type
}

// Threads returns the number of threads in a group of k.
func Threads(k *ir.Kernel) int { return k.Group[0] * k.Group[1] * k.Group[2] }
