package bitcode

import (
	"cmp"
	"slices"
	"strings"

	"github.com/gokiln/kiln/llvm"
)

// Debug information from before LLVM 5 has links that today's text cannot spell. They are turned round here, as LLVM
// does it. Apple's compilers wrote such information up to AIR 2.0.

// An oldLink is an operand of a node's record that no field of today's node can hold.
type oldLink struct {
	node   *llvm.Node
	target llvm.Value
}

type oldDebugInfo struct {
	nodes []*llvm.Node // all of a module of version 1, which is what LLVM wrote before 5
	// links lead from a unit to its subprograms, from a subprogram to its function, and from a variable to its global or value.
	links         []oldLink
	leadingDerefs bool // whether an expression may begin with a DW_OP_deref that is now implied
}

// oldLinkField stands, in a list of fields, for an oldLink.
const oldLinkField = "@"

// Operations of a DIExpression.
const (
	opDeref, opConstU, opMinus, opPlus, opPlusUConst = 0x06, 0x10, 0x1c, 0x22, 0x23
	opBitPiece, opStackValue, opFragment             = 0x9d, 0x9f, 0x1000
)

var oldOperandCounts = map[uint64]int{opConstU: 1, opMinus: 1, opPlus: 1, opFragment: 2}

// expression returns the operations of a DIExpression in today's version, which is 3.
func (r *reader) expression(version uint64, ops []uint64) []uint64 {
	ops = slices.Clone(ops)
	if version >= 3 {
		return ops
	}
	end := len(ops)
	if end >= 3 && (ops[end-3] == opFragment || version == 0 && ops[end-3] == opBitPiece) {
		end -= 3
		ops[end] = opFragment
	}
	if version < 2 {
		r.old.leadingDerefs = true
		if end > 0 && ops[0] == opDeref {
			copy(ops, ops[1:end])
			ops[end-1] = opDeref
		}
	}
	// Addition and subtraction had an operand of their own.
	var upgraded []uint64
	for len(ops) > 0 {
		op := ops[:min(1+oldOperandCounts[ops[0]], len(ops))]
		ops = ops[len(op):]
		switch op[0] {
		case opPlus:
			op = slices.Concat([]uint64{opPlusUConst}, op[1:])
		case opMinus:
			op = slices.Concat([]uint64{opConstU}, op[1:], []uint64{opMinus})
		}
		upgraded = append(upgraded, op...)
	}
	return upgraded
}

func (r *reader) upgradeDebugInfo() {
	const currentVersion = 3
	if r.version >= 2 {
		return
	}
	version, _ := r.m.Flag("Debug Info Version").(*llvm.IntConst)
	isTuple := func(unit *llvm.Node) bool { return unit.Is(llvm.MDTuple) }
	if version != nil && version.V < currentVersion || slices.ContainsFunc(r.m.Named("llvm.dbg.cu"), isTuple) {
		dropDebugInfo(r.m)
		return
	}
	r.resolveTypeNames()
	r.reverseLinks()
	if r.old.leadingDerefs {
		dropLeadingDerefs(r.m)
	}
}

// dropDebugInfo removes information from before LLVM 3.7. That is plain tuples in a scheme of their own, which LLVM drops too.
func dropDebugInfo(m *llvm.Module) {
	isDebug := func(name string) bool { return strings.HasPrefix(name, "llvm.dbg.") }
	m.NamedMetadata = slices.DeleteFunc(m.NamedMetadata, func(list *llvm.NamedMetadata) bool { return isDebug(list.Name) })
	for _, f := range m.Functions {
		for _, block := range f.Blocks {
			block.Instrs = slices.DeleteFunc(block.Instrs, func(in *llvm.Instr) bool { return isDebug(calleeName(in)) && in.Typ == llvm.Void })
			for _, in := range block.Instrs {
				in.Loc = nil
			}
		}
	}
	uses := m.Uses()
	for _, n := range m.Nodes() {
		for _, op := range n.Ops {
			uses[op] = []llvm.Use{{User: n}}
		}
	}
	m.Functions = slices.DeleteFunc(m.Functions, func(f *llvm.Function) bool { return isDebug(f.Name) && f.IsDeclaration() && uses[f] == nil })
}

func calleeName(in *llvm.Instr) string {
	if in.Op != llvm.OpCall {
		return ""
	}
	if f, direct := in.Call.Callee.(*llvm.Function); direct {
		return f.Name
	}
	return ""
}

// resolveTypeNames replaces each reference to a type by its identifier, as before LLVM 3.9, with the type.
func (r *reader) resolveTypeNames() {
	const declarationOnly = 1 << 2 // DIFlagFwdDecl
	types := map[llvm.Value]*llvm.Node{}
	for _, n := range r.old.nodes {
		if name := n.Ref("identifier"); name != nil && (types[name] == nil || types[name].Int("flags")&declarationOnly != 0) {
			types[name] = n
		}
	}
	lists := map[*llvm.Node]bool{}
	for _, n := range r.old.nodes {
		for _, field := range []string{"scope", "type", "baseType", "containingType", "vtableHolder", "extraData", "entity"} {
			if t := types[n.Ref(field)]; t != nil {
				n.SetRef(field, t)
			}
		}
		if list := n.Child("types"); list.Is(llvm.MDTuple) {
			lists[list] = true
		}
	}
	for list := range lists {
		for i, op := range list.Ops {
			if t := types[op]; t != nil {
				list.Ops[i] = t
			}
		}
	}
}

func (r *reader) reverseLinks() {
	emptyExpression := &llvm.Node{Kind: llvm.DIExpression}
	located := func(variable, expression *llvm.Node) *llvm.Node {
		return (&llvm.Node{Kind: llvm.DIGlobalVariableExpression, Distinct: true}).SetRef("var", variable).SetRef("expr", expression)
	}
	values := map[*llvm.Node]*llvm.Node{} // of the variables that were optimised to constants
	for _, link := range r.old.links {
		switch target := link.target.(type) {
		case *llvm.Node:
			if link.node.Is(llvm.DIGlobalVariable) {
				values[link.node] = target
			} else if link.node.Is(llvm.DICompileUnit) && target.Is(llvm.MDTuple) {
				r.adopt(link.node, target.Ops)
			}
		case *llvm.Function:
			if link.node.Is(llvm.DISubprogram) && !target.IsDeclaration() {
				target.Metadata.Set("dbg", link.node)
			}
		case *llvm.Variable:
			if link.node.Is(llvm.DIGlobalVariable) {
				target.Metadata = append(target.Metadata, llvm.Attachment{Kind: "dbg", Node: located(link.node, emptyExpression)})
			}
		case *llvm.IntConst:
			values[link.node] = &llvm.Node{Kind: llvm.DIExpression, Ints: []uint64{opConstU, uint64(target.V) & (1<<min(target.Typ.Bits, 64) - 1), opStackValue}}
		}
	}
	for _, n := range r.old.nodes {
		if n.Is(llvm.DIGlobalVariableExpression) && !n.Has("expr") {
			n.SetRef("expr", emptyExpression)
		}
		globals := n.Child("globals")
		if !globals.Is(llvm.MDTuple) {
			continue
		}
		r.in.Spend(uint64(len(globals.Ops)))
		for i, op := range globals.Ops {
			if variable, _ := op.(*llvm.Node); variable.Is(llvm.DIGlobalVariable) {
				globals.Ops[i] = located(variable, cmp.Or(values[variable], emptyExpression))
			}
		}
	}
}

// adopt makes the subprograms that a unit listed name that unit.
func (r *reader) adopt(unit *llvm.Node, subprograms []llvm.Value) {
	r.in.Spend(uint64(len(subprograms)))
	for _, op := range subprograms {
		if n, _ := op.(*llvm.Node); n.Is(llvm.DISubprogram) {
			n.SetRef("unit", unit)
		}
	}
}

// dropLeadingDerefs mends the declarations of parameters that are passed by reference.
func dropLeadingDerefs(m *llvm.Module) {
	for _, f := range m.Functions {
		for _, block := range f.Blocks {
			for _, in := range block.Instrs {
				if calleeName(in) != "llvm.dbg.declare" || len(in.Args) != 3 {
					continue
				}
				address, _ := in.Args[0].(*llvm.MDValue)
				e, _ := in.Args[2].(*llvm.Node)
				if address == nil || !e.Is(llvm.DIExpression) || len(e.Ints) == 0 || e.Ints[0] != opDeref {
					continue
				}
				if _, isParam := address.Value.(*llvm.Param); isParam {
					in.Args[2] = &llvm.Node{Kind: llvm.DIExpression, Ints: e.Ints[1:]}
				}
			}
		}
	}
}
