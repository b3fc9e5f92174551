package verify

import (
	"math"
	"math/bits"
	"slices"
	"strconv"
	"strings"

	"github.com/gokiln/kiln/llvm"
	"github.com/gokiln/kiln/llvm/internal/schema"
	"github.com/gokiln/kiln/llvm/internal/spell"
)

// An attrUse is a shared attribute set in one role. Each is checked once, unless it fails.
type attrUse struct {
	first *llvm.Attr
	n     int
	typ   *llvm.Type
	place schema.Place
}

// attrSet checks the attributes of a value, or of a function, of type t.
func (v *verifier) attrSet(set llvm.AttrSet, t *llvm.Type, place schema.Place) {
	if len(set) == 0 {
		return
	}
	use := attrUse{&set[0], len(set), t, place}
	if v.attrSets[use] {
		return
	}
	before := len(v.problems)
	for _, a := range set {
		switch known := schema.Attrs[a.Name]; {
		case a.Quoted:
			v.stringAttr(a, set)
		case known == nil:
			v.failf("unknown attribute %s", spell.Safe(a.Name))
		case known.Place&place == 0:
			v.failf("Attribute '%s' does not apply to %s!", a.Name, schema.PlaceNames[place])
		case place == schema.OnFunc:
			v.functionAttr(a, t)
		default:
			v.valueAttr(a, known, t)
		}
	}
	v.compatibleAttrs(set)
	v.attrSets[use] = len(v.problems) == before
}

var incompatibleAttrs = [][2]string{
	{"inalloca", "readonly"}, {"sret", "returned"}, {"zeroext", "signext"}, {"readnone", "readonly"}, {"readnone", "writeonly"},
	{"readonly", "writeonly"}, {"noinline", "alwaysinline"}, {"writable", "readnone"}, {"writable", "readonly"},
	{"readnone", "inaccessiblemem_or_argmemonly"}, {"readnone", "inaccessiblememonly"}, {"optsize", "optnone"}, {"minsize", "optnone"},
	{"optdebug", "optnone"}, {"optsize", "optdebug"}, {"minsize", "optdebug"}, {"sanitize_realtime", "sanitize_realtime_blocking"},
}

func (v *verifier) compatibleAttrs(set llvm.AttrSet) {
	for _, pair := range incompatibleAttrs {
		if set.Has(pair[0]) && set.Has(pair[1]) {
			v.failf("Attributes '%s and %s' are incompatible!", pair[0], pair[1])
		}
	}
	passings := 0
	for _, name := range []string{"byval", "inalloca", "preallocated", "nest", "byref", "sret", "inreg"} {
		if set.Has(name) && (name != "inreg" || !set.Has("sret")) {
			passings++
		}
	}
	v.check(passings <= 1, "Attributes 'byval', 'inalloca', 'preallocated', 'inreg', 'nest', 'byref', and 'sret' are incompatible!")
	v.check(!set.Has("optnone") || set.Has("noinline"), "Attribute 'optnone' requires 'noinline'!")
	v.check(!set.Has("immarg") || len(set.Without("range")) == 1, "Attribute 'immarg' is incompatible with other attributes except the 'range' attribute")
}

func (v *verifier) valueAttr(a llvm.Attr, known *schema.Attr, t *llvm.Type) {
	fits := t != llvm.Void || a.Name != "noundef"
	switch {
	case known.Pointers:
		fits = t.IsPointer() || a.Name == "align" && t.Scalar().IsPointer()
	case known.Integers:
		fits = t.IsInt()
	case a.Name == "range":
		fits = len(a.Ranges) == 2 && a.Ranges[0].Typ == t.Scalar()
	case a.Name == "nofpclass":
		_, err := (&llvm.Instr{Op: llvm.OpPhi, Typ: t, Flags: llvm.NoNaNs}).ResultType()
		fits = err == nil
	}
	switch {
	case !fits:
		v.failf("Attribute '%s' applied to incompatible type!", a.Name)
	case known.Arg == schema.TypeArg && (a.Type == nil || t.Elem != nil && a.Type != t.Elem):
		v.failf("Attribute '%s' type does not match parameter!", a.Name)
	case known.Arg == schema.TypeArg && a.Name != "elementtype" && a.Name != "sret" && !a.Type.IsSized():
		v.failf("Attribute '%s' does not support unsized types!", a.Name)
	case a.Name == "align":
		v.check(isPowerOfTwo(a.Int) && a.Int <= 1<<32, "huge or uneven alignment values are unsupported")
	case a.Name == "initializes":
		ordered := len(a.Ranges) > 0
		for i := 1; i < len(a.Ranges); i++ {
			ordered = ordered && a.Ranges[i-1].V < a.Ranges[i].V
		}
		v.check(ordered, "Attribute 'initializes' does not support unordered ranges")
	}
}

func (v *verifier) functionAttr(a llvm.Attr, sig *llvm.Type) {
	first, second := a.Int>>32, a.Int&math.MaxUint32
	switch a.Name {
	case "allocsize":
		v.allocSize("element size", first, sig)
		if second != math.MaxUint32 {
			v.allocSize("number of elements", second, sig)
		}
	case "vscale_range":
		v.check(first > 0, "'vscale_range' minimum must be greater than 0")
		v.check(second == 0 || first <= second, "'vscale_range' minimum cannot be greater than maximum")
	case "allockind":
		kinds := schema.AllocKinds.Value
		action, contents := kinds["alloc"]|kinds["realloc"]|kinds["free"], kinds["uninitialized"]|kinds["zeroed"]
		v.check(bits.OnesCount64(a.Int&action) == 1, "'allockind()' requires exactly one of alloc, realloc, and free")
		v.check(a.Int&kinds["free"] == 0 || a.Int&^action == 0, `'allockind("free")' doesn't allow uninitialized, zeroed, or aligned modifiers.`)
		v.check(a.Int&contents != contents, "'allockind()' can't be both zeroed and uninitialized")
	}
}

func (v *verifier) allocSize(what string, param uint64, sig *llvm.Type) {
	if v.check(param < uint64(len(sig.Fields)), "'allocsize' "+what+" argument is out of bounds") {
		v.check(sig.Fields[param].IsInt(), "'allocsize' "+what+" argument must refer to an integer parameter")
	}
}

func (v *verifier) stringAttr(a llvm.Attr, set llvm.AttrSet) {
	var allowed []string
	switch a.Name {
	case "less-precise-fpmad", "no-infs-fp-math", "no-nans-fp-math", "no-signed-zeros-fp-math", "no-jump-tables",
		"no-inline-line-tables", "profile-sample-accurate", "use-sample-profile":
		allowed = []string{"", "true", "false"}
	case "aarch64_pstate_sm_enabled":
		v.check(!slices.ContainsFunc(set, func(other llvm.Attr) bool { return other.Name == "aarch64_pstate_sm_compatible" }),
			"Attributes 'aarch64_pstate_sm_enabled and aarch64_pstate_sm_compatible' are incompatible!")
	case "alloc-variant-zeroed":
		v.check(a.Value != "", "'alloc-variant-zeroed' must not be empty")
	case "frame-pointer":
		allowed = []string{"all", "non-leaf", "none", "reserved", "non-leaf-no-reserve"}
	case "patchable-function-prefix", "patchable-function-entry", "warn-stack-size":
		if _, err := strconv.ParseUint(a.Value, 10, 32); err != nil {
			v.failf("%q takes an unsigned integer: %q", a.Name, a.Value)
		}
	}
	if allowed != nil && !slices.Contains(allowed, a.Value) {
		v.failf("invalid value for '%s' attribute: %q", a.Name, a.Value)
	}
}

// onceOnly lists the attributes that at most one parameter may have.
var onceOnly = [...]string{"nest", "returned", "sret", "swiftself", "swiftasync", "swifterror"}

// attrs checks the attributes of a function or call with count parameters or arguments.
func (v *verifier) attrs(attrs *llvm.Attrs, sig *llvm.Type, count int, typeOf func(int) *llvm.Type, callee *llvm.Function) {
	v.attrSet(attrs.Func, sig, schema.OnFunc)
	v.attrSet(attrs.Result, sig.Elem, schema.OnResult)
	var seen [len(onceOnly)]bool
	for i, set := range attrs.Params {
		if len(set) == 0 || !v.check(i < count, "Attribute after last parameter!") {
			continue
		}
		v.attrSet(set, typeOf(i), schema.OnParam)
		for _, a := range set {
			if a.Quoted {
				continue
			}
			if k := slices.Index(onceOnly[:], a.Name); k >= 0 {
				if seen[k] {
					v.failf("Cannot have multiple '%s' parameters!", a.Name)
				}
				seen[k] = true
			}
			if a.Name == "writable" {
				const writesArguments = 2
				memory, limited := attrs.Func.Get("memory")
				v.check(!limited || memory.Int&writesArguments != 0, "Attribute writable and memory without argmem: write are incompatible!")
			}
			v.paramRole(a.Name, i, count, sig, typeOf(i), callee)
		}
	}
}

// paramRole checks the attributes that depend on more than the parameter's type.
func (v *verifier) paramRole(name string, i, count int, sig, t *llvm.Type, callee *llvm.Function) {
	switch name {
	case "returned":
		_, err := (&llvm.Expr{Op: llvm.OpBitCast, Typ: sig.Elem, Args: []llvm.Value{llvm.Undef(t)}}).ResultType()
		v.check(t == sig.Elem || err == nil && (t.IsPointer() || t.IsVector()), "Incompatible argument and return types for 'returned' attribute")
	case "sret":
		if v.check(i < len(sig.Fields) || callee != nil && strings.HasPrefix(callee.Name, "llvm.experimental.gc.statepoint"), "Attribute 'sret' cannot be used for vararg call arguments!") {
			v.check(i <= 1 || i >= len(sig.Fields), "Attribute 'sret' is not on first or second parameter!")
		}
	case "inalloca":
		v.check(i == count-1 || i == len(sig.Fields)-1, "inalloca isn't on the last parameter!")
	case "immarg":
		v.check(isIntrinsic(callee), "immarg attribute only applies to intrinsics")
	case "elementtype":
		if v.check(v.in != nil, "Attribute 'elementtype' can only be applied to a callsite.") {
			v.check(isIntrinsic(callee) || is[*llvm.InlineAsm](v.in.Call.Callee), "Attribute 'elementtype' can only be applied to intrinsics and inline asm.")
		}
	}
}
