package text

import (
	"slices"

	"github.com/gokiln/kiln/llvm"
)

func (p *parser) body(f *llvm.Function, name token) {
	f.Metadata = p.globalAttachments()
	if !p.eat('{') {
		p.fail("expected '{' in function body")
	}
	if p.tok.kind == '}' {
		p.fail("function body requires at least one basic block")
	}
	p.fn, p.localForwards, p.blockForwards = f, p.localForwards[:0], p.blockForwards[:0]
	p.block()
	for p.tok.kind != '}' && !p.isWord("uselistorder") {
		p.block()
	}
	var orders []*directive
	for p.isWord("uselistorder") {
		p.useListOrder(&orders)
	}
	p.expect('}')
	key := symbol{name.kind, name.text}
	for _, address := range p.addresses[key] {
		address.expr.Args[1] = p.use(address.label, llvm.Label)
	}
	delete(p.addresses, key)
	p.requireDefined(p.localForwards)
	for _, label := range p.blockForwards {
		if p.locals.get(label).(*llvm.Block).Func == nil {
			p.failAt(label.pos, "use of undefined value '%s'", label.spelled())
		}
	}
	if len(orders) > 0 {
		p.functionOrders = append(p.functionOrders, functionOrders{f, orders})
	}
	p.fn = nil
}

func (p *parser) block() {
	name := token{pos: p.tok.pos}
	if p.tok.kind == tLabel || p.tok.kind == tLabelID {
		name = p.take()
	}
	name = p.assignNumber(&p.locals, name, tLabelID)
	b, _ := p.locals.get(name).(*llvm.Block)
	if b == nil || b.Func != nil {
		b = p.slabs.blocks.New()
		p.define(&p.locals, name, b)
	}
	b.Name, b.Pos, b.Func = name.name(), name.pos, p.fn
	p.fn.Blocks = append(p.fn.Blocks, b)
	p.instrStack = p.instrStack[:0]
	for done := false; !done; {
		in := p.statement()
		in.Block, done = b, in.Op.IsTerminator()
		p.instrStack = append(p.instrStack, in)
	}
	b.Instrs = p.slabs.instrLists.Copy(p.instrStack)
}

func (p *parser) statement() *llvm.Instr {
	in, base := p.slabs.instrs.New(), len(p.valueStack)
	in.Pos = p.tok.pos
	name := token{pos: in.Pos}
	if p.tok.kind == tLocal || p.tok.kind == tLocalID {
		name = p.take()
		p.expect('=')
	}
	pos := p.tok.pos
	p.opcode(in)
	p.operands(in)
	in.Args = p.keep(base)
	var err error
	in.Typ, err = in.ResultType()
	p.check(pos, err)
	p.attachments(in)
	if in.Typ != llvm.Void {
		in.Name = name.name()
		p.define(&p.locals, p.assignNumber(&p.locals, name, tLocalID), in)
	} else if name.text != "" {
		p.failAt(name.pos, "instructions returning void cannot have a name")
	}
	return in
}

// flagWords is in the order in which LLVM prints flags.
var flagWords = []struct {
	word string
	flag llvm.Flags
}{
	{"inalloca", llvm.InAlloca}, {"swifterror", llvm.SwiftError}, {"weak", llvm.Weak}, {"volatile", llvm.Volatile},
	{"inbounds", llvm.InBounds}, {"nusw", llvm.NUSW}, {"nuw", llvm.NUW}, {"nsw", llvm.NSW}, {"exact", llvm.Exact},
	{"disjoint", llvm.Disjoint}, {"nneg", llvm.NNeg}, {"samesign", llvm.SameSign},
	{"fast", llvm.FastMath}, {"reassoc", llvm.Reassoc}, {"nnan", llvm.NoNaNs}, {"ninf", llvm.NoInfs}, {"nsz", llvm.NoSignedZeros},
	{"arcp", llvm.AllowReciprocal}, {"contract", llvm.Contract}, {"afn", llvm.ApproxFunc},
}

var tailWords = map[string]llvm.Flags{"tail": llvm.Tail, "musttail": llvm.MustTail, "notail": llvm.NoTail}

func (p *parser) flags(op llvm.Opcode) (flags llvm.Flags) {
	allowed := op.AllowedFlags()
	for i := 0; allowed != 0 && i < len(flagWords); i++ {
		if f := &flagWords[i]; f.flag&allowed != 0 && p.eatWord(f.word) {
			flags, i = flags|f.flag, -1
		}
	}
	return flags
}

func (p *parser) opcode(in *llvm.Instr) {
	in.Op = opcodes[p.tok.text]
	if in.Op == llvm.OpInvalid && p.tok.kind == tWord && tailWords[p.tok.text] != 0 {
		in.Op, in.Flags = llvm.OpCall, tailWords[p.take().text]
		if !p.isWord("call") {
			p.fail("expected 'call'")
		}
	}
	if in.Op == llvm.OpInvalid || in.Op >= llvm.OpSplat || p.tok.kind != tWord && p.tok.kind != tRecord {
		p.fail("expected instruction opcode")
	}
	p.next()
	if in.Op != llvm.OpLoad && in.Op != llvm.OpStore {
		in.Flags |= p.flags(in.Op)
	}
}

func (p *parser) predicate(op llvm.Opcode) llvm.Predicate {
	first, last := llvm.IntEQ, llvm.IntSLE
	if op == llvm.OpFCmp {
		first, last = llvm.FloatFalse, llvm.FloatTrue
	} else if op != llvm.OpICmp {
		return 0
	}
	pred, ok := keyword(&p.lexer, first, last)
	if !ok {
		p.fail("expected %v predicate", op)
	}
	return pred
}

func (p *parser) attachments(in *llvm.Instr) {
	if !p.ateComma && (in.Op.IsDebugRecord() || !p.eat(',')) {
		return
	}
	list := p.attachStack[:0]
	p.ateComma = false
	for {
		if a := p.attachment(); a.Kind == "dbg" {
			in.Loc = a.Node
		} else if i := slices.IndexFunc(list[:min(len(list), 64)], func(b llvm.Attachment) bool { return b.Kind == a.Kind }); i >= 0 {
			list[i] = a
		} else {
			list = append(list, a)
		}
		if !p.eat(',') {
			break
		}
	}
	p.attachStack, in.Metadata = list, p.slabs.attachments.Copy(list)
}

// typedValues pushes n values, each with its type.
func (p *parser) typedValues(n int) {
	for i := range n {
		if i > 0 {
			p.expect(',')
		}
		p.push(p.typedValue())
	}
}

func (p *parser) label() *llvm.Block {
	p.expectWord("label")
	return p.use(p.localName(), llvm.Label).(*llvm.Block)
}

func (p *parser) labelList() {
	p.expect('[')
	p.list(']', func() { p.push(p.label()) })
}

// operands pushes the operands of in, and sets its other fields.
func (p *parser) operands(in *llvm.Instr) {
	switch op := in.Op; {
	case op.IsCall():
		p.call(in)
	case op.IsPad(), op == llvm.OpCatchRet, op == llvm.OpCleanupRet:
		p.exceptionOperands(in)
	case op.IsTerminator():
		p.branchOperands(in)
	case op >= llvm.OpAlloca && op <= llvm.OpAtomicRMW:
		p.memoryOperands(in)
	case op.IsBinary(), op == llvm.OpICmp, op == llvm.OpFCmp:
		in.Pred = p.predicate(op)
		t := p.typ()
		p.push(p.value(t))
		p.expect(',')
		p.push(p.value(t))
	case op.IsCast():
		p.typedValues(1)
		p.expectWord("to")
		in.Typ = p.typ()
	case op.IsDebugRecord():
		p.debugRecord(in)
	case op == llvm.OpPhi:
		p.phi(in)
	case op == llvm.OpVAArg:
		p.typedValues(1)
		p.expect(',')
		in.Typ = p.typ()
	case op == llvm.OpExtractValue, op == llvm.OpInsertValue:
		p.typedValues(1 + int(op-llvm.OpExtractValue))
		for p.more() {
			p.push(p.index())
		}
	default:
		p.typedValues(1)
		for p.more() {
			p.typedValues(1)
		}
	}
}

func (p *parser) debugRecord(in *llvm.Instr) {
	base := len(p.valueStack)
	p.expect('(')
	p.list(')', func() { p.push(p.metadataArg()) })
	if last := len(p.valueStack) - 1; last >= base {
		in.Loc, _ = p.valueStack[last].(*llvm.Node)
		p.valueStack = p.valueStack[:last]
	}
	if in.Loc == nil {
		p.failAt(in.Pos, "a debug record must end with its location")
	}
}

func (p *parser) phi(in *llvm.Instr) {
	in.Typ = p.typ()
	for again := p.tok.kind == '['; again; again = p.more() {
		p.expect('[')
		p.push(p.value(in.Typ))
		p.expect(',')
		p.push(p.use(p.localName(), llvm.Label))
		p.expect(']')
	}
}

func (p *parser) branchOperands(in *llvm.Instr) {
	switch in.Op {
	case llvm.OpRet:
		pos := p.tok.pos
		t := p.resultType()
		if t != llvm.Void {
			p.push(p.value(t))
		}
		if want := p.fn.ValueType.Elem; t != want {
			p.failAt(pos, "value doesn't match function result type '%v'", want)
		}
	case llvm.OpBr:
		if p.isWord("label") {
			p.push(p.label())
		} else {
			p.typedValues(3)
		}
	case llvm.OpSwitch:
		p.switchOperands()
	case llvm.OpIndirectBr:
		p.typedValues(1)
		p.expect(',')
		p.labelList()
	case llvm.OpResume:
		p.typedValues(1)
	}
}

func (p *parser) switchOperands() {
	p.typedValues(2)
	p.expect('[')
	for !p.eat(']') {
		p.typedValues(2)
	}
}

func (p *parser) exceptionOperands(in *llvm.Instr) {
	switch in.Op {
	case llvm.OpLandingPad:
		p.landingPad(in)
		return
	case llvm.OpCatchRet, llvm.OpCleanupRet:
		p.expectWord("from")
	default:
		p.expectWord("within")
	}
	p.push(p.value(llvm.Token))
	switch in.Op {
	case llvm.OpCatchRet:
		p.expectWord("to")
		p.push(p.label())
	case llvm.OpCleanupRet:
		p.unwindTarget()
	case llvm.OpCatchSwitch:
		p.labelList()
		if p.unwindTarget() {
			in.Flags |= llvm.Unwinds
		}
	default:
		p.expect('[')
		p.list(']', func() { p.typedValues(1) })
	}
}

func (p *parser) unwindTarget() bool {
	p.expectWord("unwind")
	if p.eatWord("to") {
		p.expectWord("caller")
		return false
	}
	p.push(p.label())
	return true
}

func (p *parser) landingPad(in *llvm.Instr) {
	in.Typ = p.typ()
	if p.eatWord("cleanup") {
		in.Flags |= llvm.Cleanup
	}
	for p.isWord("catch") || p.isWord("filter") {
		clause := p.take()
		v := p.typedConstant()
		if (v.Type().Kind == llvm.ArrayKind) != (clause.text == "filter") {
			p.failAt(clause.pos, "'%s' clause has an invalid type", clause.text)
		}
		p.push(v)
	}
}

func (p *parser) memoryOperands(in *llvm.Instr) {
	atomic := in.Op != llvm.OpLoad && in.Op != llvm.OpStore
	if !atomic {
		atomic = p.eatWord("atomic")
		in.Flags = p.flags(in.Op)
	}
	switch in.Op {
	case llvm.OpAlloca:
		p.alloca(in)
		return
	case llvm.OpGetElementPtr:
		in.Elem = p.typ()
		p.expect(',')
		p.typedValues(1)
		for p.more() {
			p.typedValues(1)
		}
		return
	case llvm.OpLoad:
		in.Typ = p.typ()
		if !p.eat(',') {
			p.fail("expected comma after load's type")
		}
		p.typedValues(1)
	case llvm.OpStore:
		p.typedValues(2)
	case llvm.OpCmpXchg:
		p.typedValues(3)
	case llvm.OpAtomicRMW:
		var ok bool
		in.RMW, ok = keyword(&p.lexer, llvm.RMWXchg, llvm.RMWFMinimum)
		if !ok {
			p.fail("expected binary operation in atomicrmw")
		}
		p.typedValues(2)
	}
	if atomic {
		p.orderings(in)
	}
	for in.Op != llvm.OpFence && p.more() {
		p.expectWord("align")
		in.Align = p.alignment()
	}
}

func (p *parser) orderings(in *llvm.Instr) {
	if p.eatWord("syncscope") {
		p.expect('(')
		in.SyncScope = p.str()
		p.expect(')')
	}
	var ok bool
	in.Ordering, ok = keyword(&p.lexer, llvm.Unordered, llvm.SeqCst)
	if ok && in.Op == llvm.OpCmpXchg {
		in.FailOrdering, ok = keyword(&p.lexer, llvm.Unordered, llvm.SeqCst)
	}
	if !ok {
		p.fail("expected ordering on atomic instruction")
	}
}

func (p *parser) alloca(in *llvm.Instr) {
	in.Elem = p.typ()
	space, again := 0, p.more()
	if again && !p.isWord("align") && !p.isWord("addrspace") {
		p.typedValues(1)
		again = p.more()
	}
	if again && p.eatWord("align") {
		in.Align = p.alignment()
		again = p.more()
	}
	if again {
		if !p.isWord("addrspace") {
			p.fail("expected metadata or 'addrspace'")
		}
		space = p.addrSpace(0)
	}
	in.Typ = p.m.PointerTo(in.Elem, space)
}
