package translate

import (
	"go/token"
	"slices"

	"github.com/gokiln/kiln/ir"
	"golang.org/x/tools/go/ssa"
)

func (t *translator) unary(op *ssa.UnOp) value {
	switch {
	case op.Op == token.MUL && t.onlyForSync(op):
		return t.unreachable(op.Type())
	case op.Op == token.MUL && isHeaderData(op.X):
		return t.toAddress(t.loadWords(t.word(op.X), t.shape(pointerType))[0])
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
	return single(word{v: t.integerOp(op.Op, a.v, b.v), to: provenance(op.Op, a, b)})
}

func (t *translator) integerOp(op token.Token, x, y *ir.Value) *ir.Value {
	switch op {
	case token.SHL, token.SHR:
		return t.shift(op, x, y)
	case token.QUO, token.REM:
		return t.divide(arithmetic[op], x, y)
	case token.AND_NOT:
		return t.op(ir.OpAnd, x, t.op(ir.OpNot, y))
	case token.AND, token.OR, token.XOR:
		return t.op(bitwise[op], x, y)
	}
	return t.op(arithmetic[op], x, y)
}

// floatOp fuses where the Go specification allows: "An implementation may combine multiple
// floating-point operations into a single fused operation, possibly across statements". Libraries
// and initialisers are left unfused, so that they give the bits of their portable Go code.
func (t *translator) floatOp(op ir.Op, x, y word) word {
	fuses := (!t.frame.library || t.isElementary(t.frame.fn)) && t.initialising == nil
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
	if from.references == 1 {
		return t.toAddress(x.words[0])
	}
	return t.fromAddress(x.words[0])
}
