package bitcode

import (
	"github.com/gokiln/kiln/llvm"
	"github.com/gokiln/kiln/llvm/internal/bitstream"
)

type metadataState struct {
	metadata  []llvm.Value
	kinds     map[uint64]string
	named     map[string]*llvm.NamedMetadata
	listName  string
	locations map[location]*llvm.Node
	old       oldDebugInfo
}

// A location is the contents of a DILocation, by which equal ones are shared.
type location struct {
	line, column, implicit, atomGroup, atomRank uint64
	scope, inlinedAt                            *llvm.Node
}

func (s *metadataState) init() {
	s.kinds, s.named, s.locations = map[uint64]string{}, map[string]*llvm.NamedMetadata{}, map[location]*llvm.Node{}
}

var nodeKinds = func() map[uint64]llvm.NodeKind {
	kinds := map[uint64]llvm.NodeKind{mdDistinct: llvm.MDTuple, mdOldNode: llvm.MDTuple}
	for kind, layout := range nodeLayouts {
		kinds[layout.code] = kind
	}
	return kinds
}()

// metadataBlock reads a block twice, as constants does. In a function, body resolves values.
func (r *reader) metadataBlock(block *bitstream.Reader, body *bodyReader) {
	again := *block
	var empty []*llvm.Node
	r.records(block, func() {
		if kind, isNode := nodeKinds[r.Code]; isNode {
			n := r.slabs.nodes.New()
			n.Kind = kind
			r.metadata, empty = append(r.metadata, n), append(empty, n)
		} else {
			r.declareMetadata(body)
		}
	})
	if r.version < 2 {
		r.old.nodes = append(r.old.nodes, empty...)
	}
	r.records(&again, func() {
		if _, isNode := nodeKinds[r.Code]; isNode {
			r.fillNode(empty[0], body)
			empty = empty[1:]
		} else {
			r.moduleMetadata()
		}
	})
}

// declareMetadata reads a record that is not a node's.
func (r *reader) declareMetadata(body *bodyReader) {
	switch r.Code {
	case mdOldLocalNode:
		r.metadata = append(r.metadata, r.oldLocalNode(body))
	case mdOldString:
		r.metadata = append(r.metadata, llvm.MDString(r.rest()))
	case mdStrings:
		r.metadataStrings()
	case mdValue:
		if t := r.typ(); body != nil && t != llvm.Metadata {
			r.metadata = append(r.metadata, body.valueByID(r.next(), t))
		} else {
			r.metadata = append(r.metadata, r.constantRef())
		}
	case mdKind:
		id := r.next()
		r.kinds[id] = r.rest()
		if r.kinds[id] == "" {
			r.fail("a kind of metadata has no name")
		}
	case mdName, mdNamed, mdGlobalAttach, mdIndex, mdIndexOffset:
	default:
		r.fail("unknown kind of metadata %d", r.Code)
	}
}

func (r *reader) metadataStrings() {
	count, split := r.next(), r.next()
	if split > uint64(len(r.Blob)) {
		r.fail("the metadata strings are cut short")
	}
	lengths, text := bitstream.Bits(r.Blob[:split]), string(r.Blob[split:])
	for range count {
		n := lengths.VBR(6)
		if n > uint64(len(text)) {
			r.fail("the metadata strings are cut short")
		}
		r.metadata, text = append(r.metadata, llvm.MDString(text[:n])), text[n:]
	}
}

func (r *reader) moduleMetadata() {
	switch r.Code {
	case mdName:
		r.listName = r.rest()
	case mdNamed:
		list := r.named[r.listName]
		if r.listName == "" {
			r.fail("named metadata has no name")
		}
		if list == nil {
			list = &llvm.NamedMetadata{Name: r.listName}
			r.named[list.Name], r.m.NamedMetadata = list, append(r.m.NamedMetadata, list)
		}
		for r.more() {
			list.Nodes = append(list.Nodes, r.node(r.next()))
		}
	case mdGlobalAttach:
		g, ok := r.constantRef().(llvm.GlobalValue)
		if !ok {
			r.fail("metadata is attached to a constant")
		}
		r.attachments(&g.Base().Metadata)
	}
}

func (r *reader) attachments(list *llvm.Attachments) {
	for r.more() {
		kind := r.kinds[r.next()]
		if kind == "" {
			r.fail("an attachment has an unknown kind")
		}
		*list = append(*list, llvm.Attachment{Kind: kind, Node: r.node(r.next())})
	}
}

// operand returns what a node may hold. The number is one more than the id, or 0 for null.
func (r *reader) operand(number uint64) llvm.Value {
	if number == 0 {
		return nil
	}
	v := item(r, "metadata", r.metadata, number-1)
	n, _ := v.(*llvm.Node)
	if n.Is(llvm.DIArgList) || v.Type() != llvm.Metadata && !llvm.IsConstant(v) {
		r.fail("a metadata node holds something that is local to a function")
	}
	return v
}

func (r *reader) node(id uint64) *llvm.Node {
	n, ok := r.operand(id + 1).(*llvm.Node)
	if !ok {
		r.fail("metadata %d is not a node", id)
	}
	return n
}

func (r *reader) operands() []llvm.Value {
	ops := r.slabs.values.Take(len(r.Ops))
	for i := range ops {
		ops[i] = r.operand(r.next())
	}
	return ops
}

func (r *reader) fillNode(n *llvm.Node, body *bodyReader) {
	switch n.Kind {
	case llvm.MDTuple:
		if r.Code == mdOldNode {
			n.Ops = r.oldOperands()
		} else {
			n.Distinct, n.Ops = r.Code == mdDistinct, r.operands()
		}
	case llvm.DIArgList:
		n.Ops = make([]llvm.Value, len(r.Ops))
		for i := range n.Ops {
			n.Ops[i] = item(r, "metadata", r.metadata, r.next())
			if n.Ops[i].Type() == llvm.Metadata {
				r.fail("a DIArgList holds metadata")
			}
			body.track(&n.Ops[i])
		}
	case llvm.DIExpression:
		version := r.next() >> 1
		n.Ints = r.expression(version, r.Ops)
	default:
		r.debugNode(n)
		if n.Kind == llvm.DILocation && !n.Distinct {
			r.locations[location{n.Int("line"), n.Int("column"), n.Int("isImplicitCode"), n.Int("atomGroup"), n.Int("atomRank"),
				n.Child("scope"), n.Child("inlinedAt")}] = n
		}
	}
}

// location reads the record that gives an instruction its !dbg.
func (r *reader) location() *llvm.Node {
	l := location{line: r.next() & 0xffffffff, column: r.next() & 0xffff, scope: r.node(r.next() - 1)}
	if number := r.next(); number != 0 {
		l.inlinedAt = r.node(number - 1)
	}
	l.implicit, l.atomGroup, l.atomRank = bit(r.flag()), r.optional(), r.optional()&0xff
	n := r.locations[l]
	if n == nil {
		n = llvm.NewLocation(int(l.line), int(l.column), l.scope, l.inlinedAt)
		if l.implicit|l.atomGroup != 0 {
			n.SetInt("isImplicitCode", l.implicit).SetInt("atomGroup", l.atomGroup).SetInt("atomRank", l.atomRank)
		}
		r.locations[l] = n
	}
	return n
}
