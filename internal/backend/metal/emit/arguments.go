package emit

import (
	"strconv"
	"strings"

	"github.com/gokiln/kiln/internal/backend/manifest"
	"github.com/gokiln/kiln/internal/backend/metal/air"
	"github.com/gokiln/kiln/ir"
	"github.com/gokiln/kiln/llvm"
)

// A block is the struct of everything but buffers: the header, scalars, arrays, and the lengths of buffers.
type block struct {
	fields []*llvm.Type
	labels []string // a type name and a name for each field
	taken  names
	index  map[int]int // of each parameter's field
}

func (b *block) add(param int, name string, lane ir.Type, size int64, array bool) {
	t, typeName := inMemory(lane)
	if array {
		t = llvm.Array(uint64(size)/uint64(lane.Scalar().Size()), t)
	}
	b.index[param] = len(b.fields)
	b.fields, b.labels = append(b.fields, t), append(b.labels, typeName, b.taken.add(name))
}

func (e *emitter) layOutBlock() *block {
	b := &block{taken: names{}, index: map[int]int{}}
	for i, p := range e.Kernel.Params {
		switch {
		case p.Value != nil:
			b.add(i, p.Name, p.Value.Type, int64(p.Value.Type.Size()), p.Value.Type.Lanes() > 1)
		case p.Mem.Space == ir.Argument:
			b.add(i, p.Name, p.Mem.Elem, p.Mem.Size(), true)
		case i >= e.Header:
			b.add(i, p.Name+"_len", ir.I64, 8, false)
		}
	}
	return b
}

// declare makes the function. Its parameters are the source's buffers, the argument block and the status, in slots from 0.
func (e *emitter) declare(source *ir.Kernel) {
	p := e.Program
	p.Target, p.Entry = Target, identifier(source.Name, "kernel")
	f := e.symbols.Declare(p.Entry, llvm.Func(llvm.Void))
	f.Attrs.Func = llvm.Keywords("norecurse", "nounwind").With(llvm.StringAttr(air.MarkKernel, strconv.Itoa(p.Group[0]*p.Group[1]*p.Group[2])))
	if source.FastMath {
		f.Attrs.Func = f.Attrs.Func.With(llvm.StringAttr("unsafe-fp-math", "true"))
	}
	e.function, e.prologue = f, llvm.NewBuilder(e.Module).AtEnd(f.NewBlock(""))

	taken, layout := names{}, manifest.Layout{Bindings: map[*ir.Memory]int{}}
	var types []*llvm.Type
	addParam := func(name string, t *llvm.Type, attrs llvm.AttrSet) llvm.Value {
		f.Attrs.SetParam(len(types), attrs)
		types = append(types, t)
		f.SetSignature(llvm.Func(llvm.Void, types...))
		param := f.Params[len(types)-1]
		param.Name = taken.add(name)
		return param
	}
	for i, param := range e.Kernel.Params[e.Header:] {
		if m := param.Mem; m != nil && m.Space == ir.Buffer {
			layout.Bindings[m] = len(types)
			t, attrs := bufferType(source.Params[i].Mem)
			e.memories[m] = addParam(param.Name, t, attrs)
		}
	}
	b := e.layOutBlock()
	t := llvm.NamedStruct("struct.KilnArguments").SetBody(false, b.fields...)
	layout.Spill.Binding = new(len(types))
	arguments := addParam("kiln_arguments", llvm.Pointer(t, air.Constant), llvm.Keywords("nocapture", "readonly").
		With(llvm.StringAttr(air.MarkValue, ""), llvm.StringAttr(air.MarkFields, strings.Join(b.labels, " "))))
	layout.Bindings[e.Gate], layout.Bindings[e.Report] = len(types), len(types)
	e.memories[e.Gate] = addParam("kiln_status", llvm.Pointer(llvm.I32, air.Device), llvm.AttrSet{llvm.StringAttr(air.MarkType, "uint")})
	e.memories[e.Report] = e.memories[e.Gate]

	sizes := air.NewLayout()
	layout.Offsets = make([]int, len(e.Kernel.Params))
	for i, param := range e.Kernel.Params {
		if field, ok := b.index[i]; ok {
			layout.Offsets[i] = int(sizes.Offset(t, field))
			e.readParam(param, e.prologue.GEP(t, arguments, i32(0), i32(field)))
		}
	}
	p.Size, p.Spills = int(sizes.Size(t)), true
	e.out.Manifest = manifest.New(source, e.Result, &p, layout)
	e.out.Manifest.ABI = Target
}

// bufferType describes a buffer's element: a number, or an array of them for a record.
func bufferType(m *ir.Memory) (*llvm.Type, llvm.AttrSet) {
	t, name := inMemory(m.Elem)
	var attrs llvm.AttrSet
	if count := m.Stride / int64(m.Elem.Scalar().Size()); count > 1 {
		t, name = llvm.Array(uint64(count), t), "array<"+name+", "+strconv.FormatInt(count, 10)+">"
	}
	if m.ReadOnly {
		attrs = llvm.Keywords("readonly")
	}
	return llvm.Pointer(t, air.Device), attrs.With(llvm.StringAttr(air.MarkType, name))
}

func (e *emitter) readParam(p ir.Param, field llvm.Value) {
	b := e.prologue
	read := func(t ir.Type, at llvm.Value) llvm.Value {
		load := b.Load(at.Type().Elem, at)
		load.Align = uint64(t.Size())
		if t == ir.Bool {
			return b.Cmp(llvm.IntNE, load, llvm.Zero(llvm.I8))
		}
		return load
	}
	switch {
	case p.Value == nil && p.Mem.Space == ir.Argument:
		e.memories[p.Mem] = field
	case p.Value == nil:
		e.lengths[p.Mem] = read(ir.I64, field)
	case p.Value.Type.Lanes() == 1:
		e.values[p.Value.ID] = read(p.Value.Type, field)
	default:
		var all llvm.Value = llvm.Undef(typeOf(p.Value.Type))
		for i := range p.Value.Type.Lanes() {
			all = b.Op(llvm.OpInsertElement, all, read(p.Value.Type.Scalar(), b.GEP(field.Type().Elem, field, i32(0), i32(i))), i32(i))
		}
		e.values[p.Value.ID] = all
	}
}
