package pass

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/gokiln/kiln/internal/backend/metal/air"
	"github.com/gokiln/kiln/llvm"
)

// list builds the operands of a metadata node.
type list []llvm.Value

func (l list) text(words ...string) list {
	for _, word := range words {
		l = append(l, llvm.MDString(word))
	}
	return l
}

func (l list) number(key string, numbers ...uint64) list {
	return append(l.text(key), mapped(numbers, air.Int[uint64])...)
}

func (l list) node() *llvm.Node { return llvm.Tuple(l...) }

// describeArguments lists the kernels in air.kernel, with a node for each parameter.
func (u *unit) describeArguments() {
	d := &describer{unit: u, flow: newFlow(u.m), plain: map[*llvm.Type]*llvm.Node{}}
	for _, f := range u.kernels() {
		entry := list{f, llvm.Tuple(), d.parameters(f).node()}
		limit, _ := f.Attrs.Func.Lookup(air.MarkKernel)
		if threads, err := strconv.ParseUint(limit, 10, 31); err == nil {
			entry = append(entry, list{}.number("air.max_work_group_size", threads).node())
		}
		u.m.AddNamed("air.kernel", entry.node())
		if size := air.SharedBytes(u.m, f); size > air.MaxSharedBytes {
			u.refuse(f, "the kernel %s needs %d bytes of shared (threadgroup) memory, and Metal's limit is %d", air.Name(f), size, air.MaxSharedBytes)
		}
	}
	for _, f := range u.m.Functions {
		f.Attrs.Func, f.Attrs.Params = withoutMarks(f.Attrs.Func), mapped(f.Attrs.Params, withoutMarks)
	}
}

type describer struct {
	*unit
	flow
	plain map[*llvm.Type]*llvm.Node // descriptions of structs that are not argument buffers
}

func (d *describer) parameters(f *llvm.Function) (nodes list) {
	var buffers, threadgroupBuffers uint64
	for i, p := range f.Params {
		attrs, name := f.Attrs.Param(i), cmp.Or(p.Name, fmt.Sprint("arg_", i))
		if builtin, ok := attrs.Lookup(air.MarkBuiltin); ok {
			nodes = append(nodes, list{air.Int(i)}.text("air."+builtin, "air.arg_type_name", air.TypeName(p.Typ, true), "air.arg_name", name).node())
			continue
		}
		if !p.Typ.IsPointer() || p.Typ.Elem == nil || !p.Typ.Elem.IsSized() || p.Typ.AddrSpace == air.Thread {
			d.refuse(f, "parameter %d of the kernel %s is a %v, not a builtin or a typed pointer to a buffer", i, air.Name(f), p.Typ)
		}
		slots := &buffers
		if p.Typ.AddrSpace == air.Threadgroup {
			slots = &threadgroupBuffers
		}
		readOnly := attrs.Has("readonly") || attrs.Has("readnone") || d.onlyRead(p)
		nodes = append(nodes, d.buffer(buffer{position: i, slot: *slots, typ: p.Typ, name: name, readOnly: readOnly, marks: attrs, outermost: true}))
		*slots++
	}
	if most := max(buffers, threadgroupBuffers); most > air.MaxBuffers {
		d.refuse(f, "the kernel %s needs %d buffers, and Metal's limit is %d", air.Name(f), most, air.MaxBuffers)
	}
	return nodes
}

// A buffer is a parameter, or a pointer in an argument buffer.
type buffer struct {
	position  int
	slot      uint64
	typ       *llvm.Type
	name      string
	readOnly  bool
	outermost bool
	marks     llvm.AttrSet
}

func (d *describer) buffer(b buffer) *llvm.Node {
	t := b.typ.Elem
	_, isValue := b.marks.Lookup(air.MarkValue)
	indirect := d.ArgumentBuffers && b.outermost && t.Kind == llvm.StructKind && d.holdsPointers(t)
	node := list{air.Int(b.position)}.text("air.buffer")
	if indirect {
		node[1] = llvm.MDString("air.indirect_buffer")
	}
	if isValue || indirect {
		node = node.number("air.buffer_size", d.layout.Size(t))
	}
	node = node.number("air.location_index", b.slot, 1)
	if b.typ.AddrSpace == air.Constant || b.readOnly && b.typ.AddrSpace == air.Device {
		node = node.text("air.read")
	} else {
		node = node.text("air.read_write")
	}
	if d.AIR.Compare(air.SpacesInMetadata) >= 0 {
		node = node.number("air.address_space", uint64(b.typ.AddrSpace))
	}
	names, _ := b.marks.Lookup(air.MarkFields)
	if indirect {
		node = append(node.text("air.struct_type_info"), d.structInfo(t, nil, new(uint64)))
	} else if t.Kind == llvm.StructKind {
		node = append(node.text("air.struct_type_info"), d.structInfo(t, strings.Fields(names), nil))
	}
	given, _ := b.marks.Lookup(air.MarkType)
	node = node.number("air.arg_type_size", d.layout.Size(t)).number("air.arg_type_align_size", d.layout.Align(t))
	return node.text("air.arg_type_name", cmp.Or(given, d.typeName(t)), "air.arg_name", b.name).node()
}

// structInfo describes each field that has a size. Names, if given, has a type name and a name for each.
// For an argument buffer, location counts the indices by which its encoder knows the fields.
func (d *describer) structInfo(t *llvm.Type, names []string, location *uint64) *llvm.Node {
	shareable := location == nil && len(names) == 0
	if known := d.plain[t]; known != nil && shareable {
		return known
	}
	var info list
	for i, field := range t.Fields {
		elem, length := field, uint64(0)
		for elem.Kind == llvm.ArrayKind && (location == nil || asVector(elem) == "") {
			elem, length = elem.Elem, max(length, 1)*elem.Len
		}
		if d.layout.Size(field) == 0 {
			continue
		}
		typeName, name := d.typeName(elem), fmt.Sprint("field_", i)
		if len(names) == 2*len(t.Fields) {
			typeName, name = names[2*i], names[2*i+1]
		} else if location != nil && elem.IsPointer() {
			typeName = d.typeName(elem.Elem)
		}
		used := uint64(1)
		if elem.Kind == llvm.StructKind {
			var inner *uint64 // a nested struct counts from its own start
			used = 0
			if location != nil {
				inner = &used
			}
			info = append(info.text("air.struct_type_info"), d.structInfo(elem, nil, inner))
		}
		info = append(info, air.Int(d.layout.Offset(t, i)), air.Int(d.layout.Size(elem)), air.Int(length)).text(typeName, name)
		if location != nil {
			info = append(info.text("air.indirect_argument"), d.indirectArgument(i, *location, elem, typeName, name))
			*location += used * max(length, 1)
		}
	}
	if shareable {
		d.plain[t] = info.node()
		return d.plain[t]
	}
	return info.node()
}

func (d *describer) indirectArgument(field int, location uint64, t *llvm.Type, typeName, name string) llvm.Value {
	switch {
	case t.Kind == llvm.StructKind:
		return air.Int(location)
	case t.IsPointer():
		return d.buffer(buffer{position: field, slot: location, typ: t, name: name})
	}
	return list{air.Int(field)}.text("air.indirect_constant").number("air.location_index", location, 1).
		text("air.arg_type_name", typeName, "air.arg_name", name).node()
}

// asVector returns the name of the vector that a short array of numbers is named as, or "".
func asVector(array *llvm.Type) string {
	if array.Len < 2 || array.Elem.Bits == 0 {
		return ""
	}
	return air.TypeName(llvm.Vector(min(array.Len, 5), array.Elem), false)
}

func (d *describer) typeName(t *llvm.Type) string {
	switch name := air.TypeName(t, false); {
	case name != "":
		return name
	case t.IsPointer():
		return "ulong" // a raw address
	case t.IsInt():
		return air.TypeName(usualWidth(t), false)
	case t.Kind == llvm.StructKind:
		name = strings.TrimSuffix(t.Name, hostSuffix)
		for _, keyword := range []string{"struct.", "class.", "union."} {
			name = strings.TrimPrefix(name, keyword)
		}
		return cmp.Or(name, "struct")
	case !t.IsVector() && asVector(t) != "":
		return asVector(t)
	}
	return fmt.Sprintf("array<%s, %d>", d.typeName(t.Elem), t.Len)
}
