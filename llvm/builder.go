package llvm

import (
	"fmt"
	"slices"
)

// A Builder makes instructions and puts them in a block. Its methods return the instruction,
// on which a caller may set a name, flags, an alignment or metadata. They panic if the operands
// have the wrong types, which is a mistake in the calling program.
type Builder struct {
	Module *Module // gives the style of pointers
	Loc    *Node   // the debug location of new instructions, or nil
	block  *Block
	before *Instr
}

// NewBuilder returns a builder for m, which needs [Builder.AtEnd] or [Builder.Before] before use.
func NewBuilder(m *Module) *Builder { return &Builder{Module: m} }

// AtEnd makes b append to block.
func (b *Builder) AtEnd(block *Block) *Builder {
	b.block, b.before = block, nil
	return b
}

// Before makes b insert in front of in, with in's debug location. Each insertion takes time
// proportional to the block's length; to rewrite a long block, empty it and append to it.
func (b *Builder) Before(in *Instr) *Builder {
	b.block, b.before, b.Loc = in.Block, in, in.Loc
	return b
}

// Block returns the block that b writes to.
func (b *Builder) Block() *Block { return b.block }

func typed(in *Instr) *Instr {
	t, err := in.ResultType()
	if err != nil {
		panic(fmt.Errorf("llvm: building %v: %w", in.Op, err))
	}
	in.Typ = t
	return in
}

// Insert works out the type of any instruction and adds it.
func (b *Builder) Insert(in *Instr) *Instr {
	typed(in).Block = b.block
	if in.Loc == nil {
		in.Loc = b.Loc
	}
	list := b.block.Instrs
	if b.before == nil {
		b.block.Instrs = append(list, in)
	} else {
		// A new slice leaves any loop over the old one undisturbed.
		i := slices.Index(list, b.before)
		b.block.Instrs = slices.Concat(list[:i], []*Instr{in}, list[i:])
	}
	return in
}

// Op adds an instruction that needs nothing but its operands, such as add, fneg, select,
// store, ret, br or insertelement.
func (b *Builder) Op(op Opcode, args ...Value) *Instr {
	return b.Insert(&Instr{Op: op, Args: slices.Clone(args)})
}

// Cast adds a conversion.
func (b *Builder) Cast(op Opcode, v Value, to *Type) *Instr {
	return b.Insert(&Instr{Op: op, Typ: to, Args: []Value{v}})
}

// Cmp adds an icmp or an fcmp, whichever the predicate belongs to.
func (b *Builder) Cmp(pred Predicate, x, y Value) *Instr {
	op := OpICmp
	if pred <= FloatTrue {
		op = OpFCmp
	}
	return b.Insert(&Instr{Op: op, Pred: pred, Args: []Value{x, y}})
}

// Alloca adds room for a t on the stack, in address space 0.
func (b *Builder) Alloca(t *Type) *Instr {
	return b.Insert(&Instr{Op: OpAlloca, Elem: t, Typ: b.Module.PointerTo(t, 0)})
}

// Load adds a load of a t.
func (b *Builder) Load(t *Type, pointer Value) *Instr {
	return b.Insert(&Instr{Op: OpLoad, Typ: t, Args: []Value{pointer}})
}

// Store adds a store.
func (b *Builder) Store(v, pointer Value) *Instr { return b.Op(OpStore, v, pointer) }

// GEP adds a getelementptr with no flags.
func (b *Builder) GEP(elem *Type, base Value, indices ...Value) *Instr {
	return b.Insert(&Instr{Op: OpGetElementPtr, Elem: elem, Args: append([]Value{base}, indices...)})
}

// ExtractValue adds a read of a member of an aggregate.
func (b *Builder) ExtractValue(aggregate Value, indices ...int) *Instr {
	return b.Op(OpExtractValue, appendIndices([]Value{aggregate}, indices)...)
}

// InsertValue adds a copy of an aggregate with one member replaced.
func (b *Builder) InsertValue(aggregate, member Value, indices ...int) *Instr {
	return b.Op(OpInsertValue, appendIndices([]Value{aggregate, member}, indices)...)
}

func appendIndices(args []Value, indices []int) []Value {
	for _, i := range indices {
		args = append(args, ConstInt(I32, int64(i)))
	}
	return args
}

// Phi adds a phi, to be completed with [Instr.AddIncoming].
func (b *Builder) Phi(t *Type) *Instr { return b.Insert(&Instr{Op: OpPhi, Typ: t}) }

// Call adds a direct call, with the callee's calling convention.
func (b *Builder) Call(f *Function, args ...Value) *Instr {
	call := &Call{Callee: f, Sig: f.ValueType, CallConv: f.CallConv}
	return b.Insert(&Instr{Op: OpCall, Call: call, Args: slices.Clone(args)})
}

// Br adds a jump.
func (b *Builder) Br(target *Block) *Instr { return b.Op(OpBr, target) }

// CondBr adds a two-way branch.
func (b *Builder) CondBr(cond Value, ifTrue, ifFalse *Block) *Instr {
	return b.Op(OpBr, cond, ifTrue, ifFalse)
}

// Switch adds a switch, to be completed with [Instr.AddCase].
func (b *Builder) Switch(v Value, otherwise *Block) *Instr { return b.Op(OpSwitch, v, otherwise) }

// Ret adds a return of one value, or of none.
func (b *Builder) Ret(result ...Value) *Instr { return b.Op(OpRet, result...) }
