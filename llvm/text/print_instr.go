package text

import "github.com/gokiln/kiln/llvm"

func (p *Printer) instr(in *llvm.Instr) {
	if in.Typ != llvm.Void {
		p.value(in)
		p.put(" = ")
	}
	p.putIf(in.Flags&llvm.Tail != 0, "tail ")
	p.putIf(in.Flags&llvm.MustTail != 0, "musttail ")
	p.putIf(in.Flags&llvm.NoTail != 0, "notail ")
	p.put(in.Op.String())
	p.putIf(in.Ordering != llvm.NotAtomic && (in.Op == llvm.OpLoad || in.Op == llvm.OpStore), " atomic")
	p.flags(in.Flags)
	switch op := in.Op; {
	case op.IsDebugRecord():
		p.debugRecord(in)
		return
	case op.IsCall() && in.Call != nil && in.Call.Sig != nil:
		p.call(in)
	case op == llvm.OpLandingPad:
		p.landingPad(in)
	case (op.IsPad() || op == llvm.OpCatchRet || op == llvm.OpCleanupRet) && len(in.Args) > 0:
		p.funclet(in)
	case op >= llvm.OpAlloca && op <= llvm.OpAtomicRMW:
		p.memory(in)
	default:
		p.plainOperands(in)
	}
	if in.Loc != nil {
		p.bare(", !dbg ", in.Loc)
	}
	p.attachments(", ", in.Metadata)
}

func (p *Printer) typeAfter(prefix string, t *llvm.Type) {
	p.put(prefix)
	p.typ(t)
}

// plainOperands falls back on a list for a malformed instruction, which the verifier may show.
func (p *Printer) plainOperands(in *llvm.Instr) {
	op, args := in.Op, in.Args
	if op == llvm.OpICmp || op == llvm.OpFCmp {
		p.put(" ", in.Pred.String())
	}
	switch {
	case (op.IsBinary() || op == llvm.OpICmp || op == llvm.OpFCmp) && len(args) == 2:
		p.operand(" ", args[0])
		p.bare(", ", args[1])
	case op == llvm.OpPhi:
		p.typeAfter(" ", in.Typ)
		for i := 0; i+1 < len(args); i += 2 {
			p.putIf(i > 0, ",")
			p.bare(" [ ", args[i])
			p.bare(", ", args[i+1])
			p.put(" ]")
		}
	case op == llvm.OpSwitch && len(args) >= 2:
		p.operands(" ", args[:2])
		p.put(" [")
		for i := 2; i+1 < len(args); i += 2 {
			p.operands("\n    ", args[i:i+2])
		}
		p.put("\n  ]")
	case op == llvm.OpIndirectBr && len(args) > 0:
		p.operand(" ", args[0])
		p.operands(", [", args[1:])
		p.put("]")
	case op == llvm.OpRet && len(args) == 0:
		p.put(" void")
	default:
		for i, arg := range args {
			p.putIf(i == 0, " ")
			p.comma(i)
			p.operandOf(op, i, arg)
		}
	}
	if op.IsCast() {
		p.typeAfter(" to ", in.Typ)
	} else if op == llvm.OpVAArg {
		p.typeAfter(", ", in.Typ)
	}
}

func (p *Printer) debugRecord(in *llvm.Instr) {
	p.put("(")
	for _, arg := range in.Args {
		p.value(arg)
		p.put(", ")
	}
	p.metadata(in.Loc)
	p.put(")")
}

func (p *Printer) memory(in *llvm.Instr) {
	separator := " "
	switch in.Op {
	case llvm.OpAlloca, llvm.OpGetElementPtr:
		p.typeAfter(" ", in.Elem)
		separator = ", "
	case llvm.OpLoad:
		p.typeAfter(" ", in.Typ)
		separator = ", "
	case llvm.OpAtomicRMW:
		p.put(" ", in.RMW.String())
	}
	if len(in.Args) > 0 {
		p.operands(separator, in.Args)
	}
	if in.SyncScope != "" {
		p.quoted(" syncscope(", in.SyncScope)
		p.put(")")
	}
	for _, ordering := range [...]llvm.Ordering{in.Ordering, in.FailOrdering} {
		if ordering != llvm.NotAtomic {
			p.put(" ", ordering.String())
		}
	}
	if in.Align != 0 {
		p.uint(", align ", in.Align)
	}
	if in.Op == llvm.OpAlloca && in.Typ != nil && in.Typ.AddrSpace != 0 {
		p.addrSpace(", ", in.Typ.AddrSpace, "")
	}
}

func (p *Printer) landingPad(in *llvm.Instr) {
	const indent = "\n          "
	p.typeAfter(" ", in.Typ)
	p.putIf(in.Flags&llvm.Cleanup != 0, indent+"cleanup")
	for _, clause := range in.Args {
		if clause != nil && clause.Type().Kind == llvm.ArrayKind {
			p.operand(indent+"filter ", clause)
		} else {
			p.operand(indent+"catch ", clause)
		}
	}
}

func (p *Printer) funclet(in *llvm.Instr) {
	rest := in.Args[1:]
	if in.Op.IsPad() {
		p.bare(" within ", in.Args[0])
		inside := len(rest)
		if in.Flags&llvm.Unwinds != 0 && inside > 0 {
			inside--
		}
		p.operands(" [", rest[:inside])
		p.put("]")
		rest = rest[inside:]
	} else {
		p.bare(" from ", in.Args[0])
	}
	switch {
	case in.Op == llvm.OpCatchRet:
		p.operands(" to ", rest)
	case len(rest) > 0:
		p.operands(" unwind ", rest)
	case in.Op.IsTerminator():
		p.put(" unwind to caller")
	}
}

func (p *Printer) call(in *llvm.Instr) {
	c := in.Call
	p.put(" ")
	p.callConv(c.CallConv)
	p.attrs(c.Attrs.Result)
	if c.Callee != nil && in.Op != llvm.OpCallBr {
		if space := c.Callee.Type().AddrSpace; space != 0 || p.programSpace != 0 {
			p.addrSpace("", space, " ")
		}
	}
	if c.Sig.Variadic {
		p.typ(c.Sig)
	} else {
		p.typ(c.Sig.Elem)
	}
	p.bare(" ", c.Callee)
	p.put("(")
	for i, arg := range in.Args {
		p.comma(i)
		if arg != nil {
			p.typ(arg.Type())
		}
		p.put(" ")
		p.attrs(c.Attrs.Param(i))
		p.value(arg)
	}
	if in.Flags&llvm.MustTail != 0 && p.fn != nil && p.fn.ValueType.Variadic {
		p.comma(len(in.Args))
		p.put("...")
	}
	p.put(")")
	p.groupRef(c.Attrs.Func)
	for i, b := range c.Bundles {
		p.putIf(i == 0, " [ ")
		p.comma(i)
		p.quoted("", b.Tag)
		p.operands("(", b.Args)
		p.put(")")
	}
	p.putIf(len(c.Bundles) > 0, " ]")
	p.destinations(in)
}

func (p *Printer) destinations(in *llvm.Instr) {
	for i, b := range in.Call.Dests {
		switch {
		case b == nil:
		case i == 0:
			p.operand("\n          to ", b)
			p.putIf(in.Op == llvm.OpCallBr, " [")
		case in.Op == llvm.OpInvoke:
			p.operand(" unwind ", b)
		default:
			p.comma(i - 1)
			p.operand("", b)
		}
	}
	p.putIf(in.Op == llvm.OpCallBr, "]")
}
