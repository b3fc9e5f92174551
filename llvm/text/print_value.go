package text

import (
	"fmt"
	"math"
	"strconv"

	"github.com/gokiln/kiln/llvm"
)

// operand writes a value with its type.
func (p *Printer) operand(prefix string, v llvm.Value) {
	p.put(prefix)
	if v != nil {
		p.typ(v.Type())
		p.put(" ")
	}
	p.value(v)
}

func (p *Printer) operands(prefix string, list []llvm.Value) {
	p.put(prefix)
	for i, v := range list {
		p.comma(i)
		p.operand("", v)
	}
}

// bare writes a value without its type.
func (p *Printer) bare(prefix string, v llvm.Value) {
	p.put(prefix)
	p.value(v)
}

func (p *Printer) value(v llvm.Value) {
	switch v := v.(type) {
	case *llvm.Instr:
		p.local("%", v, v.Name, p.fn)
	case *llvm.Param:
		p.local("%", v, v.Name, v.Func)
	case *llvm.Block:
		p.local("%", v, v.Name, v.Func)
	case llvm.GlobalValue:
		if id, ok := p.globals[v.Base()]; ok {
			p.int("@", int64(id))
		} else {
			p.name("@", v.Base().Name)
		}
	case *llvm.IntConst:
		p.integer(v)
	case *llvm.FloatConst:
		p.float(v)
	case *llvm.Special:
		p.put(specialWord(v))
	case *llvm.Bytes:
		p.quoted("c", v.Data)
	case *llvm.Aggregate:
		p.aggregate(v)
	case *llvm.Expr:
		p.expr(v)
	case *llvm.InlineAsm:
		p.inlineAsm(v)
	case *llvm.MDValue:
		p.operand("", v.Value)
	case *llvm.Node, llvm.MDString:
		p.metadata(v)
	default:
		p.put("<null operand!>")
	}
}

func (p *Printer) integer(c *llvm.IntConst) {
	switch {
	case c.Typ == llvm.I1:
		p.put(strconv.FormatBool(c.V != 0))
	case c.Wide != nil:
		p.buf = c.Wide.Append(p.buf, 10)
	default:
		p.int("", c.V)
	}
}

func (p *Printer) float(c *llvm.FloatConst) {
	switch c.Typ {
	case llvm.Half:
		p.buf = fmt.Appendf(p.buf, "0xH%04X", c.Lo)
	case llvm.BFloat:
		p.buf = fmt.Appendf(p.buf, "0xR%04X", c.Lo)
	case llvm.X86FP80:
		p.buf = fmt.Appendf(p.buf, "0xK%04X%016X", c.Hi, c.Lo)
	case llvm.FP128:
		p.buf = fmt.Appendf(p.buf, "0xL%016X%016X", c.Lo, c.Hi)
	case llvm.PPCFP128:
		p.buf = fmt.Appendf(p.buf, "0xM%016X%016X", c.Lo, c.Hi)
	default:
		v := c.Float64()
		decimal := strconv.FormatFloat(v, 'e', 6, 64)
		if back, _ := strconv.ParseFloat(decimal, 64); back == v && !math.IsInf(v, 0) {
			p.put(decimal)
		} else {
			p.buf = fmt.Appendf(p.buf, "0x%X", math.Float64bits(v))
		}
	}
}

func specialWord(c *llvm.Special) string {
	switch {
	case c.Kind == llvm.UndefValue:
		return "undef"
	case c.Kind == llvm.PoisonValue:
		return "poison"
	case c.Typ.IsPointer():
		return "null"
	case c.Typ == llvm.Token:
		return "none"
	}
	return "zeroinitializer"
}

func (p *Printer) aggregate(c *llvm.Aggregate) {
	open, closing := "{ ", " }"
	switch {
	case c.Typ.Kind == llvm.ArrayKind:
		open, closing = "[", "]"
	case c.Typ.IsVector():
		open, closing = "<", ">"
	case c.Typ.Packed:
		open, closing = "<{ ", " }>"
	}
	p.operands(open, c.Elems)
	p.put(closing)
}

func (p *Printer) inlineAsm(a *llvm.InlineAsm) {
	p.put("asm ")
	p.putIf(a.SideEffect, "sideeffect ")
	p.putIf(a.AlignStack, "alignstack ")
	p.putIf(a.Intel, "inteldialect ")
	p.putIf(a.Unwind, "unwind ")
	p.quoted("", a.Asm)
	p.quoted(", ", a.Constraints)
}

func (p *Printer) flags(flags llvm.Flags) {
	if flags&llvm.InBounds != 0 {
		flags &^= llvm.NUSW
	}
	for i := 0; flags != 0 && i < len(flagWords); i++ {
		if f := flagWords[i]; flags&f.flag == f.flag {
			p.put(" ", f.word)
			flags &^= f.flag
		}
	}
}

// isIndex reports whether operand i is written as a bare number.
func isIndex(op llvm.Opcode, i int) bool {
	return op == llvm.OpExtractValue && i > 0 || op == llvm.OpInsertValue && i > 1
}

func (p *Printer) operandOf(op llvm.Opcode, i int, v llvm.Value) {
	if c, ok := v.(*llvm.IntConst); ok && isIndex(op, i) {
		p.uint("", c.Uint64())
	} else {
		p.operand("", v)
	}
}

func (p *Printer) expr(e *llvm.Expr) {
	p.put(e.Op.String())
	switch {
	case e.Op == llvm.OpBlockAddress && len(e.Args) == 2:
		p.bare("(", e.Args[0])
		p.bare(", ", e.Args[1])
		p.put(")")
		return
	case (e.Op == llvm.OpDSOLocalEquivalent || e.Op == llvm.OpNoCFI) && len(e.Args) == 1:
		p.bare(" ", e.Args[0])
		return
	case e.Op == llvm.OpICmp || e.Op == llvm.OpFCmp:
		p.put(" ", e.Pred.String())
	}
	p.flags(e.Flags)
	if e.InRange != nil && e.InRange.Arg == 0 {
		p.int(" inrange(", e.InRange.Start)
		p.int(", ", e.InRange.End)
		p.put(")")
	}
	p.put(" (")
	if e.Op == llvm.OpGetElementPtr {
		p.typ(e.Elem)
		p.put(", ")
	}
	for i, arg := range e.Args {
		p.comma(i)
		p.putIf(i > 0 && e.InRange != nil && e.InRange.Arg == i, "inrange ")
		p.operandOf(e.Op, i, arg)
	}
	if e.Op.IsCast() {
		p.put(" to ")
		p.typ(e.Typ)
	}
	p.put(")")
}
