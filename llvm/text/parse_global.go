package text

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/gokiln/kiln/llvm"
	"github.com/gokiln/kiln/llvm/internal/schema"
)

// linkage reads the words that begin every global, and reports whether a linkage was among them.
func (p *parser) linkage(g *llvm.Global) (stated bool) {
	pos := p.tok.pos
	g.Linkage, stated = keyword(&p.lexer, llvm.External, llvm.ExternWeak)
	g.DSOLocal = p.eatWord("dso_local")
	if !g.DSOLocal {
		p.eatWord("dso_preemptable")
	}
	g.Visibility, _ = keyword(&p.lexer, llvm.DefaultVisibility, llvm.Protected)
	g.DLLStorage, _ = keyword(&p.lexer, llvm.DLLImport, llvm.DLLExport)
	switch {
	case g.DSOLocal && g.DLLStorage == llvm.DLLImport:
		p.failAt(pos, "dso_location and DLL-StorageClass mismatch")
	case g.Linkage.IsLocal() && g.Visibility != llvm.DefaultVisibility:
		p.failAt(pos, "symbol with local linkage must have default visibility")
	}
	g.DSOLocal = g.DSOLocal || g.ImpliesDSOLocal()
	return stated
}

func (p *parser) unnamedAddr(g *llvm.Global) {
	g.UnnamedAddr, _ = keyword(&p.lexer, llvm.GlobalUnnamedAddr, llvm.LocalUnnamedAddr)
}

func (p *parser) globalDefinition() {
	name := p.assignNumber(&p.globals, p.take(), tGlobalID)
	g := llvm.Global{Name: name.name(), Pos: name.pos}
	p.expect('=')
	stated := p.linkage(&g)
	if p.eatWord("thread_local") {
		g.ThreadLocal = llvm.GeneralDynamic
		if p.eat('(') {
			var ok bool
			g.ThreadLocal, ok = keyword(&p.lexer, llvm.LocalDynamic, llvm.LocalExec)
			if !ok {
				p.fail("expected localdynamic, initialexec or localexec")
			}
			p.expect(')')
		}
	}
	p.unnamedAddr(&g)
	if p.isWord("alias") || p.isWord("ifunc") {
		p.alias(name, &llvm.Alias{Global: g, IFunc: p.take().text == "ifunc"})
	} else {
		p.globalVariable(name, &llvm.Variable{Global: g}, stated && (g.Linkage == llvm.External || g.Linkage == llvm.ExternWeak))
	}
}

func (p *parser) globalVariable(name token, v *llvm.Variable, declaration bool) {
	space := p.addrSpace(0)
	v.ExternallyInitialized = p.eatWord("externally_initialized")
	v.Constant = p.eatWord("constant")
	if !v.Constant && !p.eatWord("global") {
		p.fail("expected 'global' or 'constant'")
	}
	pos := p.tok.pos
	v.ValueType = p.typ()
	if v.ValueType.Kind == llvm.FuncKind || llvm.Pointer(v.ValueType, 0).Check() != nil {
		p.failAt(pos, "invalid type for global variable")
	}
	v.Typ = p.m.PointerTo(v.ValueType, space)
	p.define(&p.globals, name, v)
	p.m.Variables = append(p.m.Variables, v)
	if !declaration {
		v.Init = p.constant(v.ValueType)
		p.track(&v.Init)
	}
	for p.eat(',') {
		switch {
		case p.placement(&v.Global):
		case p.tok.kind == tMeta:
			v.Metadata = append(v.Metadata, p.attachment())
		case p.tok.kind == tWord && slices.Contains(schema.Sanitizers, p.tok.text):
			v.Sanitizers = append(v.Sanitizers, p.take().text)
		case p.eatWord("code_model"):
			if slices.Index(schema.CodeModels, p.tok.text) < 1 {
				p.fail("expected global code model string")
			}
			v.CodeModel = p.str()
		default:
			p.fail("unknown global variable property")
		}
	}
	p.functionAttrs(&v.Attrs, nil)
}

// placement reads one of the properties that say where a global lies, if one is there.
func (p *parser) placement(g *llvm.Global) bool {
	switch pos := p.tok.pos; {
	case p.eatWord("section"):
		g.Section = p.str()
	case p.eatWord("partition"):
		g.Partition = p.str()
	case p.eatWord("align"):
		g.Align = p.alignment()
	case p.eatWord("comdat"):
		name := token{kind: tComdat, pos: pos, text: g.Name}
		if p.eat('(') {
			name = p.take()
			if name.kind != tComdat {
				p.failAt(name.pos, "expected comdat variable")
			}
			p.expect(')')
		} else if g.Name == "" {
			p.failAt(pos, "comdat cannot be unnamed")
		}
		g.Comdat = p.comdat(name)
	default:
		return false
	}
	return true
}

func (p *parser) alignment() uint64 {
	pos := p.tok.pos
	n := p.unsigned("align", math.MaxUint64)
	if n == 0 || n&(n-1) != 0 {
		p.failAt(pos, "alignment is not a power of two")
	}
	if n > 1<<32 {
		p.failAt(pos, "huge alignments are not supported yet")
	}
	return n
}

func (p *parser) comdat(name token) *llvm.Comdat {
	c := p.comdats[name.text]
	if c == nil {
		c = &llvm.Comdat{Name: name.text}
		p.comdats[name.text], p.comdatForwards[c] = c, name
	}
	return c
}

func (p *parser) comdatDefinition() {
	name := p.take()
	c := p.comdat(name)
	if _, awaited := p.comdatForwards[c]; !awaited {
		p.failAt(name.pos, "redefinition of comdat '%s'", name.spelled())
	}
	delete(p.comdatForwards, c)
	p.expect('=')
	p.expectWord("comdat")
	var ok bool
	c.Selection, ok = keyword(&p.lexer, llvm.SelectAny, llvm.SelectSameSize)
	if !ok {
		p.fail("unknown selection kind")
	}
	p.m.Comdats = append(p.m.Comdats, c)
}

func (p *parser) alias(name token, a *llvm.Alias) {
	a.ValueType = p.typ()
	p.expect(',')
	pos := p.tok.pos
	if p.tok.kind == tWord && opcodes[p.tok.text] != llvm.OpInvalid {
		a.Target = p.expr(nil)
	} else {
		a.Target = p.typedConstant()
	}
	p.track(&a.Target)
	switch t := a.Target.Type(); {
	case !t.IsPointer():
		p.failAt(pos, "an alias or ifunc must have pointer type")
	case !a.IFunc && t.Elem != nil && t.Elem != a.ValueType:
		p.failAt(pos, "explicit pointee type doesn't match operand's pointee type (%v vs %v)", a.ValueType, t.Elem)
	}
	a.Typ = p.m.PointerTo(a.ValueType, a.Target.Type().AddrSpace)
	p.define(&p.globals, name, a)
	p.m.Aliases = append(p.m.Aliases, a)
	for p.eat(',') {
		if a.IFunc && p.tok.kind == tMeta {
			a.Metadata = append(a.Metadata, p.attachment())
		} else {
			p.expectWord("partition")
			a.Partition = p.str()
		}
	}
}

func (p *parser) callConv() llvm.CallConv {
	word := p.tok.text
	if p.tok.kind != tWord {
		return llvm.CallC
	}
	if n, ok := schema.CallConvs.Value[word]; ok {
		p.next()
		return llvm.CallConv(n)
	}
	if p.eatWord("riscv_vls_cc") {
		return p.riscvVectorConv()
	}
	if !strings.HasPrefix(word, "cc") {
		return llvm.CallC
	}
	p.next()
	if word == "cc" {
		return llvm.CallConv(p.unsigned("cc", schema.CallConvs.Max))
	}
	n, err := strconv.ParseUint(word[2:], 10, 10)
	if err != nil {
		p.fail("unknown calling convention")
	}
	return llvm.CallConv(n)
}

// riscvVectorConv reads the vector length that picks one of twelve conventions.
func (p *parser) riscvVectorConv() llvm.CallConv {
	const first, usual = 112, 114
	if !p.eat('(') {
		return usual
	}
	length := p.unsigned("ABI_VLEN", 65536)
	for i := range llvm.CallConv(12) {
		if length == 32<<i {
			p.expect(')')
			return first + i
		}
	}
	p.fail("unknown RISC-V ABI VLEN")
	return 0
}

// functionHeader reads up to the body, and leaves the parameters in the local scope.
func (p *parser) functionHeader(pos llvm.Pos, definition bool) (*llvm.Function, token) {
	f := &llvm.Function{Global: llvm.Global{Pos: pos}}
	p.linkage(&f.Global)
	declarable := f.Linkage == llvm.External || f.Linkage == llvm.ExternWeak
	if f.Linkage == llvm.Appending || f.Linkage == llvm.Common || definition && f.Linkage == llvm.ExternWeak || !definition && !declarable {
		p.failAt(pos, "invalid linkage for this function")
	}
	f.CallConv = p.callConv()
	f.Attrs.Result = p.attrs(schema.OnResult, nil)
	result := p.resultType()
	name := p.assignNumber(&p.globals, p.globalName(), tGlobalID)
	f.Name = name.name()
	p.signature(f, result)
	p.check(name.pos, f.ValueType.Check())
	p.unnamedAddr(&f.Global)
	f.Typ = p.m.PointerTo(f.ValueType, p.addrSpace(p.layout.ProgramSpace))
	p.define(&p.globals, name, f)
	p.m.Functions = append(p.m.Functions, f)
	p.functionAttrs(&f.Attrs.Func, f)
	for p.placement(&f.Global) {
	}
	if p.eatWord("gc") {
		f.GC = p.str()
	}
	p.optionalConstant("prefix", &f.Prefix)
	p.optionalConstant("prologue", &f.Prologue)
	p.optionalConstant("personality", &f.Personality)
	return f, name
}

func (p *parser) optionalConstant(word string, slot *llvm.Value) {
	if p.eatWord(word) {
		*slot = p.typedConstant()
		p.track(slot)
	}
}

func (p *parser) signature(f *llvm.Function, result *llvm.Type) {
	p.locals.reset()
	f.ValueType = p.parameters(result, func() {
		param := &llvm.Param{Typ: p.typeStack[len(p.typeStack)-1], Func: f}
		p.setStack = append(p.setStack, p.attrs(schema.OnParam, param.Typ))
		name := token{pos: p.tok.pos}
		if p.tok.kind == tLocal || p.tok.kind == tLocalID {
			name = p.take()
		}
		param.Name = name.name()
		p.define(&p.locals, p.assignNumber(&p.locals, name, tLocalID), param)
		f.Params = append(f.Params, param)
	})
	f.Attrs.Params = p.keepSets()
}

// A directive is a uselistorder that has yet to be checked against the uses.
type directive struct {
	llvm.UseListOrder
	pos llvm.Pos
}

func (p *parser) useListOrder(list *[]*directive) {
	d := &directive{pos: p.tok.pos}
	if p.take().text == "uselistorder" {
		d.Value = p.typedValue()
		p.track(&d.Value)
	} else {
		f, ok := p.globals.get(p.globalName()).(*llvm.Function)
		if !ok || f.IsDeclaration() {
			p.failAt(d.pos, "uselistorder_bb needs a function that is already defined")
		}
		p.expect(',')
		d.Value = p.finishedBlock(f, p.localName())
	}
	p.expect(',')
	p.expect('{')
	p.list('}', func() { d.Indexes = append(d.Indexes, uint32(p.unsigned("index", math.MaxUint32))) })
	for i, index := range slices.Sorted(slices.Values(d.Indexes)) {
		if int(index) != i {
			p.failAt(d.pos, "expected distinct uselistorder indexes in range [0, size)")
		}
	}
	if slices.IsSorted(d.Indexes) {
		p.failAt(d.pos, "expected uselistorder indexes to change the order")
	}
	*list = append(*list, d)
}

// checkOrders compares each directive with the number of uses, where that is certain:
// LLVM merges and folds constants, which changes how often their operands are used.
func (p *parser) checkOrders(list []*directive, uses llvm.Uses, inModule bool) (orders []llvm.UseListOrder) {
	for _, d := range list {
		_, isGlobal := d.Value.(llvm.GlobalValue)
		_, isBlock := d.Value.(*llvm.Block)
		n, certain := 0, llvm.IsLocal(d.Value) || isGlobal && inModule
		for _, use := range uses[d.Value][:min(len(uses[d.Value]), 2*len(d.Indexes)+8)] {
			switch user := use.User.(type) {
			case *llvm.Expr, *llvm.Aggregate:
				certain = false
			case *llvm.Instr:
				if !isBlock || user.Op != llvm.OpPhi {
					n++
				}
			case llvm.GlobalValue:
				n++
			}
		}
		if certain && len(uses[d.Value]) < 2*len(d.Indexes)+8 && n != len(d.Indexes) {
			p.failAt(d.pos, "wrong number of indexes: the value has %d uses", n)
		}
		orders = append(orders, d.UseListOrder)
	}
	return orders
}
