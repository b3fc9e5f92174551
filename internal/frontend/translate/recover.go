package translate

import (
	"go/types"
	"slices"

	"github.com/gokiln/kiln/ir"
	"golang.org/x/tools/go/ssa"
)

// A failed check ends the launch, unless a function further out may recover. That function's body is
// then a loop of one round, and a panic is a chain of breaks out to the end of it, where the deferred
// calls run. If none of them recovers, the panic goes on to the next handler, or becomes its fault.

// A handler is the state of one call that catches panics.
type handler struct {
	outer   *handler
	raised  *ir.Memory // the number of the panic's site, or 0
	value   word       // the variable that holds the panic's value
	jumping *ir.Memory // control is on its way to the handler
	jumps   int        // how many have been emitted, and not yet caught
	sites   *[]panicSite
}

// A panicSite is the fault that a panic becomes if nothing recovers.
type panicSite struct {
	message
	pos *ir.Pos
}

var anyType = types.NewInterfaceType(nil, nil)

// require ends the launch unless ok holds. Nothing can recover from that.
func (t *translator) require(ok *ir.Value, text string, operands ...*ir.Value) {
	if ok != t.b.Bool(true) {
		t.b.Check(ok, text, operands...)
	}
}

func (t *translator) panicUnless(ok *ir.Value, m message, panicValue func() value) {
	h := t.handler
	if h == nil || ok == t.b.Bool(true) {
		t.require(ok, m.text, m.operands...)
		return
	}
	*h.sites = append(*h.sites, panicSite{m, t.b.Pos})
	site := t.b.Int(ir.I32, int64(len(*h.sites)))
	t.b.If(ok, nil, t.nested(func() { t.raise(site, panicValue()) }))
}

// raise ends the current block with a jump to the innermost handler.
func (t *translator) raise(site *ir.Value, v value) {
	h := t.handler
	t.store(h.value, t.shape(anyType), v)
	t.b.Set(h.raised, site)
	t.b.Set(h.jumping, t.b.Bool(true))
	t.b.Break()
	h.jumps++
}

// passingPanics runs emit, which emits a loop, and lets the panics that break out of that go on.
func (t *translator) passingPanics(emit func()) {
	h := t.handler
	if h == nil {
		emit()
		return
	}
	before := h.jumps
	emit()
	if h.jumps > before {
		t.b.If(t.b.Get(h.jumping), t.b.Break, nil)
	}
}

// catch emits code whose panics come to the end of it, and reports whether it has any.
func (t *translator) catch(code func()) (panics bool) {
	h := t.handler
	before := h.jumps
	if stack := t.arenas["stack"]; stack != nil {
		defer t.b.Set(t.top(stack), t.b.Get(t.top(stack))) // a panic leaves its calls' records behind
	}
	t.b.Loop(t.nested(func() {
		code()
		if t.b.Block.Terminator() == nil {
			t.b.Break()
		}
	}))
	t.b.Set(h.jumping, t.b.Bool(false))
	panics = h.jumps > before
	h.jumps = before // they have arrived, so no loop further out passes them on
	return panics
}

// catches reports whether the current call needs a handler: to recover, or to run its deferred calls before another does.
func (t *translator) catches() bool {
	return t.frame.context.recovers || t.handler != nil && len(t.frame.defers) > 0
}

// handlePanics emits the current function's body with a handler.
func (t *translator) handlePanics(body func()) {
	f, b := t.frame, t.b
	f.instr = last(f.fn.Recover)
	h := &handler{outer: t.handler, raised: b.Var(b.Int(ir.I32, 0)), jumping: b.Var(b.Bool(false)), sites: new([]panicSite)}
	h.value = t.newVariable(anyType, "panic")
	if h.outer != nil {
		h.sites = h.outer.sites
	}
	serial := f.serial
	t.handler, f.handler = h, h
	panics := t.catch(body)
	t.handler = h.outer
	if !panics || t.abandoned != nil {
		return
	}
	f.instr, f.serial = last(f.fn.Recover), serial
	panicking := func() *ir.Value { return b.Ne(b.Get(h.raised), b.Int(ir.I32, 0)) }
	t.branch(panicking(), func() {
		t.handler, f.unwinding = h, true
		t.runDefers(func(call func()) { t.catch(call) })
		t.handler = h.outer
		t.branch(panicking(), func() { t.passOn(h) }, nil)
		t.block(f.fn.Recover) // it returns the named results
	}, nil)
}

// passOn deals with a panic that a handler's function has not recovered from.
func (t *translator) passOn(h *handler) {
	raised := t.b.Get(h.raised)
	if h.outer != nil {
		t.raise(raised, t.load(h.value, t.shape(anyType)))
		return
	}
	here := t.b.Pos
	for i, site := range *h.sites {
		t.b.Pos = site.pos
		t.require(t.b.Ne(raised, t.b.Int(ir.I32, int64(i+1))), site.text, site.operands...)
	}
	t.b.Pos = here
}

// recover follows the specification: it gives nil if it "was not called directly by the deferred function".
func (t *translator) recover() value {
	none := t.zero(t.shape(anyType))
	deferrer := t.frame.caller
	for isWrapper(deferrer.fn) {
		deferrer = deferrer.caller
	}
	if !deferrer.unwinding {
		return none
	}
	if t.frame.run != nil {
		t.refuse("a device cannot tell which call of a recursive function was the deferred one", "call recover outside the recursion")
	}
	h := deferrer.handler
	v := t.pick(t.b.Eq(t.b.Get(h.raised), t.b.Int(ir.I32, 0)), anyType, none, t.load(h.value, t.shape(anyType)))
	t.b.Set(h.raised, t.b.Int(ir.I32, 0))
	return single(t.joinWorded(v.words[0]))
}

// isWrapper reports whether go/ssa made fn to adapt a method, as for a method value.
func isWrapper(fn *ssa.Function) bool {
	return fn.Synthetic != "" && fn.Pkg == nil && fn.Origin() == nil && fn.Object() != nil
}

// noteRecovery gives the current call a handler from the next round on, if what it defers may recover.
func (t *translator) noteRecovery(c *ssa.CallCommon, callee word) {
	if context := t.frame.context; !context.recovers && t.mayCallRecover(c, callee) {
		context.recovers, t.again = true, true
	}
}

func (t *translator) mayCallRecover(c *ssa.CallCommon, callee word) bool {
	return slices.ContainsFunc(t.objectsOf(callee), func(obj *object) bool { return t.mayRecover(t.calleeIn(obj, c)) })
}

func (t *translator) mayRecover(fn *ssa.Function) bool {
	if t.program.Body(fn) != nil {
		return false
	}
	for _, block := range fn.Blocks {
		for _, instr := range block.Instrs {
			call, ok := instr.(*ssa.Call)
			if !ok {
				continue
			}
			if builtin, ok := call.Call.Value.(*ssa.Builtin); ok {
				if builtin.Name() == "recover" {
					return true
				}
			} else if isWrapper(fn) && (call.Call.StaticCallee() == nil || t.mayRecover(call.Call.StaticCallee())) {
				return true
			}
		}
	}
	return false
}
