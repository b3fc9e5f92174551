package llvm

// An Opcode is the operation of an [Instr] or an [Expr].
type Opcode uint8

// The opcodes, with what Args holds for each.
const (
	OpInvalid Opcode = iota

	OpRet         // nothing, or the result
	OpBr          // target; or condition, target if true, target if false
	OpSwitch      // value, default target, then a constant and a target for each case
	OpIndirectBr  // address, targets...
	OpInvoke      // the arguments; Call has the rest
	OpCallBr      // the arguments; Call has the rest
	OpResume      // exception
	OpUnreachable // nothing
	OpCleanupRet  // pad, and a target unless it unwinds to the caller
	OpCatchRet    // pad, target
	OpCatchSwitch // parent pad, handlers..., and the unwind target if Flags has Unwinds

	OpAdd // the binary operations: left, right
	OpFAdd
	OpSub
	OpFSub
	OpMul
	OpFMul
	OpUDiv
	OpSDiv
	OpFDiv
	OpURem
	OpSRem
	OpFRem
	OpShl
	OpLShr
	OpAShr
	OpAnd
	OpOr
	OpXor

	OpTrunc // the casts: value
	OpZExt
	OpSExt
	OpFPToUI
	OpFPToSI
	OpUIToFP
	OpSIToFP
	OpFPTrunc
	OpFPExt
	OpPtrToInt
	OpIntToPtr
	OpBitCast
	OpAddrSpaceCast
	OpPtrToAddr

	OpFNeg           // value
	OpFreeze         // value
	OpAlloca         // nothing, or a count; Elem is the type allocated
	OpLoad           // pointer
	OpStore          // value, pointer
	OpGetElementPtr  // pointer, indices...; Elem is the type indexed
	OpFence          // nothing
	OpCmpXchg        // pointer, expected, new
	OpAtomicRMW      // pointer, value
	OpICmp           // left, right
	OpFCmp           // left, right
	OpPhi            // a value and a block for each incoming edge
	OpSelect         // condition, value if true, value if false
	OpCall           // the arguments; Call has the rest
	OpVAArg          // list
	OpExtractElement // vector, index
	OpInsertElement  // vector, element, index
	OpShuffleVector  // left, right, mask
	OpExtractValue   // aggregate, indices as i32 constants...
	OpInsertValue    // aggregate, member, indices as i32 constants...
	OpLandingPad     // clauses...; those of array type are filters
	OpCatchPad       // catchswitch, arguments...
	OpCleanupPad     // parent pad, arguments...

	// Debug records stand among the instructions, but compute nothing. Their Args are those of the
	// llvm.dbg intrinsic of the same name, and they need a Loc.
	OpDbgValue
	OpDbgDeclare
	OpDbgDeclareValue
	OpDbgAssign
	OpDbgLabel

	// These occur only in an Expr.
	OpSplat              // element
	OpBlockAddress       // function, block
	OpDSOLocalEquivalent // function
	OpNoCFI              // function
	OpPtrAuth            // pointer, key, and up to three more
)

var opNames = [...]string{"invalid",
	"ret", "br", "switch", "indirectbr", "invoke", "callbr", "resume", "unreachable", "cleanupret", "catchret", "catchswitch",
	"add", "fadd", "sub", "fsub", "mul", "fmul", "udiv", "sdiv", "fdiv", "urem", "srem", "frem", "shl", "lshr", "ashr", "and", "or", "xor",
	"trunc", "zext", "sext", "fptoui", "fptosi", "uitofp", "sitofp", "fptrunc", "fpext", "ptrtoint", "inttoptr", "bitcast", "addrspacecast", "ptrtoaddr",
	"fneg", "freeze", "alloca", "load", "store", "getelementptr", "fence", "cmpxchg", "atomicrmw", "icmp", "fcmp", "phi", "select", "call", "va_arg",
	"extractelement", "insertelement", "shufflevector", "extractvalue", "insertvalue", "landingpad", "catchpad", "cleanuppad",
	"#dbg_value", "#dbg_declare", "#dbg_declare_value", "#dbg_assign", "#dbg_label",
	"splat", "blockaddress", "dso_local_equivalent", "no_cfi", "ptrauth"}

// String returns the keyword of op.
func (op Opcode) String() string { return word(opNames[:], op) }

func word[T ~uint8](words []string, i T) string {
	if int(i) < len(words) {
		return words[i]
	}
	return "invalid"
}

// IsTerminator reports whether op ends a block.
func (op Opcode) IsTerminator() bool { return op >= OpRet && op <= OpCatchSwitch }

// IsBinary reports whether op is arithmetic or logic on two operands.
func (op Opcode) IsBinary() bool { return op >= OpAdd && op <= OpXor }

// IsCast reports whether op converts a value to another type.
func (op Opcode) IsCast() bool { return op >= OpTrunc && op <= OpPtrToAddr }

// IsCall reports whether op is call, invoke or callbr.
func (op Opcode) IsCall() bool { return op == OpCall || op == OpInvoke || op == OpCallBr }

// IsDebugRecord reports whether op is one of the #dbg records.
func (op Opcode) IsDebugRecord() bool { return op >= OpDbgValue && op <= OpDbgLabel }

// IsPad reports whether op begins the handling of an exception.
func (op Opcode) IsPad() bool { return op == OpCatchSwitch || op >= OpLandingPad && op <= OpCleanupPad }

func (op Opcode) isFloatMath() bool {
	return op == OpFAdd || op == OpFSub || op == OpFMul || op == OpFDiv || op == OpFRem || op == OpFNeg
}

// Flags are the one-word options of an instruction.
type Flags uint32

// The flags. Most are named as their keywords are.
const (
	Tail Flags = 1 << iota
	MustTail
	NoTail
	InAlloca
	SwiftError
	Weak
	Volatile
	InBounds
	NUSW
	NUW
	NSW
	Exact
	Disjoint
	NNeg
	SameSign
	Reassoc
	NoNaNs
	NoInfs
	NoSignedZeros
	AllowReciprocal
	Contract
	ApproxFunc
	Cleanup // of a landingpad
	Unwinds // a catchswitch whose last operand is its unwind target

	FastMath = Reassoc | NoNaNs | NoInfs | NoSignedZeros | AllowReciprocal | Contract | ApproxFunc
)

// AllowedFlags returns the flags that op may carry.
func (op Opcode) AllowedFlags() Flags {
	switch op {
	case OpAdd, OpSub, OpMul, OpShl, OpTrunc:
		return NUW | NSW
	case OpUDiv, OpSDiv, OpLShr, OpAShr:
		return Exact
	case OpOr:
		return Disjoint
	case OpZExt, OpUIToFP:
		return NNeg
	case OpICmp:
		return SameSign
	case OpGetElementPtr:
		return InBounds | NUSW | NUW
	case OpFAdd, OpFSub, OpFMul, OpFDiv, OpFRem, OpFNeg, OpFCmp, OpFPTrunc, OpFPExt, OpPhi, OpSelect:
		return FastMath
	case OpCall:
		return FastMath | Tail | MustTail | NoTail
	case OpAlloca:
		return InAlloca | SwiftError
	case OpLoad, OpStore, OpAtomicRMW:
		return Volatile
	case OpCmpXchg:
		return Weak | Volatile
	case OpLandingPad:
		return Cleanup
	case OpCatchSwitch:
		return Unwinds
	}
	return 0
}

// A Predicate is the condition of a comparison. The values are LLVM's.
type Predicate uint8

// The predicates of fcmp.
const (
	FloatFalse Predicate = iota
	FloatOEQ
	FloatOGT
	FloatOGE
	FloatOLT
	FloatOLE
	FloatONE
	FloatORD
	FloatUNO
	FloatUEQ
	FloatUGT
	FloatUGE
	FloatULT
	FloatULE
	FloatUNE
	FloatTrue
)

// The predicates of icmp.
const (
	IntEQ Predicate = iota + 32
	IntNE
	IntUGT
	IntUGE
	IntULT
	IntULE
	IntSGT
	IntSGE
	IntSLT
	IntSLE
)

var predicateNames = [...]string{"false", "oeq", "ogt", "oge", "olt", "ole", "one", "ord", "uno", "ueq", "ugt", "uge", "ult", "ule", "une", "true",
	IntEQ: "eq", "ne", "ugt", "uge", "ult", "ule", "sgt", "sge", "slt", "sle"}

// String returns the keyword of p.
func (p Predicate) String() string { return word(predicateNames[:], p) }

// An Ordering is the strength of an atomic operation. The values are those of bitcode.
type Ordering uint8

// The orderings.
const (
	NotAtomic Ordering = iota
	Unordered
	Monotonic
	Acquire
	Release
	AcqRel
	SeqCst
)

// String returns the keyword of o.
func (o Ordering) String() string {
	return word([]string{"", "unordered", "monotonic", "acquire", "release", "acq_rel", "seq_cst"}, o)
}

// An RMW is the operation of an atomicrmw. The values are those of bitcode.
type RMW uint8

// The operations of atomicrmw.
const (
	RMWXchg RMW = iota
	RMWAdd
	RMWSub
	RMWAnd
	RMWNand
	RMWOr
	RMWXor
	RMWMax
	RMWMin
	RMWUMax
	RMWUMin
	RMWFAdd
	RMWFSub
	RMWFMax
	RMWFMin
	RMWUIncWrap
	RMWUDecWrap
	RMWUSubCond
	RMWUSubSat
	RMWFMaximum
	RMWFMinimum
)

var rmwNames = [...]string{"xchg", "add", "sub", "and", "nand", "or", "xor", "max", "min", "umax", "umin",
	"fadd", "fsub", "fmax", "fmin", "uinc_wrap", "udec_wrap", "usub_cond", "usub_sat", "fmaximum", "fminimum"}

// String returns the keyword of r.
func (r RMW) String() string { return word(rmwNames[:], r) }
