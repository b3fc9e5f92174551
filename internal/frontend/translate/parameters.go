package translate

import (
	"fmt"
	"go/types"

	"github.com/gokiln/kiln/ir"
	"golang.org/x/tools/go/ssa"
)

// parameters declares the kernel's parameters and returns their values.
func (t *translator) parameters() []value {
	params := t.request.Func.Params
	args := []value{t.zero(t.shape(params[0].Type()))}
	for axis := range t.request.Rank {
		args[0].words[axis] = word{v: t.b.Index(axis)}
	}
	names := map[string]bool{}
	for i, p := range params[1:] {
		if fn := t.request.Functions[i+1]; fn != nil {
			args = append(args, t.value(fn))
			continue
		}
		name := p.Name()
		if name == "_" || name == "" {
			name = fmt.Sprint("arg", i+1)
		}
		arg := t.parameter(name, t.shape(p.Type()), names)
		if fixed := t.request.Fixed[i+1]; fixed != nil {
			arg = t.constant(ssa.NewConst(fixed, p.Type()))
		}
		args = append(args, arg)
	}
	return args
}

func (t *translator) parameter(name string, s *shape, taken map[string]bool) value {
	unique := func(name string) string {
		for taken[name] {
			name += "_"
		}
		taken[name] = true
		return name
	}
	name = unique(name)
	switch typ := s.typ.Underlying().(type) {
	case *types.Slice:
		if t.shape(typ.Elem()).references > 0 {
			data := t.packedParameter(name, unique)
			length := word{v: t.op(ir.OpMax, t.b.Scalar(unique(name+".len"), ir.I64), t.int(0))}
			return value{words: []word{data, length, length}}
		}
		data, length := t.buffer(name, t.shape(typ.Elem()))
		return value{words: []word{data, length, length}}
	case *types.Pointer:
		if t.shape(typ.Elem()).references > 0 {
			return single(t.packedParameter(name, unique))
		}
		data, _ := t.buffer(name, t.shape(typ.Elem()))
		return single(data)
	}
	switch {
	case isString(s.typ):
		data, length := t.buffer(name, t.shape(types.Typ[types.Byte]))
		return value{words: []word{data, length}}
	case s.scalar != ir.Void:
		return scalar(t.b.Scalar(name, s.scalar))
	case s.size == 0:
		return value{}
	case s.references == 0:
		obj := t.parameterObject(&ir.Memory{Name: name, Space: ir.Argument, Elem: s.element(), Stride: s.size, Count: 1, Floats: s.recordFloats()})
		obj.size, obj.frozen = s.size, true
		return t.load(t.pointTo(obj), s)
	}
	return t.holderOfBuffers(name, s, taken)
}

// holderOfBuffers assembles a struct or array whose parts are separate parameters.
func (t *translator) holderOfBuffers(name string, s *shape, taken map[string]bool) value {
	whole := t.pointTo(t.allocate(s, name))
	for i := range s.count {
		t.store(t.advance(whole, i*s.elem.size, 0, s.elem), s.elem, t.parameter(fmt.Sprintf("%s.%d", name, i), s.elem, taken))
	}
	for _, f := range s.fields {
		t.store(t.field(whole, f), f.shape, t.parameter(name+"."+f.name, f.shape, taken))
	}
	return t.load(whole, s)
}

func (t *translator) parameterObject(m *ir.Memory) *object {
	t.b.Kernel.Params = append(t.b.Kernel.Params, ir.Param{Name: m.Name, Mem: m})
	obj := t.objectAt(site{name: m.Name})
	obj.space, obj.name = m.Space, m.Name
	t.live[obj].memory = m
	return obj
}

func (t *translator) buffer(name string, elem *shape) (data, length word) {
	m := &ir.Memory{Name: name, Space: ir.Buffer, Elem: elem.element(), Stride: elem.size, ReadOnly: true, Floats: elem.recordFloats()}
	obj := t.parameterObject(m)
	absent := t.op(ir.OpEq, t.bufferAddress(obj), t.b.Int(ir.U64, 0))
	data = word{v: t.int(0), tag: t.choose(absent, t.tagOf(t.null), t.tagOf(obj)), to: []target{{object: t.null}, {object: obj}}}
	return data, word{v: t.b.Len(m)}
}

func (t *translator) bufferAddress(obj *object) *ir.Value {
	return t.b.Emit(ir.Value{Op: ir.OpAddress, Type: ir.U64, Mem: t.memory(obj)})
}
