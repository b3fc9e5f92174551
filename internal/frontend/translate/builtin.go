package translate

import (
	"go/types"

	"github.com/gokiln/kiln/internal/frontend/source"
	"github.com/gokiln/kiln/ir"
	"golang.org/x/tools/go/ssa"
)

var mapMethods = map[string]string{"len": "Len", "clear": "Clear", "delete": "Delete"}

func (t *translator) builtin(c *ssa.CallCommon, result types.Type) value {
	name, args := c.Value.Name(), c.Args
	if len(args) > 0 && (name == "len" || name == "cap" || name == "clear" || name == "delete" || name == "close") {
		switch args[0].Type().Underlying().(type) {
		case *types.Map:
			return t.onMap(args[0], mapMethods[name], t.values(args[1:])...)
		case *types.Chan:
			t.refuseChannel(args[0])
			return t.poison(result)
		}
	}
	switch name {
	case "len":
		return scalar(t.windowOf(args[0]).length)
	case "cap":
		w := t.windowOf(args[0])
		t.useCapacity(w)
		return scalar(w.capacity)
	case "copy":
		return scalar(t.copyElements(t.windowOf(args[0]), t.windowOf(args[1])))
	case "clear":
		t.clearElements(t.windowOf(args[0]))
	case "min":
		return t.extreme(ir.OpMin, args)
	case "max":
		return t.extreme(ir.OpMax, args)
	case "real":
		return single(t.value(args[0]).words[0])
	case "imag":
		return single(t.value(args[0]).words[1])
	case "complex":
		return value{words: []word{t.word(args[0]), t.word(args[1])}}
	case "print", "println":
		t.print(args, name == "println")
	case "panic": // only a deferred one is a call
		t.panicWith(args[0])
	case "Sizeof":
		return scalar(t.b.Int(ir.U64, source.Sizes.Sizeof(args[0].Type())))
	case "Alignof":
		return scalar(t.b.Int(ir.U64, source.Sizes.Alignof(args[0].Type())))
	case "ssa:wrapnilchk":
		// Go words this in one of two ways, as its compiler has inlined the call or not.
		t.checkWith(t.op(ir.OpNot, t.isNil(t.word(args[0]))), message{text: nilMessage}, "")
		return single(t.withoutNil(t.word(args[0])))
	case "ssa:deferstack":
		return t.zero(t.shape(result))
	case "append":
		return t.append(args, result)
	case "recover":
		return t.recover()
	default:
		return t.unsafeFunction(name, args, result)
	}
	return t.poison(result)
}

func (t *translator) extreme(op ir.Op, args []ssa.Value) value {
	best, typ := t.value(args[0]), args[0].Type()
	for _, arg := range args[1:] {
		next := t.value(arg)
		switch {
		case !isString(typ):
			best = scalar(t.op(op, best.words[0].v, next.words[0].v))
		case op == ir.OpMin:
			best = t.pick(t.order(ir.OpLt, typ, next, best), typ, next, best)
		default:
			best = t.pick(t.order(ir.OpLt, typ, best, next), typ, next, best)
		}
	}
	return best
}
