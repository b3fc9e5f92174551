package pass

import (
	"iter"
	"slices"
	"strings"

	"github.com/gokiln/kiln/llvm"
)

// A flow follows pointers from value to value, and into calls.
type flow map[llvm.Value][]operand

type operand struct {
	user  *llvm.Instr
	index int
}

func newFlow(m *llvm.Module) flow {
	uses := flow{}
	for _, f := range m.Functions {
		for in := range f.Instrs() {
			for i, arg := range in.Args {
				if arg.Type().Scalar().IsPointer() && llvm.IsLocal(arg) {
					uses[arg] = append(uses[arg], operand{in, i})
				}
			}
		}
	}
	return uses
}

// next returns the pointer that is made from an operand, or nil.
func (o operand) next() llvm.Value {
	switch f := o.user.Callee(); {
	case f != nil && !f.IsDeclaration() && o.index < len(f.Params):
		return f.Params[o.index]
	case passesPointerOn(o.user.Op):
		return o.user
	}
	return nil
}

// passesPointerOn reports whether an instruction's result points into the same object as an operand.
func passesPointerOn(op llvm.Opcode) bool {
	return slices.Contains([]llvm.Opcode{llvm.OpGetElementPtr, llvm.OpBitCast, llvm.OpAddrSpaceCast, llvm.OpPhi, llvm.OpSelect, llvm.OpFreeze}, op)
}

// from yields the uses of a pointer and of those made from it, the nearest first.
func (uses flow) from(pointer llvm.Value) iter.Seq[operand] {
	return func(yield func(operand) bool) {
		seen := map[llvm.Value]bool{nil: true, pointer: true}
		for work := []llvm.Value{pointer}; len(work) > 0; work = work[1:] {
			for _, use := range uses[work[0]] {
				if !yield(use) {
					return
				}
				if next := use.next(); !seen[next] {
					seen[next], work = true, append(work, next)
				}
			}
		}
	}
}

// pointee guesses what a pointer points to from up to limit uses, or from all if that is negative. It may return nil.
func (uses flow) pointee(pointer llvm.Value, limit int) (accessed *llvm.Type) {
	for use := range uses.from(pointer) {
		limit--
		if limit == -1 {
			break
		}
		switch in := use.user; {
		case in.Op == llvm.OpGetElementPtr && in.Elem != llvm.I8 && in.Elem.Elem != llvm.I8:
			// Bytes would say nothing: newer compilers step over all types with them.
			if accessed == nil || accessed.IsVector() || startsWith(in.Elem, accessed) {
				return in.Elem
			}
		case accessed != nil && !accessed.IsVector():
		case in.Op == llvm.OpLoad:
			accessed = in.Typ
		case in.Op == llvm.OpStore && use.index == 1:
			accessed = in.Args[0].Type()
		case in.Op == llvm.OpAtomicRMW, in.Op == llvm.OpCmpXchg:
			accessed = in.Args[1].Type()
		case in.Callee() != nil && intrinsicPointee(in.Callee().Name) != nil:
			accessed = intrinsicPointee(in.Callee().Name)
		}
	}
	return accessed
}

// startsWith reports whether a t begins with a member.
func startsWith(t, member *llvm.Type) bool {
	return t == member || t.Count() > 0 && startsWith(t.Member(0), member)
}

// onlyRead reports whether nothing can be written through a pointer.
func (uses flow) onlyRead(pointer llvm.Value) bool {
	for use := range uses.from(pointer) {
		switch in := use.user; {
		case use.next() != nil, in.Op == llvm.OpLoad, in.Op == llvm.OpICmp:
		case memoryIntrinsic(in) != "" && use.index == 1:
		case in.Callee() != nil && strings.HasPrefix(in.Callee().Name, "air.") && strings.Contains(in.Callee().Name, ".load."):
		default:
			return false
		}
	}
	return true
}
