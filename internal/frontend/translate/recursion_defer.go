package translate

import (
	"go/types"
	"slices"

	"golang.org/x/tools/go/ssa"
)

// A member of a recursion keeps each call that it defers in variables, which its own calls save on the stack.
// A panic cannot walk that stack. So this serves only where nothing recovers, and a panic ends the launch.

// A heldCall is the variables of one defer statement.
type heldCall struct {
	instr    *ssa.Defer
	armed    holder
	operands holder // the function, and then its arguments
}

// declareDefers makes those of the current member, in an order that its statements can run in.
func (t *translator) declareDefers(r *run) {
	fn := t.frame.fn
	if fn.Recover == nil {
		return
	}
	for _, block := range inOrder(fn) {
		for _, instr := range block.Instrs {
			d, ok := instr.(*ssa.Defer)
			if !ok {
				continue
			}
			held := heldCall{instr: d, armed: t.newHolder(boolType)}
			for _, typ := range deferredTypes(d) {
				held.operands = append(held.operands, t.newHolder(typ)...)
			}
			r.defers[fn] = append(r.defers[fn], held)
		}
	}
}

// deferredTypes returns the types of what a defer statement evaluates: the function, and then its arguments.
func deferredTypes(d *ssa.Defer) []types.Type {
	parts := []types.Type{d.Call.Value.Type()}
	for _, arg := range d.Call.Args {
		parts = append(parts, arg.Type())
	}
	return parts
}

func (t *translator) holdCall(r *run, d *ssa.Defer) {
	t.locate(d)
	if t.refuseDefer(d) {
		return
	}
	if inCycle(d.Block()) {
		t.refuse("a recursive function cannot defer in a loop on a device", "move the loop into a function of its own")
		return
	}
	held := r.defers[d.Parent()][slices.IndexFunc(r.defers[d.Parent()], func(held heldCall) bool { return held.instr == d })]
	if t.syncOnGlobal(&d.Call) == nil {
		callee, args := t.deferredOperands(d)
		if t.handler != nil || t.mayCallRecover(&d.Call, callee) {
			t.refuseRecursiveDefer(d.Parent())
		}
		t.put(held.operands, tuple(append([]value{single(callee)}, args...)...))
	}
	t.put(held.armed, scalar(t.b.Bool(true)))
}

func (t *translator) refuseRecursiveDefer(fn *ssa.Function) {
	t.refuse(functionName(fn)+" is recursive through a deferred call, or defers where a panic may be recovered, and a device has no stack for that",
		"move the defer out of the recursion")
}

func (t *translator) runHeldCalls(r *run, instr *ssa.RunDefers) {
	t.locate(instr)
	for _, held := range slices.Backward(r.defers[instr.Parent()]) {
		d := &deferred{instr: held.instr, standIn: t.syncOnGlobal(&held.instr.Call)}
		t.showDefer(d)
		t.branch(t.get(held.armed).words[0].v, func() {
			d.callee = t.get(held.operands[:1]).words[0]
			for i := 1; i < len(held.operands); i++ {
				d.args = append(d.args, t.get(held.operands[i:i+1]))
			}
			t.runDeferred(d)
		}, nil)
	}
}

func inCycle(block *ssa.BasicBlock) bool {
	seen := map[*ssa.BasicBlock]bool{}
	for work := slices.Clone(block.Succs); len(work) > 0; work = work[1:] {
		if !seen[work[0]] {
			seen[work[0]], work = true, append(work, work[0].Succs...)
		}
	}
	return seen[block]
}
