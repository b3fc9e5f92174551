package ir

// If runs then where cond holds, and otherwise elsewhere. Either may be nil.
func (b *Builder) If(cond *Value, then, otherwise func()) {
	v := b.Emit(Value{Op: OpIf, Args: []*Value{cond}})
	v.Blocks = []*Block{b.fill(&Block{}, OpYield, then), b.fill(&Block{}, OpYield, otherwise)}
}

// Loop runs body again and again, until it calls Break or Return.
func (b *Builder) Loop(body func()) {
	v := b.Emit(Value{Op: OpLoop})
	v.Blocks = []*Block{b.fill(&Block{}, OpContinue, body)}
}

// For runs body for each i from lo up to, but not including, hi.
func (b *Builder) For(lo, hi *Value, body func(i *Value)) {
	next := b.Var(lo)
	b.Loop(func() {
		i := b.Get(next)
		b.If(b.Lt(i, hi), nil, b.Break)
		// The step comes first so that Continue needs no knowledge of it.
		b.Set(next, b.Add(i, b.Int(i.Type, 1)))
		if body != nil {
			body(i)
		}
	})
}

// Break leaves the innermost loop.
func (b *Builder) Break() { b.Emit(Value{Op: OpBreak}) }

// Continue starts the next round of the innermost loop.
func (b *Builder) Continue() { b.Emit(Value{Op: OpContinue}) }

// Return ends the thread, or this index of an element kernel.
func (b *Builder) Return() { b.Emit(Value{Op: OpReturn}) }

// fill builds a block's contents, and ends it with end unless they did.
func (b *Builder) fill(block *Block, end Op, contents func()) *Block {
	outer := b.Block
	b.Block = block
	if contents != nil {
		contents()
	}
	if block.Terminator() == nil {
		b.Emit(Value{Op: end})
	}
	b.Block = outer
	return block
}

// Var returns a variable that holds first. Variables carry values out of conditionals and
// round loops. They are private arrays of one element, which the optimiser turns into SSA values.
func (b *Builder) Var(first *Value) *Memory {
	t := Void
	if first != nil {
		t = first.Type
	}
	m := b.Private("", t, 1)
	b.Set(m, first)
	return m
}

// Get reads a variable.
func (b *Builder) Get(variable *Memory) *Value { return b.Load(variable, b.Int(I32, 0)) }

// Set assigns to a variable.
func (b *Builder) Set(variable *Memory, v *Value) { b.Store(variable, b.Int(I32, 0), v) }
