package verify

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/gokiln/kiln/llvm"
)

// memProf checks !memprof and then !callsite, with LLVM's messages in LLVM's order.
// Where LLVM would crash on a null or a missing node, the nearest rule is reported.
func (v *verifier) memProf(in *llvm.Instr) {
	before := len(v.problems)
	blocks, site := in.Metadata.Get("memprof"), in.Metadata.Get("callsite")
	if blocks != nil && v.check(in.Op.IsCall(), "!memprof metadata should only exist on calls") &&
		v.blame(len(blocks.Ops) > 0, blocks, "!memprof annotations should have at least 1 metadata operand (MemInfoBlock)") {
		v.whileFailing(blocks, "memprof", func() {
			all(blocks.Ops, func(op llvm.Value) bool { return v.memInfoBlock(blocks, as[*llvm.Node](op)) })
		})
	}
	if site != nil && v.check(in.Op.IsCall(), "!callsite metadata should only exist on calls") {
		v.callStack(site)
	}
	if v.opts.Lint && blocks != nil && len(v.problems) == before {
		v.lintMemProf(blocks, site)
	}
}

// memInfoBlock reports whether to go on to the next block, which a bad stack does not prevent.
func (v *verifier) memInfoBlock(list, block *llvm.Node) bool {
	const tooShort = "Each !memprof MemInfoBlock should have at least 2 operands"
	if !v.blame(block != nil, list, tooShort) || !v.blame(len(block.Ops) >= 2, block, tooShort) ||
		!v.blame(block.Ops[0] != nil, block, "!memprof MemInfoBlock first operand should not be null") ||
		!v.blame(is[*llvm.Node](block.Ops[0]), block, "!memprof MemInfoBlock first operand should be an MDNode") {
		return false
	}
	v.callStack(block.Ops[0].(*llvm.Node))
	hasSizes := len(block.Ops) > 2 && is[*llvm.Node](block.Ops[2])
	if v.opts.MemProf == 15 || v.opts.MemProf != 22 && !hasSizes {
		return v.blame(all(block.Ops[1:], is[llvm.MDString]), block, "Not all !memprof MemInfoBlock operands 1 to N are MDString")
	}
	const notAll = "Not all !memprof MemInfoBlock operands 2 to N are MDNode"
	return v.blame(is[llvm.MDString](block.Ops[1]), block, "!memprof MemInfoBlock second operand should be an MDString") &&
		all(block.Ops[2:], func(op llvm.Value) bool {
			pair := as[*llvm.Node](op)
			return v.blame(pair != nil, block, notAll) &&
				v.blame(len(pair.Ops) == 2, block, notAll+" with 2 operands") &&
				v.blame(all(pair.Ops, is[*llvm.IntConst]), block, notAll+" with ConstantInt operands")
		})
}

func (v *verifier) callStack(stack *llvm.Node) {
	if !v.blame(len(stack.Ops) > 0, stack, "call stack metadata should have at least 1 operand") {
		return
	}
	v.whileFailing(stack, "stack", func() {
		if i := slices.IndexFunc(stack.Ops, func(op llvm.Value) bool { return !is[*llvm.IntConst](op) }); i >= 0 {
			// The place is the stack's, and the culprit is its entry.
			v.blame(false, stack, "call stack metadata operand should be constant integer")
			v.problems[len(v.problems)-1].Culprit = cmp.Or(v.describe(stack.Ops[i]), "null")
		}
	})
}

func (v *verifier) lintMemProf(blocks, site *llvm.Node) {
	if site == nil {
		v.report(nil, "!memprof without !callsite, which releases after LLVM 22 refuse", true)
	}
	for _, op := range blocks.Ops {
		block := op.(*llvm.Node)
		stack := block.Ops[0].(*llvm.Node).Ops
		if site != nil && !slices.EqualFunc(site.Ops, stack[:min(len(stack), len(site.Ops))], sameID) {
			v.report(block, "the call stack of this MemInfoBlock does not have the call's !callsite as its prefix", true)
		}
		for _, op := range block.Ops[1:] {
			if tag, ok := op.(llvm.MDString); ok && tag != "cold" && tag != "notcold" && tag != "hot" {
				v.report(block, fmt.Sprintf("unknown tag %q, which LLVM takes as notcold", string(tag)), true)
			}
		}
	}
}

func sameID(a, b llvm.Value) bool {
	x, _ := asInt(a)
	y, _ := asInt(b)
	return x == y
}
