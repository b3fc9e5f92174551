package translate

import (
	"cmp"
	"go/types"
	"strings"

	"github.com/gokiln/kiln/ir"
)

// maxFormatDepth bounds how deep an operand is taken apart, since a type may hold itself.
const maxFormatDepth = 8

// operand shows an interface value. Depth is 0 for an operand of the call, and more for a part of one.
func (p *printer) operand(ref word, v verb, depth int) {
	p.branch(p.isNil(ref), func() {
		switch {
		case depth > 0:
			p.add("<nil>")
		case v.Verb == 'v' || v.Verb == 'T':
			p.call("Word", p.text("<nil>"), p.spec(v))
		default:
			p.add("%!" + string(v.Verb) + "(<nil>)")
		}
	}, func() {
		p.dispatch(p.withoutNil(ref), nothing, func(obj *object) value {
			if v.Verb == 'T' {
				v := v
				v.Verb = 's'
				p.call("String", p.text(p.nameOf(obj.dynamic)), p.spec(v))
			} else {
				p.show(obj.dynamic, p.unbox(obj), v, depth)
			}
			return value{}
		})
	})
}

// nameOf returns what package reflect calls a type.
func (p *printer) nameOf(typ types.Type) string {
	name := p.reflectName(typ)
	if name == "" {
		p.cannot("the name of the type " + typeName(typ))
	}
	return name
}

// show adds a value of any type.
func (p *printer) show(typ types.Type, x value, v verb, depth int) {
	if p.abandoned != nil || p.byMethod(typ, x, v) {
		return
	}
	if depth > maxFormatDepth {
		p.cannot("a value that nests so deeply")
		return
	}
	s := p.shape(typ)
	switch u := typ.Underlying().(type) {
	case *types.Basic:
		p.basic(typ, x, v)
	case *types.Interface:
		p.operand(x.words[0], v, depth+1)
	case *types.Struct:
		p.fields(u, s, x, v, depth)
	case *types.Slice:
		p.elements(window{x.words[0], x.words[1].v, x.words[1].v, p.elemOf(typ)}, v, depth)
	case *types.Array:
		p.elements(window{*p.spill(x, s).at, p.int(s.count), p.int(s.count), s.elem}, v, depth)
	case *types.Pointer:
		p.pointer(p.elemOf(typ), x.words[0], v, depth)
	default:
		p.cannot("a " + typeName(typ))
	}
}

// byMethod shows a value by its method Error or String, and reports whether it has one that applies.
func (p *printer) byMethod(typ types.Type, x value, v verb) bool {
	if v.Verb == 'p' || v.Sharp && (v.Verb == 'v' || v.wraps) {
		p.cannot("with %p or %#v")
		return true
	}
	if v.raw || types.IsInterface(typ) {
		return false
	}
	if _, basic := types.Unalias(typ).(*types.Basic); !basic {
		for _, name := range []string{"Format", "Error", "String"} {
			p.implied.Methods[name] = true
		}
	}
	if types.NewMethodSet(typ).Lookup(nil, "Format") != nil {
		p.cannot("by a method Format")
		return true
	}
	if v.wraps {
		v.Verb = 'v'
	} else if v.Verb == 'w' {
		p.cannot("with %w what is not an error for fmt.Errorf to wrap")
		return true
	}
	method := cmp.Or(methodOf(typ, "Error"), methodOf(typ, "String"))
	if method == nil || !strings.Contains("vsqxX", string(v.Verb)) {
		return false
	}
	// Package fmt would show the method's panic as text. Here it ends the launch, and nothing recovers from it.
	handler := p.handler
	p.handler = nil
	text := p.inline(p.program.SSA.MethodValue(method), nil, []value{x}, nil)
	p.handler = handler
	p.basic(stringType, text, v)
	return true
}

func (p *printer) basic(typ types.Type, x value, v verb) {
	takes := func(verbs string) bool { return strings.Contains(verbs, string(v.Verb)) }
	switch {
	case hasInfo(typ, types.IsInteger) && takes("dboxX"), hasInfo(typ, types.IsInteger) && takes("v") && !v.Sharp:
		p.call("Integer", scalar(p.convert(ir.U64, x.words[0].v)), scalar(p.b.Bool(x.words[0].v.Type.IsSigned())), p.spec(v))
	case v.Sharp, isString(typ) && takes("xX") && v.Space, takes("OUb"), typ.Underlying() == pointerType, !isString(typ) && takes("xX"):
		p.cannot("a " + typeName(typ) + " with this form of %" + string(v.Verb))
	case hasInfo(typ, types.IsInteger) && takes("cq"):
		p.call("Rune", scalar(p.convert(ir.U64, x.words[0].v)), p.spec(v))
	case hasInfo(typ, types.IsBoolean) && takes("vt"):
		p.call("Bool", x, p.spec(v))
	case isString(typ) && takes("vsqxX"):
		p.call("String", x, p.spec(v))
	case hasInfo(typ, types.IsFloat) && takes("veEfFgG"):
		p.float(x.words[0].v, v)
	case isComplex(typ) && takes("veEfFgG"):
		p.add("(")
		p.float(x.words[0].v, v)
		v.Plus = true
		p.float(x.words[1].v, v)
		p.add("i)")
	default:
		p.add("%!" + string(v.Verb) + "(" + p.nameOf(typ) + "=")
		v.Verb = 'v'
		p.basic(typ, x, v)
		p.add(")")
	}
}

func (p *printer) float(x *ir.Value, v verb) {
	p.call("Float", scalar(p.convert(ir.F64, x)), scalar(p.int(int64(x.Type.Bits()))), p.spec(v))
}

func (p *printer) fields(u *types.Struct, s *shape, x value, v verb, depth int) {
	p.add("{")
	for i, f := range s.fields {
		if i > 0 {
			p.add(" ")
		}
		if v.names {
			p.add(f.name + ":")
		}
		// Reflection cannot call the methods of what is not exported, but an embedded struct's own fields may be.
		part, declared := v, u.Field(i)
		if inner, ok := f.typ.Underlying().(*types.Struct); ok && declared.Embedded() && !declared.Exported() {
			p.fields(inner, f.shape, p.fieldOf(x, f), v, depth+1)
			continue
		}
		part.raw = part.raw || !declared.Exported()
		p.show(declared.Type(), p.fieldOf(x, f), part, depth+1)
	}
	p.add("}")
}

func (p *printer) elements(w window, v verb, depth int) {
	if types.Identical(w.elem.typ.Underlying(), types.Typ[types.Byte]) && strings.Contains("sqxX", string(v.Verb)) {
		p.basic(stringType, w.string(), v)
		return
	}
	p.add("[")
	p.repeat(w.length, func(i *ir.Value) {
		p.branch(p.op(ir.OpLt, p.int(0), i), func() { p.add(" ") }, nil)
		p.show(w.elem.typ, p.load(p.element(p.withoutNil(w.start), i, w.elem), w.elem), v, depth+1)
	})
	p.add("]")
}

// pointer shows what an operand points to. Package fmt shows other pointers as addresses, which differ on a device.
func (p *printer) pointer(elem *shape, ref word, v verb, depth int) {
	_, isBasic := elem.typ.Underlying().(*types.Basic)
	shown := depth == 0 && !isBasic && (elem.fields != nil || elem.elem != nil)
	if !shown && len(p.objectsOf(ref)) > 0 || v.Verb != 'v' && ref.mayName(p.null) {
		p.cannot("an address")
		return
	}
	p.branch(p.isNil(ref), func() { p.call("Word", p.text("<nil>"), p.spec(v)) }, func() {
		if len(p.objectsOf(ref)) > 0 || ref.mayName(p.refused) {
			p.add("&")
			p.show(elem.typ, p.load(p.withoutNil(ref), elem), v, depth+1)
		}
	})
}
