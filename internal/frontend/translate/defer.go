package translate

import (
	"go/types"
	"slices"

	"github.com/gokiln/kiln/ir"
	"golang.org/x/tools/go/ssa"
)

// A deferred call runs at each return, if its statement ran.
type deferred struct {
	instr   *ssa.Defer
	armed   *ir.Memory
	seen    bool
	callee  word
	args    []value
	standIn func() value // for a call that needs no operands

	// A statement in a loop has a list of calls instead, the latest first.
	head word
	node *shape
}

// The fields of a node in such a list. The arguments follow.
const (
	nextField   = iota
	serialField // counts the function's deferred calls from 1, so that several lists can be run in order
	calleeField
)

var pointerType = types.Typ[types.UnsafePointer]

func (t *translator) armDefers() {
	f := t.frame
	if f.fn.Recover == nil {
		return
	}
	for _, block := range f.fn.Blocks {
		for _, instr := range block.Instrs {
			if d, ok := instr.(*ssa.Defer); ok {
				f.defers = append(f.defers, t.arm(d))
			}
		}
	}
}

func (t *translator) arm(instr *ssa.Defer) *deferred {
	f, d := t.frame, &deferred{instr: instr}
	if !slices.Contains(f.context.repeated, instr) {
		d.armed = t.b.Var(t.b.Bool(false))
		return d
	}
	parts := append([]types.Type{pointerType, intType}, deferredTypes(instr)...)
	f.instr, f.serial = instr, apart
	d.head, d.node = t.newVariable(pointerType, "deferred"), t.structOf(parts)
	f.serial = 0
	if f.deferrals == nil {
		f.deferrals = t.b.Var(t.int(0))
	}
	return d
}

// refuseDefer refuses the forms that no function may have, and reports whether the statement is one.
func (t *translator) refuseDefer(instr *ssa.Defer) bool {
	switch builtin, _ := instr.Call.Value.(*ssa.Builtin); {
	case t.frame.fn.Synthetic == "range-over-func yield":
		t.refuse("a kernel cannot defer in the body of a range over a function", "move the loop's body into a function of its own")
	case builtin != nil && builtin.Name() == "recover":
		t.refuse("a kernel cannot defer recover itself", "call it inside defer func() { ... }()")
	default:
		return false
	}
	return true
}

// deferredOperands evaluates what a defer statement does. A built-in function is nil.
func (t *translator) deferredOperands(instr *ssa.Defer) (callee word, args []value) {
	if _, builtin := instr.Call.Value.(*ssa.Builtin); builtin {
		return t.pointTo(t.null), t.values(instr.Call.Args)
	}
	callee, args = t.operands(&instr.Call)
	if instr.Call.IsInvoke() { // finding the method is a part of the statement
		callee = t.notNil(callee)
	}
	return callee, args
}

func (t *translator) deferCall(instr *ssa.Defer) {
	f := t.frame
	if t.refuseDefer(instr) {
		return
	}
	// Statements are emitted in an order that they can run in, so the list is kept in that order.
	i := slices.IndexFunc(f.defers, func(d *deferred) bool { return d.instr == instr })
	d := f.defers[i]
	f.defers = append(slices.Delete(f.defers, i, i+1), d)
	d.standIn = t.syncOnGlobal(&instr.Call)
	if d.standIn == nil {
		d.callee, d.args = t.deferredOperands(instr)
		t.noteRecovery(&instr.Call, d.callee)
	}
	switch {
	case d.node != nil:
		t.addToList(d)
	case t.loop != f.loop && d.standIn == nil:
		f.context.repeated, t.again = append(f.context.repeated, instr), true
		return
	default:
		t.b.Set(d.armed, t.b.Bool(true))
	}
	d.seen = true
}

func (t *translator) addToList(d *deferred) {
	serial := t.b.Add(t.b.Get(t.frame.deferrals), t.int(1))
	t.b.Set(t.frame.deferrals, serial)
	node, pointer := t.newVariable(d.node.typ, "deferred"), t.shape(pointerType)
	for i, v := range slices.Concat([]value{t.load(d.head, pointer), scalar(serial), single(d.callee)}, d.args) {
		t.store(t.field(node, d.node.fields[i]), d.node.fields[i].shape, v)
	}
	t.store(d.head, pointer, single(node))
}

// runDefers has guard emit each call.
func (t *translator) runDefers(guard func(call func())) {
	f := t.frame
	var lists []*deferred // neighbouring ones, whose calls may alternate
	for _, d := range slices.Backward(f.defers) {
		if !d.seen {
			continue
		}
		if d.node != nil {
			lists = append(lists, d)
			continue
		}
		t.runLists(lists, guard)
		lists = nil
		t.showDefer(d)
		t.branch(t.b.Get(d.armed), func() {
			if f.handler != nil {
				t.b.Set(d.armed, t.b.Bool(false)) // it must not run again if a later one panics
			}
			guard(func() { t.runDeferred(d) })
		}, nil)
	}
	t.runLists(lists, guard)
}

// showDefer gives what follows the place of a defer statement. Its sites stay those of the return.
func (t *translator) showDefer(d *deferred) {
	f := t.frame
	returning, serial := f.instr, f.serial
	t.locate(d.instr)
	f.instr, f.serial = returning, serial
}

func (t *translator) runDeferred(d *deferred) {
	c := &d.instr.Call
	switch _, builtin := c.Value.(*ssa.Builtin); {
	case d.standIn != nil:
		d.standIn()
	case builtin:
		// A built-in function looks its operands up, so it is given stand-ins that have the values from back then.
		call := ssa.CallCommon{Value: c.Value}
		for i, arg := range c.Args {
			call.Args = append(call.Args, &evaluated{arg, d.args[i]})
		}
		t.builtin(&call, resultType(c.Signature()))
	default:
		t.invoke(c, d.callee, d.args)
	}
}

// runLists emits a loop that makes the latest call of all the lists, until they are empty.
func (t *translator) runLists(lists []*deferred, guard func(call func())) {
	if len(lists) == 0 {
		return
	}
	pointer := t.shape(pointerType)
	field := func(d *deferred, node word, i int) value {
		return t.load(t.field(t.withoutNil(node), d.node.fields[i]), d.node.fields[i].shape)
	}
	t.emitLoop(t.hiddenLoop(), func() {
		latest := t.int(0)
		nodes, serials := make([]word, len(lists)), make([]*ir.Value, len(lists))
		for i, d := range lists {
			nodes[i] = t.load(d.head, pointer).words[0]
			m := t.newMerge(intType)
			t.branch(t.isNil(nodes[i]), func() { t.give(m, scalar(t.int(0))) }, func() { t.give(m, field(d, nodes[i], serialField)) })
			serials[i] = t.take(m).words[0].v
			latest = t.op(ir.OpMax, latest, serials[i])
		}
		t.b.If(t.op(ir.OpEq, latest, t.int(0)), t.b.Break, nil)
		for i, d := range lists {
			t.showDefer(d)
			t.branch(t.op(ir.OpEq, serials[i], latest), func() {
				t.store(d.head, pointer, field(d, nodes[i], nextField))
				var args []value
				for n := calleeField + 1; n < len(d.node.fields); n++ {
					args = append(args, field(d, nodes[i], n))
				}
				guard(func() {
					t.runDeferred(&deferred{instr: d.instr, callee: field(d, nodes[i], calleeField).words[0], args: args})
				})
			}, nil)
		}
	})
}
