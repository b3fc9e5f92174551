package ir

import (
	"strings"

	"github.com/gokiln/kiln/internal/abi/intrinsic"
)

var opsByName = func() map[string]Op {
	byName := map[string]Op{}
	for op := OpResult + 1; op < opCount; op++ {
		byName[op.String()] = op
	}
	return byName
}()

// A definition gives a label to a value that is about to be made.
type definition struct {
	at    Pos
	label string
	typ   Type
}

func (p *parser) definition() definition {
	at, label := p.here(), p.label("%")
	p.expect(":")
	return definition{at, label, p.typ()}
}

func (p *parser) define(d definition, v *Value) *Value {
	if p.values[d.label] != nil {
		p.failAt(d.at, "%s is defined twice", shorten(d.label))
	}
	p.values[d.label] = v
	return v
}

//go:noinline
func (p *parser) defineOwned(definitions []definition, op Op, owner *Value) []*Value {
	return mapped(definitions, func(d definition) *Value {
		return p.define(d, p.b.Kernel.New(Value{Op: op, Type: d.typ, Owner: owner, Pos: owner.Pos}))
	})
}

func (p *parser) instruction(b *Block, depth int) {
	at := p.at
	var results, carried []definition
	if strings.HasPrefix(p.token, "%") {
		for more := true; more; more = p.accept(",") {
			results = append(results, p.definition())
		}
		p.expect("=")
	}
	read := Value{Op: opsByName[p.token]}
	if read.Op == OpInvalid {
		p.unexpected("an instruction")
	}
	p.next()
	if read.Op == OpLoop {
		carried = p.carried(&read)
	} else {
		p.operands(&read)
	}
	for flagNamed(p.token) != 0 {
		read.Flags |= flagNamed(p.next())
	}
	read.Pos = p.place()
	switch v := p.add(b, read, at); {
	case v.Op == OpIf:
		v.Results = p.defineOwned(results, OpResult, v)
		v.Blocks = []*Block{p.block(&Block{}, OpYield, depth+1), {}}
		if p.accept("else") {
			p.block(v.Blocks[1], OpYield, depth+1)
		} else if len(results) > 0 {
			p.failAt(at, "a conditional that gives values needs an else")
		} else {
			p.add(v.Blocks[1], Value{Op: OpYield, Pos: v.Pos}, at)
		}
	case v.Op == OpLoop:
		v.Results = p.defineOwned(results, OpResult, v)
		v.Blocks = []*Block{p.block(&Block{Params: p.defineOwned(carried, OpCarried, v)}, OpContinue, depth+1)}
	case v.Op == OpTileMap && len(results) == 0:
		v.Blocks = []*Block{p.block(&Block{}, OpYield, depth+1)}
	case v.Op.givesValue() && len(results) == 1:
		p.define(results[0], v).Type = results[0].typ
	case v.Op.givesValue():
		p.failAt(at, "%v gives one value: write %%name: type = %v", v.Op, v.Op)
	case len(results) > 0:
		p.failAt(at, "%v gives no value", v.Op)
	}
}

func (p *parser) carried(loop *Value) (carried []definition) {
	for more := strings.HasPrefix(p.token, "%"); more; more = p.accept(",") {
		at, label := p.here(), p.label("%")
		p.expect("=")
		first := p.operand()
		loop.Args, carried = append(loop.Args, first), append(carried, definition{at, label, first.Type})
	}
	return carried
}

// operands reads what is peculiar to v's op, and then the plain operands.
func (p *parser) operands(v *Value) {
	switch op := v.Op; {
	case op.has(hasAxis):
		v.Imm = p.unsigned(64)
	case op.accesses():
		p.address(v)
	case op.namesMemory():
		v.Mem = p.knownMemory()
	case op == OpPrint:
		v.Text = p.quoted()
	case p.atLineEnd() || p.token == "at" || flagNamed(p.token) != 0:
	default:
		v.Args = []*Value{p.operand()}
	}
	switch v.Op {
	case OpCheck:
		p.expect(",")
		v.Text = p.quoted()
	case OpTarget:
		p.expect(",")
		v.Intrinsic = intrinsic.Named(p.quoted())
	case OpExtract:
		p.expect(",")
		v.Imm = p.unsigned(64)
	}
	for p.accept(",") {
		v.Args = append(v.Args, p.operand())
	}
	switch {
	case v.Op.Atomic() && p.accept("relaxed"):
		v.Imm = Relaxed
	case v.Op.accesses() && !v.Op.Atomic() && p.accept("align"):
		v.Imm = p.unsigned(64)
	}
}

func (p *parser) address(v *Value) {
	v.Mem = p.knownMemory()
	p.expect("[")
	v.Args, v.Scale = []*Value{p.operand()}, v.Mem.Stride
	if p.accept("*") {
		v.Scale = p.signed(64)
		if p.accept("+") {
			v.Offset = p.signed(64)
		}
	}
	p.expect("]")
}

func (p *parser) knownMemory() *Memory {
	at, label := p.here(), p.label("@")
	if p.memories[label] == nil {
		p.failAt(at, "%s is not declared before this", shorten(label))
	}
	return p.memories[label]
}

func (p *parser) operand() *Value {
	switch at := p.at; {
	case p.token == "true" || p.token == "false":
		return p.b.Bool(p.next() == "true")
	case strings.HasPrefix(p.token, "%"):
		label := p.label("%")
		if p.values[label] == nil {
			p.failAt(at, "%s is not defined before this", shorten(label))
		}
		return p.values[label]
	case typesByName[p.token] == Void:
		p.unexpected("a value, such as %x or i32(1)")
	}
	t := p.typ()
	p.expect("(")
	v := p.b.Kernel.Const(t, p.literal(t))
	p.expect(")")
	return v
}

// place reads "at", and a "from" for each caller.
func (p *parser) place() (first *Pos) {
	link := &first
	for word := "at"; p.accept(word); word = "from" {
		pos := &Pos{File: p.quoted()}
		p.expect(":")
		pos.Line = p.int()
		if p.accept(":") {
			pos.Col = p.int()
		}
		if p.accept("in") {
			pos.Func = p.quoted()
		}
		*link, link = pos, &pos.Caller
	}
	return first
}
