package pass

import (
	"slices"
	"strings"

	"github.com/gokiln/kiln/internal/backend/metal/air"
	"github.com/gokiln/kiln/llvm"
)

// memoryAttrs promise what a function does not read or write.
var memoryAttrs = []string{
	"readnone", "readonly", "writeonly", "argmemonly", "inaccessiblememonly", "inaccessiblemem_or_argmemonly", "memory", "speculatable",
}

// keptAttrs are the keywords that LLVM 14 knows, that mean something on a GPU, and that stay true.
var keptAttrs = strings.Fields(`align alwaysinline argmemonly cold convergent dereferenceable dereferenceable_or_null hot immarg
	inaccessiblemem_or_argmemonly inaccessiblememonly inlinehint minsize mustprogress noalias nobuiltin nocapture noduplicate nofree
	noinline nomerge nonnull norecurse nosync noundef nounwind optnone optsize readnone readonly signext speculatable willreturn
	writeonly zeroext`)

// laterAttrs are not in Apple's modules before air.ModernIR.
var laterAttrs = []string{"noundef", "mustprogress", "hot", "nomerge"}

// hostAttrs are the quoted attributes that speak of another processor.
var hostAttrs = []string{"target-cpu", "target-features", "tune-cpu", "probe-stack"}

// lowerAttributes drops what AIR does not have, and marks all that leads to a barrier as convergent.
// Apple's optimiser would otherwise be free to copy a barrier into two branches.
func (u *unit) lowerAttributes() {
	convergent := u.withCallers(func(f *llvm.Function) bool { return f.IsDeclaration() && air.IsConvergent(f.Name) })
	lower := func(attrs *llvm.Attrs, f *llvm.Function) {
		attrs.Func, attrs.Result, attrs.Params = u.lowerSet(attrs.Func), u.lowerSet(attrs.Result), mapped(attrs.Params, u.lowerSet)
		if convergent[f] {
			attrs.Func = attrs.Func.Without(memoryAttrs...).Without("nosync").With(llvm.Keywords("convergent")...)
		}
	}
	for _, f := range u.m.Functions {
		lower(&f.Attrs, f)
		f.Attrs.Func = f.Attrs.Func.With(llvm.Keywords("nounwind")...)
		if f.IsDeclaration() && len(f.Attrs.Func) == 1 && isPure(f) {
			f.Attrs.Func = llvm.Keywords("nounwind", "readnone")
		}
		for in := range f.Instrs() {
			if in.Call != nil {
				lower(&in.Call.Attrs, in.Callee())
			}
		}
	}
}

// isPure reports whether an intrinsic only computes a number from numbers.
func isPure(f *llvm.Function) bool {
	return len(f.Params) > 0 && f.ValueType.Elem != llvm.Void && !slices.ContainsFunc(f.ValueType.Fields, (*llvm.Type).IsPointer)
}

func (u *unit) lowerSet(set llvm.AttrSet) (kept llvm.AttrSet) {
	for _, a := range set {
		switch {
		case a.Quoted && (slices.Contains(hostAttrs, a.Name) || strings.Contains(a.Name+a.Value, "\x00")):
		case a.Name == "frame-pointer" && !slices.Contains([]string{"all", "non-leaf", "none"}, a.Value):
		case a.Quoted:
			kept = append(kept, a)
		case a.Name == "captures" && a.Int == 0:
			kept = kept.With(llvm.Attr{Name: "nocapture"})
		case u.AIR.Compare(air.ModernIR) < 0 && slices.Contains(laterAttrs, a.Name):
		case slices.Contains(keptAttrs, a.Name):
			kept = append(kept, a)
		}
	}
	return kept
}

func withoutMarks(set llvm.AttrSet) llvm.AttrSet {
	return slices.DeleteFunc(slices.Clone(set), func(a llvm.Attr) bool { return a.Quoted && strings.HasPrefix(a.Name, air.MarkPrefix) })
}
