package translate

import (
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
}

func (t *translator) armDefers() {
	if t.frame.fn.Recover == nil {
		return
	}
	for _, block := range t.frame.fn.Blocks {
		for _, instr := range block.Instrs {
			if d, ok := instr.(*ssa.Defer); ok {
				t.frame.defers = append(t.frame.defers, &deferred{instr: d, armed: t.b.Var(t.b.Bool(false))})
			}
		}
	}
}

func (t *translator) deferCall(instr *ssa.Defer) {
	f := t.frame
	if t.loop != f.loop || f.fn.Synthetic == "range-over-func yield" {
		t.refuse("a defer in a loop needs a list of calls that grows", "move the loop's body into a function of its own")
		return
	}
	// Statements are emitted in an order that they can run in, so the list is kept in that order.
	i := slices.IndexFunc(f.defers, func(d *deferred) bool { return d.instr == instr })
	d := f.defers[i]
	f.defers = append(slices.Delete(f.defers, i, i+1), d)
	d.seen = true
	if emit := t.syncOnGlobal(&instr.Call); emit != nil {
		d.standIn = emit
	} else if builtin, ok := instr.Call.Value.(*ssa.Builtin); !ok {
		d.callee, d.args = t.operands(&instr.Call)
		t.noteRecovery(&instr.Call, d.callee)
	} else if builtin.Name() == "recover" {
		t.refuse("a kernel cannot defer recover itself", "write defer func() { recover() }()")
	}
	t.b.Set(d.armed, t.b.Bool(true))
}

// runDefers has guard emit each call.
func (t *translator) runDefers(guard func(call func())) {
	f := t.frame
	returning := f.instr
	for _, d := range slices.Backward(f.defers) {
		if !d.seen {
			continue
		}
		serial := f.serial
		t.locate(d.instr)
		f.instr, f.serial = returning, serial
		t.branch(t.b.Get(d.armed), func() {
			if f.handler != nil {
				t.b.Set(d.armed, t.b.Bool(false)) // it must not run again if a later one panics
			}
			guard(func() { t.runDeferred(d) })
		}, nil)
	}
}

func (t *translator) runDeferred(d *deferred) {
	c := &d.instr.Call
	switch {
	case d.standIn != nil:
		d.standIn()
	case d.callee.v == nil:
		t.builtin(c, resultType(c.Signature()))
	default:
		t.invoke(c, d.callee, d.args)
	}
}
