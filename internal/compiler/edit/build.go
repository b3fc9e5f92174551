package edit

import (
	"slices"

	"github.com/gokiln/kiln/ir"
)

// AddResult gives a conditional or loop one more result.
//
//go:noinline
func AddResult(k *ir.Kernel, owner *ir.Value, t ir.Type) *ir.Value {
	result := k.New(ir.Value{Op: ir.OpResult, Type: t, Owner: owner, Pos: owner.Pos})
	owner.Results = append(owner.Results, result)
	return result
}

// AddCarried gives a loop one more carried value. The caller extends the continues.
//
//go:noinline
func AddCarried(k *ir.Kernel, loop, first *ir.Value) *ir.Value {
	carried := k.New(ir.Value{Op: ir.OpCarried, Type: first.Type, Owner: loop, Pos: loop.Pos})
	loop.Blocks[0].Params = append(loop.Blocks[0].Params, carried)
	AddArg(loop, first)
	return carried
}

// AddArg gives v one more operand.
func AddArg(v, arg *ir.Value) { v.Args = append(v.Args, arg) }

// Zeros returns a zero of the type of each value.
func Zeros(k *ir.Kernel, values []*ir.Value) []*ir.Value {
	zeros := make([]*ir.Value, len(values))
	for i, v := range values {
		zeros[i] = k.Const(v.Type, 0)
	}
	return zeros
}

// End emits a terminator.
//
//go:noinline
func End(b *ir.Builder, op ir.Op, args ...*ir.Value) {
	b.Emit(ir.Value{Op: op, Args: slices.Clone(args)})
}

// Last returns the instruction that b emitted last.
func Last(b *ir.Builder) *ir.Value { return b.Block.Values[len(b.Block.Values)-1] }

// A Copier repeats instructions. Values that it has neither copied nor been told of stand for themselves.
type Copier map[*ir.Value]*ir.Value

// Get returns the copy of v.
func (c Copier) Get(v *ir.Value) *ir.Value {
	if copied, ok := c[v]; ok {
		return copied
	}
	return v
}

// All returns the copy of each value.
func (c Copier) All(values []*ir.Value) []*ir.Value {
	copies := make([]*ir.Value, len(values))
	for i, v := range values {
		copies[i] = c.Get(v)
	}
	return copies
}

// Copy emits a copy of each instruction, with the blocks inside it.
func (c Copier) Copy(b *ir.Builder, values ...*ir.Value) {
	for _, v := range values {
		fields := *v
		fields.Args, fields.Blocks, fields.Results = c.All(v.Args), nil, nil
		copied := b.Kernel.New(fields)
		c[v] = copied
		Append(b, copied)
		for _, block := range v.Blocks {
			inner := &ir.Builder{Kernel: b.Kernel, Block: &ir.Block{Params: c.owned(b.Kernel, copied, block.Params)}}
			c.Copy(inner, block.Values...)
			copied.Blocks = append(copied.Blocks, inner.Block)
		}
		copied.Results = c.owned(b.Kernel, copied, v.Results)
	}
}

func (c Copier) owned(k *ir.Kernel, owner *ir.Value, values []*ir.Value) (copies []*ir.Value) {
	for _, v := range values {
		c[v] = k.New(ir.Value{Op: v.Op, Type: v.Type, Owner: owner, Pos: v.Pos})
		copies = append(copies, c[v])
	}
	return copies
}
