package grad

import (
	"reflect"
	"slices"
	"strings"

	"github.com/gokiln/kiln/gpu"
	"github.com/gokiln/kiln/ir"
)

// A layout says where memory has floats, as a pattern of bytes that repeats. A float's first byte is its ir.Type,
// its others are insideFloat, and the rest are zero. The pattern is as short as can be, so []float32 and []Vec3 have the same.
type layout string

const insideFloat = 0xff

func layoutOf(floats []ir.Floats, stride int64) layout {
	if len(floats) == 0 {
		return ""
	}
	pattern := make([]byte, stride)
	for _, f := range floats {
		for n := range f.Count {
			float := pattern[f.Offset+n*f.Step:][:f.Type.Size()]
			for i := range float {
				float[i] = insideFloat
			}
			float[0] = byte(f.Type)
		}
	}
	// A string's shortest period is where it first occurs again in itself twice over.
	text := string(pattern)
	return layout(text[:1+strings.Index((text + text)[1:], text)])
}

func uniformLayout(t ir.Type) layout {
	size := int64(t.Size())
	return layoutOf([]ir.Floats{{Type: t, Count: 1, Step: size}}, size)
}

// shifted returns the layout of the same floats, moved up by some bytes.
func (l layout) shifted(bytes int64) layout {
	if l == "" {
		return l
	}
	n := int64(len(l))
	cut := ((-bytes)%n + n) % n
	return l[cut:] + l[:cut]
}

// splits reports whether a boundary at that byte would cut a float in two.
func (l layout) splits(at int64) bool { return l[at%int64(len(l))] == insideFloat }

// types returns those of the floats, from the smallest up.
func (l layout) types() (types []ir.Type) {
	for _, b := range []byte(l) {
		if t := ir.Type(b); b != 0 && b != insideFloat && !slices.Contains(types, t) {
			types = append(types, t)
		}
	}
	slices.SortFunc(types, func(a, b ir.Type) int { return a.Size() - b.Size() })
	return types
}

func (l layout) largest() int64 { return int64(l.types()[len(l.types())-1].Size()) }

// smallFloats are known by the tag of their one field, which a type that is defined from one has too.
var smallFloats = map[string]ir.Type{"Float16": ir.F16, "BFloat16": ir.BF16, "Float8E4M3": ir.F8E4M3, "Float8E5M2": ir.F8E5M2}

func layoutOfType(t reflect.Type) layout { return layoutOf(floatsIn(t, 0), int64(t.Size())) }

func floatsIn(t reflect.Type, offset int64) (all []ir.Floats) {
	run := func(float ir.Type) []ir.Floats {
		size := int64(float.Size())
		return []ir.Floats{{Type: float, Offset: offset, Count: int64(t.Size()) / size, Step: size}}
	}
	switch t.Kind() {
	case reflect.Float32, reflect.Complex64:
		return run(ir.F32)
	case reflect.Float64, reflect.Complex128:
		return run(ir.F64)
	case reflect.Array:
		for i := range int64(t.Len()) {
			all = append(all, floatsIn(t.Elem(), offset+i*int64(t.Elem().Size()))...)
		}
	case reflect.Struct:
		if t.NumField() == 1 && t.Field(0).PkgPath == reflect.TypeFor[gpu.Float16]().PkgPath() {
			if float, ok := smallFloats[t.Field(0).Tag.Get("kiln")]; ok {
				return run(float)
			}
		}
		for field := range t.Fields() {
			all = append(all, floatsIn(field.Type, offset+int64(field.Offset))...)
		}
	}
	return all
}
