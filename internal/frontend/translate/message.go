package translate

import (
	"go/types"
	"strings"

	"github.com/gokiln/kiln/ir"
	"golang.org/x/tools/go/ssa"
)

const (
	unknownText      = "..." // stands for what a device cannot put in a message
	dots             = '.' | '.'<<8 | '.'<<16
	maxFaultOperands = 2
	printedWords     = 16 // of 8 bytes each: how much println shows of a string that is not constant
)

// A message is a text with placeholders, and their operands.
type message struct {
	text     string
	operands []*ir.Value
}

func (m *message) add(text string, operands ...*ir.Value) {
	m.text, m.operands = m.text+text, append(m.operands, operands...)
}

// addShort adds to a panic's message, as far as the fault record has room.
func (m *message) addShort(part message) {
	if len(m.operands)+len(part.operands) > maxFaultOperands {
		part = message{text: unknownText}
	}
	m.add(part.text, part.operands...)
}

// addVerb adds what one verb of a format stands for, and returns the parts that are left.
func (m *message) addVerb(verb string, parts []message) []message {
	switch {
	case verb == "%%":
		m.add("%")
		return parts
	case len(parts) == 0:
		return nil
	case strings.ContainsAny(verb, "bcoOpTUxX"): // a decimal number would mislead
		m.add(unknownText)
	default:
		m.addShort(parts[0])
	}
	return parts[1:]
}

func (t *translator) print(args []ssa.Value, line bool) {
	var m message
	for i, arg := range args {
		if line && i > 0 {
			m.add(" ")
		}
		v := t.value(arg)
		switch typ := arg.Type(); {
		case isString(typ):
			t.printString(&m, arg)
		case isComplex(typ):
			m.add("({}{+}i)", v.words[0].v, v.words[1].v)
		case t.shape(typ).scalar != ir.Void:
			m.add("{}", v.words[0].v)
		default:
			t.refuse("println on a device cannot show a "+typeName(typ), "print its numbers, booleans or strings")
		}
	}
	if line {
		m.add("\n")
	}
	t.b.Print(m.text, m.operands...)
}

// printString packs the bytes into operands, since one print must not mix with other threads'.
func (t *translator) printString(m *message, s ssa.Value) {
	if text, known := t.knownText(t.value(s)); known {
		m.add(escape(text))
		return
	}
	w := t.windowOf(s)
	shown := t.callSupport("Printable", w.string(), scalar(t.int(8*printedWords))).words[0].v // an operand ends at a NUL
	for _, packed := range t.pack(w, shown, printedWords) {
		m.add("{s}", packed)
	}
	m.add("{s}", t.choose(t.op(ir.OpLt, shown, w.length), t.b.Int(ir.U64, dots), t.b.Int(ir.U64, 0)))
}

// pack returns the first n bytes of a string, as far as they fit in that many words.
func (t *translator) pack(w window, n *ir.Value, words int64) (packed []*ir.Value) {
	b := t.b
	room := b.Private("printed", ir.U64, int(words))
	for i := range words {
		b.Store(room, t.int(i), b.Int(ir.U64, 0))
	}
	t.repeat(t.op(ir.OpMin, n, t.int(8*words)), func(i *ir.Value) {
		char := t.convert(ir.U64, t.loadWords(t.element(t.withoutNil(w.start), i, w.elem), w.elem)[0].v)
		slot := t.op(ir.OpShr, i, t.int(3))
		b.Store(room, slot, b.Or(b.Load(room, slot), t.op(ir.OpShl, char, t.convert(ir.U64, b.Mul(i, t.int(8))))))
	})
	for i := range words {
		packed = append(packed, b.Load(room, t.int(i)))
	}
	return packed
}

// shorten shows a string that is not constant in a fault's two operands, and ends it in dots if it is longer.
func (t *translator) shorten(s value) message {
	const room, kept = 8 * maxFaultOperands, 8*maxFaultOperands - len(unknownText)
	w := t.bytesOf(s)
	long := t.op(ir.OpLt, t.int(room), w.length)
	packed := t.pack(w, t.choose(long, t.int(int64(kept)), w.length), maxFaultOperands)
	packed[1] = t.b.Or(packed[1], t.choose(long, t.b.Int(ir.U64, dots<<(8*(kept-8))), t.b.Int(ir.U64, 0)))
	return message{"{s}{s}", packed}
}

// runtimeErrors are the texts of package math/bits' errors, which the runtime fills in.
var runtimeErrors = map[string]string{"math/bits.divideError": "integer divide by zero", "math/bits.overflowError": "integer overflow"}

func (t *translator) panic(p *ssa.Panic) {
	if changed, ok := p.X.(*ssa.ChangeInterface); ok {
		if load, ok := changed.X.(*ssa.UnOp); ok && runtimeErrors[load.X.String()] != "" {
			t.check(t.b.Bool(false), runtimeErrors[load.X.String()])
			return
		}
	}
	if p.Block().Comment == "yield-invalid" {
		t.check(t.b.Bool(false), "range function continued iteration after function for loop body returned false")
		return
	}
	t.panicWith(p.X)
}

func (t *translator) panicWith(x ssa.Value) {
	ref := t.word(x)
	t.check(t.op(ir.OpNot, t.isNil(ref)), "panic called with nil argument")
	t.dispatch(ref, nothing, func(obj *object) value {
		m := t.describe(obj.dynamic, t.unbox(obj))
		m.text = "panic: " + m.text
		t.panicUnless(t.b.Bool(false), m, func() value { return single(t.pointTo(obj)) })
		return value{}
	})
}

// describe shows a value as well as the fault record allows.
func (t *translator) describe(typ types.Type, v value) message {
	s := t.shape(typ)
	if isString(typ) || isPointer(typ) {
		if objects := t.objectsOf(v.words[0]); len(objects) == 1 && t.lifeOf(objects[0]).formatted != nil {
			return *t.lifeOf(objects[0]).formatted
		}
	}
	switch {
	case s.scalar != ir.Void:
		return message{"{}", []*ir.Value{v.words[0].v}}
	case isString(typ):
		if t.isUnreadable(v) {
			return message{text: unknownText}
		}
		if text, known := t.knownText(v); known {
			return message{text: escape(text)}
		}
		return t.shorten(v)
	case types.TypeString(typ, nil) == "*errors.errorString", types.TypeString(typ, nil) == "*support.PlainError":
		text := t.elemOf(typ).fields[0]
		return t.describe(text.typ, t.load(t.field(t.withoutNil(v.words[0]), text), text.shape))
	case t.isRuntimeError(typ):
		return message{text: "a run-time error"}
	case strings.HasPrefix(types.TypeString(typ, nil), "*support."):
		return message{text: unknownText}
	default:
		return message{text: escape("a value of type " + typeName(typ))}
	}
}
