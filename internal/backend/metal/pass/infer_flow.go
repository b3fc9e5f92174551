package pass

import (
	"slices"

	"github.com/gokiln/kiln/internal/backend/metal/air"
	"github.com/gokiln/kiln/llvm"
)

// visit learns what follows from each instruction of an instance, and from those of its callees.
func (n *inference) visit(c *instance) {
	if c.round == n.round {
		return
	}
	c.round = n.round
	if !c.isRoot {
		n.reached = append(n.reached, c)
	}
	n.active[c.f]++
	for in := range c.f.Instrs() {
		switch {
		case in.Op == llvm.OpCall:
			n.call(c, in)
		case in.Op == llvm.OpStore:
			n.write(c, in)
		case in.Op == llvm.OpRet && len(in.Args) > 0:
			n.learn(c, c.f, 0, n.known(c, in.Args[0])...)
		case n.countLeaves(in.Typ) > 0:
			n.compute(c, in)
		case in.Op == llvm.OpTrunc, in.Op == llvm.OpBitCast:
			n.cutUp = n.grow(n.cutUp, n.pointer(c, in.Args[0]).plus(anyOffset))
		}
	}
	n.active[c.f]--
}

func (n *inference) call(c *instance, in *llvm.Instr) {
	switch f := in.Callee(); {
	case !f.IsDeclaration():
		callee := n.instance(f, mapped(in.Args[:len(f.Params)], func(v llvm.Value) []fact { return n.known(c, v) }))
		if c.callees[in] != callee {
			c.callees[in], n.changed = callee, true
		}
		n.visit(callee)
		n.learn(c, in, 0, callee.facts[f]...)
	case memoryIntrinsic(in) == "":
		n.learn(c, in, 0, n.foreign(in.Typ, air.Device)...)
	case memoryIntrinsic(in) != "memset":
		size := int64(-1)
		if constant, ok := in.Args[2].(*llvm.IntConst); ok {
			size = constant.V
		}
		n.copy(n.pointer(c, in.Args[0]), n.pointer(c, in.Args[1]), size)
	}
}

func (n *inference) write(c *instance, in *llvm.Instr) {
	t, at, stored := in.Args[0].Type(), n.pointer(c, in.Args[1]), n.pointer(c, in.Args[0])
	source, _ := in.Args[0].(*llvm.Instr)
	isCopy := source != nil && source.Op == llvm.OpLoad
	if t.IsAggregate() || n.countLeaves(t) == 0 {
		if isCopy {
			n.copyNumber(at, n.pointer(c, source.Args[0]), t)
		}
		return
	}
	if t.Scalar().IsPointer() && at.spaces.has(air.Device) {
		n.escaped = n.grow(n.escaped, stored)
	}
	if isCopy && t.IsVector() {
		n.copy(at, n.pointer(c, source.Args[0]), int64(8*t.Len))
		return
	}
	if stored.spaces == 0 && n.closing && t == llvm.I64 && at.offset != anyOffset && llvm.IsLocal(in.Args[0]) {
		stored = n.outside[air.Device]
	}
	for lane := range int64(max(t.Len, 1)) {
		n.store(at.plus(8*lane), stored)
	}
}

// copyNumber follows the pointers in memory that is copied as vectors, or byte by byte in a loop.
func (n *inference) copyNumber(to, from fact, t *llvm.Type) {
	target := to.object.root()
	if target == nil || from.spaces == deviceOnly && !target.typed {
		return
	}
	if t == llvm.I8 && to.offset == anyOffset {
		n.copy(to, from, -1)
	} else if size := n.layout.Size(t); size >= 8 {
		n.copy(to, from, int64(size))
	}
}

func (n *inference) compute(c *instance, in *llvm.Instr) {
	switch t := in.Typ; in.Op {
	case llvm.OpAlloca:
		if c.facts[in] == nil {
			n.learn(c, in, 0, n.allocate(air.Thread, n.holdsPointers(in.Elem)))
		}
	case llvm.OpGetElementPtr:
		n.learn(c, in, 0, n.pointer(c, in.Args[0]).plus(n.constantOffset(in.Elem, in.Args[1:])))
	case llvm.OpLoad:
		for lane := int64(0); !t.IsAggregate() && lane < int64(max(t.Len, 1)); lane++ {
			n.learnAs(c, in, n.load(n.pointer(c, in.Args[0]).plus(8*lane)))
		}
	case llvm.OpIntToPtr:
		from := n.pointer(c, in.Args[0])
		if n.closing && (from.spaces == 0 || n.mayBeDevice(c, in.Args[0], nearbyUses)) {
			from = n.join(n.join(from, n.outside[air.Device]), n.cutUp)
		}
		n.learnAs(c, in, from)
	case llvm.OpPtrToInt, llvm.OpPtrToAddr:
		n.learn(c, in, 0, n.pointer(c, in.Args[0]))
	case llvm.OpShl, llvm.OpLShr, llvm.OpAShr, llvm.OpUDiv, llvm.OpSDiv: // as in rounding an address
		n.learn(c, in, 0, n.pointer(c, in.Args[0]).plus(anyOffset))
	case llvm.OpSub:
		if subtracted, ok := in.Args[1].(*llvm.Instr); !ok || subtracted.Op != llvm.OpPtrToInt { // or else a distance
			n.learn(c, in, 0, n.pointer(c, in.Args[0]).plus(anyOffset))
		}
	case llvm.OpAdd, llvm.OpMul, llvm.OpAnd, llvm.OpOr, llvm.OpXor:
		n.learn(c, in, 0, n.join(n.pointer(c, in.Args[0]), n.pointer(c, in.Args[1])).plus(anyOffset))
	case llvm.OpExtractValue:
		if facts := n.known(c, in.Args[0]); facts != nil {
			n.learn(c, in, 0, facts[n.firstLeaf(in.Args[0].Type(), in.Args[1:]):][:n.countLeaves(t)]...)
		}
	case llvm.OpInsertValue:
		n.learn(c, in, 0, n.known(c, in.Args[0])...)
		n.learn(c, in, n.firstLeaf(t, in.Args[2:]), n.known(c, in.Args[1])...)
	case llvm.OpPhi, llvm.OpSelect, llvm.OpBitCast, llvm.OpAddrSpaceCast, llvm.OpFreeze, llvm.OpShuffleVector:
		for _, arg := range in.Args {
			n.learn(c, in, 0, n.known(c, arg)...)
		}
	case llvm.OpExtractElement, llvm.OpInsertElement:
		for _, arg := range in.Args[:len(in.Args)-1] {
			n.learn(c, in, 0, n.known(c, arg)...)
		}
	}
}

// mayBeDevice reports whether an integer is a choice, of limited depth, of which one arm has no known origin.
func (n *inference) mayBeDevice(c *instance, v llvm.Value, depth int) bool {
	in, ok := v.(*llvm.Instr)
	if !ok || depth == 0 || in.Op != llvm.OpSelect && in.Op != llvm.OpPhi {
		return false
	}
	return slices.ContainsFunc(in.Args, func(arm llvm.Value) bool {
		return arm.Type() == in.Typ && llvm.IsLocal(arm) && (n.known(c, arm) == nil || n.mayBeDevice(c, arm, depth/len(in.Args)))
	})
}

// learnAs learns a fact about bits that are read as in's type.
func (n *inference) learnAs(c *instance, in *llvm.Instr, f fact) {
	switch t := in.Typ.Scalar(); {
	case !t.IsPointer() && f.spaces == deviceOnly:
		// Any integer is taken for a device address in the end, and saying so now would multiply instances.
	case t.IsPointer() && t.AddrSpace != air.Thread && f.spaces != 1<<t.AddrSpace:
		if n.closing || f.spaces != 0 {
			n.learn(c, in, 0, n.outside[t.AddrSpace])
		}
	default:
		n.learn(c, in, 0, f)
	}
}

// constantOffset returns the bytes that a getelementptr adds, or anyOffset.
func (u *unit) constantOffset(t *llvm.Type, indices []llvm.Value) (offset int64) {
	for i, index := range indices {
		c, ok := index.(*llvm.IntConst)
		switch {
		case !ok:
			return anyOffset
		case i == 0:
			offset = c.V * int64(u.layout.Size(t))
		default:
			offset += int64(u.offsetOf(t, int(c.V)))
			t = memberAt(t, index)
		}
	}
	return offset
}

// memberAt returns the type that one index of a getelementptr selects in t.
func memberAt(t *llvm.Type, index llvm.Value) *llvm.Type {
	if t.Kind != llvm.StructKind {
		return t.Elem
	}
	switch c := index.(type) {
	case *llvm.Aggregate:
		return memberAt(t, c.Elems[0])
	case *llvm.IntConst:
		return t.Fields[c.V]
	}
	return t.Fields[0]
}
