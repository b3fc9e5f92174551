package llvm

import (
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/gokiln/kiln/llvm/internal/spell"
)

// IsInt reports whether t is an integer type.
func (t *Type) IsInt() bool { return t.Kind == IntKind }

// IsFloat reports whether t is a floating-point type.
func (t *Type) IsFloat() bool { return t.Kind >= HalfKind && t.Kind <= PPCFP128Kind }

// IsPointer reports whether t is a pointer type, typed or opaque.
func (t *Type) IsPointer() bool { return t.Kind == PointerKind }

// IsVector reports whether t is a vector type, fixed or scalable.
func (t *Type) IsVector() bool { return t.Kind == VectorKind }

// IsAggregate reports whether t is an array or struct type.
func (t *Type) IsAggregate() bool { return t.Kind == ArrayKind || t.Kind == StructKind }

// IsFirstClass reports whether a value can have the type t.
func (t *Type) IsFirstClass() bool { return t.Kind != VoidKind && t.Kind != FuncKind }

// Scalar returns the element type of a vector, and any other type itself.
func (t *Type) Scalar() *Type {
	if t.Kind == VectorKind {
		return t.Elem
	}
	return t
}

// WithScalar returns a vector of elem as long as t if t is a vector, and otherwise elem.
func (t *Type) WithScalar(elem *Type) *Type {
	if t.Kind != VectorKind {
		return elem
	}
	return intern(shape{kind: VectorKind, flag: t.Scalable, n: t.Len, elem: elem})
}

// Count returns the number of members of a struct, array or vector.
func (t *Type) Count() uint64 {
	if t.Kind == StructKind {
		return uint64(len(t.Fields))
	}
	return t.Len
}

// Member returns the type of member i of a struct, array or vector, or nil if there is none.
func (t *Type) Member(i uint64) *Type {
	switch {
	case i >= t.Count():
		return nil
	case t.Kind == StructKind:
		return t.Fields[i]
	}
	return t.Elem
}

// Check reports whether LLVM allows t to be made of its immediate parts.
func (t *Type) Check() error {
	is := func(part *Type, kinds ...TypeKind) bool { return slices.Contains(kinds, part.Kind) }
	notData := func(part *Type) bool { return is(part, VoidKind, LabelKind, MetadataKind, FuncKind, TokenKind) }
	var problem string
	switch k := t.Kind; {
	case k == IntKind && (t.Bits < 1 || t.Bits > MaxIntBits):
		problem = "bitwidth for integer type out of range"
	case k == PointerKind && t.AddrSpace >= 1<<24:
		problem = "invalid address space, must be a 24-bit integer"
	case k == PointerKind && t.Elem == Label:
		problem = "basic block pointers are invalid"
	case k == PointerKind && t.Elem == Void:
		problem = "pointers to void are invalid - use i8* instead"
	case k == PointerKind && t.Elem != nil && is(t.Elem, MetadataKind, TokenKind, X86AMXKind):
		problem = "pointer to this type is invalid"
	case k == ArrayKind && (notData(t.Elem) || t.Elem == X86AMX):
		problem = "invalid array element type"
	case k == VectorKind && t.Len == 0:
		problem = "zero element vector is illegal"
	case k == VectorKind && t.Len >= 1<<32:
		problem = "size too large for vector"
	case k == VectorKind && !t.Elem.IsFloat() && !is(t.Elem, IntKind, PointerKind) && t.Elem.Name != "llvm.test.vectorelement":
		problem = "invalid vector element type"
	case k == StructKind && slices.ContainsFunc(t.Fields, notData):
		problem = "invalid element type for struct"
	case k == FuncKind && is(t.Elem, FuncKind, LabelKind, MetadataKind):
		problem = "invalid function return type"
	case k == FuncKind && slices.ContainsFunc(t.Fields, func(p *Type) bool { return !p.IsFirstClass() }):
		problem = "invalid type for function argument"
	case k == TargetKind && t.Name == "aarch64.svcount" && len(t.Fields)+len(t.Ints) > 0:
		problem = "target extension type aarch64.svcount should have no parameters"
	case k == TargetKind && t.Name == "riscv.vector.tuple" && (len(t.Fields) != 1 || len(t.Ints) != 1):
		problem = "target extension type riscv.vector.tuple should have one type parameter and one integer parameter"
	case k == TargetKind && t.Name == "amdgcn.named.barrier" && (len(t.Fields) != 0 || len(t.Ints) != 1):
		problem = "target extension type amdgcn.named.barrier should have no type parameters and one integer parameter"
	default:
		return nil
	}
	return errors.New(problem)
}

const (
	traitSized = 1 << iota
	traitScalable
)

// IsSized reports whether values of type t have a size in memory.
func (t *Type) IsSized() bool { return t.measure(0)&traitSized != 0 }

// IsScalable reports whether t is sized and that size is a multiple of vscale.
func (t *Type) IsScalable() bool { return t.measure(0)&traitScalable != 0 }

// measure finds the traits of t. Only a sized type remembers them, since an opaque struct may
// get a body later. A struct that contains itself runs into the limit on depth.
func (t *Type) measure(depth int) uint32 {
	switch t.Kind {
	case VoidKind, LabelKind, MetadataKind, TokenKind, FuncKind:
		return 0
	case TargetKind:
		return targetTraits(t.Name)
	case ArrayKind, StructKind:
	default:
		if t.Scalable {
			return traitSized | traitScalable
		}
		return traitSized
	}
	if known := t.traits.Load(); known != 0 || t.Opaque || depth > 10*MaxNesting {
		return known
	}
	traits := uint32(traitSized)
	if t.Kind == ArrayKind {
		traits = t.Elem.measure(depth + 1)
	}
	for _, f := range t.Fields {
		part := f.measure(depth + 1)
		if part == 0 {
			return 0
		}
		traits |= part
	}
	// A struct may hold scalable vectors only if it holds nothing else.
	if traits&traitScalable != 0 && slices.ContainsFunc(t.Fields, func(f *Type) bool { return f != t.Fields[0] || !f.IsVector() }) {
		return 0
	}
	t.traits.Store(traits)
	return traits
}

func targetTraits(name string) uint32 {
	switch target, _, _ := strings.Cut(name, "."); {
	case name == "aarch64.svcount" || name == "riscv.vector.tuple":
		return traitSized | traitScalable
	case target == "spirv" || target == "dx" || name == "amdgcn.named.barrier" || name == "llvm.test.vectorelement":
		return traitSized
	}
	return 0
}

var typeWords = [...]string{"void", "half", "bfloat", "float", "double", "x86_fp80", "fp128", "ppc_fp128",
	"label", "metadata", "token", "x86_mmx", "x86_amx"}

// String returns t as LLVM's text spells it.
func (t *Type) String() string { return string(t.Append(nil, nil)) }

// Append appends t as LLVM's text spells it. An identified struct that is a key of labels is
// written as its value there, after a percent sign.
func (t *Type) Append(b []byte, labels map[*Type]string) []byte {
	switch t.Kind {
	case IntKind:
		return strconv.AppendInt(append(b, 'i'), int64(t.Bits), 10)
	case PointerKind:
		return t.appendPointer(b, labels)
	case ArrayKind:
		b = append(strconv.AppendUint(append(b, '['), t.Len, 10), " x "...)
		return append(t.Elem.Append(b, labels), ']')
	case VectorKind:
		b = append(b, '<')
		if t.Scalable {
			b = append(b, "vscale x "...)
		}
		b = append(strconv.AppendUint(b, t.Len, 10), " x "...)
		return append(t.Elem.Append(b, labels), '>')
	case FuncKind:
		b = appendTypes(append(t.Elem.Append(b, labels), " ("...), t.Fields, labels)
		if t.Variadic && len(t.Fields) > 0 {
			b = append(b, ", "...)
		}
		if t.Variadic {
			b = append(b, "..."...)
		}
		return append(b, ')')
	case StructKind:
		return t.appendStruct(b, labels)
	case TargetKind:
		b = spell.Quoted(append(b, "target("...), t.Name)
		for _, f := range t.Fields {
			b = f.Append(append(b, ", "...), labels)
		}
		for _, n := range t.Ints {
			b = strconv.AppendUint(append(b, ", "...), uint64(n), 10)
		}
		return append(b, ')')
	}
	return append(b, typeWords[t.Kind]...)
}

func (t *Type) appendPointer(b []byte, labels map[*Type]string) []byte {
	if t.Elem == nil {
		b = append(b, "ptr"...)
	} else {
		b = t.Elem.Append(b, labels)
	}
	if t.AddrSpace != 0 {
		b = append(strconv.AppendInt(append(b, " addrspace("...), int64(t.AddrSpace), 10), ')')
	}
	if t.Elem != nil {
		b = append(b, '*')
	}
	return b
}

func (t *Type) appendStruct(b []byte, labels map[*Type]string) []byte {
	if t.Identified {
		if label, ok := labels[t]; ok {
			return append(append(b, '%'), label...)
		}
		return spell.Name(append(b, '%'), t.Name)
	}
	if t.Packed {
		b = append(b, '<')
	}
	if len(t.Fields) == 0 {
		b = append(b, "{}"...)
	} else {
		b = append(appendTypes(append(b, "{ "...), t.Fields, labels), " }"...)
	}
	if t.Packed {
		b = append(b, '>')
	}
	return b
}

func appendTypes(b []byte, types []*Type, labels map[*Type]string) []byte {
	for i, t := range types {
		if i > 0 {
			b = append(b, ", "...)
		}
		b = t.Append(b, labels)
	}
	return b
}
