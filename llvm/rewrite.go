package llvm

import "slices"

// Replace makes every use of a key of with, in the body of f, a use of its value. A constant
// that holds a key is copied, so other functions are not affected. Replacements are not
// themselves searched, but an instruction that is already in f is: make the replacement for a
// value first, call Replace, and only then let the replacement use the old value.
func (f *Function) Replace(with map[Value]Value) { newReplacer(with).body(f) }

// Replace is [Function.Replace] for all of m, with its initialisers and metadata.
func (m *Module) Replace(with map[Value]Value) {
	r := newReplacer(with)
	m.UseListOrders = nil
	for _, g := range m.Globals() {
		for _, slot := range GlobalOperands(g) {
			*slot = r.value(*slot)
		}
		r.attachments(g.Base().Metadata)
	}
	for _, f := range m.Functions {
		r.body(f)
	}
	for _, list := range m.NamedMetadata {
		for i, n := range list.Nodes {
			list.Nodes[i] = replaceAs(r, n)
		}
	}
	for _, n := range m.Nodes() {
		if n.Kind != DIArgList {
			for i, op := range n.Ops {
				n.Ops[i] = r.value(op)
			}
		}
	}
}

type replacer struct {
	with map[Value]Value
	done map[Value]Value // constants that have been looked into
}

func newReplacer(with map[Value]Value) *replacer { return &replacer{with, map[Value]Value{}} }

func (r *replacer) body(f *Function) {
	f.UseListOrders = nil
	for in := range f.Instrs() {
		for slot := range in.Operands() {
			*slot = r.value(*slot)
		}
		if in.Call != nil {
			for i, b := range in.Call.Dests {
				in.Call.Dests[i] = replaceAs(r, b)
			}
		}
		in.Loc = replaceAs(r, in.Loc)
		r.attachments(in.Metadata)
	}
}

func (r *replacer) attachments(list Attachments) {
	for i, a := range list {
		list[i].Node = replaceAs(r, a.Node)
	}
}

// replaceAs replaces v in a place that can hold only a T.
func replaceAs[T Value](r *replacer, v T) T {
	if to, ok := r.with[v].(T); ok {
		return to
	}
	return v
}

func (r *replacer) value(v Value) Value {
	if to, ok := r.with[v]; ok {
		return to
	}
	if wrapper, ok := v.(*MDValue); ok {
		if to := r.value(wrapper.Value); to != wrapper.Value {
			return &MDValue{to}
		}
	}
	old := parts(v)
	if len(old) == 0 {
		return v
	}
	if to, ok := r.done[v]; ok {
		return to
	}
	replaced := make([]Value, len(old))
	for i, part := range old {
		replaced[i] = r.value(part)
	}
	to := v
	if !slices.Equal(replaced, old) {
		to = withParts(v, replaced)
	}
	r.done[v] = to
	return to
}

func withParts(v Value, parts []Value) Value {
	switch c := v.(type) {
	case *Aggregate:
		return &Aggregate{c.Typ, parts}
	case *Expr:
		e := *c
		e.Args = parts
		return &e
	}
	return &Node{Kind: DIArgList, Ops: parts}
}

// Clone returns a copy of in that has the same operands and is in no block.
func (in *Instr) Clone() *Instr {
	c := *in
	c.Block, c.Args, c.Metadata = nil, slices.Clone(in.Args), slices.Clone(in.Metadata)
	if in.Call != nil {
		call := *in.Call
		call.Dests, call.Bundles = slices.Clone(call.Dests), slices.Clone(call.Bundles)
		for i := range call.Bundles {
			call.Bundles[i].Args = slices.Clone(call.Bundles[i].Args)
		}
		c.Call = &call
	}
	return &c
}

// Clone returns a copy of f under the signature sig, and a map from f's parameters, blocks and
// instructions to the copy's. The copy is in no module. It has f's name, linkage, attributes
// and metadata; if both are to stay, it needs another name and another DISubprogram.
//
// A parameter that keeps its position keeps its name. If it keeps its type too, it keeps its
// attributes and its uses. The copy's body goes on using any other parameter of f, until the
// caller swaps that for something else with [Function.Replace].
func (f *Function) Clone(sig *Type) (*Function, map[Value]Value) {
	c := *f
	c.Params, c.Blocks, c.Attrs.Params = nil, nil, make([]AttrSet, len(sig.Fields))
	c.Metadata = slices.Clone(f.Metadata)
	c.SetSignature(sig)
	if sig.Elem != f.ValueType.Elem {
		c.Attrs.Result = nil
	}
	copies := map[Value]Value{}
	for i, p := range f.Params[:min(len(f.Params), len(c.Params))] {
		c.Params[i].Name = p.Name
		if p.Typ == c.Params[i].Typ {
			copies[p], c.Attrs.Params[i] = c.Params[i], f.Attrs.Param(i)
		}
	}
	for _, b := range f.Blocks {
		block := c.NewBlock(b.Name)
		block.Pos, copies[b] = b.Pos, block
		for _, in := range b.Instrs {
			twin := in.Clone()
			twin.Block, copies[in] = block, twin
			block.Instrs = append(block.Instrs, twin)
		}
	}
	c.Replace(copies)
	for v := range c.Uses() {
		// Replace has just copied each address of one of f's blocks, so these are not shared.
		if e, ok := v.(*Expr); ok && e.Op == OpBlockAddress && e.Args[0] == Value(f) {
			e.Args[0] = &c
		}
	}
	return &c, copies
}
