package llvm

import (
	"iter"
	"slices"
)

// Locals yields each parameter, block and instruction of f that can have a name, with that name.
func (f *Function) Locals() iter.Seq2[Value, string] {
	return func(yield func(Value, string) bool) {
		for _, p := range f.Params {
			if !yield(p, p.Name) {
				return
			}
		}
		for _, b := range f.Blocks {
			if !yield(b, b.Name) {
				return
			}
			for _, in := range b.Instrs {
				if in.Typ != Void && !yield(in, in.Name) {
					return
				}
			}
		}
	}
}

// AllComdats returns m.Comdats and any other comdat that a global of m is in.
func (m *Module) AllComdats() []*Comdat {
	all, seen := slices.Clone(m.Comdats), map[*Comdat]bool{nil: true}
	for _, c := range all {
		seen[c] = true
	}
	for _, g := range m.Globals() {
		if c := g.Base().Comdat; !seen[c] {
			all, seen[c] = append(all, c), true
		}
	}
	return all
}

// Structs returns m.Types and any other identified struct that m uses.
func (m *Module) Structs() []*Type {
	w := &typeWalker{types: map[*Type]bool{nil: true}, constants: map[Value]bool{}}
	for _, t := range m.Types {
		w.note(t)
	}
	for _, g := range m.Globals() {
		w.note(g.Base().ValueType)
		for _, slot := range GlobalOperands(g) {
			w.value(*slot)
		}
	}
	for _, f := range m.Functions {
		w.attrs(&f.Attrs)
		for in := range f.Instrs() {
			w.instr(in)
		}
	}
	for _, n := range m.Nodes() {
		for _, op := range n.Ops {
			w.value(op)
		}
	}
	for i := 0; i < len(w.found); i++ {
		w.note(w.found[i].Elem)
		for _, f := range w.found[i].Fields {
			w.note(f)
		}
	}
	return slices.DeleteFunc(w.found, func(t *Type) bool { return !t.Identified })
}

type typeWalker struct {
	found     []*Type
	types     map[*Type]bool
	constants map[Value]bool
}

func (w *typeWalker) note(t *Type) {
	if t != nil && (t.Elem != nil || t.Kind >= StructKind) && !w.types[t] {
		w.types[t], w.found = true, append(w.found, t)
	}
}

func (w *typeWalker) attrs(attrs *Attrs) {
	if a, ok := attrs.Func.Get("preallocated"); ok {
		w.note(a.Type)
	}
	for _, set := range attrs.Params {
		for i := range set {
			w.note(set[i].Type)
		}
	}
}

func (w *typeWalker) instr(in *Instr) {
	w.note(in.Typ)
	w.note(in.Elem)
	if in.Call != nil {
		w.note(in.Call.Sig)
		w.attrs(&in.Call.Attrs)
	}
	for slot := range in.Operands() {
		w.value(*slot)
	}
}

func (w *typeWalker) value(v Value) {
	switch c := v.(type) {
	case nil, *Node, MDString:
		return
	case *MDValue:
		w.value(c.Value)
	case *Expr:
		w.note(c.Elem)
	}
	w.note(v.Type())
	if parts := parts(v); len(parts) > 0 && !w.constants[v] {
		w.constants[v] = true
		for _, part := range parts {
			w.value(part)
		}
	}
}

// Nodes returns every metadata node that m reaches, each once. A node comes before those that
// are first reached through it.
func (m *Module) Nodes() []*Node {
	var all, stack []*Node
	seen := map[*Node]struct{}{}
	visit := func(root *Node) {
		stack = append(stack, root)
		for len(stack) > 0 {
			n := stack[len(stack)-1]
			stack = stack[:len(stack)-1]
			if _, ok := seen[n]; ok || n == nil {
				continue
			}
			seen[n] = struct{}{}
			all = append(all, n)
			for i := len(n.Ops) - 1; i >= 0; i-- {
				if child, ok := n.Ops[i].(*Node); ok {
					stack = append(stack, child)
				}
			}
		}
	}
	visitAll := func(list Attachments) {
		for _, a := range list {
			visit(a.Node)
		}
	}
	for _, v := range m.Variables {
		visitAll(v.Metadata)
	}
	for _, a := range m.Aliases {
		visitAll(a.Metadata)
	}
	for _, list := range m.NamedMetadata {
		for _, n := range list.Nodes {
			visit(n)
		}
	}
	for _, f := range m.Functions {
		visitAll(f.Metadata)
		for in := range f.Instrs() {
			for slot := range in.Operands() {
				if n, ok := (*slot).(*Node); ok {
					visit(n)
				}
			}
			visit(in.Loc)
			visitAll(in.Metadata)
		}
	}
	return all
}
