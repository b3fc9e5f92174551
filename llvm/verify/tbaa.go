package verify

import "github.com/gokiln/kiln/llvm"

func (v *verifier) tbaa(in *llvm.Instr, tag *llvm.Node) {
	switch in.Op {
	case llvm.OpLoad, llvm.OpStore, llvm.OpCall, llvm.OpVAArg, llvm.OpAtomicRMW, llvm.OpCmpXchg:
	default:
		v.check(false, "This instruction shall not have a TBAA access tag!")
		return
	}
	if !v.once(tag, "tbaa") {
		return
	}
	if len(tag.Ops) < 3 || !is[*llvm.Node](tag.Ops[0]) {
		// LLVM turns this older form, which is a type alone, into an access to that type.
		scalar := llvm.Tuple(tag.Ops[:min(2, len(tag.Ops))]...)
		v.blame(isScalarType(scalar), tag, "Access type node must be a valid scalar type")
		return
	}
	base, access := tag.Ops[0].(*llvm.Node), as[*llvm.Node](tag.Ops[1])
	if !v.blame(access != nil, tag, "Malformed struct tag metadata: base and access-type should be non-null and point to Metadata nodes") {
		return
	}
	sized, required := len(access.Ops) >= 3 && is[*llvm.Node](access.Ops[0]), 3
	if sized {
		required = 4
	}
	if !v.blame(len(tag.Ops) == required || len(tag.Ops) == required+1, tag, "Struct tag metadata has the wrong number of operands") ||
		!v.blame(all(tag.Ops[2:], is[*llvm.IntConst]), tag, "The offset, size and immutability of struct tag metadata must be constants") ||
		!v.blame(sized || isScalarType(access), tag, "Access type node must be a valid scalar type") {
		return
	}
	immutable, _ := asInt(tag.Ops[len(tag.Ops)-1])
	v.blame(len(tag.Ops) == required || immutable <= 1, tag, "Immutability part of the struct tag metadata must be either 0 or 1")
	v.accessPath(tag, base, access, sized)
}

func isTypeRoot(n *llvm.Node) bool { return len(n.Ops) < 2 }

func isScalarType(n *llvm.Node) bool {
	for range llvm.MaxNesting {
		if len(n.Ops) != 2 && len(n.Ops) != 3 || !is[llvm.MDString](n.Ops[0]) || !all(n.Ops[2:], llvm.IsZero) {
			return false
		}
		n = as[*llvm.Node](n.Ops[1])
		if n == nil || isTypeRoot(n) {
			return n != nil
		}
	}
	return false
}

// accessPath walks from the base type through the field at the tag's offset.
func (v *verifier) accessPath(tag, base, access *llvm.Node, sized bool) {
	offset, _ := asInt(tag.Ops[2])
	found := false
	for steps := 0; !isTypeRoot(base) && !(sized && found); steps++ {
		isAccess := sameValue(base, access)
		if !v.blame(steps < llvm.MaxNesting, tag, "Cycle detected in struct path") ||
			!v.blame(offset == 0 || !isAccess && !isScalarType(base), tag, "Offset not zero at the point of scalar access") {
			return
		}
		found = found || isAccess
		base, offset = v.fieldAt(base, offset, tag.Ops[2].Type(), sized)
		if base == nil {
			return
		}
	}
	v.blame(found, tag, "Did not see access type in access path!")
}

// fieldAt checks a type node, and returns the field that holds offset and the offset within that.
func (v *verifier) fieldAt(t *llvm.Node, offset uint64, offsetType *llvm.Type, sized bool) (field *llvm.Node, rest uint64) {
	first, stride := 1, 2
	switch {
	case sized && len(t.Ops) == 3 && is[*llvm.Node](t.Ops[0]):
		return t.Ops[0].(*llvm.Node), offset
	case sized:
		first, stride = 3, 3
	case len(t.Ops) == 2 && isScalarType(t):
		return t.Ops[1].(*llvm.Node), offset
	}
	if !v.blame(len(t.Ops) >= first && (len(t.Ops)-first)%stride == 0 && (sized || is[llvm.MDString](t.Ops[0])), t, "Malformed struct type node") {
		return nil, 0
	}
	previous := uint64(0)
	for i := first; i < len(t.Ops); i += stride {
		start, isInt := asInt(t.Ops[i+1])
		if !v.blame(is[*llvm.Node](t.Ops[i]) && isInt && t.Ops[i+1].Type() == offsetType, t, "Incorrect field entry in struct type node!") ||
			!v.blame(start >= previous, t, "Offsets must be increasing!") {
			return nil, 0
		}
		previous = start
		if start <= offset {
			field, rest = t.Ops[i].(*llvm.Node), offset-start
		}
	}
	v.blame(field != nil, t, "Could not find TBAA parent in struct type node")
	return field, rest
}
