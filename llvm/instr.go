package llvm

import (
	"iter"
	"slices"
)

// An Instr is an instruction, and the value that it computes. The list of opcodes says what
// Args holds for each.
type Instr struct {
	Op           Opcode
	Pred         Predicate // icmp, fcmp
	RMW          RMW       // atomicrmw
	Ordering     Ordering  // atomic operations
	FailOrdering Ordering  // cmpxchg
	Flags        Flags
	Pos          Pos
	Name         string
	Typ          *Type // of the result; Void if there is none
	Elem         *Type // alloca, getelementptr
	Args         []Value
	Align        uint64 // in bytes; 0 means the default of the data layout
	SyncScope    string // atomic operations; empty for the whole system
	Call         *Call  // call, invoke, callbr
	Loc          *Node  // the !dbg attachment
	Metadata     Attachments
	Block        *Block // the block that holds it
}

// Call is what call, invoke and callbr have besides their arguments.
type Call struct {
	Callee   Value
	Sig      *Type
	CallConv CallConv
	Attrs    Attrs
	Bundles  []Bundle
	Dests    []*Block // invoke: normal, unwind; callbr: default, indirect...
}

// A Bundle is an operand bundle.
type Bundle struct {
	Tag  string
	Args []Value
}

// A CallConv is the number of a calling convention.
type CallConv uint16

// The calling conventions that no target owns.
const (
	CallC    CallConv = 0
	CallFast CallConv = 8
	CallCold CallConv = 9
)

// Type returns the type of the result.
func (in *Instr) Type() *Type { return in.Typ }

// Callee returns the function that in calls directly, or nil.
func (in *Instr) Callee() *Function {
	if in.Call == nil {
		return nil
	}
	f, _ := in.Call.Callee.(*Function)
	return f
}

// Operands yields the place of each operand: Args, then those of bundles, then the callee.
// The targets of invoke and callbr are not among them.
func (in *Instr) Operands() iter.Seq[*Value] {
	return func(yield func(*Value) bool) {
		for i := range in.Args {
			if !yield(&in.Args[i]) {
				return
			}
		}
		if in.Call == nil {
			return
		}
		for _, b := range in.Call.Bundles {
			for i := range b.Args {
				if !yield(&b.Args[i]) {
					return
				}
			}
		}
		yield(&in.Call.Callee)
	}
}

// Successors yields the target of each edge that leaves a terminator.
func (in *Instr) Successors() iter.Seq[*Block] {
	return func(yield func(*Block) bool) {
		if in == nil || !in.Op.IsTerminator() {
			return
		}
		if in.Call != nil {
			slices.Values(in.Call.Dests)(yield)
			return
		}
		for _, arg := range in.Args {
			if b, ok := arg.(*Block); ok && !yield(b) {
				return
			}
		}
	}
}

// AddIncoming adds an edge to a phi.
func (in *Instr) AddIncoming(v Value, from *Block) { in.Args = append(in.Args, v, from) }

// AddCase adds a case to a switch.
func (in *Instr) AddCase(v *IntConst, target *Block) { in.Args = append(in.Args, v, target) }

// Remove takes in out of its block, in time proportional to the block's length.
// It leaves alone any slice of the block's instructions that a caller is ranging over.
func (in *Instr) Remove() {
	if i := slices.Index(in.Block.Instrs, in); i >= 0 {
		in.Block.Instrs = slices.Concat(in.Block.Instrs[:i], in.Block.Instrs[i+1:])
	}
	in.Block = nil
}

// A Block is a basic block.
type Block struct {
	Name   string
	Instrs []*Instr
	Func   *Function
	Pos    Pos
}

// Type returns [Label].
func (b *Block) Type() *Type { return Label }

// Terminator returns the last instruction if it is a terminator, and otherwise nil.
func (b *Block) Terminator() *Instr {
	if n := len(b.Instrs); n > 0 && b.Instrs[n-1].Op.IsTerminator() {
		return b.Instrs[n-1]
	}
	return nil
}

// FirstNonPhi returns the first instruction that is neither a phi nor a debug record, or nil.
func (b *Block) FirstNonPhi() *Instr {
	for _, in := range b.Instrs {
		if in.Op != OpPhi && !in.Op.IsDebugRecord() {
			return in
		}
	}
	return nil
}
