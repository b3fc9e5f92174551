package schema

import "strings"

// A Place is a set of the places where an attribute may stand.
type Place uint8

// The places.
const (
	OnFunc Place = 1 << iota
	OnParam
	OnResult
)

// PlaceNames names the places, for messages.
var PlaceNames = map[Place]string{OnFunc: "functions", OnParam: "parameters", OnResult: "return values"}

// An AttrArg says what an attribute takes.
type AttrArg uint8

// The kinds of argument.
const (
	NoArg AttrArg = iota
	IntArg
	TypeArg
	RangeArg
	RangeListArg
)

// An Attr describes one of LLVM's keyword attributes.
type Attr struct {
	Name     string
	Code     uint64 // in bitcode
	Place    Place
	Arg      AttrArg
	Pointers bool // applies to pointers only
	Integers bool // applies to integers only
}

// LastAttr14 is the highest code that LLVM 14 knows.
const LastAttr14 = 78

// attrText lists the attributes by code, from 1. After the colon: f function, p parameter,
// r result; # integer, t type, R range, L list of ranges; * pointers only, i integers only.
const attrText = `align:pr#* alwaysinline:f byval:pt* inlinehint:f inreg:pr minsize:f naked:f nest:p* noalias:pr* nobuiltin:f
nocapture:p* noduplicate:f noimplicitfloat:f noinline:f nonlazybind:f noredzone:f noreturn:f nounwind:f optsize:f readnone:fp*
readonly:fp* returned:p returns_twice:f signext:pri alignstack:fpr# ssp:f sspreq:f sspstrong:f sret:pt* sanitize_address:f
sanitize_thread:f sanitize_memory:f uwtable:f# zeroext:pri builtin:f cold:f optnone:f inalloca:pt* nonnull:pr* jumptable:f
dereferenceable:pr#* dereferenceable_or_null:pr#* convergent:f safestack:f argmemonly:f swiftself:p swifterror:p* norecurse:f inaccessiblememonly:f inaccessiblemem_or_argmemonly:f
allocsize:f# writeonly:fp* speculatable:f strictfp:f sanitize_hwaddress:f nocf_check:f optforfuzzing:f shadowcallstack:f speculative_load_hardening:f immarg:p
willreturn:f nofree:fp nosync:f sanitize_memtag:f preallocated:fpt* nomerge:f null_pointer_is_valid:f noundef:pr byref:pt* mustprogress:f
nocallback:f hot:f noprofile:f vscale_range:f# swiftasync:p nosanitize_coverage:f elementtype:pt* disable_sanitizer_instrumentation:f nosanitize_bounds:f allocalign:pi
allocptr:p* allockind:f# presplitcoroutine:f fn_ret_thunk_extern:f skipprofile:f memory:f# nofpclass:pr# optdebug:f writable:p* coro_only_destroy_when_complete:f
dead_on_unwind:p* range:prR sanitize_numerical_stability:f initializes:pL* hybrid_patchable:f sanitize_realtime:f sanitize_realtime_blocking:f coro_elide_safe:f noext:pr nodivergencesource:f
sanitize_type:f captures:p#* dead_on_return:p* sanitize_alloc_token:f nocreateundeforpoison:f`

// Attrs finds an attribute by its keyword, and AttrsByCode by its code.
var Attrs, AttrsByCode = func() (map[string]*Attr, map[uint64]*Attr) {
	byName, byCode := map[string]*Attr{}, map[uint64]*Attr{}
	for i, word := range strings.Fields(attrText) {
		name, marks, _ := strings.Cut(word, ":")
		a := &Attr{Name: name, Code: uint64(i + 1), Pointers: strings.Contains(marks, "*"), Integers: strings.Contains(marks, "i")}
		for _, mark := range marks {
			if k := strings.IndexRune("fpr", mark); k >= 0 {
				a.Place |= 1 << k
			}
			if k := strings.IndexRune("#tRL", mark); k >= 0 {
				a.Arg = AttrArg(k + 1)
			}
		}
		byName[name], byCode[a.Code] = a, a
	}
	return byName, byCode
}()
