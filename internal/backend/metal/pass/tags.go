package pass

import (
	"fmt"
	"slices"

	"github.com/gokiln/kiln/internal/backend/metal/air"
	"github.com/gokiln/kiln/internal/backend/metal/expr"
	"github.com/gokiln/kiln/llvm"
)

// Some pointers have no one space, as in *(c ? &local : buffer). Such a mixed pointer is held as one to
// device memory, with a tag added that names its true space, and each access through it branches on the tag.
//
// Nobody can tell which bytes of a copy are pointers. So in a module that has a mixed pointer,
// every address that is in memory or in an integer has its tag. Null has none, and neither has device memory,
// so the host's addresses stay as they are.
type tagging struct {
	tagged   spaceSet
	accesses map[*llvm.Instr][]spaceSet // for an access through a mixed pointer, the spaces of each operand
	calls    map[*llvm.Function][]*llvm.Instr
}

// A tag lies in the top 16 bits, far from any address or likely number.
const (
	tagShift = 48
	firstTag = 0x5ad0
)

func (t *tagging) tag(space int) int64 {
	if t == nil || !t.tagged.has(space) {
		return 0
	}
	return int64(firstTag+space) << tagShift
}

// chooseTags returns nil if every pointer has one space.
func (n *inference) chooseTags() *tagging {
	var tagged spaceSet
	note := func(spaces spaceSet) {
		tagged |= 1<<air.Thread | 1<<air.Threadgroup
		// A tag on constant memory has to be added to the addresses in tables too, so it is avoided if possible.
		if spaces.has(air.Device) && spaces.has(air.Constant) {
			tagged |= 1 << air.Constant
		}
	}
	for _, c := range n.reached {
		for _, p := range c.f.Params {
			n.eachMixed(p.Typ, c.facts[p], note)
		}
		for in := range c.f.Instrs() {
			n.eachMixed(in.Typ, c.facts[in], func(spaces spaceSet) {
				n.checkMixed(in, spaces)
				note(spaces)
			})
		}
		n.eachMixed(c.f.ValueType.Elem, c.facts[c.f], func(spaces spaceSet) {
			n.checkMixed(c.f, spaces)
			note(spaces)
		})
	}
	if tagged == 0 {
		return nil
	}
	return &tagging{tagged: tagged, accesses: map[*llvm.Instr][]spaceSet{}}
}

// checkMixed refuses tags in a library of plain functions, whose callers would know nothing of them.
func (n *inference) checkMixed(at llvm.Value, spaces spaceSet) {
	if len(n.kernels()) == 0 {
		n.refuse(at, "a pointer here may point to %s or to %s memory, and outside a kernel Metal must know which",
			air.SpaceNames[spaces.first()], air.SpaceNames[spaces.last()])
	}
}

// eachMixed visits the spaces of each mixed pointer in a t.
func (n *inference) eachMixed(t *llvm.Type, facts []fact, visit func(spaceSet)) {
	if facts == nil || !n.holdsPointers(t) {
		return
	}
	if t.IsPointer() && facts[0].spaces.mixed() {
		visit(facts[0].spaces)
	}
	for _, part := range tracked(t) {
		n.eachMixed(part, facts, visit)
		facts = facts[n.countLeaves(part):]
	}
}

// addressOperands returns the positions of the operands through which an instruction reaches memory.
func addressOperands(in *llvm.Instr) (positions []int) {
	switch in.Op {
	case llvm.OpLoad, llvm.OpAtomicRMW, llvm.OpCmpXchg:
		return []int{0}
	case llvm.OpStore:
		return []int{1}
	}
	if f := in.Callee(); f != nil && f.IsDeclaration() {
		for i, arg := range in.Args {
			if arg.Type().IsPointer() {
				positions = append(positions, i)
			}
		}
	}
	return positions
}

// noteMixed records what the tagging needs to know of twin, which stands for in.
func (n *inference) noteMixed(c *instance, in, twin *llvm.Instr) {
	if space := in.Typ.Scalar().AddrSpace; space != air.Thread && n.tags.tagged.has(space) && n.mayLackTag(c, in) {
		n.refuse(in, "this makes a pointer to %s memory from a number, in a module where some pointer may be in either of two spaces", air.SpaceNames[space])
	}
	if in.Op == llvm.OpGetElementPtr && !n.pointer(c, in).spaces.single() {
		twin.Flags = 0
	}
	for _, i := range addressOperands(in) {
		spaces := n.pointer(c, in.Args[i]).spaces
		if !spaces.mixed() {
			continue
		}
		if in.Call != nil && memoryIntrinsic(in) == "" && air.IsIntrinsic(in.Callee().Name) {
			n.refuse(in, "%s is given a pointer that may point to %s or to %s memory, and Metal must know which",
				air.Name(in.Callee()), air.SpaceNames[spaces.first()], air.SpaceNames[spaces.last()])
		}
		if in.Call != nil && memoryIntrinsic(in) == "" {
			continue // the callee is undefined, which the lower pass reports
		}
		if in.Args[i] == writtenThrough(in) {
			spaces &^= 1 << air.Constant
		}
		if n.tags.accesses[twin] == nil {
			n.tags.accesses[twin] = make([]spaceSet, len(in.Args))
		}
		n.tags.accesses[twin][i] = spaces
	}
}

// mayLackTag reports whether an instruction takes an address from the host, or from a number that no pointer gave.
func (n *inference) mayLackTag(c *instance, in *llvm.Instr) bool {
	switch in.Op {
	case llvm.OpIntToPtr:
		return n.pointer(c, in.Args[0]).spaces == 0
	case llvm.OpLoad:
		return n.pointer(c, in.Args[0]).spaces&(1<<air.Device|1<<air.Constant) != 0
	}
	return false
}

// capturingAttrs are no longer true, or no longer safe, of an address that passes through a tag.
var capturingAttrs = []string{"nocapture", "captures", "noalias", "dereferenceable", "dereferenceable_or_null", "returned", "initializes"}

func forgetPromises(attrs *llvm.Attrs) {
	without := func(set llvm.AttrSet) llvm.AttrSet { return set.Without(capturingAttrs...) }
	attrs.Func, attrs.Result, attrs.Params = attrs.Func.Without(memoryAttrs...), without(attrs.Result), mapped(attrs.Params, without)
}

// applyTags adds tags where addresses become bits, takes them off where bits become addresses, and branches on them.
// Where one pointer meets another of a different space, settle does the same through coerce.
func (u *unit) applyTags(f *llvm.Function) {
	forgetPromises(&f.Attrs)
	u.rewrite(f, func(b *llvm.Builder, in *llvm.Instr) llvm.Value {
		if in.Call != nil {
			forgetPromises(&in.Call.Attrs)
		}
		switch in.Op {
		case llvm.OpStore, llvm.OpPtrToInt, llvm.OpPtrToAddr:
			in.Args[0] = u.coerce(b, in.Args[0], u.asBits(in.Args[0].Type()))
		case llvm.OpICmp:
			if x, y := in.Args[0], in.Args[1]; u.holdsPointers(x.Type()) && spaceOf(x) != spaceOf(y) && !isSpecial(x) && !isSpecial(y) {
				in.Args[0], in.Args[1] = u.coerce(b, x, u.asBits(x.Type())), u.coerce(b, y, u.asBits(y.Type()))
			}
		}
		makesPointer := (in.Op == llvm.OpLoad || in.Op == llvm.OpIntToPtr) && u.asBits(in.Typ) != in.Typ
		spaces := u.tags.accesses[in]
		if !makesPointer && spaces == nil {
			return in
		}
		access := in.Clone()
		access.Name, access.Typ = "", u.asBits(in.Typ)
		if spaces == nil {
			return u.coerce(b, appendTo(b, access), in.Typ)
		}
		return u.coerce(b, u.accessByTag(u.in(b), access, spaces), in.Typ)
	})
}

// asBits returns the type in which a value goes to memory: a pointer takes the form of a mixed one.
func (u *unit) asBits(t *llvm.Type) *llvm.Type {
	if pointer := t.Scalar(); pointer.IsPointer() && u.tags.tag(pointer.AddrSpace) != 0 {
		return t.WithScalar(llvm.Pointer(pointer.Elem, air.Device))
	}
	return t
}

// accessByTag calls a function that does the access in whichever space the tags name.
func (u *unit) accessByTag(b expr.Builder, access *llvm.Instr, spaces []spaceSet) llvm.Value {
	args := b.All(access.Args)
	if access.Call != nil {
		args = args[:len(args)-1] // whether a copy is volatile must stay a constant
	}
	name := fmt.Sprint("mixed.", access.Op, memoryIntrinsic(access), spaces, access.Typ,
		[]uint64{access.Align, uint64(access.Flags), uint64(access.RMW), uint64(access.Ordering), uint64(access.FailOrdering)})
	return b.Routine(name, args, func(b expr.Builder, params []expr.Value) expr.Value {
		f := b.IR.Block().Func
		f.Attrs.Func = llvm.Keywords("alwaysinline")
		inner := access.Clone()
		inner.Loc, inner.Metadata = nil, nil
		copy(inner.Args, expr.Operands(params))
		return u.branchOnTags(b, inner, spaces)
	}).IR
}

func (u *unit) branchOnTags(b expr.Builder, access *llvm.Instr, spaces []spaceSet) expr.Value {
	i := slices.IndexFunc(spaces, func(s spaceSet) bool { return s != 0 })
	if i < 0 {
		return b.Of(appendTo(b.IR, access))
	}
	rest := slices.Clone(spaces)
	rest[i] = 0
	pointer := access.Args[i]
	bits := b.Of(pointer).Cast(llvm.OpPtrToInt, llvm.I64).U()
	in := func(space int) expr.Value {
		settled := access.Clone()
		settled.Args[i] = bits.Sub(bits.Int(u.tags.tag(space))).Cast(llvm.OpIntToPtr, llvm.Pointer(pointer.Type().Elem, space)).IR
		return u.branchOnTags(b, settled, rest)
	}
	// At most one of the spaces has no tag. It needs no test, so it comes last.
	last := spaces[i].first()
	if untagged := spaces[i] &^ u.tags.tagged; untagged != 0 {
		last = untagged.first()
	}
	for space := range air.SpaceNames {
		if space != last && spaces[i].has(space) {
			b.If(bits.Right(tagShift).Is(float64(firstTag+space)), func() { b.Return(in(space)) })
		}
	}
	return in(last)
}

// moveToSpace returns a pointer, or a vector of them, as one to another space.
func (u *unit) moveToSpace(b *llvm.Builder, pointer llvm.Value, t *llvm.Type) llvm.Value {
	bits := u.in(b).Of(pointer).Cast(llvm.OpPtrToInt, llvm.I64)
	if change := u.tags.tag(spaceOf(pointer)) - u.tags.tag(t.Scalar().AddrSpace); change != 0 {
		moved := bits.Add(bits.Int(change))
		if u.tags.mayBeNull(pointer, map[llvm.Value]bool{}) {
			moved = bits.Is(0).Pick(bits, moved)
		}
		bits = moved
	}
	return b.Cast(llvm.OpIntToPtr, bits.IR, t)
}

// mayBeNull is false of an address that comes from an object. In threadgroup memory, that may well be address 0.
func (t *tagging) mayBeNull(pointer llvm.Value, seen map[llvm.Value]bool) bool {
	if seen[pointer] || !pointer.Type().Scalar().IsPointer() {
		return false
	}
	seen[pointer] = true
	var sources []llvm.Value
	switch v := pointer.(type) {
	case *llvm.Variable:
	case *llvm.Param:
		if isKernel(v.Func) {
			return v.Typ.AddrSpace != air.Threadgroup
		}
		for _, call := range t.calls[v.Func] {
			sources = append(sources, call.Args[slices.Index(v.Func.Params, v)])
		}
	case *llvm.Instr:
		if !passesPointerOn(v.Op) && v.Op != llvm.OpAlloca {
			return true
		}
		sources = v.Args
	default:
		return true
	}
	return len(seen) > nearbyUses || slices.ContainsFunc(sources, func(v llvm.Value) bool { return t.mayBeNull(v, seen) })
}
