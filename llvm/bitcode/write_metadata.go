package bitcode

import (
	"slices"

	"github.com/gokiln/kiln/llvm"
	"github.com/gokiln/kiln/llvm/internal/bitstream"
	"github.com/gokiln/kiln/llvm/internal/schema"
)

// metadataTables number the module's metadata: strings first, then constants, then nodes.
type metadataTables struct {
	mdStrings table[llvm.MDString]
	mdValues  table[typedID]
	nodes     []nodeRecord
	nodeIDs   map[*llvm.Node]uint64
}

type typedID struct{ typ, value uint64 }

// A nodeRecord is a node's record, but for the numbers of its operands.
type nodeRecord struct {
	node *llvm.Node
	code uint64
	ops  []uint64
	refs []nodeRef
}

type nodeRef struct {
	index int // in ops
	to    llvm.Value
}

func (r *nodeRecord) addRef(v llvm.Value) {
	if v != nil {
		r.refs = append(r.refs, nodeRef{len(r.ops), v})
	}
	r.ops = append(r.ops, 0)
}

func (w *writer) metadataCount() uint64 {
	return uint64(len(w.mdStrings.keys) + len(w.mdValues.keys) + len(w.nodes))
}

// metadataID is right only after enumeration, which calls it to register strings and constants.
func (w *writer) metadataID(v llvm.Value) uint64 {
	switch v := v.(type) {
	case llvm.MDString:
		return w.mdStrings.id(v)
	case *llvm.Node:
		return uint64(len(w.mdStrings.keys)+len(w.mdValues.keys)) + w.nodeIDs[v]
	}
	value := w.constantID(v)
	return uint64(len(w.mdStrings.keys)) + w.mdValues.id(typedID{w.typeID(v.Type()), value})
}

func (w *writer) enumerateAttachments(list llvm.Attachments) {
	for _, a := range list {
		w.kinds.id(a.Kind)
		w.enumerateNode(a.Node)
	}
}

// enumerateNode numbers a node after its operands, so that only cycles need forward references.
func (w *writer) enumerateNode(root *llvm.Node) {
	type frame struct {
		nodeRecord
		next int
	}
	var stack []frame
	enter := func(n *llvm.Node) {
		if _, seen := w.nodeIDs[n]; !seen {
			w.nodeIDs[n], stack = 0, append(stack, frame{nodeRecord: w.lowerNode(n)})
		}
	}
	if w.nodeIDs == nil {
		w.nodeIDs = map[*llvm.Node]uint64{}
	}
	enter(root)
	for len(stack) > 0 {
		top := &stack[len(stack)-1]
		if top.next == len(top.refs) {
			w.nodeIDs[top.node], w.nodes = uint64(len(w.nodes)), append(w.nodes, top.nodeRecord)
			stack = stack[:len(stack)-1]
			continue
		}
		op := top.refs[top.next].to
		top.next++
		if n, ok := op.(*llvm.Node); ok {
			enter(n)
		} else {
			w.metadataID(op)
		}
	}
}

func (w *writer) lowerNode(n *llvm.Node) nodeRecord {
	if n == nil {
		w.fail("a metadata node is missing")
	}
	if n.Pos != 0 {
		w.pos = n.Pos
	}
	layout := nodeLayouts[n.Kind]
	r := nodeRecord{node: n, code: layout.code}
	switch n.Kind {
	case llvm.MDTuple:
		if n.Distinct {
			r.code = mdDistinct
		}
		for _, op := range n.Ops {
			r.addRef(op)
		}
		return r
	case llvm.DIExpression:
		w.checkExpression(n.Ints)
		r.ops = append([]uint64{layout.marks}, n.Ints...)
		return r
	}
	w.checkFields(n, layout)
	r.ops = []uint64{layout.marks | bit(n.Distinct) | n.Int(markFields[n.Kind])<<1}
	for _, name := range layout.fields[:layout.in14] {
		w.lowerField(&r, name)
	}
	switch value, _ := n.Ref("value").(*llvm.IntConst); {
	case n.Kind == llvm.DIEnumerator && value != nil:
		r.ops[1] = uint64(value.Typ.Bits)
		r.ops = append(r.ops, wideWords(value.Big(), value.Typ.Bits)...)
	case n.Kind == llvm.DIFile && !n.Has("source"):
		r.ops = r.ops[:len(r.ops)-1]
	case n.Kind == llvm.GenericDINode && n.Child("operands") != nil:
		for _, op := range n.Child("operands").Ops {
			r.addRef(op)
		}
	}
	return r
}

func (w *writer) checkExpression(elements []uint64) {
	ops := schema.Enums["OP"]
	for i := 0; i < len(elements); i += 1 + schema.ExprOperands(elements[i]) {
		if op := elements[i]; op > ops.Value["DW_OP_LLVM_arg"] && ops.Name[op] != "" {
			w.tooNew("%s", ops.Name[op])
		}
	}
}

// checkFields refuses a node that sets a field which LLVM 14 lacks.
func (w *writer) checkFields(n *llvm.Node, layout nodeLayout) {
	if layout.in14 == 0 {
		w.tooNew("a %v here", n.Kind)
	}
	for _, f := range schema.Nodes[n.Kind].Fields {
		isSet := n.Ref(f.Name) != nil || n.Int(f.Name) != 0 || f.Optional && n.Has(f.Name)
		trailing := f.Type == schema.Big || f.Type == schema.List
		marked := f.Name == markFields[n.Kind] && n.Kind != llvm.DILabel
		if isSet && !trailing && !marked && !slices.Contains(layout.fields[:layout.in14], f.Name) {
			w.tooNew("the field %s of %v", f.Name, n.Kind)
		}
	}
}

func (w *writer) lowerField(r *nodeRecord, name string) {
	n, kind := r.node, &schema.Nodes[r.node.Kind]
	if name == "-" {
		r.ops = append(r.ops, 0)
		return
	}
	f := &kind.Fields[kind.Index(name)]
	number, isNumber := n.LookupInt(name)
	switch {
	case f.OrRef && f.Type == schema.Signed && isNumber && n.Kind == llvm.DIGenericSubrange:
		r.addRef(&llvm.Node{Kind: llvm.DIExpression, Ints: []uint64{schema.Enums["OP"].Value["DW_OP_consts"], number}})
	case f.OrRef && f.Type == schema.Signed && isNumber:
		r.addRef(llvm.ConstInt(llvm.I64, int64(number)))
	case f.Type == schema.Ref, f.Type == schema.String, f.OrRef && f.Type == schema.Signed:
		r.addRef(n.Ref(name))
		if n.Kind == llvm.DILocation && name == "scope" && n.Ref(name) == nil {
			w.fail("a DILocation has no scope")
		}
	case n.Ref(name) != nil:
		w.tooNew("metadata as the %s of %v", name, n.Kind)
	case !isNumber:
		r.ops = append(r.ops, f.Default)
	case name == "dwarfAddressSpace":
		r.ops = append(r.ops, number+1)
	default:
		r.ops = append(r.ops, number)
	}
}

func (w *writer) writeMetadata(out *bitstream.Writer) {
	out.Enter(blockMetadata, 3)
	if count := len(w.mdStrings.keys); count > 0 {
		lengths := bitstream.NewWriter(0)
		var text []byte
		for _, s := range w.mdStrings.keys {
			lengths.VBR(uint64(len(s)), 6)
			text = append(text, s...)
		}
		out.Blob(mdStrings, slices.Concat(lengths.Bytes(), text), uint64(count), uint64(len(lengths.Bytes())))
	}
	for _, v := range w.mdValues.keys {
		out.Record(mdValue, v.typ, v.value)
	}
	for _, r := range w.nodes {
		for i, ref := range r.refs {
			// Numbers are one more than ids, to leave 0 for null, except for a location's scope.
			r.ops[ref.index] = w.metadataID(ref.to) + bit(r.node.Kind != llvm.DILocation || i > 0)
		}
		out.Record(r.code, r.ops...)
	}
	for _, list := range w.m.NamedMetadata {
		var ops []uint64
		for _, n := range list.Nodes {
			ops = append(ops, w.metadataID(n))
		}
		out.Record(mdName, chars(nil, list.Name)...)
		out.Record(mdNamed, ops...)
	}
	for i, g := range w.globals {
		if _, isFunc := g.(*llvm.Function); len(g.Base().Metadata) > 0 && (!isFunc || g.IsDeclaration()) {
			out.Record(mdGlobalAttach, w.attachments([]uint64{uint64(i)}, g.Base().Metadata)...)
		}
	}
	out.End()
}

func (w *writer) attachments(ops []uint64, list llvm.Attachments) []uint64 {
	for _, a := range list {
		ops = append(ops, w.kindID(a.Kind), w.metadataID(a.Node))
	}
	return ops
}

func (w *writer) kindID(kind string) uint64 {
	if id, fixed := schema.MetadataKinds.Value[kind]; fixed {
		return id
	}
	return uint64(len(schema.MetadataKinds.Order)) + w.kinds.id(kind)
}

// writeKinds names the kinds in use first, because LLVM 14 numbers those that it does not know as
// it meets them, and prints attachments in that order.
func (w *writer) writeKinds(out *bitstream.Writer) {
	for _, id := range schema.MetadataKinds.Order {
		w.kinds.id(schema.MetadataKinds.Name[id])
	}
	out.Enter(blockMetadataKinds, 3)
	for _, kind := range w.kinds.keys {
		out.Record(mdKind, chars([]uint64{w.kindID(kind)}, kind)...)
	}
	out.End()
}
