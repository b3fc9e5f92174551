package llvm

import (
	"math/bits"
	"slices"

	"github.com/gokiln/kiln/llvm/internal/schema"
)

// An MDString is a metadata string.
type MDString string

// Type returns [Metadata].
func (MDString) Type() *Type { return Metadata }

// An MDValue passes an ordinary value where an instruction takes metadata, as in
// "metadata i32 %x". Inside a [Node], values need no such wrapper.
type MDValue struct {
	Value Value
}

// Type returns [Metadata].
func (*MDValue) Type() *Type { return Metadata }

// A NodeKind tells tuples and the kinds of debug-information node apart.
type NodeKind uint8

// The kinds of node.
const (
	MDTuple NodeKind = iota
	DIExpression
	DIArgList
	DIAssignID
	DILocation
	GenericDINode
	DISubrange
	DIGenericSubrange
	DIEnumerator
	DIBasicType
	DIFixedPointType
	DIStringType
	DISubrangeType
	DIDerivedType
	DICompositeType
	DISubroutineType
	DIFile
	DICompileUnit
	DISubprogram
	DILexicalBlock
	DILexicalBlockFile
	DICommonBlock
	DINamespace
	DIModule
	DITemplateTypeParameter
	DITemplateValueParameter
	DIGlobalVariable
	DILocalVariable
	DILabel
	DIGlobalVariableExpression
	DIObjCProperty
	DIImportedEntity
	DIMacro
	DIMacroFile
)

// String returns the name of k, such as "DILocation".
func (k NodeKind) String() string { return schema.Nodes[k].Name }

// A Node is a metadata node. An operand is a *Node, an [MDString], a constant, or nil.
//
// A tuple and a DIArgList are their Ops, and a DIExpression is its Ints. Every other kind has
// the fields that LLVM's text gives it, reached by those names through [Node.Ref], [Node.Int]
// and their kin; Ops and Ints then hold the fields that are set. An operand may be replaced in
// place, but only those methods may add one.
type Node struct {
	Kind     NodeKind
	Distinct bool
	Pos      Pos
	refs     uint32 // the fields that are in Ops, by their index in the schema
	ints     uint32 // the fields that are in Ints
	Ops      []Value
	Ints     []uint64
}

// Type returns [Metadata].
func (*Node) Type() *Type { return Metadata }

// Tuple returns the node !{ops...}.
func Tuple(ops ...Value) *Node { return &Node{Ops: ops} }

// NewLocation returns a DILocation. The call site inlinedAt may be nil.
func NewLocation(line, column int, scope, inlinedAt *Node) *Node {
	n := &Node{Kind: DILocation}
	n.SetInt("line", uint64(line)).SetInt("column", uint64(column)).SetRef("scope", scope)
	if inlinedAt != nil {
		n.SetRef("inlinedAt", inlinedAt)
	}
	return n
}

// Is reports whether n is not nil and is of one of the kinds.
func (n *Node) Is(kinds ...NodeKind) bool { return n != nil && slices.Contains(kinds, n.Kind) }

// bit returns the mask of a field, or 0 if n is nil or has no such field.
func (n *Node) bit(field string) uint32 {
	if n == nil {
		return 0
	}
	if i := schema.Nodes[n.Kind].Index(field); i >= 0 {
		return 1 << i
	}
	return 0
}

func rank(mask, bit uint32) int { return bits.OnesCount32(mask & (bit - 1)) }

// Has reports whether the field is set. Like the other readers of fields, it takes a nil node,
// and a field that this kind lacks, as not set.
func (n *Node) Has(field string) bool {
	bit := n.bit(field)
	return bit != 0 && (n.refs|n.ints)&bit != 0
}

// Ref returns a field that holds an operand, or nil.
func (n *Node) Ref(field string) Value {
	if bit := n.bit(field); bit != 0 && n.refs&bit != 0 {
		return n.Ops[rank(n.refs, bit)]
	}
	return nil
}

// Child returns a field that holds a node, or nil.
func (n *Node) Child(field string) *Node {
	child, _ := n.Ref(field).(*Node)
	return child
}

// Str returns a field that holds a string, or "".
func (n *Node) Str(field string) string {
	s, _ := n.Ref(field).(MDString)
	return string(s)
}

// LookupInt returns a field that holds a number, and whether it is set to one.
func (n *Node) LookupInt(field string) (uint64, bool) {
	if bit := n.bit(field); bit != 0 && n.ints&bit != 0 {
		return n.Ints[rank(n.ints, bit)], true
	}
	return 0, false
}

// Int returns a field that holds a number, a boolean, flags or a DWARF constant, or 0.
func (n *Node) Int(field string) uint64 {
	v, _ := n.LookupInt(field)
	return v
}

// SetRef sets a field to an operand and returns n. It panics if n's kind has no such field.
func (n *Node) SetRef(field string, v Value) *Node {
	bit := n.mustBit(field)
	n.Ints = dropField(n.Ints, &n.ints, bit)
	n.Ops = putField(n.Ops, &n.refs, bit, v)
	return n
}

// SetInt sets a field to a number and returns n. It panics if n's kind has no such field.
func (n *Node) SetInt(field string, v uint64) *Node {
	bit := n.mustBit(field)
	n.Ops = dropField(n.Ops, &n.refs, bit)
	n.Ints = putField(n.Ints, &n.ints, bit, v)
	return n
}

// Unset removes a field, if n has it.
func (n *Node) Unset(field string) {
	bit := n.bit(field)
	n.Ops = dropField(n.Ops, &n.refs, bit)
	n.Ints = dropField(n.Ints, &n.ints, bit)
}

func (n *Node) mustBit(field string) uint32 {
	bit := n.bit(field)
	if bit == 0 {
		panic("llvm: " + n.Kind.String() + " has no field " + field)
	}
	return bit
}

func putField[T any](list []T, mask *uint32, bit uint32, v T) []T {
	i := rank(*mask, bit)
	if *mask&bit != 0 {
		list[i] = v
		return list
	}
	*mask |= bit
	return slices.Insert(list, i, v)
}

func dropField[T any](list []T, mask *uint32, bit uint32) []T {
	if *mask&bit == 0 {
		return list
	}
	*mask &^= bit
	i := rank(*mask, bit)
	return slices.Delete(list, i, i+1)
}

// Clone returns a copy of n that shares its operands.
func (n *Node) Clone() *Node {
	c := *n
	c.Ops, c.Ints = slices.Clone(n.Ops), slices.Clone(n.Ints)
	return &c
}

// Subprogram returns the DISubprogram that encloses a location, variable or local scope, or nil.
func (n *Node) Subprogram() *Node {
	// The second walker moves at half speed, and is met again only in a cycle.
	for slow, step := n, 0; n != nil && n.Kind != DISubprogram; step++ {
		n = n.Child("scope")
		if n == slow {
			return nil
		}
		if step%2 == 1 {
			slow = slow.Child("scope")
		}
	}
	return n
}

// An Attachment is metadata on an instruction or a global. Kind has no leading "!".
type Attachment struct {
	Kind string
	Node *Node
}

// Attachments is a list of attachments. Only a global may have several of one kind.
type Attachments []Attachment

// Get returns the first attachment of that kind, or nil.
func (list Attachments) Get(kind string) *Node {
	for _, a := range list {
		if a.Kind == kind {
			return a.Node
		}
	}
	return nil
}

// Set makes n the only attachment of that kind. A nil n removes the kind.
func (list *Attachments) Set(kind string, n *Node) {
	*list = slices.DeleteFunc(slices.Clone(*list), func(a Attachment) bool { return a.Kind == kind })
	if n != nil {
		*list = append(*list, Attachment{kind, n})
	}
}

// NamedMetadata is a module-level list of nodes, such as !llvm.module.flags.
type NamedMetadata struct {
	Name  string
	Nodes []*Node
	Pos   Pos
}

// Named returns the nodes of the named metadata.
func (m *Module) Named(name string) []*Node {
	for _, list := range m.NamedMetadata {
		if list.Name == name {
			return list.Nodes
		}
	}
	return nil
}

// AddNamed appends nodes to the named metadata, which it makes if need be.
func (m *Module) AddNamed(name string, nodes ...*Node) {
	for _, list := range m.NamedMetadata {
		if list.Name == name {
			list.Nodes = append(list.Nodes, nodes...)
			return
		}
	}
	m.NamedMetadata = append(m.NamedMetadata, &NamedMetadata{Name: name, Nodes: slices.Clone(nodes)})
}

// RemoveNamed removes the named metadata.
func (m *Module) RemoveNamed(name string) {
	m.NamedMetadata = slices.DeleteFunc(m.NamedMetadata, func(list *NamedMetadata) bool { return list.Name == name })
}

// Flag returns the value of the module flag with that key, or nil.
func (m *Module) Flag(key string) Value {
	for _, n := range m.Named("llvm.module.flags") {
		if n.Is(MDTuple) && len(n.Ops) >= 3 && n.Ops[1] == MDString(key) {
			return n.Ops[2]
		}
	}
	return nil
}
