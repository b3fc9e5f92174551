package translate

import (
	"go/token"
	"go/types"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/gokiln/kiln/internal/frontend/support/format"
	"github.com/gokiln/kiln/ir"
)

// Text that a kernel reads is formatted on the heap. Package fmt reads its format and takes its operands apart by
// reflection, which here happens at compile time (operands.go). Package format does what is left, with numbers and strings.

// A printer adds to the text of one call.
type printer struct {
	*translator
	out value // a *[]byte
}

// A verb is a format.Spec, and how the operands under it are shown.
type verb struct {
	format.Spec
	names bool // of fields, as with %+v
	wraps bool // it is the %w of an error
	raw   bool // without the methods Error and String
}

var (
	bytesType  = types.NewSlice(types.Typ[types.Byte])
	stringType = types.Typ[types.String]
	plainVerb  = verb{Spec: format.Spec{Verb: 'v', Precision: -1}}
)

// formatted returns start, which is a []byte, with the text that a function of package fmt makes of its last arguments.
func (t *translator) formatted(name string, start value, args []value) value {
	p := &printer{t, single(t.newVariable(bytesType, "formatted"))}
	t.store(p.out.words[0], t.shape(bytesType), start)
	list := args[len(args)-1]
	operands, known := t.operandsOf(list)
	switch {
	case !strings.HasSuffix(name, "f"):
		p.print(list, strings.HasSuffix(name, "ln"))
	case known:
		p.byFormat(args[0], func(format string) { p.printf(format, operands, name == "Errorf") })
	default:
		p.cannot("a list of operands that is very long, or whose length is not known at compile time")
	}
	return t.load(p.out.words[0], t.shape(bytesType))
}

// formattedString is formatted for a new string.
func (t *translator) formattedString(name string, args []value) value {
	return value{words: t.formatted(name, t.zero(t.shape(bytesType)), args).words[:2]}
}

// fprint formats for a writer.
func (t *translator) fprint(name string, args []value, result types.Type) value {
	text := t.formatted(name, t.zero(t.shape(bytesType)), args[1:])
	return t.dispatch(t.notNil(args[0].words[0]), result, func(obj *object) value {
		return t.inline(t.program.SSA.LookupMethod(obj.dynamic, nil, "Write"), nil, []value{t.unbox(obj), text}, nil)
	})
}

const maxOperands = 256

func (t *translator) operandsOf(list value) (operands []word, known bool) {
	elem := t.shape(anyType)
	n, known := list.words[1].v.Int()
	if !known || n > maxOperands {
		return nil, false
	}
	for i := range n {
		operands = append(operands, t.loadWords(t.element(list.words[0], t.int(i), elem), elem)[0])
	}
	return operands, known
}

func (p *printer) cannot(what string) {
	p.refuse("a device cannot format "+what, "format the parts with plain verbs or package strconv, or do it on the host")
}

// call calls a function of package format.
func (p *printer) call(name string, args ...value) {
	p.inline(p.program.Format.Func(name), nil, append([]value{p.out}, args...), nil)
}

func (p *printer) add(text string) {
	if text != "" {
		p.call("Text", p.text(text))
	}
}

func (p *printer) spec(v verb) value {
	words := []word{{v: p.b.Int(ir.U8, int64(v.Verb))}}
	for _, flag := range []bool{v.Plus, v.Minus, v.Sharp, v.Space, v.Zero} {
		words = append(words, word{v: p.b.Bool(flag)})
	}
	return value{words: append(words, word{v: p.int(int64(v.Width))}, word{v: p.int(int64(v.Precision))})}
}

// print is fmt.Print, which puts a space between two operands if neither is a string, or fmt.Println.
func (p *printer) print(list value, line bool) {
	wasString := p.b.Var(p.b.Bool(true))
	add := func(i *ir.Value, operand word) {
		nowString := p.b.Bool(false)
		for _, obj := range p.objectsOf(operand) {
			if isString(obj.dynamic) {
				nowString = p.op(ir.OpOr, nowString, p.op(ir.OpEq, operand.tag, p.tagOf(obj)))
			}
		}
		spaced := p.op(ir.OpLt, p.int(0), i)
		if !line {
			spaced = p.op(ir.OpAnd, spaced, p.op(ir.OpNot, p.op(ir.OpOr, p.b.Get(wasString), nowString)))
		}
		p.branch(spaced, func() { p.add(" ") }, nil)
		p.operand(operand, plainVerb, 0)
		p.b.Set(wasString, nowString)
	}
	operands, known := p.operandsOf(list)
	for i, operand := range operands {
		add(p.int(int64(i)), operand)
	}
	if elem := p.shape(anyType); !known {
		p.repeat(list.words[1].v, func(i *ir.Value) { add(i, p.loadWords(p.element(p.withoutNil(list.words[0]), i, elem), elem)[0]) })
	}
	if line {
		p.add("\n")
	}
}

// byFormat emits code for each constant that a format may be.
func (p *printer) byFormat(format value, emit func(format string)) {
	if text, known := p.knownText(format); known {
		emit(text)
		return
	}
	ref, length := format.words[0], format.words[1].v
	// A table's strings all lie in one object, which says nothing of where each starts.
	if ref.v != p.int(0) || slices.ContainsFunc(ref.to, func(x target) bool {
		return p.permanent[permanentKey{space: ir.Constant, text: string(x.data)}] != x.object
	}) {
		p.cannot("by a format that is not known at compile time")
		return
	}
	p.dispatch(ref, nothing, func(obj *object) value {
		p.require(p.op(ir.OpEq, length, p.int(obj.size)), "a device cannot format by a part of a constant")
		emit(string(obj.data))
		return value{}
	})
}

var plainVerbs = regexp.MustCompile(`^%([-+# 0]*)(\d{0,4})(\.\d{0,4})?([a-zA-Z%])`)

func (p *printer) printf(rest string, operands []word, wraps bool) {
	for i := strings.IndexByte(rest, '%'); i >= 0; i = strings.IndexByte(rest, '%') {
		p.add(rest[:i])
		parts := plainVerbs.FindStringSubmatch(rest[i:])
		switch {
		case parts == nil:
			p.cannot("a verb that has a * or an index, or is incomplete")
			return
		case parts[4] == "%":
			p.add("%")
		case len(operands) == 0:
			p.add("%!" + parts[4] + "(MISSING)")
		default:
			p.formatOperand(operands[0], parseVerb(parts), wraps)
			operands = operands[1:]
		}
		rest = rest[i+len(parts[0]):]
	}
	if p.add(rest); len(operands) > 0 {
		p.cannot("more operands than the format has verbs")
	}
}

func (p *printer) formatOperand(operand word, v verb, wraps bool) {
	notError := func(obj *object) bool { return methodOf(obj.dynamic, "Error") == nil }
	if v.Verb == 'w' && wraps && !slices.ContainsFunc(p.objectsOf(operand), notError) {
		v.wraps, v.names, v.Plus = true, v.Plus, false
	}
	p.operand(operand, v, 0)
}

func parseVerb(parts []string) (v verb) {
	has := func(flag string) bool { return strings.Contains(parts[1], flag) }
	v.Spec = format.Spec{Verb: parts[4][0], Plus: has("+"), Minus: has("-"), Sharp: has("#"), Space: has(" "), Zero: has("0"), Precision: -1}
	v.Width, _ = strconv.Atoi(parts[2]) // no digits mean 0
	if parts[3] != "" {
		v.Precision, _ = strconv.Atoi(parts[3][1:])
	}
	if v.Verb == 'v' {
		v.names, v.Plus = v.Plus, false
	}
	return v
}

// methodOf returns a type's method of that name, if it takes nothing and gives a string.
func methodOf(typ types.Type, name string) *types.Selection {
	method := types.NewMethodSet(typ).Lookup(nil, name)
	wanted := types.NewSignatureType(nil, nil, nil, nil, types.NewTuple(types.NewParam(token.NoPos, nil, "", stringType)), false)
	if method == nil || !types.Identical(method.Type(), wanted) {
		return nil
	}
	return method
}
