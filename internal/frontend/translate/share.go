package translate

import (
	"go/constant"
	"slices"
	"strings"

	"github.com/gokiln/kiln/internal/compiler/uniform"
	"github.com/gokiln/kiln/internal/frontend/source"
	"golang.org/x/tools/go/ssa"
)

// Inlining a tree of helpers, each of which calls the next twice, doubles the kernel at each level. So once a kernel
// has grown large, such a tree becomes the state machine of a recursion (recursion.go), which has each function once.
// That is slower to run, and its arguments are no longer constants, so smaller kernels never come to it.

const (
	shareAbove  = 40_000 // operations in a kernel, before anything is shared
	minTree     = 2000   // SSA instructions that a call must expand to, to start a machine
	minSaving   = 2      // and how many times smaller the machine must be
	maxInlined  = 100    // a function that expands to no more is inlined even in a machine
	unknownSize = 10     // what an intrinsic counts for
)

// A helper is a function in the graph of static calls.
type helper struct {
	fn       *ssa.Function
	calls    []helperCall
	own      int64 // instructions
	size     int64 // with its calls, as they will be emitted
	expanded int64 // with all calls inlined
	together bool  // the threads of a group must reach it together
	alone    bool  // it cannot be a member of a machine
	forks    bool  // a machine that starts at it is more than a chain, which would save nothing
	library  bool
	visiting bool
	members  []*helper // of the machine that a call of it starts, if any
}

type helperCall struct {
	instr *ssa.Call
	*helper
}

func (h *helper) shared() bool { return !h.alone && !h.together && h.expanded > maxInlined }

// joins reports whether a callee belongs in its caller's machine. A fault in the standard
// library has the line of the user's call, so each such call needs a machine of its own.
func (h *helper) joins(caller *helper) bool {
	return h.shared() && !h.visiting && h.library == caller.library
}

// knownByName has the packages with functions that are not compiled from their bodies.
var knownByName = []string{source.GPUPath, "elementary", "errors", "fmt", "math", "math/bits", "runtime", "sync", "sync/atomic"}

func isKnownByName(fn *ssa.Function) bool {
	obj := fn.Object()
	return obj != nil && obj.Pkg() != nil && slices.Contains(knownByName, obj.Pkg().Path())
}

func (c *Compiler) helperOf(fn *ssa.Function) *helper {
	if h := c.helpers[fn]; h != nil {
		return h
	}
	h := &helper{fn: fn, size: unknownSize, expanded: unknownSize, alone: true}
	c.helpers[fn] = h
	if isKnownByName(fn) {
		signature := fn.String() + fn.Signature.String()
		h.together = strings.Contains(signature, "gpu.Thread") || strings.Contains(signature, "gpu.Tile")
		return h
	}
	if c.program.Body(fn) != nil || len(fn.Blocks) == 0 {
		return h
	}
	h.alone, h.library, h.visiting = fn.Recover != nil, c.userFile(fn) == nil, true
	for _, block := range usualBlocks(fn) {
		h.own += int64(len(block.Instrs))
		for _, instr := range block.Instrs {
			if call, ok := instr.(*ssa.Call); ok && call.Call.StaticCallee() != nil {
				h.calls = append(h.calls, helperCall{call, c.helperOf(call.Call.StaticCallee())})
			}
		}
	}
	size, expanded, joining := h.own, h.own, 0
	for _, callee := range h.calls {
		if callee.visiting { // every cycle has such a call, so no machine gets one
			h.alone, callee.alone = true, true
		}
		if callee.joins(h) {
			joining++
			h.forks = h.forks || callee.forks || joining > 1
		}
		h.together = h.together || callee.together
		size, expanded = min(size+callee.size, tooLarge), min(expanded+callee.expanded, tooLarge)
	}
	h.size, h.expanded, h.visiting = size, expanded, false
	if h.shared() && h.forks && h.size > minTree {
		if members, size := h.tree(); minSaving*size < h.size {
			h.members, h.size = members, size
		}
	}
	return h
}

// usualBlocks leaves out those that panic, and those that a constant condition rules out.
func usualBlocks(fn *ssa.Function) (blocks []*ssa.BasicBlock) {
	seen := map[*ssa.BasicBlock]bool{}
	for work := fn.Blocks[:1:1]; len(work) > 0; work = work[1:] {
		block, next := work[0], work[0].Succs
		if _, panics := last(block).(*ssa.Panic); panics || seen[block] {
			continue
		}
		if branch, ok := last(block).(*ssa.If); ok {
			if cond, ok := branch.Cond.(*ssa.Const); ok {
				next = next[boolInt(!constant.BoolVal(cond.Value)):][:1]
			}
		}
		seen[block], blocks, work = true, append(blocks, block), append(work, next...)
	}
	return blocks
}

// tree returns the members of a machine that starts at h, and its size.
func (h *helper) tree() (members []*helper, size int64) {
	members = []*helper{h}
	seen := map[*helper]bool{h: true}
	for i := 0; i < len(members); i++ {
		size += members[i].own
		for _, callee := range members[i].calls {
			switch {
			case !callee.joins(members[i]):
				size = min(size+callee.size, tooLarge/minSaving)
			case !seen[callee.helper]:
				seen[callee.helper], members = true, append(members, callee.helper)
			}
		}
	}
	return members, size
}

// sharedTree returns the machine that a call of fn starts, or nil if it is inlined.
func (t *translator) sharedTree(fn *ssa.Function) *recursion {
	if t.sharing != shareTrees || t.helperOf(fn).members == nil {
		return nil
	}
	r, members := newRecursion(), t.helperOf(fn).members
	r.acyclic = true
	for _, member := range members {
		r.members = append(r.members, member.fn)
		for _, callee := range member.calls {
			if callee.joins(member) && slices.Contains(members, callee.helper) {
				r.calls[callee.instr] = true
			}
		}
	}
	return r
}

// makeRoomForTree enlarges the stack by the most that a tree of helpers can take of it, so that sharing causes no fault.
func (t *translator) makeRoomForTree(r *run) {
	stack, need := t.arena("stack"), 8*int64(len(r.members))
	for _, frame := range r.stackFrames {
		need += frame.size
	}
	if !r.acyclic || need <= r.room {
		return
	}
	t.crowded = t.crowded || stack.size+need-r.room > MaxArena
	stack.size = min(stack.size+need-r.room, MaxArena)
	for _, obj := range stack.members {
		obj.size = stack.size
	}
	r.room, t.again = need, true
}

// A sharing says what a translation does with trees of helpers.
type sharing int

const (
	inlineAll sharing = iota
	inlineWhileSmall
	shareTrees
)

// startSharing gives up a round that has grown large inside a tree of helpers, and reports whether it has.
func (t *translator) startSharing() bool {
	if t.sharing != inlineWhileSmall || t.b.Kernel.NumValues()+t.calls < shareAbove && t.frame.depth < maxCallDepth {
		return false
	}
	inTree, kernel := false, t.frame
	for f := t.frame; f.caller != nil; f = f.caller {
		inTree, kernel = inTree || t.helperOf(f.fn).members != nil, f
	}
	if inTree {
		t.sharing, t.again, t.abandoned = shareTrees, true, kernel
	}
	return inTree
}

// translate compiles one form of a kernel. Where sharing costs more than speed, it tries inlining after all.
func (c *Compiler) translate(request Request, policy policy) Result {
	shared, t := c.attempt(request, policy, inlineWhileSmall)
	if t.sharing != shareTrees || t.tired {
		return shared
	}
	// A machine's variables may move to the heap, where no loop gives them back, and may seem to differ between threads.
	if shared.Kernel != nil && t.arenas["heap"] == nil && !t.crowded && len(uniform.Analyze(shared.Kernel).Refusals()) == 0 {
		return shared
	}
	inlined, t := c.attempt(request, policy, inlineAll)
	if t.overflowed {
		return shared
	}
	return inlined
}
