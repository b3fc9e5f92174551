package pass

import (
	"strings"

	"github.com/gokiln/kiln/llvm"
	"github.com/gokiln/kiln/metal/internal/air"
)

// inferSpaces puts each pointer in the address space that it points to, since Metal has no pointer
// that can reach them all. A function that is given pointers to different spaces is copied for each.
func (u *unit) inferSpaces() {
	u.normalize()
	u.checkSpaces()
	for _, f := range u.definitions() {
		promotePointers(f)
	}
	n := u.infer()
	for _, c := range n.reached {
		n.check(c)
	}
	copies := n.copyInstances()
	for _, v := range u.m.Variables {
		v.Typ = llvm.Pointer(v.Typ.Elem, u.homeOf(v))
		v.Constant = v.Constant || v.Typ.AddrSpace == air.Constant
	}
	u.retypeVariables(func(t *llvm.Type) *llvm.Type { return t })
	for _, c := range n.reached {
		n.retype(c, copies)
	}
	u.redeclare()
	for _, f := range u.definitions() {
		u.settle(f)
	}
	u.prune()
}

// A copyOf is the function that an instance becomes.
type copyOf struct {
	*llvm.Function
	twins map[llvm.Value]llvm.Value // nil for the first instance, which keeps the original
}

func (c copyOf) local(v llvm.Value) llvm.Value {
	if c.twins == nil {
		return v
	}
	return c.twins[v]
}

func (n *inference) copyInstances() map[*instance]copyOf {
	copies, taken := map[*instance]copyOf{}, map[*llvm.Function]bool{}
	var later []*instance
	for _, c := range n.reached {
		if taken[c.f] {
			f, twins := n.duplicate(c.f)
			copies[c], later = copyOf{f, twins}, append(later, c)
		} else {
			copies[c], taken[c.f] = copyOf{Function: c.f}, true
		}
	}
	// Copies are retyped from the originals, so those must change last.
	for _, c := range n.reached {
		if copies[c].twins == nil {
			later = append(later, c)
		}
	}
	n.reached = later
	return copies
}

func (n *inference) retype(c *instance, copies map[*instance]copyOf) {
	f := copies[c]
	for _, p := range c.f.Params {
		f.local(p).(*llvm.Param).Typ = n.inSpaces(p.Typ, c.facts[p])
	}
	for old := range c.f.Instrs() {
		in := f.local(old).(*llvm.Instr)
		in.Typ = n.inSpaces(old.Typ, c.facts[old])
		if callee := c.callees[old]; callee != nil {
			in.Call.Callee = copies[callee].Function
		}
	}
	resign(f.Function, n.inSpaces(c.f.ValueType.Elem, c.facts[c.f]))
}

// inSpaces returns t with each pointer in the space of its fact.
func (n *inference) inSpaces(t *llvm.Type, facts []fact) *llvm.Type {
	switch {
	case facts == nil || !n.holdsPointers(t):
		return t
	case t.IsPointer() && facts[0].spaces == 0:
		return t
	case t.IsPointer():
		return llvm.Pointer(t.Elem, facts[0].spaces.first())
	}
	return withParts(t, mapped(tracked(t), func(part *llvm.Type) *llvm.Type {
		own := facts
		facts = facts[n.countLeaves(part):]
		return n.inSpaces(part, own)
	}))
}

// redeclare makes each intrinsic take the pointers that it is now given.
func (u *unit) redeclare() {
	calls := u.calls()
	for _, f := range u.functions((*llvm.Function).IsDeclaration) {
		if len(calls[f]) == 0 || memoryIntrinsic(calls[f][0]) != "" || !strings.HasPrefix(f.Name, "air.") {
			continue
		}
		for i, p := range f.Params {
			if space, ok := atomicSpace(f.Name); ok && i == 0 && p.Typ.IsPointer() {
				p.Typ = llvm.Pointer(p.Typ.Elem, space)
			}
			settled := p.Typ.AddrSpace != air.Thread
			for _, call := range calls[f] {
				arg := call.Args[i]
				if _, isNull := arg.(*llvm.Special); !p.Typ.IsPointer() || isNull {
					continue
				}
				if settled && spaceOf(arg) != p.Typ.AddrSpace {
					u.refuse(call, "%s takes a pointer to %s memory, but is given one to %s memory",
						air.Name(f), air.SpaceNames[p.Typ.AddrSpace], air.SpaceNames[spaceOf(arg)])
				}
				p.Typ, settled = llvm.Pointer(p.Typ.Elem, spaceOf(arg)), true
			}
		}
		resign(f, f.ValueType.Elem)
	}
}

// atomicSpace returns the space that an atomic intrinsic's name says it works on.
func atomicSpace(name string) (int, bool) {
	if strings.HasPrefix(name, "air.atomic.local.") {
		return air.Threadgroup, true
	}
	return air.Device, strings.HasPrefix(name, "air.atomic.global.")
}

// check refuses pointers that have no one space, and writes that their space does not allow.
func (n *inference) check(c *instance) {
	for in := range c.f.Instrs() {
		if spaces := n.mixedIn(in.Typ, c.facts[in]); spaces != 0 {
			n.refuse(in, "this pointer may point to %s or to %s memory, and Metal must know which", air.SpaceNames[spaces.first()], air.SpaceNames[spaces.last()])
		}
		switch {
		case in.Op == llvm.OpStore:
			n.checkWrite(c, in, in.Args[1])
			n.checkStoredPointer(c, in)
		case in.Op == llvm.OpAtomicRMW, in.Op == llvm.OpCmpXchg, memoryIntrinsic(in) != "":
			n.checkWrite(c, in, in.Args[0])
		}
	}
	if spaces := n.mixedIn(c.f.ValueType.Elem, c.facts[c.f]); spaces != 0 {
		n.refuse(c.f, "%s may return a pointer to %s or to %s memory, and Metal must know which",
			air.Name(c.f), air.SpaceNames[spaces.first()], air.SpaceNames[spaces.last()])
	}
}

// mixedIn returns the spaces of the first pointer in a t that has several, or none.
func (n *inference) mixedIn(t *llvm.Type, facts []fact) spaceSet {
	if facts == nil || !n.holdsPointers(t) {
		return 0
	}
	if t.IsPointer() && facts[0].spaces.mixed() {
		return facts[0].spaces
	}
	for _, part := range tracked(t) {
		if spaces := n.mixedIn(part, facts); spaces != 0 {
			return spaces
		}
		facts = facts[n.countLeaves(part):]
	}
	return 0
}

func (n *inference) checkWrite(c *instance, in *llvm.Instr, pointer llvm.Value) {
	at := n.pointer(c, pointer)
	if !at.spaces.has(air.Constant) {
		return
	}
	for _, v := range n.m.Variables {
		if n.variables[v].object.root() == at.object.root() {
			n.refuse(in, "this writes to %s, but Metal's only writable variables are in threadgroup memory, address space 3", air.Name(v))
		}
	}
	n.refuse(in, "this writes to constant memory")
}

// checkStoredPointer refuses a pointer that would be taken for one to another space when it is loaded.
func (n *inference) checkStoredPointer(c *instance, in *llvm.Instr) {
	t, stored := in.Args[0].Type().Scalar(), n.pointer(c, in.Args[0])
	if !t.IsPointer() || stored.spaces == 0 {
		return
	}
	expected := t.AddrSpace
	if expected == air.Thread {
		if n.pointer(c, in.Args[1]).spaces != deviceOnly {
			return
		}
		expected = air.Device
	}
	if !stored.spaces.has(expected) {
		n.refuse(in, "this stores a pointer to %s memory where one to %s memory belongs", air.SpaceNames[stored.spaces.first()], air.SpaceNames[expected])
	}
}
