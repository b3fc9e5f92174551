// Package text reads and writes LLVM's text form, as in a .ll file.
package text

import (
	"encoding/binary"
	"strings"
	"unicode/utf16"

	"github.com/gokiln/kiln/llvm"
	"github.com/gokiln/kiln/llvm/internal/slab"
)

// Parse reads what any LLVM from 14 to 22 accepts. The name is for messages, and an error is an
// [*Error]. The module keeps src alive. It may still need verifying.
//
// The module has opaque pointers if the text says ptr anywhere. It also has them if the text has
// typed pointers that disagree with their uses, because LLVM has ignored pointee types since
// release 17; [ParseStrict] refuses that text.
func Parse(name, src string) (*llvm.Module, error) { return parse(name, src, false) }

// ParseStrict is [Parse], except that it holds typed pointers to their types, as LLVM 14 does.
func ParseStrict(name, src string) (*llvm.Module, error) { return parse(name, src, true) }

func parse(name, src string, strict bool) (*llvm.Module, error) {
	if len(src) > llvm.MaxInputSize {
		return nil, &Error{File: name, Message: "the text is larger than the limit of 1 GiB"}
	}
	source := &llvm.Source{Name: name, Text: decode(src)}
	typed := newParser(source, false)
	err := typed.run()
	switch {
	case err == nil:
		return typed.m, nil
	case strict && !typed.sawPtr:
		return nil, err
	}
	opaque := newParser(source, true)
	opaqueErr := opaque.run()
	switch {
	case opaqueErr == nil:
		if !opaque.sawPtr {
			source.PointeeError, source.PointeePos = err.Message, err.pos
		}
		return opaque.m, nil
	case opaque.sawPtr:
		return nil, opaqueErr
	}
	return nil, err
}

// decode removes a byte-order mark, and turns the UTF-16 that Windows shells write into UTF-8.
func decode(src string) string {
	var order binary.ByteOrder
	switch {
	case strings.HasPrefix(src, "\xff\xfe"):
		order = binary.LittleEndian
	case strings.HasPrefix(src, "\xfe\xff"):
		order = binary.BigEndian
	default:
		return strings.TrimPrefix(src, "\xef\xbb\xbf")
	}
	units := make([]uint16, len(src)/2-1)
	for i := range units {
		units[i] = order.Uint16([]byte(src[2*i+2 : 2*i+4]))
	}
	return string(utf16.Decode(units))
}

type parser struct {
	lexer
	m        *llvm.Module
	layout   *llvm.Layout
	sawPtr   bool
	depth    int
	ateComma bool // more has read the comma in front of an attachment

	types   scope[*typeEntry]
	globals scope[llvm.Value]
	locals  scope[llvm.Value]
	nodes   numbered[*llvm.Node]
	comdats map[string]*llvm.Comdat
	named   map[string]*llvm.NamedMetadata
	fn      *llvm.Function // whose body is being read

	unresolved
	attrState
	ints     map[llvm.IntConst]*llvm.IntConst
	specials map[llvm.Special]*llvm.Special

	// Lists are gathered on these stacks, then copied to a slab at their exact size.
	valueStack  []llvm.Value
	typeStack   []*llvm.Type
	instrStack  []*llvm.Instr
	attachStack []llvm.Attachment
	intStack    []uint64
	slabs       struct {
		values      slab.Slab[llvm.Value]
		instrs      slab.Slab[llvm.Instr]
		instrLists  slab.Slab[*llvm.Instr]
		calls       slab.Slab[llvm.Call]
		blocks      slab.Slab[llvm.Block]
		nodes       slab.Slab[llvm.Node]
		ints        slab.Slab[uint64]
		attachments slab.Slab[llvm.Attachment]
		attrSets    slab.Slab[llvm.AttrSet]
	}
}

func newParser(source *llvm.Source, opaque bool) *parser {
	p := &parser{
		lexer:    lexer{source: source, src: source.Text},
		m:        &llvm.Module{Source: source, OpaquePointers: opaque},
		comdats:  map[string]*llvm.Comdat{},
		named:    map[string]*llvm.NamedMetadata{},
		ints:     map[llvm.IntConst]*llvm.IntConst{},
		specials: map[llvm.Special]*llvm.Special{},
	}
	p.layout, _ = llvm.ParseLayout("")
	p.nodes.reach = len(p.src) / 16
	p.unresolved.init()
	p.attrState.init()
	return p
}

func (p *parser) run() (err *Error) {
	defer func() {
		if r := recover(); r != nil {
			var ok bool
			err, ok = r.(*Error)
			if !ok {
				panic(r)
			}
		}
	}()
	var asm strings.Builder
	p.next()
	for p.tok.kind != tEOF {
		if p.eatWord("module") {
			p.expectWord("asm")
			asm.WriteString(p.str())
			if asm.Len() > 0 && !strings.HasSuffix(asm.String(), "\n") {
				asm.WriteByte('\n')
			}
		} else {
			p.entity()
		}
	}
	p.m.Asm = asm.String()
	p.finish()
	return nil
}

// nest counts a level of nesting, which the caller undoes by decrementing depth.
func (p *parser) nest() {
	p.depth++
	if p.depth > llvm.MaxNesting {
		p.fail("nesting is deeper than the limit of %d", llvm.MaxNesting)
	}
}

// more reads a comma and reports whether something other than an attachment follows it.
func (p *parser) more() bool {
	if p.ateComma || !p.eat(',') {
		return false
	}
	p.ateComma = p.tok.kind == tMeta
	return !p.ateComma
}

func (p *parser) entity() {
	switch p.tok.kind {
	case tMetaID:
		p.nodeDefinition()
	case tMeta:
		p.namedMetadata()
	case tLocal, tLocalID:
		p.typeDefinition()
	case tGlobal, tGlobalID:
		p.globalDefinition()
	case tComdat:
		p.comdatDefinition()
	case tSummary:
		p.summaryEntry()
	default:
		p.keywordEntity()
	}
}

func (p *parser) keywordEntity() {
	switch pos := p.tok.pos; {
	case p.eatWord("define"):
		p.body(p.functionHeader(pos, true))
	case p.eatWord("declare"):
		attachments := p.globalAttachments()
		f, _ := p.functionHeader(pos, false)
		f.Metadata = attachments
	case p.eatWord("attributes"):
		p.groupDefinition()
	case p.eatWord("source_filename"):
		p.expect('=')
		p.m.SourceFilename = p.str()
	case p.eatWord("target"):
		p.target()
	case p.isWord("uselistorder"), p.isWord("uselistorder_bb"):
		p.useListOrder(&p.moduleOrders)
	default:
		p.fail("expected top-level entity")
	}
}

func (p *parser) target() {
	if p.eatWord("triple") {
		p.expect('=')
		p.m.Triple = p.str()
		return
	}
	p.expectWord("datalayout")
	p.expect('=')
	pos := p.tok.pos
	p.m.DataLayout = p.str()
	var err error
	p.layout, err = llvm.ParseLayout(p.m.DataLayout)
	p.check(pos, err)
}

// summaryEntry keeps the tokens of an entry of a ThinLTO summary, which is no part of the program.
func (p *parser) summaryEntry() {
	var entry strings.Builder
	copyToken := func() {
		if entry.Len() > 0 && p.prevEnd < int(p.tok.pos)-1 {
			entry.WriteByte(' ')
		}
		entry.WriteString(p.src[p.tok.pos-1 : p.at])
		p.next()
	}
	copyToken()
	if p.tok.kind != '=' {
		p.fail("expected '='")
	}
	copyToken()
	if p.tok.kind != tLabel || !strings.Contains(" gv module typeid typeidCompatibleVTable flags blockcount ", " "+p.tok.text+" ") {
		p.fail("unexpected summary kind")
	}
	copyToken()
	for depth := 0; ; {
		switch p.tok.kind {
		case '(':
			depth++
		case ')':
			depth--
		case tEOF:
			p.fail("found end of file while parsing summary entry")
		}
		copyToken()
		if depth <= 0 {
			break
		}
	}
	p.m.Summary = append(p.m.Summary, entry.String())
}
