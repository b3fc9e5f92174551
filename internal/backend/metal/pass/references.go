package pass

import (
	"github.com/gokiln/kiln/internal/backend/metal/air"
	"github.com/gokiln/kiln/llvm"
)

// passByReference turns what a kernel takes by value into pointers to constant memory,
// since data reaches a Metal kernel only in buffers.
func (u *unit) passByReference() {
	for _, f := range u.kernels() {
		returns := f.ValueType.Elem != llvm.Void
		for i := range f.Params {
			returns = returns || f.Attrs.Param(i).Has("sret")
		}
		if returns {
			u.refuse(f, "the kernel %s returns a value: it must return void, and write results to a buffer", air.Name(f))
		}
		if f.ValueType.Variadic {
			u.refuse(f, "the kernel %s takes a variable number of arguments", air.Name(f))
		}
		u.referToParams(f)
	}
}

func (u *unit) referToParams(f *llvm.Function) {
	old, oldAttrs, with := f.Params, f.Attrs, map[llvm.Value]llvm.Value{}
	f.Params, f.Attrs.Params = nil, make([]llvm.AttrSet, 0, len(old))
	keep := func(p *llvm.Param, attrs llvm.AttrSet) {
		f.Params, f.Attrs.Params = append(f.Params, p), append(f.Attrs.Params, attrs)
	}
	u.prepend(f, func(b *llvm.Builder) {
		for i, p := range old {
			attrs := oldAttrs.Param(i)
			copied, inMemory := attrs.Get("byval")
			_, isBuiltin := attrs.Lookup(air.MarkBuiltin)
			switch {
			case isBuiltin, p.Typ.IsPointer() && !inMemory:
				keep(p, attrs)
			case inMemory && u.sizeOf(f, copied.Type) == 0:
				with[p] = u.reinterpret(b, b.Alloca(copied.Type), p.Typ)
			case inMemory:
				reference := u.reference(p, copied.Type)
				keep(reference, referenceAttrs(copied.Type, attrs))
				// The address computation also records the type, which an opaque pointer does not.
				with[p] = u.reinterpret(b, u.localCopy(b, b.GEP(copied.Type, reference, i64(0)), copied.Type, attrs), p.Typ)
			case u.sizeOf(f, p.Typ) == 0:
				with[p] = llvm.Zero(p.Typ)
			default:
				reference := u.reference(p, p.Typ)
				keep(reference, referenceAttrs(p.Typ, attrs))
				load := b.Load(p.Typ, reference)
				load.Align, with[p] = u.layout.Align(p.Typ), load
			}
		}
	})
	if len(with) > 0 {
		resign(f, llvm.Void)
		f.Replace(with)
		f.Attrs.Func = f.Attrs.Func.Without(memoryAttrs...)
	}
}

// maxValueSize is the most bytes in a value, so that metadata can state the size.
const maxValueSize = 1<<31 - 1

func (u *unit) sizeOf(f *llvm.Function, t *llvm.Type) uint64 {
	if !t.IsSized() || t.IsScalable() || u.layout.Size(t) > maxValueSize {
		u.refuse(f, "the kernel %s takes a %v, which no buffer can hold", air.Name(f), t)
	}
	return u.layout.Size(t)
}

func (u *unit) reference(p *llvm.Param, t *llvm.Type) *llvm.Param {
	return &llvm.Param{Name: p.Name, Typ: u.m.PointerTo(t, air.Constant), Func: p.Func}
}

func referenceAttrs(t *llvm.Type, old llvm.AttrSet) llvm.AttrSet {
	attrs := llvm.Keywords("nocapture", "readonly").With(llvm.StringAttr(air.MarkValue, ""))
	if t.IsInt() && old.Has("zeroext") {
		attrs = attrs.With(llvm.StringAttr(air.MarkType, air.TypeName(t, true)))
	}
	return attrs
}

// localCopy returns a new local that holds the t at source, for a parameter with these attributes.
func (u *unit) localCopy(b *llvm.Builder, source llvm.Value, t *llvm.Type, attrs llvm.AttrSet) llvm.Value {
	local := b.Alloca(t)
	align, _ := attrs.Get("align")
	local.Align = max(align.Int, u.layout.Align(t))
	u.callMemory(b, "memcpy", local, source, i64(u.layout.Size(t)))
	return local
}
