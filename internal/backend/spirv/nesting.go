package spirv

import (
	"slices"

	"github.com/gokiln/kiln/internal/abi"
	"github.com/gokiln/kiln/internal/binary/spirv/spec"
	"github.com/gokiln/kiln/internal/compiler/edit"
	"github.com/gokiln/kiln/ir"
)

// Lavapipe ignores conditions past a depth of 80. It adds levels of its own, by turning
//
//	if c { exit }; rest
//
// into "if c {} else { rest }": for a return outside loops, for a continue, and for a break if rest ends in one too.
// The writer counts those levels. If there are too many, it writes the kernel again with flat exits: each is a
// break, under a condition that the driver cannot see through. What is then still too deep is refused.

const (
	// shallowNesting leaves room for the levels that exits, atomics and the driver's own lowering add.
	shallowNesting = 76
	// No device has this feature, so a launch gives it as the reason.
	tooDeep = "deeper nesting of conditionals and loops than lavapipe gets right"
)

// nesting is what the writer knows of the levels that lavapipe adds.
type nesting struct {
	implied int  // at the place that is being written
	joins   bool // a block around that place, in the same loop, ends in a break
	// The exits so far in the innermost loop. Breaks add levels only where joins is set, and the others always.
	breaks, others int
	returns        int // in all loops
}

func (w *writer) checkDepth() {
	if w.depth+w.nesting.implied > shallowNesting && w.opts.has(abi.QuirkShallowNesting) {
		w.requires[tooDeep] = true
	}
}

// isBreak reports whether the driver takes a jump for a break, as it does a return inside a loop.
func (w *writer) isBreak(op ir.Op) bool {
	if op == ir.OpContinue {
		return w.loop.flat != nil
	}
	return op == ir.OpBreak || op == ir.OpReturn && (w.loop != nil || w.opts.flatExits)
}

// maxPlainBreaks is how many breaks a loop may have if its body also ends in a plain one.
// This holds for every device, since a module from "kiln build" may meet lavapipe.
const maxPlainBreaks = 16

// endsOpaquely reports whether the jump that ends b is to be hidden from the driver.
func (w *writer) endsOpaquely(b *ir.Block) bool {
	if op := b.Terminator().Op; op != ir.OpBreak || w.opts.flatExits {
		return w.opts.flatExits && w.isBreak(op)
	}
	return b == w.loop.body && len(edit.Exits(b, ir.OpBreak)) > maxPlainBreaks
}

// enter notes the start of a block, and returns what notes its end.
func (w *writer) enter(b *ir.Block) (leave func()) {
	before := w.nesting
	w.nesting.joins = before.joins || w.isBreak(b.Terminator().Op) && !w.endsOpaquely(b)
	return func() { w.nesting.implied, w.nesting.joins = before.implied, before.joins }
}

func (w *writer) countExit(op ir.Op) {
	if w.isBreak(op) {
		w.nesting.breaks++
	} else {
		w.nesting.others++
	}
	if op == ir.OpReturn {
		w.nesting.returns++
	}
}

// countLevel follows a construct, given the state before it.
func (w *writer) countLevel(v *ir.Value, before nesting) {
	n := &w.nesting
	if v.Op == ir.OpLoop {
		n.joins, n.breaks, n.others = before.joins, before.breaks, before.others
		if n.returns > before.returns { // the driver tests for that after the loop
			w.countExit(ir.OpReturn)
		}
	}
	if n.others > before.others || n.joins && n.breaks > before.breaks {
		n.implied++
	}
}

// flattens reports whether a loop's continues are to be written as breaks from an inner one.
// That is one more round each time, which a driver with a limit on rounds would count unseen.
func (w *writer) flattens(l *loop) bool {
	return w.opts.flatExits && !w.opts.has(abi.QuirkLoopLimit) && len(edit.Exits(l.body, ir.OpContinue)) > 2
}

// once writes a block as the body of a loop, which it leaves only by returning or by branching to end.
func (w *writer) once(b *ir.Block, end *join) {
	header, first, next := w.newID(), w.newID(), &join{label: w.newID()}
	w.terminate(spec.OpBranch, header)
	w.open(header)
	w.out.add(spec.OpLoopMerge, end.label, next.label, uint32(spec.LoopControlDontUnroll))
	w.terminate(spec.OpBranch, first)
	w.open(first)
	w.depth++
	w.block(b, next)
	w.depth--
	w.open(next.label)
	w.terminate(spec.OpBranch, header)
}

// zeros returns ids that stand for values which no thread will read.
func (w *writer) zeros(values []*ir.Value) (ids []id) {
	for _, v := range values {
		ids = append(ids, slices.Repeat([]id{w.constant(v.Type.Scalar(), 0)}, v.Type.Lanes())...)
	}
	return ids
}

// exitOpaquely ends a block with a jump that no driver knows to be certain. Otherwise it would go on to yield.
//
// Each has a condition of its own. After a loop with one exit, the driver knows that exit's condition to be true.
func (w *writer) exitOpaquely(v *ir.Value, yield *join) {
	taken, passed := w.newID(), w.newID()
	always := w.op(spec.OpINotEqual, ir.Bool, w.extentHigh(), w.word(1<<31|uint32(taken)))
	w.out.add(spec.OpSelectionMerge, passed, uint32(spec.SelectionControlNone))
	w.terminate(spec.OpBranchConditional, always, taken, passed)
	w.open(taken)
	w.jump(v)
	w.open(passed)
	if yield == nil {
		w.branch(&w.loop.next, w.loop.body.Params)
		return
	}
	yield.edges = append(yield.edges, edge{w.label, w.zeros(yield.values)})
	w.terminate(spec.OpBranch, yield.label)
}

func (w *writer) kernelBody() {
	if !w.opts.flatExits {
		w.block(w.kernel.Body, nil)
		return
	}
	never := join{label: w.newID()}
	w.once(w.kernel.Body, &never)
	w.merge(&never, nil)
}

// leaveFlat writes a break or a continue as a branch that carries which it was, and the values for both.
func (w *writer) leaveFlat(v *ir.Value) {
	l := w.loop
	breaks, carried, results := w.constant(ir.Bool, 1), w.Flatten(l.body.Params), w.Flatten(v.Args)
	if v.Op == ir.OpContinue {
		breaks, carried, results = w.constant(ir.Bool, 0), results, w.zeros(l.results)
	}
	l.flat.edges = append(l.flat.edges, edge{w.label, slices.Concat([]id{breaks}, carried, results)})
	w.terminate(spec.OpBranch, l.flat.label)
}

// flatBody writes a loop's body, and then the one break and the one continue that stand for all of its own.
func (w *writer) flatBody(l *loop) {
	l.flat = &join{label: w.newID()}
	w.once(l.body, l.flat)
	w.open(l.flat.label)
	if len(l.flat.edges) == 0 {
		w.terminate(spec.OpUnreachable)
		return
	}
	ids := w.newIDs(len(l.flat.edges[0].values))
	w.phis(l.flat, slices.Concat([]*ir.Value{{Type: ir.Bool}}, l.body.Params, l.results), ids)
	split := 1 + len(w.Flatten(l.body.Params))
	taken, passed := w.newID(), w.newID()
	w.out.add(spec.OpSelectionMerge, passed, uint32(spec.SelectionControlNone))
	w.terminate(spec.OpBranchConditional, ids[0], taken, passed)
	l.merge.edges = append(l.merge.edges, edge{taken, ids[split:]})
	w.open(taken)
	w.terminate(spec.OpBranch, l.merge.label)
	l.next.edges = append(l.next.edges, edge{passed, ids[1:split]})
	w.open(passed)
	w.terminate(spec.OpBranch, l.next.label)
}
