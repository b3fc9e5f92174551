package pass

import (
	"strings"

	"github.com/gokiln/kiln/internal/backend/metal/air"
	"github.com/gokiln/kiln/llvm"
)

// inferSpaces puts each pointer in the address space that it points to, since Metal has no pointer
// that can reach them all. A function that is given pointers to different spaces is copied for each.
// A pointer that still has no one space gets a tag.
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
	u.tags = n.chooseTags()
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
	if u.tags != nil {
		u.tags.calls = u.calls()
		for _, f := range u.definitions() {
			u.applyTags(f)
		}
	}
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
		if n.tags != nil {
			n.noteMixed(c, old, in)
		}
		in.Typ = n.inSpaces(old.Typ, c.facts[old])
		if callee := c.callees[old]; callee != nil {
			in.Call.Callee = copies[callee].Function
		}
	}
	resign(f.Function, n.inSpaces(c.f.ValueType.Elem, c.facts[c.f]))
}

// inSpaces returns t with each pointer in the space of its fact.
// Among tags, one whose space is mixed or unknown is held as a pointer to device memory.
func (n *inference) inSpaces(t *llvm.Type, facts []fact) *llvm.Type {
	if !n.holdsPointers(t) {
		return t
	}
	if facts == nil {
		facts = make([]fact, n.countLeaves(t))
	}
	switch {
	case !t.IsPointer():
	case facts[0].spaces.single():
		return llvm.Pointer(t.Elem, facts[0].spaces.first())
	case n.tags != nil && t.AddrSpace == air.Thread:
		return llvm.Pointer(t.Elem, air.Device)
	default:
		return t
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

// check refuses writes that a pointer's space does not allow.
func (n *inference) check(c *instance) {
	for in := range c.f.Instrs() {
		if pointer := writtenThrough(in); pointer != nil {
			n.checkWrite(in, n.pointer(c, pointer))
		}
		if in.Op == llvm.OpStore {
			n.checkStoredPointer(c, in)
		}
	}
}

// writtenThrough returns the pointer through which an instruction writes, or nil.
func writtenThrough(in *llvm.Instr) llvm.Value {
	switch {
	case in.Op == llvm.OpStore:
		return in.Args[1]
	case in.Op == llvm.OpAtomicRMW, in.Op == llvm.OpCmpXchg, memoryIntrinsic(in) != "":
		return in.Args[0]
	}
	return nil
}

// checkWrite lets a mixed pointer pass if its only targets in constant memory are true constants, which no valid program writes.
func (n *inference) checkWrite(in *llvm.Instr, at fact) {
	if !at.spaces.has(air.Constant) {
		return
	}
	for _, v := range n.m.Variables {
		if n.homeOf(v) == air.Constant && n.variables[v].object.root() == at.object.root() && !(v.Constant && at.spaces.mixed()) {
			n.refuse(in, "this writes to %s, but Metal's only writable variables are in threadgroup memory, address space 3", air.Name(v))
		}
	}
	if !at.spaces.mixed() {
		n.refuse(in, "this writes to constant memory")
	}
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
