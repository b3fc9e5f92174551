package verify

import (
	"slices"
	"strings"

	"github.com/gokiln/kiln/llvm"
	"github.com/gokiln/kiln/llvm/internal/schema"
)

// immediateArg returns an argument that the signature requires to be a number.
func immediateArg(in *llvm.Instr, i int) uint64 {
	n, _ := asInt(in.Args[i])
	return n
}

// intrinsicRules makes the checks that go beyond the signature, which in is known to match.
func (v *verifier) intrinsicRules(in *llvm.Instr, name string) {
	switch family, rest, _ := strings.Cut(strings.TrimPrefix(name, "experimental."), "."); family {
	case "dbg":
		v.deferDebug(in)
	case "constrained":
		v.constrained(in)
	case "gc", "gcroot", "gcread", "gcwrite":
		v.garbageCollection(in, family+rest)
	case "vector", "masked", "stepvector", "get", "vp":
		v.vectorIntrinsic(in, family, rest)
	case "matrix":
		v.matrix(in, rest)
	case "memcpy", "memmove", "memset":
		if rest == "element.unordered.atomic" {
			v.atomicTransfer(in)
		}
	case "call":
		v.preallocated(in, rest)
	case "deoptimize", "guard":
		v.deoptimization(in, family)
	case "assume":
		v.assume(in)
	case "localescape", "localrecover":
		v.frameEscape(in, family)
	case "smul", "umul", "sdiv", "udiv":
		if strings.HasPrefix(rest, "fix") {
			scale, bits := immediateArg(in, 2), uint64(in.Typ.Scalar().Bits)
			v.check(scale < bits || family[0] == 'u' && scale == bits, "the scale of a fixed-point operation must be within the width of the operands")
		}
	default:
		v.otherIntrinsic(in, name)
	}
}

func (v *verifier) otherIntrinsic(in *llvm.Instr, name string) {
	switch name {
	case "bswap":
		v.check(in.Typ.Scalar().Bits%16 == 0, "bswap must be an even number of bytes")
	case "prefetch":
		v.check(immediateArg(in, 1) < 2 && immediateArg(in, 2) < 4, "invalid arguments to llvm.prefetch")
	case "stackprotector":
		v.check(isOp(llvm.StripCasts(in.Args[1]), llvm.OpAlloca), "llvm.stackprotector parameter #2 must resolve to an alloca.")
	case "init.trampoline":
		v.check(is[*llvm.Function](llvm.StripCasts(in.Args[1])), "llvm.init_trampoline parameter #2 must resolve to a function.")
	case "eh.exceptioncode", "eh.exceptionpointer":
		v.check(isOp(in.Args[0], llvm.OpCatchPad), "eh.exceptionpointer argument must be a catchpad")
	case "lround", "llround", "lrint", "llrint", "fptosi.sat", "fptoui.sat", "scmp", "ucmp":
		v.check(sameLength(in.Typ, in.Args[0].Type()), "the argument and the result must have the same number of elements")
		v.check(!strings.HasSuffix(name, "cmp") || in.Typ.Scalar().Bits >= 2, "result type must be at least 2 bits wide")
	case "coro.id":
		v.coroutineInfo(in.Args[3])
	case "lifetime.start", "lifetime.end":
		// The older form, with a size, takes any pointer.
		v.check(len(in.Args) == 2 || isOp(in.Args[0], llvm.OpAlloca) || is[*llvm.Special](in.Args[0]) && !llvm.IsZero(in.Args[0]),
			"llvm.lifetime.start/end can only be used on alloca or poison")
	case "callbr.landingpad":
		v.check(isOp(in.Args[0], llvm.OpCallBr), "intrinsic requires callbr operand")
	case "is.fpclass":
		v.check(immediateArg(in, 1) <= schema.FPClasses.Max, "unsupported bits for llvm.is.fpclass test mask")
	case "fptrunc.round":
		mode := as[llvm.MDString](in.Args[1])
		v.check(slices.Contains(roundingModes[1:], mode), "unsupported rounding mode argument")
	case "experimental.noalias.scope.decl":
		list := as[*llvm.Node](in.Args[0])
		if v.check(list != nil && len(list.Ops) == 1, "!id.scope.list must point to a list with a single scope") {
			v.scopeList(list)
		}
	case "preserve.array.access.index", "preserve.struct.access.index":
		v.check(in.Call.Attrs.Param(0).Has("elementtype"), "Intrinsic requires elementtype attribute on first argument.")
	}
}

var (
	roundingModes     = []llvm.MDString{"round.dynamic", "round.tonearest", "round.tonearestaway", "round.downward", "round.upward", "round.towardzero"}
	exceptionBehavior = []llvm.MDString{"fpexcept.ignore", "fpexcept.maytrap", "fpexcept.strict"}
)

func isPredicate(v llvm.Value, first, last llvm.Predicate) bool {
	for p := first; p <= last; p++ {
		if v == llvm.MDString(p.String()) {
			return true
		}
	}
	return false
}

func (v *verifier) constrained(in *llvm.Instr) {
	n := len(in.Args)
	v.check(slices.Contains(exceptionBehavior, as[llvm.MDString](in.Args[n-1])), "invalid exception behavior argument")
	v.check(sameLength(in.Typ, in.Args[0].Type()), "Intrinsic first argument and result vector lengths must be equal")
	name, from, to := v.globals[in.Callee()].name, in.Args[0].Type().Scalar().Bits, in.Typ.Scalar().Bits
	switch op := name[strings.LastIndexByte(name, '.')+1:]; {
	case op == "fcmp" || op == "fcmps":
		v.check(isPredicate(in.Args[2], llvm.FloatOEQ, llvm.FloatUNE), "invalid predicate for constrained FP comparison intrinsic")
	case op == "fpext" && from >= to, op == "fptrunc" && from <= to:
		v.check(false, "Intrinsic first argument's type has the wrong width for its result")
	case in.Args[n-2].Type() == llvm.Metadata:
		v.check(slices.Contains(roundingModes, as[llvm.MDString](in.Args[n-2])), "invalid rounding mode argument")
	}
}

func (v *verifier) vectorIntrinsic(in *llvm.Instr, family, rest string) {
	t := in.Typ
	switch name := family + "." + rest; {
	case name == "get.active.lane.mask":
		v.check(t.Scalar() == llvm.I1, "get_active_lane_mask: element type is not i1")
	case name == "get.vector.length":
		v.check(int32(immediateArg(in, 1)) > 0, "get_vector_length: VF must be positive")
	case strings.HasPrefix(name, "vector.partial.reduce."):
		v.check(t.IsVector() && in.Args[1].Type().Len%t.Len == 0, "Invalid vector widths for partial reduction.")
	case family == "stepvector":
		v.check(t.Elem.IsInt() && t.Elem.Bits >= 8, "stepvector only supported for vectors of integers with a bitwidth of at least 8.")
	case name == "vector.insert":
		v.subvector(in, "vector_insert", t, in.Args[1].Type())
	case name == "vector.extract":
		v.subvector(in, "vector_extract", in.Args[0].Type(), t)
	case name == "vector.splice":
		index, scale := int64(int32(immediateArg(in, 2))), uint64(1)
		if a, ok := v.fn.Attrs.Func.Get("vscale_range"); ok {
			scale = a.Int >> 32
		}
		v.check(index >= -int64(t.Len*scale) && index < int64(t.Len*scale), "The splice index exceeds the range [-VL, VL-1] where VL is the known minimum number of elements in the vector.")
	case strings.HasPrefix(name, "vector.reduce."):
		v.check(t.IsFloat() == (rest[len("reduce.")] == 'f') && !t.IsPointer(), "Intrinsic has incorrect argument type!")
	case name == "masked.load" && len(in.Args) == 4:
		v.check(isPowerOfTwo(immediateArg(in, 1)), "masked_load: alignment must be a power of 2")
	case name == "masked.store" && len(in.Args) == 4:
		v.check(isPowerOfTwo(immediateArg(in, 2)), "masked_store: alignment must be a power of 2")
	case name == "masked.gather" && len(in.Args) == 4, name == "masked.scatter" && len(in.Args) == 4:
		align := immediateArg(in, slices.IndexFunc(in.Args, func(a llvm.Value) bool { return a.Type() == llvm.I32 }))
		v.check(align&(align-1) == 0, "masked gather or scatter: alignment must be 0 or a power of 2")
	case name == "vp.fcmp":
		v.check(isPredicate(in.Args[2], llvm.FloatOEQ, llvm.FloatUNE), "invalid predicate for VP FP comparison intrinsic")
	case name == "vp.icmp":
		v.check(isPredicate(in.Args[2], llvm.IntEQ, llvm.IntSLE), "invalid predicate for VP integer comparison intrinsic")
	case family == "vp":
		for op := llvm.OpTrunc; op <= llvm.OpIntToPtr; op++ {
			if op.String() == rest {
				_, err := llvm.ConstCast(op, in.Args[0], t).ResultType()
				v.check(err == nil, "VP cast intrinsic must have the operand and result types of the cast")
			}
		}
	}
}

func (v *verifier) subvector(in *llvm.Instr, name string, whole, part *llvm.Type) {
	index := immediateArg(in, len(in.Args)-1)
	v.check(whole.Elem == part.Elem, name+" vectors must have the same element type.")
	v.check(index%part.Len == 0, name+" index must be a constant multiple of the subvector's known minimum vector length.")
	v.check(whole.Scalable != part.Scalable || index < whole.Len && index+part.Len <= whole.Len, name+" would overrun.")
}

func (v *verifier) matrix(in *llvm.Instr, op string) {
	n := len(in.Args)
	rows, columns, result := immediateArg(in, n-2), immediateArg(in, n-1), in.Typ
	switch op {
	case "multiply":
		rows = immediateArg(in, 2)
		inner, left, right := immediateArg(in, 3), in.Args[0].Type(), in.Args[1].Type()
		v.check(left.Elem == result.Elem && right.Elem == result.Elem, "Vector element type mismatch of the result and an operand vector!")
		v.check(left.Len == rows*inner && right.Len == inner*columns, "An argument of a matrix operation does not match specified shape!")
	case "column.major.store":
		result = in.Args[0].Type()
		fallthrough
	case "column.major.load":
		stride, known := asInt(in.Args[n-4])
		v.check(!known || stride >= rows, "Stride must be greater or equal than the number of rows!")
	}
	v.check(result.Elem.IsInt() || result.Elem.IsFloat(), "Result type must be an integer or floating-point type!")
	v.check(result.Len == rows*columns, "Result of a matrix operation does not fit in the returned vector!")
}

func (v *verifier) atomicTransfer(in *llvm.Instr) {
	size := immediateArg(in, 3)
	v.check(isPowerOfTwo(size), "element size of the element-wise atomic memory intrinsic must be a power of 2")
	for i, arg := range in.Args {
		if align, _ := in.Call.Attrs.Param(i).Get("align"); arg.Type().IsPointer() {
			v.check(align.Int >= size, "incorrect alignment of the source or destination argument")
		}
	}
}

func (v *verifier) assume(in *llvm.Instr) {
	for _, b := range in.Call.Bundles {
		known, n := schema.Attrs[b.Tag], len(b.Args)
		switch {
		case b.Tag == "ignore":
		case b.Tag == "separate_storage":
			v.check(n == 2 && b.Args[0].Type().IsPointer() && b.Args[1].Type().IsPointer(), "separate_storage assumptions should have 2 pointer arguments")
		case known == nil:
			v.check(false, "tags must be valid attribute names")
		case b.Tag == "align":
			v.check((n == 2 || n == 3) && b.Args[0].Type().IsPointer() && all(b.Args[1:], func(a llvm.Value) bool { return a.Type().IsInt() }),
				"alignment assumptions should have a pointer and 1 or 2 integers")
		case known.Arg == schema.IntArg:
			v.check(n == 2 && b.Args[1].Type().IsInt(), "this attribute should have 2 arguments, the second an integer")
		case known.Place&schema.OnParam != 0:
			v.check(n == 1, "this attribute should have one argument")
		default:
			v.check(n == 0, "this attribute has no argument")
		}
	}
}

func (v *verifier) deoptimization(in *llvm.Instr, name string) {
	v.check(hasBundle(in, "deopt"), "experimental_"+name+` must have exactly one "deopt" operand bundle`)
	if name == "guard" {
		return
	}
	v.check(in.Typ == v.fn.ValueType.Elem, "experimental_deoptimize return type must match caller return type")
	next, _ := v.after(v.here.instr)
	v.check(next.Op == llvm.OpRet && (in.Typ == llvm.Void || slices.Contains(next.Args, llvm.Value(in))),
		"calls to experimental_deoptimize must be followed by a return of the value computed by experimental_deoptimize")
}

func (v *verifier) preallocated(in *llvm.Instr, op string) {
	if op == "preallocated.setup" {
		v.check(is[*llvm.IntConst](in.Args[0]), "llvm.call.preallocated.setup argument must be a constant")
		return
	}
	if !v.check(v.calls(in.Args[0], "call.preallocated.setup"), "llvm.call."+op+" token argument must be a llvm.call.preallocated.setup") || op != "preallocated.arg" {
		return
	}
	v.check(in.Call.Attrs.Func.Has("preallocated"), `llvm.call.preallocated.arg must be called with a "preallocated" call site attribute`)
	if setup := in.Args[0].(*llvm.Instr); len(setup.Args) == 1 {
		index, known := asInt(in.Args[1])
		v.check(known && index < immediateArg(setup, 0), "llvm.call.preallocated.alloc arg index must be between 0 and corresponding llvm.call.preallocated.setup's argument count")
	}
}

// escapes pairs llvm.localescape with llvm.localrecover, which is in another function.
type escapes struct {
	counts   map[*llvm.Function]int
	recovers []*llvm.Instr
}

func (v *verifier) frameEscape(in *llvm.Instr, name string) {
	if name == "localrecover" {
		f := as[*llvm.Function](llvm.StripCasts(in.Args[0]))
		if v.check(f != nil && !f.IsDeclaration(), "llvm.localrecover first argument must be function defined in this module") {
			v.escapes.recovers = append(v.escapes.recovers, in)
		}
		return
	}
	if v.escapes.counts == nil {
		v.escapes.counts = map[*llvm.Function]int{}
	}
	_, again := v.escapes.counts[v.fn]
	v.escapes.counts[v.fn] = len(in.Args)
	v.check(v.here.block == 0, "llvm.localescape used outside of entry block")
	v.check(!again, "multiple calls to llvm.localescape in one function")
	v.check(all(in.Args, func(a llvm.Value) bool {
		room := as[*llvm.Instr](llvm.StripCasts(a))
		return llvm.IsZero(a) || isOp(room, llvm.OpAlloca) && all(room.Args, is[*llvm.IntConst])
	}), "llvm.localescape only accepts static allocas")
}

func (v *verifier) checkEscapes() {
	for _, in := range v.escapes.recovers {
		v.global, v.in = in.Block.Func, in
		count := v.escapes.counts[llvm.StripCasts(in.Args[0]).(*llvm.Function)]
		v.check(immediateArg(in, 2) < uint64(count), "all indices passed to llvm.localrecover must be less than the number of arguments passed to llvm.localescape in the parent function")
	}
	v.global, v.in = nil, nil
}
