package translate

import (
	"go/constant"
	"go/types"
	"math"

	"github.com/gokiln/kiln/ir"
	"golang.org/x/tools/go/ssa"
)

// A word is a scalar, or a reference whose offset in bytes is v. A uintptr may have targets, but no tag.
type word struct {
	v       *ir.Value
	tag     *ir.Value
	to      []target
	product bool // v is a float product that no conversion has rounded, so a sum may fuse with it
}

// A value is a Go value: its words in order, or a reference to memory that holds it and does not
// change, or the parts of a tuple.
type value struct {
	words []word
	at    *word
	parts []value
}

// An evaluated is an SSA value, with what it was at an earlier time.
type evaluated struct {
	ssa.Value
	was value
}

// nothing is the type of a call without results.
var nothing = types.NewTuple()

func single(w word) value { return value{words: []word{w}} }

func scalar(v *ir.Value) value { return single(word{v: v}) }

func tuple(parts ...value) value { return value{parts: parts} }

func (t *translator) int(n int64) *ir.Value { return t.b.Int(ir.I64, n) }

// value returns what an SSA value of the current frame was translated to.
func (t *translator) value(v ssa.Value) value {
	switch v := v.(type) {
	case *evaluated:
		return v.was
	case *ssa.Const:
		return t.constant(v)
	case *ssa.Global:
		return single(t.global(v))
	case *ssa.Function:
		return single(t.pointTo(t.functionObject(v)))
	}
	if r := t.frame.run; r != nil && r.variables[v] != nil {
		return t.get(r.variables[v])
	}
	if known, ok := t.frame.values[v]; ok {
		return known
	}
	return t.poison(v.Type())
}

// define notes what an SSA value of the current frame has been translated to.
func (t *translator) define(v ssa.Value, to value) {
	if r := t.frame.run; r != nil && r.variables[v] != nil {
		t.put(r.variables[v], to)
	} else {
		t.frame.values[v] = to
	}
}

func (t *translator) functionObject(fn *ssa.Function) *object {
	return t.permanentObject(permanentKey{fn: fn}, func(obj *object) { obj.fn = fn })
}

func (t *translator) word(v ssa.Value) word { return t.value(v).words[0] }

func (t *translator) scalar(v ssa.Value) *ir.Value { return t.word(v).v }

// wordsOf returns the words of a value that is not big.
func (t *translator) wordsOf(v value, s *shape) []word {
	if v.at != nil {
		return t.loadWords(*v.at, s)
	}
	return v.words
}

func (t *translator) constant(c *ssa.Const) value {
	s := t.shape(c.Type())
	switch {
	case c.Value == nil:
		return t.zero(s)
	case s.references == 1 && s.words == 1: // unsafe.Pointer(uintptr(n))
		if constant.Sign(c.Value) == 0 {
			return t.zero(s)
		}
		t.refuseAddress()
		return t.poison(s.typ)
	case isString(s.typ):
		return t.text(constant.StringVal(c.Value))
	case isComplex(s.typ):
		part := s.fields[0].scalar
		return value{words: []word{{v: t.number(part, constant.Real(c.Value))}, {v: t.number(part, constant.Imag(c.Value))}}}
	}
	return scalar(t.number(s.scalar, c.Value))
}

func (t *translator) number(typ ir.Type, c constant.Value) *ir.Value {
	return t.b.Kernel.Const(typ, constantBits(typ, c))
}

func constantBits(typ ir.Type, c constant.Value) (bits uint64) {
	switch {
	case typ == ir.Bool:
		bits = uint64(boolInt(constant.BoolVal(c)))
	case typ == ir.F32:
		f, _ := constant.Float32Val(constant.ToFloat(c))
		bits = uint64(math.Float32bits(f + 0)) // no constant is minus zero
	case typ == ir.F64:
		f, _ := constant.Float64Val(constant.ToFloat(c))
		bits = math.Float64bits(f + 0)
	case constant.Sign(c) < 0:
		n, _ := constant.Int64Val(constant.ToInt(c))
		bits = uint64(n)
	default:
		bits, _ = constant.Uint64Val(constant.ToInt(c))
	}
	return bits
}

// text returns a constant string.
func (t *translator) text(s string) value {
	if t.initialising != nil {
		pool, offset := t.pooledText(s)
		return value{words: []word{t.advance(t.pointTo(pool), offset, 0, t.shape(types.Typ[types.Byte])), {v: t.int(int64(len(s)))}}}
	}
	obj := t.permanentObject(permanentKey{space: ir.Constant, text: s}, func(obj *object) { obj.holdText(s) })
	return value{words: []word{t.pointTo(obj), {v: t.int(int64(len(s)))}}}
}

func (obj *object) holdText(s string) {
	obj.name, obj.space, obj.elem, obj.frozen, obj.text = "text", ir.Constant, ir.U8, true, true
	obj.data, obj.size = []byte(s), int64(len(s))
}

// knownText returns a string's bytes if they are known at compile time.
func (t *translator) knownText(s value) (string, bool) {
	length, fixed := s.words[1].v.Int()
	if fixed && length == 0 {
		return "", true
	}
	offset, known := s.words[0].v.Int()
	objects := t.objectsOf(s.words[0])
	if !fixed || !known || len(objects) != 1 || objects[0].space != ir.Constant || offset < 0 || length < 0 || offset+length > objects[0].size {
		return "", false
	}
	return string(objects[0].data[offset : offset+length]), true
}

// zero returns a type's zero value. A big one is "at" nil, which no load reads and so gives zeros.
func (t *translator) zero(s *shape) value {
	return t.placeholder(s.typ, func() word { return t.pointTo(t.null) }, t.zeroScalar)
}

// fieldOf returns one field of a struct value.
func (t *translator) fieldOf(v value, f field) value {
	if v.at != nil {
		return t.load(t.field(*v.at, f), f.shape)
	}
	return value{words: v.words[f.word : f.word+int(f.words)]}
}
