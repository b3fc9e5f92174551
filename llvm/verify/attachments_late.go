package verify

import (
	"slices"

	"github.com/gokiln/kiln/llvm"
)

var captureComponents = []llvm.MDString{"address_is_null", "address", "read_provenance", "provenance"}

// lateAttachment checks the kinds of attachment that came after LLVM 15.
func (v *verifier) lateAttachment(in *llvm.Instr, kind string, n *llvm.Node) {
	accesses := in.Op.IsCall() || slices.Contains([]llvm.Opcode{llvm.OpLoad, llvm.OpStore, llvm.OpAtomicRMW, llvm.OpCmpXchg}, in.Op)
	switch kind {
	case "mmra":
		isTag := func(op llvm.Value) bool {
			tag := as[*llvm.Node](op)
			return tag != nil && len(tag.Ops) == 2 && all(tag.Ops, is[llvm.MDString])
		}
		v.check(accesses || in.Op == llvm.OpFence, "!mmra metadata attached to unexpected instruction kind")
		v.blame(isTag(n) || all(n.Ops, isTag), n, "!mmra metadata tuple operand is not an MMRA tag")
	case "noalias.addrspace":
		if v.check(accesses, "noalias.addrspace are only for memory operations!") {
			v.whileFailing(n, "range of i32", func() { v.ranges(n, llvm.I32) })
		}
	case "captures":
		v.check(in.Op == llvm.OpStore && in.Args[0].Type().IsPointer(), "!captures metadata can only be applied to a store of a pointer")
		v.blame(len(n.Ops) > 0 && all(n.Ops, func(op llvm.Value) bool {
			return slices.Contains(captureComponents, as[llvm.MDString](op))
		}), n, "invalid entry in !captures metadata")
	case "callee_type":
		v.check(in.Op.IsCall(), "!callee_type metadata should only exist on calls")
		v.blame(all(n.Ops, is[*llvm.Node]), n, "The callee_type metadata must be a list of type metadata nodes")
	case "nofree":
		v.check(in.Op == llvm.OpIntToPtr, "nofree applies only to inttoptr instruction")
		v.blame(len(n.Ops) == 0, n, "nofree metadata must be empty")
	case "alloc_token":
		v.check(in.Op.IsCall(), "!alloc_token should only exist on calls")
		v.blame(len(n.Ops) == 2 && is[llvm.MDString](n.Ops[0]) && is[*llvm.IntConst](n.Ops[1]), n, "!alloc_token must have a string and an integer")
	}
}

func (v *verifier) kcfiType(n *llvm.Node) {
	v.blame(len(n.Ops) == 1 && is[*llvm.IntConst](n.Ops[0]) && n.Ops[0].Type() == llvm.I32, n, "expected a 32-bit integer constant operand for !kcfi_type")
}
