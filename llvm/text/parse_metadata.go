package text

import (
	"fmt"
	"math"
	"math/bits"
	"strconv"

	"github.com/gokiln/kiln/llvm"
	"github.com/gokiln/kiln/llvm/internal/schema"
)

// undefinedKind marks a node that has been mentioned but not defined.
const undefinedKind llvm.NodeKind = math.MaxUint8

var nodeKinds = func() map[string]llvm.NodeKind {
	kinds := map[string]llvm.NodeKind{}
	for k := llvm.DIExpression; k <= llvm.DIMacroFile; k++ {
		kinds[k.String()] = k
	}
	return kinds
}()

func (p *parser) numberedNode(name token) *llvm.Node {
	n := p.nodes.get(name.id)
	if n == nil {
		n = p.slabs.nodes.New()
		n.Kind, n.Pos = undefinedKind, name.pos
		p.nodes.set(name.id, n)
		p.undefinedNodes++
	}
	return n
}

func (p *parser) missingNodes() (missing []token) {
	if p.undefinedNodes == 0 {
		return nil
	}
	note := func(id uint32, n *llvm.Node) {
		if n.Is(undefinedKind) {
			missing = append(missing, token{kind: tMetaID, pos: n.Pos, text: fmt.Sprint(id)})
		}
	}
	for id, n := range p.nodes.dense {
		note(uint32(id), n)
	}
	for id, n := range p.nodes.sparse {
		note(id, n)
	}
	return missing
}

func (p *parser) nodeDefinition() {
	name := p.take()
	n := p.numberedNode(name)
	if n.Kind != undefinedKind {
		p.failAt(name.pos, "metadata id is already used")
	}
	p.undefinedNodes--
	p.expect('=')
	n.Pos, n.Distinct = name.pos, p.eatWord("distinct")
	p.nodeBody(n)
}

func (p *parser) namedMetadata() {
	name := p.take()
	list := p.named[name.text]
	if list == nil {
		list = &llvm.NamedMetadata{Name: name.text, Pos: name.pos}
		p.named[name.text] = list
		p.m.NamedMetadata = append(p.m.NamedMetadata, list)
	}
	p.expect('=')
	p.expect('!')
	p.expect('{')
	p.list('}', func() {
		if p.tok.kind != tMetaID && (p.tok.kind != tMeta || p.tok.text != "DIExpression") {
			p.fail("expected a numbered metadata node")
		}
		list.Nodes = append(list.Nodes, p.node())
	})
}

func (p *parser) attachment() llvm.Attachment {
	if p.tok.kind != tMeta {
		p.fail("expected metadata after comma")
	}
	return llvm.Attachment{Kind: p.take().text, Node: p.node()}
}

func (p *parser) globalAttachments() (list llvm.Attachments) {
	for p.tok.kind == tMeta {
		list = append(list, p.attachment())
	}
	return list
}

// node reads a reference to a node, or a node written in line.
func (p *parser) node() *llvm.Node {
	if p.tok.kind == tMetaID {
		return p.numberedNode(p.take())
	}
	n := p.slabs.nodes.New()
	n.Pos = p.tok.pos
	p.nodeBody(n)
	return n
}

// metadata reads an operand of a node.
func (p *parser) metadata() llvm.Value {
	switch {
	case p.tok.kind == '!' && p.byteAt(p.skipSpace(p.at)) == '"':
		p.next()
		return llvm.MDString(p.str())
	case p.tok.kind == '!', p.tok.kind == tMeta, p.tok.kind == tMetaID:
		return p.node()
	case p.eatWord("null"):
		return nil
	}
	return p.constant(p.wrappedType())
}

func (p *parser) wrappedType() *llvm.Type {
	if p.isWord("metadata") {
		p.fail("invalid metadata-value-metadata roundtrip")
	}
	return p.typ()
}

// metadataArg reads metadata that an instruction takes, which may hold local values.
func (p *parser) metadataArg() llvm.Value {
	switch {
	case p.tok.kind == tMeta && p.tok.text == "DIArgList":
		n, base := p.slabs.nodes.New(), len(p.valueStack)
		n.Kind, n.Pos = llvm.DIArgList, p.take().pos
		p.expect('(')
		p.list(')', func() { p.push(p.value(p.wrappedType())) })
		n.Ops = p.keep(base)
		return n
	case p.tok.kind == '!', p.tok.kind == tMeta, p.tok.kind == tMetaID:
		return p.metadata()
	}
	wrapper := &llvm.MDValue{Value: p.value(p.wrappedType())}
	p.track(&wrapper.Value)
	return wrapper
}

func (p *parser) nodeBody(n *llvm.Node) {
	p.nest()
	if p.eat('!') {
		p.tuple(n)
	} else {
		k, ok := nodeKinds[p.tok.text]
		if p.tok.kind != tMeta || !ok {
			p.fail("expected metadata node")
		}
		if k == llvm.DIArgList {
			p.fail("!DIArgList cannot appear outside of a function")
		}
		n.Kind = k
		p.next()
		p.expect('(')
		if k == llvm.DIExpression {
			p.expression(n)
		} else {
			p.fields(n)
		}
	}
	p.depth--
}

func (p *parser) tuple(n *llvm.Node) {
	base := len(p.valueStack)
	p.expect('{')
	p.list('}', func() { p.push(p.metadata()) })
	n.Kind, n.Ops = llvm.MDTuple, p.keep(base)
}

func (p *parser) expression(n *llvm.Node) {
	p.intStack = p.intStack[:0]
	p.list(')', func() {
		names := schema.Enums["OP"]
		if encoding := schema.Enums["ATE"]; p.tok.kind == tWord && encoding.Value[p.tok.text] != 0 {
			names = encoding
		}
		p.intStack = append(p.intStack, p.enum("element", names, math.MaxUint64))
	})
	n.Ints = p.slabs.ints.Copy(p.intStack)
}

func (p *parser) enum(field string, names *schema.Names, limit uint64) uint64 {
	if p.tok.kind == tInt {
		return p.unsigned(field, limit)
	}
	return p.word(tWord, names)
}

func (p *parser) fields(n *llvm.Node) {
	kind := &schema.Nodes[n.Kind]
	// The fields are gathered in room that stays on the stack, and then copied at their exact size.
	var ops [32]llvm.Value
	var ints [32]uint64
	var refs, numbers, seen uint32
	p.list(')', func() {
		i := kind.Index(p.tok.text)
		switch {
		case p.tok.kind != tLabel:
			p.fail("expected field label here")
		case i < 0:
			p.fail("invalid field %q", p.tok.text)
		case seen&(1<<i) != 0:
			p.fail("field '%s' cannot be specified more than once", p.tok.text)
		}
		seen |= 1 << i
		p.next()
		f := &kind.Fields[i]
		if p.isNumberField(f) {
			ints[i], numbers = p.numberField(n, f), numbers|1<<i
			return
		}
		ops[i] = p.refField(f)
		if ops[i] != nil {
			refs |= 1 << i
		}
	})
	n.Ops, n.Ints = p.slabs.values.Take(bits.OnesCount32(refs))[:0], p.slabs.ints.Take(bits.OnesCount32(numbers))[:0]
	for i := range kind.Fields {
		switch f := &kind.Fields[i]; {
		case refs&(1<<i) != 0:
			n.SetRef(f.Name, ops[i])
		case numbers&(1<<i) != 0:
			n.SetInt(f.Name, ints[i])
		case f.Required && seen&(1<<i) == 0:
			p.failAt(llvm.Pos(p.prevEnd), "missing required field '%s'", f.Name)
		case f.Default != 0:
			n.SetInt(f.Name, f.Default)
		}
	}
	for i := range n.Ops {
		p.track(&n.Ops[i])
	}
	p.completeNode(n)
}

func (p *parser) isNumberField(f *schema.Field) bool {
	switch f.Type {
	case schema.Ref, schema.String, schema.List, schema.Big:
		return false
	}
	return !f.OrRef || p.tok.kind == tInt
}

func (p *parser) refField(f *schema.Field) llvm.Value {
	pos := p.tok.pos
	switch f.Type {
	case schema.String:
		s := p.str()
		if s == "" && f.NonNull {
			p.failAt(pos, "'%s' cannot be empty", f.Name)
		}
		if s == "" && !f.Optional {
			return nil
		}
		return llvm.MDString(s)
	case schema.List:
		list := &llvm.Node{Pos: pos}
		p.tuple(list)
		return list
	case schema.Big:
		v := p.bigInt()
		return llvm.ConstBigInt(llvm.Int(max(64, v.BitLen()+1)), v)
	}
	v := p.metadata()
	if v == nil && f.NonNull {
		p.failAt(pos, "'%s' cannot be null", f.Name)
	}
	return v
}

func (p *parser) numberField(n *llvm.Node, f *schema.Field) uint64 {
	switch f.Type {
	case schema.Bool:
		if p.eatWord("true") {
			return 1
		}
		if !p.eatWord("false") {
			p.fail("expected 'true' or 'false'")
		}
		return 0
	case schema.Unsigned:
		return p.unsigned(f.Name, f.Max)
	case schema.Signed:
		least := -int64(f.Max) - 1
		if n.Kind == llvm.DISubrange && f.Name == "count" {
			least = -1
		}
		v, err := strconv.ParseInt(p.tok.text, 10, 64)
		if p.tok.kind != tInt || err != nil || v < least || v > int64(f.Max) {
			p.fail("value for '%s' must be an integer from %d to %d", f.Name, least, f.Max)
		}
		p.next()
		return uint64(v)
	}
	v := p.enum(f.Name, f.Names, f.Max)
	for f.Type == schema.FlagSet && p.eat('|') {
		v |= p.enum(f.Name, f.Names, f.Max)
	}
	return v
}

// completeNode applies the rules that involve more than one field.
func (p *parser) completeNode(n *llvm.Node) {
	problem := ""
	switch n.Kind {
	case llvm.DISubprogram:
		foldSubprogramFlags(n)
		if !n.Distinct && n.Int("spFlags")&schema.SPDefinition != 0 {
			problem = "missing 'distinct', required for !DISubprogram that is a Definition"
		}
	case llvm.DICompileUnit, llvm.DIAssignID:
		if !n.Distinct {
			problem = "missing 'distinct', required for !" + n.Kind.String()
		} else if n.Kind == llvm.DICompileUnit && n.Has("language") == n.Has("sourceLanguageName") {
			problem = "!DICompileUnit needs exactly one of 'language' and 'sourceLanguageName'"
		}
	case llvm.DIFile:
		if n.Has("checksumkind") != n.Has("checksum") {
			problem = "'checksumkind' and 'checksum' must be provided together"
		}
	case llvm.DIEnumerator:
		if n.Int("isUnsigned") != 0 && n.Ref("value").(*llvm.IntConst).Big().Sign() < 0 {
			problem = "unsigned enumerator with negative value"
		}
	}
	if problem != "" {
		p.failAt(n.Pos, "%s", problem)
	}
}

// foldSubprogramFlags turns the four fields that older text uses into spFlags.
func foldSubprogramFlags(n *llvm.Node) {
	if !n.Has("spFlags") {
		flags := n.Int("virtuality") | n.Int("isLocal")*schema.SPLocal | n.Int("isOptimized")*schema.SPOptimized
		if !n.Has("isDefinition") || n.Int("isDefinition") != 0 {
			flags |= schema.SPDefinition
		}
		n.SetInt("spFlags", flags)
	}
	for _, field := range [...]string{"virtuality", "isLocal", "isOptimized", "isDefinition"} {
		n.Unset(field)
	}
}
