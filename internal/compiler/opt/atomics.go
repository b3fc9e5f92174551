package opt

import (
	"slices"

	"github.com/gokiln/kiln/internal/compiler/edit"
	"github.com/gokiln/kiln/ir"
)

// Go's atomic operations are sequentially consistent, and publish all that their thread did before them.
// On a GPU that takes a fence, which costs many times what the operation does. This file and atomics_chain.go
// find the kernels in which no thread could tell that the fences are missing.

// RelaxAtomics drops the ordering of atomic operations where no thread can observe it: if none looks at
// what an ordered one gave, or if nothing that they could publish comes before them.
func RelaxAtomics(k *ir.Kernel) {
	all := edit.Summarize(k.Body.Values...)
	if !all.Has(edit.Atomics) {
		return
	}
	forwardSwaps(k)
	uses := edit.Uses(k)
	defer uses.Release()
	var inShared, inBuffers []*ir.Value
	observed := false
	for v := range k.Body.All() {
		if !v.Op.Atomic() {
			continue
		}
		observed = observed || v.Imm == ir.Ordered && uses.Get(v) > 0
		if v.Mem.Space == ir.Shared {
			inShared = append(inShared, v)
		} else {
			inBuffers = append(inBuffers, v)
		}
	}
	for _, atomics := range [][]*ir.Value{inShared, inBuffers} {
		if len(atomics) > 0 && (!observed || publishNothing(k, atomics, all)) {
			for _, v := range atomics {
				v.Imm = ir.Relaxed
			}
		}
	}
}

// publishNothing reports whether no access that another thread could see comes before any of a kernel's
// atomic operations in one space. A barrier has ordered all that came before it for its own group, so
// past one, only buffers count, and only for an operation that other groups see.
func publishNothing(k *ir.Kernel, atomics []*ir.Value, all edit.Summary) bool {
	space := atomics[0].Mem.Space
	isOne := func(v *ir.Value) bool { return v.Op.Atomic() && v.Mem.Space == space }
	// Through a barrier or a vote, a thread would also publish what others have done.
	oneWord := atOnePlace(k, atomics) && !(all.Has(edit.Convergent) && repeats(k.Body, atomics))
	for v := range mayPrecede(k.Body, isOne, true) {
		if isCommon(v.Mem) && !(oneWord && isOne(v)) {
			return false
		}
	}
	if space == ir.Shared {
		return true
	}
	for v := range mayPrecede(k.Body, isOne, false) {
		if isCommon(v.Mem) && v.Mem.Space == ir.Buffer && !isOne(v) {
			return false
		}
	}
	return oneWord
}

// isCommon reports whether one thread may write in m what another reads.
func isCommon(m *ir.Memory) bool { return m.Space == ir.Shared || m.Space == ir.Buffer && !m.ReadOnly }

func samePlace(a, b *ir.Value) bool {
	return a.Mem == b.Mem && a.Args[0] == b.Args[0] && a.Scale == b.Scale && a.Offset == b.Offset && edit.Accessed(a) == edit.Accessed(b)
}

// atOnePlace reports whether all of a thread's atomic operations reach the same word, whose changes every device keeps in one order.
func atOnePlace(k *ir.Kernel, atomics []*ir.Value) bool {
	if slices.ContainsFunc(atomics, func(v *ir.Value) bool { return !samePlace(v, atomics[0]) }) {
		return false
	}
	var contents edit.Contents
	for v := range k.Body.All() {
		if v.Op == ir.OpLoop && contents.Of(v).Has(edit.Atomics) && !outsideOf(v)(atomics[0].Args[0]) {
			return false
		}
	}
	return true
}

// repeats reports whether a thread may run more than one of the atomic operations in a block.
func repeats(block *ir.Block, atomics []*ir.Value) bool {
	var contents edit.Contents
	for v := range block.All() {
		if v.Op == ir.OpLoop && contents.Of(v).Has(edit.Atomics) {
			return true
		}
	}
	return len(atomics) > 1
}

// mayPrecede returns the accesses in a block that one of the chosen instructions may follow.
// If barriers part them, it leaves out those with a barrier between.
func mayPrecede(block *ir.Block, chosen func(*ir.Value) bool, barriersPart bool) map[*ir.Value]bool {
	var contents edit.Contents
	holds := holders(block, chosen)
	found := map[*ir.Value]bool{}
	// Follows is for the block's end, and inLoop for the end of an iteration of the loop around it.
	var walk func(block *ir.Block, follows, inLoop bool)
	walk = func(block *ir.Block, follows, inLoop bool) {
		for _, v := range slices.Backward(block.Values) {
			switch {
			case v.Op == ir.OpReturn, v.Op == ir.OpBarrier && barriersPart:
				follows = false
			case v.Op == ir.OpBreak, v.Op == ir.OpContinue:
				follows = inLoop
			case v.Op == ir.OpLoop:
				walk(v.Blocks[0], follows || holds[v], follows || holds[v])
			case v.Op == ir.OpIf:
				walk(v.Blocks[0], follows, inLoop)
				walk(v.Blocks[1], follows, inLoop)
				follows = follows || inLoop && contents.Of(v).Has(edit.Breaks|edit.Continues)
			case edit.Accesses(v) && follows:
				found[v] = true
			}
			follows = follows || holds[v]
		}
	}
	walk(block, false, false)
	return found
}

// holders returns the chosen instructions in a block, and the conditionals and loops around them.
func holders(block *ir.Block, chosen func(*ir.Value) bool) map[*ir.Value]bool {
	found := map[*ir.Value]bool{}
	var walk func(block *ir.Block) (some bool)
	walk = func(block *ir.Block) (some bool) {
		for _, v := range block.Values {
			holds := chosen(v)
			for _, inner := range v.Blocks {
				holds = walk(inner) || holds
			}
			if holds {
				found[v], some = true, true
			}
		}
		return some
	}
	walk(block)
	return found
}

// forwardSwaps replaces an atomic load that comes straight after a compare-and-swap of the same word by what
// that left there, as if no thread had come between them. Go's CompareAndSwap does not give the old value, so programs load it.
func forwardSwaps(k *ir.Kernel) {
	var replaced edit.Replacements
	defer replaced.Release()
	var contents edit.Contents
	var walk func(block *ir.Block, swap *ir.Value)
	walk = func(block *ir.Block, swap *ir.Value) {
		b := &ir.Builder{Kernel: k, Block: block}
		for _, v := range edit.Take(block) {
			replaced.Args(v)
			switch {
			case v.Op == ir.OpAtomicLoad && swap != nil && samePlace(v, swap):
				b.Pos = v.Pos
				replaced.Set(v, b.Select(b.Eq(swap, swap.Args[1]), swap.Args[2], swap))
				continue
			case v.Op == ir.OpLoop:
				walk(v.Blocks[0], nil)
			case v.Op == ir.OpIf:
				walk(v.Blocks[0], swap)
				walk(v.Blocks[1], swap)
			}
			if v.Op == ir.OpAtomicCAS && v.Imm == ir.Ordered {
				swap = v
			} else if effectsGoingOn(&contents, v)&^(edit.Checks|edit.Escapes) != 0 {
				swap = nil
			}
			edit.Append(b, v)
		}
	}
	walk(k.Body, nil)
}

// effectsGoingOn returns what v may have done if control goes on to the next instruction.
func effectsGoingOn(contents *edit.Contents, v *ir.Value) (effects edit.Effects) {
	if v.Op != ir.OpIf {
		return contents.Of(v).Effects
	}
	for _, arm := range v.Blocks {
		if edit.Yields(arm) {
			effects |= contents.Of(arm.Values...).Effects
		}
	}
	return effects
}
