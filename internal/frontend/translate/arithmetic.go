package translate

import (
	"go/token"
	"go/types"
	"slices"

	"github.com/gokiln/kiln/ir"
	"golang.org/x/tools/go/ssa"
)

func (t *translator) unary(op *ssa.UnOp) value {
	switch {
	case op.Op == token.MUL:
		return t.load(t.notNil(t.word(op.X)), t.shape(op.Type()))
	case op.Op == token.ARROW:
		t.refuseChannel(op.X)
		return t.poison(op.Type())
	case op.Op != token.SUB:
		return scalar(t.op(ir.OpNot, t.scalar(op.X)))
	}
	x := t.value(op.X)
	x.words = slices.Clone(x.words)
	for i := range x.words {
		x.words[i].product = false
		if !t.program.Rounds(op) {
			x.words[i].v = t.op(ir.OpNeg, x.words[i].v)
		}
	}
	return x
}

var bitwise = map[token.Token]ir.Op{token.AND: ir.OpAnd, token.OR: ir.OpOr, token.XOR: ir.OpXor}

var arithmetic = map[token.Token]ir.Op{token.ADD: ir.OpAdd, token.SUB: ir.OpSub, token.MUL: ir.OpMul, token.QUO: ir.OpDiv, token.REM: ir.OpRem}

func (t *translator) binary(op *ssa.BinOp) value {
	if test, ok := t.frame.caseOf(op); ok {
		return scalar(t.matches(test))
	}
	x, y, typ := t.value(op.X), t.value(op.Y), op.X.Type()
	switch op.Op {
	case token.EQL:
		return scalar(t.equalOperands(op, x, y))
	case token.NEQ:
		return scalar(t.op(ir.OpNot, t.equalOperands(op, x, y)))
	case token.LSS:
		return scalar(t.order(ir.OpLt, typ, x, y))
	case token.LEQ:
		return scalar(t.order(ir.OpLe, typ, x, y))
	case token.GTR:
		return scalar(t.order(ir.OpLt, typ, y, x))
	case token.GEQ:
		return scalar(t.order(ir.OpLe, typ, y, x))
	}
	a, b := x.words[0], y.words[0]
	switch {
	case isString(typ):
		return t.concatenate(x, y)
	case isComplex(typ):
		return t.complexOp(arithmetic[op.Op], x.words, y.words)
	case a.v.Type.IsFloat():
		return single(t.floatOp(arithmetic[op.Op], a, b))
	}
	switch op.Op {
	case token.SHL, token.SHR:
		return scalar(t.shift(op.Op, a.v, b.v))
	case token.QUO, token.REM:
		return scalar(t.divide(arithmetic[op.Op], a.v, b.v))
	case token.AND_NOT:
		return scalar(t.op(ir.OpAnd, a.v, t.op(ir.OpNot, b.v)))
	case token.AND, token.OR, token.XOR:
		return scalar(t.op(bitwise[op.Op], a.v, b.v))
	}
	return scalar(t.op(arithmetic[op.Op], a.v, b.v))
}

// floatOp fuses where the Go specification allows: "An implementation may combine multiple
// floating-point operations into a single fused operation, possibly across statements". Libraries
// and initialisers are left unfused, so that they give the bits of their portable Go code.
func (t *translator) floatOp(op ir.Op, x, y word) word {
	fuses := !t.frame.library && t.initialising == nil
	if fuses && (op == ir.OpAdd || op == ir.OpSub) {
		negated := func(v *ir.Value) *ir.Value {
			if op == ir.OpSub {
				return t.op(ir.OpNeg, v)
			}
			return v
		}
		switch {
		case y.product:
			return word{v: t.op(ir.OpMaybeFMA, negated(y.v.Args[0]), y.v.Args[1], x.v)}
		case x.product:
			return word{v: t.op(ir.OpMaybeFMA, x.v.Args[0], x.v.Args[1], negated(y.v))}
		}
	}
	return word{v: t.op(op, x.v, y.v), product: fuses && op == ir.OpMul}
}

// shift follows Go: "There is no upper limit on the shift count", and a negative one panics.
func (t *translator) shift(op token.Token, x, count *ir.Value) *ir.Value {
	if count.Type.IsSigned() {
		t.check(t.op(ir.OpLe, t.b.Int(count.Type, 0), count), "negative shift amount")
		count = t.convert(count.Type.Unsigned(), count)
	}
	width := int64(x.Type.Bits())
	within := t.op(ir.OpLt, count, t.b.Int(count.Type, width))
	count = t.convert(x.Type, count)
	switch {
	case op == token.SHL:
		return t.choose(within, t.op(ir.OpShl, x, count), t.b.Int(x.Type, 0))
	case x.Type.IsSigned():
		return t.op(ir.OpShr, x, t.choose(within, count, t.b.Int(x.Type, width-1)))
	}
	return t.choose(within, t.op(ir.OpShr, x, count), t.b.Int(x.Type, 0))
}

// divide follows Go: a zero divisor panics, and the most negative number divided by -1 is itself.
func (t *translator) divide(op ir.Op, x, y *ir.Value) *ir.Value {
	t.check(t.op(ir.OpNe, y, t.b.Int(y.Type, 0)), "integer divide by zero")
	if n, ok := y.Int(); ok && n == 0 {
		return y
	}
	if !x.Type.IsSigned() {
		return t.op(op, x, y)
	}
	negates := t.op(ir.OpEq, y, t.b.Int(y.Type, -1))
	result := t.op(op, x, t.choose(negates, t.b.Int(y.Type, 1), y))
	if op == ir.OpDiv {
		return t.choose(negates, t.op(ir.OpNeg, x), result)
	}
	return result
}

func (t *translator) complexOp(op ir.Op, x, y []word) value {
	part := x[0].v.Type
	if op == ir.OpAdd || op == ir.OpSub {
		return value{words: []word{t.floatOp(op, x[0], y[0]), t.floatOp(op, x[1], y[1])}}
	}
	// Go multiplies and divides complex64 in float64, and rounds the result.
	wide := ir.F64
	if op == ir.OpMul && t.request.FastMath {
		wide = part
	}
	x, y = t.convertParts(wide, x).words, t.convertParts(wide, y).words
	if op == ir.OpDiv {
		return t.convertParts(part, t.callSupport("DivideComplex", value{words: x}, value{words: y}).words)
	}
	product := func(i, j int) word { return t.floatOp(ir.OpMul, x[i], y[j]) }
	return t.convertParts(part, []word{t.floatOp(ir.OpSub, product(0, 0), product(1, 1)), t.floatOp(ir.OpAdd, product(0, 1), product(1, 0))})
}

func (t *translator) convertParts(to ir.Type, parts []word) (v value) {
	for _, part := range parts {
		v.words = append(v.words, word{v: t.convert(to, part.v)})
	}
	return v
}

func (t *translator) conversion(c *ssa.Convert) value {
	from, to := t.shape(c.X.Type()), t.shape(c.Type())
	x := t.value(c.X)
	switch {
	case from.scalar != ir.Void && to.scalar != ir.Void, isComplex(from.typ):
		return t.convertParts(to.leaves()[0].typ, x.words)
	case isString(from.typ) || isString(to.typ):
		return t.convertString(c, x)
	case from.references == 1 && to.references == 1:
		return t.castPointer(c, x.words[0])
	}
	if from.references == 0 || !x.words[0].mayName(t.refused) {
		t.refuseAddress()
	}
	return t.poison(c.Type())
}

// castPointer allows (*U)(unsafe.Pointer(p)) where the memory of *p holds a U.
func (t *translator) castPointer(c *ssa.Convert, ref word) value {
	if _, typed := c.Type().Underlying().(*types.Pointer); !typed || len(t.objectsOf(ref)) == 0 {
		return single(ref)
	}
	const advice = "write (*U)(unsafe.Pointer(p)) with a U as large as *p, or use gpu.View for a slice"
	inner, ok := c.X.(*ssa.Convert)
	if ok {
		_, ok = inner.X.Type().Underlying().(*types.Pointer)
	}
	if !ok {
		t.refuse("the type that this unsafe.Pointer came from is not known", advice)
		return t.poison(c.Type())
	}
	from, to := t.elemOf(inner.X.Type()), t.elemOf(c.Type())
	switch {
	case types.Identical(from.typ.Underlying(), to.typ.Underlying()):
	case from.references > 0 || to.references > 0:
		t.refuse("a kernel cannot cast memory that holds pointers", advice)
		return t.poison(c.Type())
	case to.size > from.size:
		t.refuse("this casts a pointer to "+typeName(from.typ)+" into one to the larger "+typeName(to.typ), advice)
	case to.align > from.align:
		ref = unaligned(ref, func(*object) bool { return true })
	}
	return single(ref)
}

func unaligned(ref word, applies func(*object) bool) word {
	ref.to = slices.Clone(ref.to)
	for i, x := range ref.to {
		ref.to[i].unaligned = x.unaligned || applies(x.object)
	}
	ref.to = normalise(ref.to)
	return ref
}
