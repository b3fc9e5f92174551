package pass

import (
	"slices"

	"github.com/gokiln/kiln/internal/backend/metal/air"
	"github.com/gokiln/kiln/llvm"
)

// layouts compares how the module's own target and AIR lay out types.
// They differ for an i128 in a struct, which most targets align to 16, and for 32-bit pointers.
type layouts struct {
	source, air *llvm.Layout
	differing   map[*llvm.Type]bool
}

func (l layouts) differ(t *llvm.Type) bool {
	differs, known := l.differing[t]
	if known || !t.IsSized() || t.IsScalable() {
		return differs
	}
	differs = l.source.Size(t) != l.air.Size(t) || slices.ContainsFunc(parts(t), l.differ)
	for i := range t.Fields {
		differs = differs || t.Kind == llvm.StructKind && l.source.Offset(t, i) != l.air.Offset(t, i)
	}
	l.differing[t] = differs
	return differs
}

func (l layouts) isNarrowPointer(t *llvm.Type) bool { return t.Scalar().IsPointer() && l.differ(t) }

// keepLayout spells out in bytes each offset and size that AIR's layout would change.
func (u *unit) keepLayout(l layouts) {
	// The helpers that compute offsets read the unit's layout.
	u.layout = l.source
	defer func() { u.layout = l.air }()
	for _, v := range u.m.Variables {
		if v.Init != nil && l.differ(v.ValueType) {
			v.Align = max(v.Align, l.source.Align(v.ValueType))
			v.Init = u.padded(l, v, v.Init)
			v.ValueType = v.Init.Type()
		}
	}
	for _, f := range u.definitions() {
		for i := range f.Params {
			f.Attrs.SetParam(i, mapped(f.Attrs.Param(i), func(a llvm.Attr) llvm.Attr {
				if a.Type != nil && l.differ(a.Type) {
					a.Type = l.asBytes(a.Type)
				}
				return a
			}))
		}
		if isKernel(f) && slices.ContainsFunc(f.ValueType.Fields, func(t *llvm.Type) bool { return t.IsAggregate() && l.differ(t) }) {
			u.refuse(f, "the kernel %s takes a value whose fields Metal would put elsewhere: pass a pointer to it", air.Name(f))
		}
		u.mapOperands(f, func(b *llvm.Builder, in *llvm.Instr, _ int, v llvm.Value) llvm.Value {
			if _, isExpr := v.(*llvm.Expr); isExpr && v.Type().IsPointer() {
				return u.unfold(b, in, v)
			}
			return v
		})
		u.rewrite(f, u.splitAccess)
		u.checkNarrowPointers(l, f)
		u.rewrite(f, func(b *llvm.Builder, in *llvm.Instr) llvm.Value { return u.inBytes(l, b, in) })
	}
}

func (l layouts) asBytes(t *llvm.Type) *llvm.Type { return llvm.Array(l.source.Size(t), llvm.I8) }

// padded returns a constant as packed structs, with the source's padding as fields.
func (u *unit) padded(l layouts, v *llvm.Variable, c llvm.Value) llvm.Value {
	t := c.Type()
	if !l.differ(t) {
		return c
	}
	if special, ok := c.(*llvm.Special); ok {
		return &llvm.Special{Typ: l.asBytes(t), Kind: special.Kind}
	}
	if l.isNarrowPointer(t) {
		u.refuseNarrowPointer(v)
	}
	members := []llvm.Value{c}
	if all, ok := c.(*llvm.Aggregate); ok {
		members = mapped(all.Elems, func(member llvm.Value) llvm.Value { return u.padded(l, v, member) })
	}
	var fields []llvm.Value
	var end uint64
	padTo := func(offset uint64) {
		if offset > end {
			fields = append(fields, llvm.Zero(llvm.Array(offset-end, llvm.I8)))
			end = offset
		}
	}
	for i, member := range members {
		if i > 0 {
			padTo(u.offsetOf(t, i))
		}
		fields = append(fields, member)
		end += l.air.Size(member.Type())
	}
	padTo(l.source.Size(t))
	if end != l.source.Size(t) {
		u.refuse(v, "%s holds a %v, which takes more room in Metal", air.Name(v), t)
	}
	return llvm.ConstAggregate(llvm.PackedStruct(mapped(fields, llvm.Value.Type)...), fields...)
}

func (u *unit) inBytes(l layouts, b *llvm.Builder, in *llvm.Instr) llvm.Value {
	if in.Elem == nil || !l.differ(in.Elem) {
		return in
	}
	if in.Op == llvm.OpAlloca {
		if in.Elem.IsPointer() {
			in.Align = l.air.Align(in.Elem)
		} else {
			in.Align, in.Elem = max(in.Align, l.source.Align(in.Elem)), l.asBytes(in.Elem)
		}
		return in
	}
	address, t := in.Args[0], llvm.Array(0, in.Elem)
	for _, index := range in.Args[1:] {
		var offset llvm.Value
		if constant, ok := index.(*llvm.IntConst); ok {
			offset = i64(u.offsetOf(t, int(constant.V)))
		} else if t.Kind != llvm.StructKind {
			offset = u.in(b).Of(index).To(llvm.I64).Times(float64(l.source.Size(t.Elem))).IR
		} else {
			u.refuse(in, "this picks a field of %v with a vector", t)
		}
		address, t = b.GEP(llvm.I8, address, offset), memberAt(t, index)
	}
	return address
}

// checkNarrowPointers refuses 32-bit pointers where Metal's 64 bits would not fit.
// A local variable that holds just one, as in unoptimised code, can grow.
func (u *unit) checkNarrowPointers(l layouts, f *llvm.Function) {
	for in := range f.Instrs() {
		var t *llvm.Type
		switch in.Op {
		case llvm.OpLoad, llvm.OpIntToPtr:
			t = in.Typ
		case llvm.OpStore:
			t = in.Args[0].Type()
		}
		if t == nil || !l.isNarrowPointer(t) {
			continue
		}
		local, ok := llvm.StripCasts(in.Args[len(in.Args)-1]).(*llvm.Instr)
		if !ok || local.Op != llvm.OpAlloca || local.Elem != t {
			u.refuseNarrowPointer(in)
		}
	}
}

func (u *unit) refuseNarrowPointer(at llvm.Value) {
	u.refuse(at, "this keeps a 32-bit pointer in memory or in an integer, and Metal's pointers have 64 bits: compile for spir64 or nvptx64")
}
