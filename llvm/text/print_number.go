package text

import (
	"slices"
	"strconv"

	"github.com/gokiln/kiln/llvm"
	"github.com/gokiln/kiln/llvm/internal/spell"
)

// isNumbered reports whether n gets a line of its own. The other nodes are written in line.
func isNumbered(n *llvm.Node) bool { return n != nil && !n.Is(llvm.DIExpression, llvm.DIArgList) }

// number labels everything in the module that has no name of its own.
func (p *Printer) number() {
	nodes := p.m.Nodes()
	p.numberTypes(p.m.Structs())
	lists := map[*llvm.Node]bool{}
	for _, n := range nodes {
		if n.Kind == llvm.GenericDINode {
			lists[n.Child("operands")] = true
		}
	}
	p.nodes = slices.DeleteFunc(nodes, func(n *llvm.Node) bool { return !isNumbered(n) || lists[n] })
	p.nodeIDs = make(map[*llvm.Node]int32, len(p.nodes))
	for i, n := range p.nodes {
		p.nodeIDs[n] = int32(i)
	}
	p.globals = map[*llvm.Global]int{}
	for _, g := range p.m.Globals() {
		if g.Base().Name == "" {
			p.globals[g.Base()] = len(p.globals)
		}
	}
	for _, v := range p.m.Variables {
		p.groupID(v.Attrs)
	}
	for _, f := range p.m.Functions {
		p.groupID(f.Attrs.Func)
	}
}

func (p *Printer) numberTypes(structs []*llvm.Type) {
	p.typeLabels = map[*llvm.Type]string{}
	for _, t := range structs {
		if t.Name == "" {
			p.typeLabels[t] = strconv.Itoa(len(p.types))
			p.types = append(p.types, t)
		}
	}
	names := spell.NewNamer()
	for _, t := range structs {
		names.Reserve(t.Name)
	}
	for _, t := range structs {
		if t.Name != "" {
			p.typeLabels[t] = spell.Safe(names.Take(t.Name))
			p.types = append(p.types, t)
		}
	}
}

// localNames has the values of a function that are not printed under their own names.
type localNames map[llvm.Value]localName

type localName struct {
	number int
	name   string
}

func nameLocals(f *llvm.Function) localNames {
	locals, names, next := localNames{}, spell.NewNamer(), 0
	for _, name := range f.Locals() {
		names.Reserve(name)
	}
	for v, name := range f.Locals() {
		if name == "" {
			locals[v] = localName{number: next}
			next++
		} else if unique := names.Take(name); unique != name {
			locals[v] = localName{name: unique}
		}
	}
	return locals
}

func (p *Printer) enter(f *llvm.Function) {
	if p.fn != f {
		p.fn, p.locals = f, nameLocals(f)
	}
}

// local writes the name or number of v, which belongs to f.
func (p *Printer) local(sigil string, v llvm.Value, name string, f *llvm.Function) {
	locals := p.locals
	if f != p.fn && f != nil {
		if p.otherLocals[f] == nil {
			p.otherLocals[f] = nameLocals(f)
		}
		locals = p.otherLocals[f]
	}
	switch given, ok := locals[v]; {
	case ok && given.name == "":
		p.int(sigil, int64(given.number))
	case ok:
		p.name(sigil, given.name)
	case name != "":
		p.name(sigil, name)
	default:
		p.put("<badref>")
	}
}

// A setKey identifies a shared attribute set without looking at its contents.
type setKey struct {
	first *llvm.Attr
	n     int
}

func (p *Printer) groupID(set llvm.AttrSet) int {
	if len(set) == 0 {
		return -1
	}
	key := setKey{&set[0], len(set)}
	id, ok := p.setIDs[key]
	if ok {
		return id
	}
	start := len(p.buf)
	for i, a := range sortedAttrs(set) {
		p.putIf(i > 0, " ")
		p.attr(a, true)
	}
	group := string(p.buf[start:])
	p.buf = p.buf[:start]
	id, ok = p.groupIDs[group]
	if !ok {
		id = len(p.groups)
		p.groupIDs[group], p.groups = id, append(p.groups, group)
	}
	p.setIDs[key] = id
	return id
}

func (p *Printer) groupRef(set llvm.AttrSet) {
	if id := p.groupID(set); id >= 0 {
		p.int(" #", int64(id))
	}
}
