package llvm

import (
	"errors"
	"fmt"
	"slices"
)

// ResultType checks the operands of in against its opcode and returns the type of its result.
// Where the operands do not settle that type (casts, alloca, load, phi, va_arg, landingpad),
// it checks Typ and returns it. The parser, the bitcode reader, the builder and the verifier
// all judge types by this method.
func (in *Instr) ResultType() (*Type, error) {
	if err := in.checkShape(); err != nil {
		return nil, err
	}
	t, err := in.resultType()
	if err != nil {
		return nil, err
	}
	if in.Flags&FastMath != 0 && in.Op != OpFCmp && !allFloats(t) {
		return nil, fmt.Errorf("fast-math-flags specified for %v without floating-point scalar or vector return type", in.Op)
	}
	return t, nil
}

func allFloats(t *Type) bool {
	if t.Kind == StructKind && !t.Identified && len(t.Fields) > 0 {
		return t.Fields[0].Scalar().IsFloat() && !slices.ContainsFunc(t.Fields, func(f *Type) bool { return f != t.Fields[0] })
	}
	for t.Kind == ArrayKind {
		t = t.Elem
	}
	return t.Scalar().IsFloat()
}

func (op Opcode) takes(n int) bool {
	switch op {
	case OpUnreachable, OpFence:
		return n == 0
	case OpRet, OpAlloca:
		return n <= 1
	case OpResume, OpFNeg, OpFreeze, OpLoad, OpVAArg, OpDbgLabel:
		return n == 1
	case OpCatchRet, OpStore, OpAtomicRMW, OpICmp, OpFCmp, OpExtractElement:
		return n == 2
	case OpCmpXchg, OpSelect, OpInsertElement, OpShuffleVector, OpDbgValue, OpDbgDeclare, OpDbgDeclareValue:
		return n == 3
	case OpDbgAssign:
		return n == 6
	case OpBr:
		return n == 1 || n == 3
	case OpCleanupRet:
		return n == 1 || n == 2
	case OpSwitch:
		return n >= 2 && n%2 == 0
	case OpPhi:
		return n%2 == 0
	case OpIndirectBr, OpGetElementPtr, OpCatchPad, OpCleanupPad:
		return n >= 1
	case OpExtractValue, OpCatchSwitch:
		return n >= 2
	case OpInsertValue:
		return n >= 3
	}
	return op.IsCall() || op == OpLandingPad || op.IsCast() && n == 1 || op.IsBinary() && n == 2
}

// checkShape makes sure that everything the rules look at is there.
func (in *Instr) checkShape() error {
	op := in.Op
	statesType := op.IsCast() || op == OpAlloca || op == OpLoad || op == OpPhi || op == OpVAArg || op == OpLandingPad
	switch {
	case !op.takes(len(in.Args)):
		return fmt.Errorf("%v cannot have %d operands", op, len(in.Args))
	case in.Flags&^op.AllowedFlags() != 0:
		return fmt.Errorf("%v has a flag that does not apply to it", op)
	case statesType && in.Typ == nil, (op == OpAlloca || op == OpGetElementPtr) && in.Elem == nil:
		return fmt.Errorf("%v has no type", op)
	case op.IsCall() != (in.Call != nil), in.Call != nil && (in.Call.Sig == nil || in.Call.Sig.Kind != FuncKind):
		return errors.New("every call, and nothing else, must have a callee and a signature")
	case in.Align&(in.Align-1) != 0:
		return errors.New("alignment is not a power of two")
	case in.Align > 1<<32:
		return errors.New("huge alignments are not supported yet")
	}
	for v := range in.Operands() {
		if *v == nil || (*v).Type() == nil {
			return errors.New("instruction has a null operand")
		}
	}
	return nil
}

// require returns t if ok holds, and otherwise the problem.
func require(t *Type, ok bool, problem string) (*Type, error) {
	if !ok {
		return nil, errors.New(problem)
	}
	return t, nil
}

func (in *Instr) arg(i int) *Type { return in.Args[i].Type() }

func (in *Instr) resultType() (*Type, error) {
	switch op := in.Op; {
	case op.IsCall():
		return in.callType()
	case op.IsTerminator():
		return in.terminatorType()
	case op.IsBinary() && in.arg(0) != in.arg(1):
		return nil, fmt.Errorf("operands of %v have the different types '%v' and '%v'", op, in.arg(0), in.arg(1))
	case op.isFloatMath():
		return require(in.arg(0), in.arg(0).Scalar().IsFloat(), "invalid operand type for instruction")
	case op.IsBinary():
		return require(in.arg(0), in.arg(0).Scalar().IsInt(), "invalid operand type for instruction")
	case op.IsCast():
		if !castIsValid(op, in.arg(0), in.Typ) {
			return nil, fmt.Errorf("invalid cast opcode for cast from '%v' to '%v'", in.arg(0), in.Typ)
		}
		return in.Typ, nil
	case op >= OpAlloca && op <= OpAtomicRMW:
		return in.memoryType()
	case op >= OpExtractElement && op <= OpInsertValue:
		return in.memberType()
	case op.IsDebugRecord():
		return require(Void, !slices.ContainsFunc(in.Args, func(v Value) bool { return v.Type() != Metadata }), "a debug record takes only metadata")
	}
	switch in.Op {
	case OpFreeze:
		return in.arg(0), nil
	case OpICmp, OpFCmp:
		return in.compareType()
	case OpSelect:
		return in.selectType()
	case OpPhi:
		for i := 0; i < len(in.Args); i += 2 {
			if in.arg(i) != in.Typ || !areBlocks(in.Args[i+1]) {
				return nil, errors.New("PHI node operands are not the same type as the result")
			}
		}
		return require(in.Typ, in.Typ.IsFirstClass(), "phi node must have first class type")
	case OpVAArg:
		return require(in.Typ, in.Typ.IsFirstClass(), "va_arg requires operand with first class type")
	case OpLandingPad:
		return require(in.Typ, in.Typ.IsFirstClass(), "landingpad must have first class type")
	}
	return require(Token, in.arg(0) == Token, "the parent of a pad must be a token")
}

func areBlocks(values ...Value) bool {
	for _, v := range values {
		if _, ok := v.(*Block); !ok {
			return false
		}
	}
	return true
}

func (in *Instr) terminatorType() (*Type, error) {
	args := in.Args
	switch in.Op {
	case OpBr:
		if len(args) == 3 {
			args = args[1:]
			if in.arg(0) != I1 {
				return nil, errors.New("branch condition must have 'i1' type")
			}
		}
		return require(Void, areBlocks(args...), "expected a basic block")
	case OpSwitch:
		for i := 2; i < len(args); i += 2 {
			if _, ok := args[i].(*IntConst); !ok || in.arg(i) != in.arg(0) || !areBlocks(args[i+1]) {
				return nil, errors.New("a case must have a constant integer of the condition's type, and a basic block")
			}
		}
		return require(Void, in.arg(0).IsInt() && areBlocks(args[1]), "switch condition must have integer type")
	case OpIndirectBr:
		return require(Void, in.arg(0).IsPointer() && areBlocks(args[1:]...), "indirectbr address must have pointer type")
	case OpCleanupRet, OpCatchRet:
		return require(Void, in.arg(0) == Token && areBlocks(args[1:]...), "expected a pad and a basic block")
	case OpCatchSwitch:
		hasHandler := in.Flags&Unwinds == 0 || len(args) > 2
		return require(Token, in.arg(0) == Token && hasHandler && areBlocks(args[1:]...), "expected a pad and at least one handler")
	}
	return Void, nil
}

func pointsTo(pointer, t *Type) bool { return pointer.Elem == nil || pointer.Elem == t }

func (in *Instr) callType() (*Type, error) {
	c := in.Call
	callee, params := c.Callee.Type(), c.Sig.Fields
	switch n := len(c.Dests); {
	case !callee.IsPointer():
		return nil, errors.New("called function must be a pointer")
	case !pointsTo(callee, c.Sig):
		return nil, fmt.Errorf("called function has type '%v', not '%v' as the call has", callee.Elem, c.Sig)
	case len(in.Args) < len(params):
		return nil, errors.New("not enough parameters specified for call")
	case len(in.Args) > len(params) && !c.Sig.Variadic:
		return nil, errors.New("too many arguments specified")
	case in.Op == OpCall && n != 0, in.Op == OpInvoke && n != 2, in.Op == OpCallBr && n == 0, slices.Contains(c.Dests, nil):
		return nil, fmt.Errorf("%v cannot have these %d targets", in.Op, n)
	}
	for i, want := range params {
		if in.arg(i) != want {
			return nil, fmt.Errorf("argument %d is not of expected type '%v'", i+1, want)
		}
	}
	return c.Sig.Elem, nil
}

func sameShape(a, b *Type) bool {
	return a.IsVector() == b.IsVector() && (!a.IsVector() || a.Len == b.Len && a.Scalable == b.Scalable)
}

func castIsValid(op Opcode, from, to *Type) bool {
	a, b := from.Scalar(), to.Scalar()
	if op == OpBitCast {
		lanes := func(t *Type) uint64 { return max(t.Len, 1) }
		if from.Scalable != to.Scalable || a.IsPointer() != b.IsPointer() {
			return false
		}
		if a.IsPointer() {
			return a.AddrSpace == b.AddrSpace && lanes(from) == lanes(to)
		}
		return !from.IsAggregate() && !to.IsAggregate() && from.IsFirstClass() &&
			uint64(a.Bits)*lanes(from) == uint64(b.Bits)*lanes(to) && (a.Bits > 0 || from == to)
	}
	if !sameShape(from, to) {
		return false
	}
	switch op {
	case OpTrunc:
		return a.IsInt() && b.IsInt() && a.Bits > b.Bits
	case OpZExt, OpSExt:
		return a.IsInt() && b.IsInt() && a.Bits < b.Bits
	case OpFPTrunc:
		return a.IsFloat() && b.IsFloat() && a.Bits > b.Bits
	case OpFPExt:
		return a.IsFloat() && b.IsFloat() && a.Bits < b.Bits
	case OpFPToUI, OpFPToSI:
		return a.IsFloat() && b.IsInt()
	case OpUIToFP, OpSIToFP:
		return a.IsInt() && b.IsFloat()
	case OpPtrToInt, OpPtrToAddr:
		return a.IsPointer() && b.IsInt()
	case OpIntToPtr:
		return a.IsInt() && b.IsPointer()
	}
	return a.IsPointer() && b.IsPointer() && a.AddrSpace != b.AddrSpace
}

func (in *Instr) compareType() (*Type, error) {
	t := in.arg(0)
	switch s := t.Scalar(); {
	case t != in.arg(1):
		return nil, errors.New("compare operands must have the same type")
	case in.Op == OpFCmp:
		return require(t.WithScalar(I1), s.IsFloat() && in.Pred <= FloatTrue, "fcmp requires floating point operands")
	default:
		return require(t.WithScalar(I1), (s.IsInt() || s.IsPointer()) && in.Pred >= IntEQ && in.Pred <= IntSLE, "icmp requires integer operands")
	}
}

func (in *Instr) selectType() (*Type, error) {
	cond, t := in.arg(0), in.arg(1)
	switch {
	case t != in.arg(2):
		return nil, errors.New("both values to select must have same type")
	case t == Token:
		return nil, errors.New("select values cannot have token type")
	case cond.Scalar() != I1:
		return nil, errors.New("select condition must be i1 or <n x i1>")
	}
	return require(t, !cond.IsVector() || sameShape(cond, t), "vector select requires selected vectors to have the same vector length as select condition")
}

func (in *Instr) memberType() (*Type, error) {
	t := in.arg(0)
	switch in.Op {
	case OpExtractElement:
		return require(t.Elem, t.IsVector() && in.arg(1).IsInt(), "invalid extractelement operands")
	case OpInsertElement:
		return require(t, t.IsVector() && in.arg(1) == t.Elem && in.arg(2).IsInt(), "invalid insertelement operands")
	case OpShuffleVector:
		mask := in.arg(2)
		if !t.IsVector() || in.arg(1) != t || !mask.IsVector() || mask.Elem != I32 || mask.Scalable != t.Scalable || !isMask(in.Args[2], 2*t.Len) {
			return nil, errors.New("invalid shufflevector operands")
		}
		return mask.WithScalar(t.Elem), nil
	}
	indices, member := in.Args[1:], t
	if in.Op == OpInsertValue {
		indices = indices[1:]
	}
	for _, index := range indices {
		c, ok := index.(*IntConst)
		if !ok || !member.IsAggregate() || c.Uint64() >= member.Count() {
			return nil, fmt.Errorf("invalid indices for %v", in.Op)
		}
		member = member.Member(c.Uint64())
	}
	switch {
	case in.Op == OpExtractValue:
		return member, nil
	case in.arg(1) != member:
		return nil, fmt.Errorf("insertvalue operand and field disagree in type: '%v' instead of '%v'", in.arg(1), member)
	}
	return t, nil
}

func isMask(v Value, lanes uint64) bool {
	switch c := v.(type) {
	case *Special:
		return true
	case *IntConst:
		return c.Uint64() < lanes
	case *Aggregate:
		return !slices.ContainsFunc(c.Elems, func(e Value) bool { return !isMask(e, lanes) })
	case *Expr:
		return c.Op == OpSplat && isMask(c.Args[0], lanes) && (!c.Typ.Scalable || IsZero(c))
	}
	return false
}
