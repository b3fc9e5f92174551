package text

import (
	"strings"

	"github.com/gokiln/kiln/llvm"
	"github.com/gokiln/kiln/llvm/internal/schema"
)

func (p *parser) call(in *llvm.Instr) {
	c := p.slabs.calls.New()
	in.Call, c.CallConv = c, p.callConv()
	c.Attrs.Result = p.attrs(schema.OnResult, nil)
	space := p.addrSpace(p.layout.ProgramSpace)
	pos := p.tok.pos
	c.Sig = p.resultType()
	// The callee's type may depend on the arguments, so it is read after them.
	callee := p.lexer
	p.skipCallee()
	params := p.arguments(in)
	if c.Sig.Kind != llvm.FuncKind {
		c.Sig = llvm.Func(c.Sig, params...)
		p.check(pos, c.Sig.Check())
	}
	callee, p.lexer = p.lexer, callee
	p.callee(c, p.m.PointerTo(c.Sig, space))
	if p.tok.kind != '(' {
		p.fail("expected '(' in call")
	}
	p.lexer = callee
	p.functionAttrs(&c.Attrs.Func, nil)
	if p.eat('[') {
		p.bundles(c)
	}
	if in.Op != llvm.OpCall {
		p.destinations(in)
	}
}

func (p *parser) skipCallee() {
	if p.tok.kind != tWord || opcodes[p.tok.text] == llvm.OpInvalid && !p.isWord("asm") {
		p.next()
		return
	}
	op := opcodes[p.tok.text]
	for inRange := true; inRange; {
		for inRange = false; p.tok.kind != '(' && p.tok.kind != tEOF; p.next() {
			inRange = p.isWord("inrange")
		}
		if op == llvm.OpInvalid || op == llvm.OpDSOLocalEquivalent || op == llvm.OpNoCFI {
			return
		}
		for depth := 0; p.tok.kind != tEOF; {
			if k := p.take().kind; k == '(' {
				depth++
			} else if k == ')' {
				depth--
			}
			if depth == 0 {
				break
			}
		}
	}
}

func (p *parser) callee(c *llvm.Call, t *llvm.Type) {
	if p.isWord("asm") {
		asm := p.inlineAsm()
		asm.Typ, asm.Sig, c.Callee = p.m.PointerTo(c.Sig, 0), c.Sig, asm
		return
	}
	c.Callee = p.value(t)
	p.track(&c.Callee)
	if f, ok := c.Callee.(*forward); ok && f.name.kind == tGlobal && strings.HasPrefix(f.name.text, "llvm.") {
		f.calls = append(f.calls, c)
	}
}

// arguments pushes the arguments of a call and returns their types.
func (p *parser) arguments(in *llvm.Instr) []*llvm.Type {
	base, forwards := len(p.typeStack), in.Flags&llvm.MustTail != 0 && p.fn.ValueType.Variadic
	ellipsis := false
	if !p.eat('(') {
		p.fail("expected '(' in call")
	}
	p.list(')', func() {
		if ellipsis || p.tok.kind == tEllipsis && !forwards {
			p.fail("only a musttail call in a varargs function may have '...', at its end")
		}
		ellipsis = p.eat(tEllipsis)
		if !ellipsis {
			t := p.typ()
			p.setStack = append(p.setStack, p.attrs(schema.OnParam, t))
			p.push(p.value(t))
			p.pushType(t)
		}
	})
	if forwards && !ellipsis {
		p.failAt(llvm.Pos(p.prevEnd), "expected '...' at end of argument list for musttail call in varargs function")
	}
	in.Call.Attrs.Params = p.keepSets()
	return p.popTypes(base)
}

func (p *parser) bundles(c *llvm.Call) {
	if p.tok.kind == ']' {
		p.fail("operand bundle set must not be empty")
	}
	p.list(']', func() {
		tag, base := p.str(), len(p.valueStack)
		p.expect('(')
		p.list(')', func() { p.typedValues(1) })
		c.Bundles = append(c.Bundles, llvm.Bundle{Tag: tag, Args: p.keep(base)})
	})
}

func (p *parser) destinations(in *llvm.Instr) {
	c := in.Call
	p.expectWord("to")
	c.Dests = append(make([]*llvm.Block, 0, 2), p.label())
	if in.Op == llvm.OpInvoke {
		p.expectWord("unwind")
		c.Dests = append(c.Dests, p.label())
		return
	}
	p.expect('[')
	p.list(']', func() { c.Dests = append(c.Dests, p.label()) })
}
