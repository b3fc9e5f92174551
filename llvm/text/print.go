package text

import (
	"io"
	"strconv"
	"strings"

	"github.com/gokiln/kiln/llvm"
	"github.com/gokiln/kiln/llvm/internal/schema"
	"github.com/gokiln/kiln/llvm/internal/spell"
)

// Print writes m as text, laid out as LLVM does it. Values, metadata and attribute groups are
// numbered afresh, and a local name that occurs twice gets a suffix.
func Print(w io.Writer, m *llvm.Module) error {
	p := NewPrinter(m)
	p.w = w
	p.module()
	p.flush()
	return p.err
}

// String returns m as text.
func String(m *llvm.Module) string {
	var out strings.Builder
	Print(&out, m) // a strings.Builder cannot fail
	return out.String()
}

// A Printer spells parts of a module, with the numbers that [Print] gives them. The module must
// not change while the printer is in use.
type Printer struct {
	m   *llvm.Module
	w   io.Writer
	err error
	buf []byte

	programSpace int
	types        []*llvm.Type
	typeLabels   map[*llvm.Type]string
	globals      map[*llvm.Global]int
	nodes        []*llvm.Node
	nodeIDs      map[*llvm.Node]int32
	groups       []string
	groupIDs     map[string]int
	setIDs       map[setKey]int
	fn           *llvm.Function
	locals       localNames
	otherLocals  map[*llvm.Function]localNames
}

// NewPrinter returns a printer for m. It takes time proportional to the size of m.
func NewPrinter(m *llvm.Module) *Printer {
	p := &Printer{m: m, groupIDs: map[string]int{}, setIDs: map[setKey]int{}, otherLocals: map[*llvm.Function]localNames{}}
	if layout, err := llvm.ParseLayout(m.DataLayout); err == nil {
		p.programSpace = layout.ProgramSpace
	}
	p.number()
	return p
}

// Describe returns the line that defines an instruction or a numbered node, and any other value
// with its type, as an operand.
func (p *Printer) Describe(v llvm.Value) string {
	p.buf = p.buf[:0]
	switch v := v.(type) {
	case *llvm.Instr:
		if v.Block != nil && v.Block.Func != nil {
			p.enter(v.Block.Func)
		}
		p.instr(v)
	case *llvm.Node:
		p.metadata(v)
		if isNumbered(v) {
			p.put(" = ")
			p.nodeBody(v)
		}
	default:
		p.metadata(v)
	}
	return string(p.buf)
}

func (p *Printer) put(parts ...string) {
	for _, s := range parts {
		p.buf = append(p.buf, s...)
	}
}

func (p *Printer) putIf(ok bool, s string) {
	if ok {
		p.put(s)
	}
}

// word writes a keyword, if there is one, and a space.
func (p *Printer) word(s string) {
	if s != "" {
		p.put(s, " ")
	}
}

func (p *Printer) uint(prefix string, n uint64) {
	p.buf = strconv.AppendUint(append(p.buf, prefix...), n, 10)
}

func (p *Printer) int(prefix string, n int64) {
	p.buf = strconv.AppendInt(append(p.buf, prefix...), n, 10)
}

func (p *Printer) quoted(prefix, s string) { p.buf = spell.Quoted(append(p.buf, prefix...), s) }

func (p *Printer) quotedIfSet(prefix, s string) {
	if s != "" {
		p.quoted(prefix, s)
	}
}

func (p *Printer) name(sigil, name string) { p.buf = spell.Name(append(p.buf, sigil...), name) }

func (p *Printer) typ(t *llvm.Type) {
	if t == nil {
		p.put("<no type>")
		return
	}
	p.buf = t.Append(p.buf, p.typeLabels)
}

// comma separates the items of a list, and keeps the buffer small while a long one is written.
func (p *Printer) comma(i int) {
	if i > 0 {
		p.put(", ")
	}
	if p.w != nil && len(p.buf) > 1<<20 {
		p.flush()
	}
}

func (p *Printer) endLine() {
	p.put("\n")
	if len(p.buf) > 32<<10 {
		p.flush()
	}
}

func (p *Printer) flush() {
	if p.err == nil {
		_, p.err = p.w.Write(p.buf)
	}
	p.buf = p.buf[:0]
}

// section writes each item on a line, after an empty line.
func section[T any](p *Printer, items []T, item func(int, T)) {
	p.putIf(len(items) > 0, "\n")
	for i, v := range items {
		item(i, v)
		p.endLine()
	}
}

func (p *Printer) module() {
	m := p.m
	for _, header := range [][2]string{{"source_filename", m.SourceFilename}, {"target datalayout", m.DataLayout}, {"target triple", m.Triple}} {
		if header[1] != "" {
			p.quoted(header[0]+" = ", header[1])
			p.endLine()
		}
	}
	if m.Asm != "" {
		section(p, strings.Split(strings.TrimSuffix(m.Asm, "\n"), "\n"), func(_ int, line string) { p.quoted("module asm ", line) })
	}
	section(p, p.types, p.typeDefinition)
	section(p, m.AllComdats(), func(_ int, c *llvm.Comdat) {
		p.name("$", c.Name)
		p.put(" = comdat ", c.Selection.String())
	})
	section(p, m.Variables, p.variable)
	section(p, m.Globals()[len(m.Variables):][:len(m.Aliases)], p.alias)
	for _, f := range m.Functions {
		p.function(f)
	}
	p.fn = nil
	section(p, m.UseListOrders, p.useListOrder)
	section(p, p.groups, func(i int, group string) {
		p.int("attributes #", int64(i))
		p.put(" = { ", group, " }")
	})
	section(p, m.NamedMetadata, p.namedMetadata)
	section(p, p.nodes, func(i int, n *llvm.Node) {
		p.int("!", int64(i))
		p.put(" = ")
		p.nodeBody(n)
	})
	section(p, m.Summary, func(_ int, entry string) { p.put(entry) })
}

func (p *Printer) typeDefinition(_ int, t *llvm.Type) {
	p.typ(t)
	p.put(" = type ")
	switch {
	case t.Opaque:
		p.put("opaque")
	case t.Packed:
		p.typ(llvm.PackedStruct(t.Fields...))
	default:
		p.typ(llvm.Struct(t.Fields...))
	}
}

func (p *Printer) linkage(g *llvm.Global) {
	if g.Linkage != llvm.External {
		p.word(g.Linkage.String())
	}
	p.putIf(g.DSOLocal && !g.ImpliesDSOLocal(), "dso_local ")
	if g.Visibility != llvm.DefaultVisibility {
		p.word(g.Visibility.String())
	}
	p.word(g.DLLStorage.String())
}

func (p *Printer) globalHead(g llvm.GlobalValue) {
	base := g.Base()
	p.value(g)
	p.put(" = ")
	p.putIf(g.IsDeclaration() && base.Linkage == llvm.External, "external ")
	p.linkage(base)
	if base.ThreadLocal == llvm.GeneralDynamic {
		p.put("thread_local ")
	} else if base.ThreadLocal != llvm.NotThreadLocal {
		p.put("thread_local(", base.ThreadLocal.String(), ") ")
	}
	p.word(base.UnnamedAddr.String())
}

func (p *Printer) addrSpace(before string, space int, after string) {
	p.int(before+"addrspace(", int64(space))
	p.put(")", after)
}

func (p *Printer) variable(_ int, v *llvm.Variable) {
	p.globalHead(v)
	if v.Typ.AddrSpace != 0 {
		p.addrSpace("", v.Typ.AddrSpace, " ")
	}
	p.putIf(v.ExternallyInitialized, "externally_initialized ")
	p.putIf(v.Constant, "constant ")
	p.putIf(!v.Constant, "global ")
	p.typ(v.ValueType)
	if v.Init != nil {
		p.put(" ")
		p.value(v.Init)
	}
	p.quotedIfSet(", section ", v.Section)
	p.quotedIfSet(", partition ", v.Partition)
	p.quotedIfSet(", code_model ", v.CodeModel)
	for _, word := range v.Sanitizers {
		p.put(", ", word)
	}
	p.comdatAndAlign(", ", &v.Global)
	p.attachments(", ", v.Metadata)
	p.groupRef(v.Attrs)
}

func (p *Printer) comdatAndAlign(separator string, g *llvm.Global) {
	if g.Comdat != nil {
		p.put(separator, "comdat")
		if g.Comdat.Name != g.Name || g.Name == "" {
			p.name("($", g.Comdat.Name)
			p.put(")")
		}
	}
	if g.Align != 0 {
		p.uint(separator+"align ", g.Align)
	}
}

func (p *Printer) alias(_ int, g llvm.GlobalValue) {
	a := g.(*llvm.Alias)
	p.globalHead(a)
	p.putIf(a.IFunc, "ifunc ")
	p.putIf(!a.IFunc, "alias ")
	p.typ(a.ValueType)
	p.operand(", ", a.Target)
	p.quotedIfSet(", partition ", a.Partition)
	p.attachments(", ", a.Metadata)
}

// callConv uses a number for the conventions that some release from 14 to 22 has no word for.
func (p *Printer) callConv(cc llvm.CallConv) {
	const webkit, preserveNone, hhvm, hhvmC, firstNew = 12, 21, 81, 82, 101
	word := schema.CallConvs.Name[uint64(cc)]
	switch {
	case cc == llvm.CallC:
	case word == "" || cc == webkit || cc == preserveNone || cc == hhvm || cc == hhvmC || cc >= firstNew:
		p.uint("cc", uint64(cc))
		p.put(" ")
	default:
		p.word(word)
	}
}

func (p *Printer) function(f *llvm.Function) {
	p.enter(f)
	if f.IsDeclaration() {
		p.put("\ndeclare")
		p.attachments(" ", f.Metadata)
		p.put(" ")
		p.functionHeader(f)
		p.endLine()
		return
	}
	p.put("\ndefine ")
	p.functionHeader(f)
	p.attachments(" ", f.Metadata)
	p.put(" {\n")
	preds := f.Predecessors()
	for i, b := range f.Blocks {
		p.putIf(i > 0, "\n")
		if i > 0 || b.Name != "" {
			p.blockHeader(b, preds[b])
		}
		for _, in := range b.Instrs {
			p.put("  ")
			p.putIf(in.Op.IsDebugRecord(), "  ")
			p.instr(in)
			p.endLine()
		}
	}
	section(p, f.UseListOrders, p.useListOrder)
	p.put("}\n")
}

func (p *Printer) blockHeader(b *llvm.Block, preds []*llvm.Block) {
	start := len(p.buf)
	p.local("", b, b.Name, b.Func)
	p.put(":")
	if len(preds) > 0 {
		p.put(strings.Repeat(" ", max(1, 50-len(p.buf)+start)), "; preds = ")
	}
	for i := range preds {
		p.comma(i)
		p.value(preds[len(preds)-1-i])
	}
	p.endLine()
}

func (p *Printer) functionHeader(f *llvm.Function) {
	p.linkage(&f.Global)
	p.callConv(f.CallConv)
	p.attrs(f.Attrs.Result)
	p.typ(f.ValueType.Elem)
	p.put(" ")
	p.value(f)
	p.put("(")
	for i, param := range f.Params {
		p.comma(i)
		p.typ(param.Typ)
		p.put(" ")
		p.attrs(f.Attrs.Param(i))
		if f.IsDeclaration() && param.Name == "" {
			p.buf = p.buf[:len(p.buf)-1]
		} else {
			p.value(param)
		}
	}
	if f.ValueType.Variadic {
		p.comma(len(f.Params))
		p.put("...")
	}
	p.put(")")
	if f.UnnamedAddr != llvm.NamedAddr {
		p.put(" ", f.UnnamedAddr.String())
	}
	if f.Typ.AddrSpace != 0 || p.programSpace != 0 {
		p.addrSpace(" ", f.Typ.AddrSpace, "")
	}
	p.groupRef(f.Attrs.Func)
	p.quotedIfSet(" section ", f.Section)
	p.quotedIfSet(" partition ", f.Partition)
	p.comdatAndAlign(" ", &f.Global)
	p.quotedIfSet(" gc ", f.GC)
	for i, v := range []llvm.Value{f.Prefix, f.Prologue, f.Personality} {
		if v != nil {
			p.operand([]string{" prefix ", " prologue ", " personality "}[i], v)
		}
	}
}

func (p *Printer) useListOrder(_ int, order llvm.UseListOrder) {
	p.putIf(p.fn != nil, "  ")
	if b, ok := order.Value.(*llvm.Block); ok && p.fn == nil {
		p.bare("uselistorder_bb ", b.Func)
		p.bare(", ", b)
	} else {
		p.operand("uselistorder ", order.Value)
	}
	p.put(", { ")
	for i, index := range order.Indexes {
		p.comma(i)
		p.uint("", uint64(index))
	}
	p.put(" }")
}
