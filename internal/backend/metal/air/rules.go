package air

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/gokiln/kiln/llvm"
	"github.com/gokiln/kiln/metallib"
)

type checker struct {
	m       *llvm.Module
	version metallib.Version
	errs    []error
}

func newChecker(m *llvm.Module) *checker {
	version, _ := Versions(m)
	return &checker{m: m, version: version}
}

func (c *checker) fail(at llvm.Value, format string, args ...any) {
	c.errs = append(c.errs, Errorf(c.m, at, format, args...))
}

var triplePattern = regexp.MustCompile(`^air(?:32|64)(?:_v(\d+))?-apple-`)

// Is reports whether a module's triple says that it is AIR.
func Is(m *llvm.Module) bool { return triplePattern.MatchString(m.Triple) }

// Check returns how a valid LLVM module breaks the rules that all of Apple's modules keep.
func Check(m *llvm.Module) []error {
	c := newChecker(m)
	c.header()
	var code []llvm.GlobalValue
	for _, f := range m.Functions {
		code = append(code, f)
	}
	reached := Reach(code...) // other variables are notes for the linker
	for _, v := range m.Variables {
		if v.Typ.AddrSpace == Thread && reached[v] && !IsIntrinsic(v.Name) {
			c.fail(v, "the variable %s is in address space 0, which is for a thread's locals", Name(v))
		}
	}
	for _, f := range m.Functions {
		c.function(f)
	}
	for _, n := range m.Named("air.kernel") {
		c.kernel(Entry{n})
	}
	return c.errs
}

func (c *checker) header() {
	switch match := triplePattern.FindStringSubmatch(c.m.Triple); {
	case match == nil:
		c.fail(nil, "the triple %q is not one of AIR's", c.m.Triple)
	case c.version == metallib.Version{}:
		c.fail(nil, "!air.version is missing")
	case match[1] != "" && match[1] != fmt.Sprint(c.version.Major, "", c.version.Minor):
		c.fail(nil, "the triple %q disagrees with !air.version, which is %v", c.m.Triple, c.version)
	}
	if c.m.OpaquePointers && c.version.Compare(VersionedTriple) < 0 {
		c.fail(nil, "AIR %v has only typed pointers", c.version)
	}
}

func (c *checker) function(f *llvm.Function) {
	if f.CallConv == CallFunction || f.CallConv == CallKernel {
		c.fail(f, "%s has calling convention %d, which AIR does not use", Name(f), f.CallConv)
	}
	if strings.HasPrefix(f.Name, BuiltinPrefix) {
		c.fail(f, "%s must become a parameter of the kernel", Name(f))
	}
	if IsBarrier(f.Name) && c.version.Major >= 2 && !f.Attrs.Func.Has("convergent") && !f.Attrs.Func.Has("noduplicate") {
		c.fail(f, "the barrier %s is not convergent", Name(f))
	}
	for in := range f.Instrs() {
		if t := in.Typ.Scalar(); in.Op.IsBinary() && (t == llvm.Double || t.Bits > 64 && t.IsFloat() || t.Bits >= 128) {
			c.fail(in, "Metal has no arithmetic on %v", t)
			break
		}
	}
}

// IsBarrier reports whether an intrinsic of this name is a barrier.
func IsBarrier(name string) bool { return name == "air.wg.barrier" || name == "air.simdgroup.barrier" }

type slot struct {
	threadgroup bool
	index       int
}

func (c *checker) kernel(e Entry) {
	f := e.Function()
	if f == nil || f.IsDeclaration() {
		c.fail(nil, "a node of !air.kernel does not start with a function that is defined")
		return
	}
	if f.ValueType.Elem != llvm.Void {
		c.fail(f, "the kernel %s returns a value", Name(f))
	}
	arguments := e.Arguments()
	if len(arguments) != len(f.Params) {
		c.fail(f, "the kernel %s has %d parameters, but !air.kernel describes %d", Name(f), len(f.Params), len(arguments))
		return
	}
	taken := map[slot]bool{}
	for i, a := range arguments {
		var problem string
		switch t := f.Params[i].Typ; {
		case a.Position() != i:
			problem = fmt.Sprintf("is described as being at position %d", a.Position())
		case a.IsBuffer():
			problem = bufferProblem(a, t, taken)
		case BuiltinTypes(a.Kind()) != nil:
			problem = builtinProblem(a, t)
		}
		if problem != "" {
			c.fail(f, "parameter %d of the kernel %s %s", i, Name(f), problem)
		}
	}
}

func bufferProblem(a Argument, t *llvm.Type, taken map[slot]bool) string {
	if t.IsAggregate() {
		return "" // an array of buffers
	}
	if !t.IsPointer() || t.AddrSpace == Thread {
		return fmt.Sprintf("is described as a buffer, but has the type %v", t)
	}
	if space, ok := a.Int("air.address_space"); ok && space != t.AddrSpace {
		return fmt.Sprintf("is in address space %d, but is described as in %d", t.AddrSpace, space)
	}
	if !a.Has("air.location_index") {
		return "has no air.location_index"
	}
	// Function constants may choose the slot, or choose between arguments that share one.
	index, fixed := a.Int("air.location_index")
	if !fixed || index < 0 || a.Has("air.function_constant") {
		return ""
	}
	at := slot{t.AddrSpace == Threadgroup, index}
	switch {
	case index >= MaxBuffers:
		return fmt.Sprintf("is in slot %d, but there are only %d", index, MaxBuffers)
	case taken[at]:
		return fmt.Sprintf("shares slot %d with an earlier one", index)
	}
	taken[at] = true
	return ""
}

func builtinProblem(a Argument, t *llvm.Type) string {
	if !slices.Contains(BuiltinTypes(a.Kind()), t) {
		return fmt.Sprintf("is described as %s, which cannot have the type %v", a.Kind(), t)
	}
	// Other names may be aliases, such as uint32_t.
	name := a.Text("air.arg_type_name")
	for _, other := range BuiltinTypes(firstVectorBuiltin) {
		if other != t && name == TypeName(other, true) {
			return fmt.Sprintf("has the type %v, but is described as %s", t, name)
		}
	}
	return ""
}

// Lint returns the forms in a valid module that Apple's compiler has not been seen to write,
// and that others report to be refused or miscompiled.
func Lint(m *llvm.Module) []error {
	c := newChecker(m)
	for _, f := range m.Functions {
		for in := range f.Instrs() {
			if form := c.doubtful(in); form != "" {
				c.fail(in, "Apple's compiler does not write %s", form)
			}
		}
	}
	return c.errs
}

var keptIntrinsics = regexp.MustCompile(`^llvm\.(memcpy|memset|lifetime|dbg|m(in|ax)num|[su]m(in|ax)|abs|fshl|usub\.sat|assume|experimental\.noalias)\b`)

func (c *checker) doubtful(in *llvm.Instr) string {
	switch in.Op {
	case llvm.OpFRem, llvm.OpFence, llvm.OpUnreachable, llvm.OpAtomicRMW, llvm.OpCmpXchg, llvm.OpAddrSpaceCast, llvm.OpInvoke,
		llvm.OpSIToFP, llvm.OpUIToFP, llvm.OpFPToSI, llvm.OpFPToUI:
		return in.Op.String()
	case llvm.OpFNeg, llvm.OpFreeze:
		if c.version.Compare(ModernIR) < 0 {
			return fmt.Sprintf("%v for AIR %v", in.Op, c.version)
		}
	case llvm.OpLoad, llvm.OpStore:
		if in.Typ == llvm.I1 || in.Args[0].Type() == llvm.I1 {
			return "accesses of i1"
		}
	case llvm.OpCall:
		if f := in.Callee(); f != nil && strings.HasPrefix(f.Name, "llvm.") && !keptIntrinsics.MatchString(f.Name) {
			return "calls of " + Name(f)
		}
	}
	return ""
}
