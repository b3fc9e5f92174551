package llvm

import (
	"errors"
	"fmt"
	"slices"
)

func (in *Instr) memoryType() (*Type, error) {
	switch in.Op {
	case OpAlloca:
		return in.allocaType()
	case OpGetElementPtr:
		return in.addressType()
	case OpFence:
		return require(Void, in.Ordering >= Acquire && in.Ordering <= SeqCst, "fence must be acquire, release, acq_rel or seq_cst")
	case OpLoad:
		return in.Typ, in.checkAccess(in.arg(0), in.Typ, Release, AcqRel)
	case OpStore:
		return Void, in.checkAccess(in.arg(1), in.arg(0), Acquire, AcqRel)
	}
	t := in.arg(1)
	if err := in.checkAccess(in.arg(0), t, NotAtomic, Unordered); err != nil {
		return nil, err
	}
	if in.Op == OpAtomicRMW {
		return t, in.RMW.check(t)
	}
	if t != in.arg(2) {
		return nil, errors.New("compare value and new value type do not match")
	}
	return require(Struct(t, I1), slices.Contains([]Ordering{Monotonic, Acquire, SeqCst}, in.FailOrdering), "invalid cmpxchg failure ordering")
}

func (in *Instr) allocaType() (*Type, error) {
	switch t := in.Elem; {
	case t.Kind == FuncKind || t == Void || t == Label || t == Metadata || t == Token || t == X86AMX:
		return nil, errors.New("invalid type for alloca")
	case !t.IsSized():
		return nil, errors.New("cannot allocate unsized type")
	case len(in.Args) == 1 && !in.arg(0).IsInt():
		return nil, errors.New("element count must have integer type")
	}
	return require(in.Typ, in.Typ.IsPointer() && pointsTo(in.Typ, in.Elem), "alloca must give a pointer to the type allocated")
}

func (in *Instr) checkAccess(pointer, t *Type, forbidden ...Ordering) error {
	switch {
	case !pointer.IsPointer():
		return fmt.Errorf("%v operand must be a pointer", in.Op)
	case !pointsTo(pointer, t):
		return fmt.Errorf("%v of '%v' does not match the pointer's type '%v'", in.Op, t, pointer)
	case !t.IsSized():
		return fmt.Errorf("%v of the unsized type '%v' is not allowed", in.Op, t)
	case in.Ordering > SeqCst || slices.Contains(forbidden, in.Ordering):
		return fmt.Errorf("invalid %v ordering '%v'", in.Op, in.Ordering)
	case in.Ordering == NotAtomic && in.SyncScope != "":
		return fmt.Errorf("non-atomic %v cannot have a synchronization scope", in.Op)
	case in.Ordering != NotAtomic && in.Align == 0 && (in.Op == OpLoad || in.Op == OpStore):
		return fmt.Errorf("atomic %v must have explicit non-zero alignment", in.Op)
	}
	return nil
}

func (r RMW) check(t *Type) error {
	want := ""
	switch r {
	case RMWXchg:
		if !t.IsInt() && !t.IsFloat() && !t.IsPointer() {
			want = "an integer, floating point, or pointer type"
		}
	case RMWFAdd, RMWFSub, RMWFMax, RMWFMin, RMWFMaximum, RMWFMinimum:
		if !t.Scalar().IsFloat() || t.Scalable {
			want = "a floating point type"
		}
	default:
		if !t.IsInt() || r > RMWFMinimum {
			want = "an integer"
		}
	}
	if want != "" {
		return fmt.Errorf("atomicrmw %v operand must be %s", r, want)
	}
	return nil
}

func (in *Instr) addressType() (*Type, error) {
	shape, t := in.arg(0), in.Elem
	base := shape.Scalar()
	switch {
	case !base.IsPointer():
		return nil, errors.New("base of getelementptr must be a pointer")
	case !pointsTo(base, t):
		return nil, fmt.Errorf("explicit pointee type doesn't match operand's pointee type (%v vs %v)", t, base.Elem)
	case len(in.Args) > 1 && !t.IsSized():
		return nil, errors.New("base element of getelementptr must be sized")
	case t.Kind == StructKind && t.IsScalable():
		return nil, errors.New("getelementptr cannot target structure that contains scalable vector type")
	}
	for i, index := range in.Args[1:] {
		it := index.Type()
		if !it.Scalar().IsInt() {
			return nil, errors.New("getelementptr index must be an integer")
		}
		if it.IsVector() {
			if shape.IsVector() && !sameShape(shape, it) {
				return nil, errors.New("getelementptr vector index has a wrong number of elements")
			}
			shape = it
		}
		if i > 0 {
			t = indexInto(t, index)
			if t == nil {
				return nil, errors.New("invalid getelementptr indices")
			}
		}
	}
	if base.Elem != nil {
		base = Pointer(t, base.AddrSpace)
	}
	return shape.WithScalar(base), nil
}

func indexInto(t *Type, index Value) *Type {
	if t.Kind == ArrayKind || t.Kind == VectorKind {
		return t.Elem
	}
	if field, ok := splatInt(index); ok && index.Type().Scalar() == I32 && !index.Type().Scalable {
		return t.Member(field)
	}
	return nil
}

// splatInt returns the value of an integer constant, or of every lane of a constant vector.
func splatInt(v Value) (n uint64, ok bool) {
	switch c := v.(type) {
	case *IntConst:
		return c.Uint64(), true
	case *Special:
		return 0, c.Kind == ZeroValue
	case *Expr:
		if c.Op == OpSplat {
			return splatInt(c.Args[0])
		}
	case *Aggregate:
		for i, e := range c.Elems {
			lane, ok := splatInt(e)
			if !ok || i > 0 && lane != n {
				return 0, false
			}
			n = lane
		}
		return n, true
	}
	return 0, false
}

// ResultType is [Instr.ResultType] for a constant expression. The opcodes that have no
// instruction take their type from Typ.
func (e *Expr) ResultType() (*Type, error) {
	switch op := e.Op; {
	case op >= OpSplat:
		return e.specialType()
	case op.IsBinary(), op.IsCast(), op >= OpExtractElement && op <= OpInsertValue:
	case op == OpFNeg, op == OpGetElementPtr, op == OpICmp, op == OpFCmp, op == OpSelect:
	default:
		return nil, fmt.Errorf("%v cannot be a constant expression", op)
	}
	in := Instr{Op: e.Op, Pred: e.Pred, Flags: e.Flags, Typ: e.Typ, Elem: e.Elem, Args: e.Args}
	return in.ResultType()
}

func (e *Expr) specialType() (*Type, error) {
	n := len(e.Args)
	if e.Typ == nil || n == 0 || slices.Contains(e.Args, nil) {
		return nil, fmt.Errorf("%v lacks a type or an operand", e.Op)
	}
	first := e.Args[0].Type()
	switch e.Op {
	case OpSplat:
		return require(e.Typ, n == 1 && e.Typ.IsVector() && e.Typ.Elem == first, "splat must give a vector of its operand's type")
	case OpBlockAddress:
		ok := n == 2 && e.Typ.IsPointer() && pointsTo(e.Typ, I8) && e.Typ.AddrSpace == first.AddrSpace
		return require(e.Typ, ok, "blockaddress must be a pointer to i8 in its function's address space")
	case OpPtrAuth:
		ok := n >= 2 && n <= 5 && first.IsPointer()
		for i, arg := range e.Args[1:] {
			_, isInt := arg.(*IntConst)
			ok = ok && (i == 0 && isInt && arg.Type() == I32 || i == 1 && isInt && arg.Type() == I64 || i > 1 && arg.Type().IsPointer())
		}
		return require(first, ok, "ptrauth takes a pointer, an i32 key, an i64 discriminator and up to two pointers")
	}
	return require(first, n == 1 && first.IsPointer(), "expected a global")
}

// Check reports whether the elements of c are those that its type asks for.
func (c *Aggregate) Check() error {
	t := c.Typ
	if !t.IsAggregate() && !t.IsVector() || t.Scalable || t.Opaque || t.Count() != uint64(len(c.Elems)) {
		return fmt.Errorf("a constant with %d elements cannot have type '%v'", len(c.Elems), t)
	}
	for i, e := range c.Elems {
		if want := t.Member(uint64(i)); e == nil || e.Type() != want {
			return fmt.Errorf("element %d of the constant is not of type '%v'", i, want)
		}
	}
	return nil
}
