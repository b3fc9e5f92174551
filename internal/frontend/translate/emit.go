package translate

import (
	"github.com/gokiln/kiln/internal/compiler/arith"
	"github.com/gokiln/kiln/ir"
)

// The translation folds integer and boolean constants as it goes. That keeps positions in memory
// known, and lets it skip the branches that cannot run, with whatever they would be refused for.

func (t *translator) op(op ir.Op, args ...*ir.Value) *ir.Value {
	typ := args[0].Type
	if typ.IsFloat() {
		return t.b.Op(op, args...)
	}
	bits := make([]uint64, 0, 3)
	for _, arg := range args {
		if arg.Op == ir.OpConst {
			bits = append(bits, arg.Imm)
		}
	}
	if len(bits) == len(args) {
		result := typ
		if op.Compares() {
			result = ir.Bool
		}
		return t.b.Kernel.Const(result, arith.Eval(op, result, typ, bits...))
	}
	if len(bits) == 1 && len(args) == 2 && op.Commutes() {
		x, c := args[0], args[1]
		if x.Op == ir.OpConst {
			x, c = c, x
		}
		switch {
		case c.Imm == 0 && (op == ir.OpAdd || op == ir.OpOr), c.Imm == 1 && (op == ir.OpMul || op == ir.OpAnd && typ == ir.Bool):
			return x
		case c.Imm == 0 && (op == ir.OpMul || op == ir.OpAnd), c.Imm == 1 && op == ir.OpOr && typ == ir.Bool:
			return c
		}
	}
	return t.b.Op(op, args...)
}

func (t *translator) convert(typ ir.Type, x *ir.Value) *ir.Value {
	if x.Op == ir.OpConst && !x.Type.IsFloat() {
		return t.b.Kernel.Const(typ, arith.Eval(ir.OpConvert, typ, x.Type, x.Imm))
	}
	return t.b.Convert(typ, x)
}

func (t *translator) choose(cond, x, y *ir.Value) *ir.Value {
	switch {
	case cond.Op != ir.OpConst && x != y:
		return t.b.Select(cond, x, y)
	case cond.Imm != 0:
		return x
	}
	return y
}

// branch emits a conditional. Either arm may be nil.
func (t *translator) branch(cond *ir.Value, then, otherwise func()) {
	if cond.Op != ir.OpConst {
		t.b.If(cond, t.nested(then), t.nested(otherwise))
		return
	}
	if cond.Imm == 0 {
		then = otherwise
	}
	if then != nil {
		then()
	}
}

func (t *translator) nested(contents func()) func() {
	return func() {
		if contents != nil {
			contents()
		}
		t.closed[t.b.Block] = true
	}
}

// repeat emits a loop over 0 to n that the Go source does not show.
func (t *translator) repeat(n *ir.Value, body func(i *ir.Value)) {
	if count, ok := n.Int(); ok && count <= 0 {
		return
	}
	l := t.hiddenLoop()
	t.passingPanics(func() {
		t.b.For(t.int(0), n, func(i *ir.Value) {
			l.outer, l.active, l.reads = t.loop, true, nil
			t.loop = l
			t.nested(func() { body(i) })()
			t.loop.active, t.loop = false, t.loop.outer
		})
	})
}

// hiddenLoop returns one more loop of the current instruction. It is the same in each round, since what
// an earlier iteration may have left on the heap is known by the loop that it was made in.
func (t *translator) hiddenLoop() *loop {
	return lookup(&t.frame.context.hidden, t.nextSite(nil), func() *loop { return &loop{retains: true} })
}

// variable returns a scalar that finishScopes gives a first value.
func (t *translator) variable(typ ir.Type) *ir.Memory {
	m := t.b.Private("", typ, 1)
	t.variables[m] = true
	return m
}

const nilMessage = "invalid memory address or nil pointer dereference"

// notNil checks a reference, and returns it as one that cannot be nil.
func (t *translator) notNil(ref word) word {
	if ref.mayName(t.null) {
		t.check(t.op(ir.OpNe, ref.tag, t.tagOf(t.null)), nilMessage)
	}
	return t.withoutNil(ref)
}

func (t *translator) withoutNil(ref word) word {
	if !ref.mayName(t.null) {
		return ref
	}
	return t.reference(ref.v, ref.tag, filter(ref.to, func(x target) bool { return x.object != t.null }))
}

func (t *translator) isNil(ref word) *ir.Value {
	if !ref.mayName(t.null) {
		return t.b.Bool(false)
	}
	return t.op(ir.OpEq, ref.tag, t.tagOf(t.null))
}
