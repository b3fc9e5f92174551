package translate

import (
	"cmp"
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

	width, precision *ir.Value // if operands give them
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
		t.implied.Methods["Write"] = true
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
	b := p.b
	minus, width, precision := b.Bool(v.Minus), p.int(int64(v.Width)), cmp.Or(v.precision, p.int(int64(v.Precision)))
	if v.width != nil {
		negative := p.op(ir.OpLt, v.width, p.int(0))
		minus, width = p.op(ir.OpOr, minus, negative), p.choose(negative, p.op(ir.OpNeg, v.width), v.width)
	}
	var words []word
	for _, field := range []*ir.Value{b.Int(ir.U8, int64(v.Verb)), b.Bool(v.Plus), minus, b.Bool(v.Sharp), b.Bool(v.Space), b.Bool(v.Zero), width, precision} {
		words = append(words, word{v: field})
	}
	return value{words: words}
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

// verbParts matches a verb's flags, its width, its precision, the index of its operand, and its letter.
var verbParts = regexp.MustCompile(`^%([-+# 0]*)((?:\[\d+])?\*|\d{0,4})(\.(?:(?:\[\d+])?\*|\d{0,4}))?(\[\d+])?([a-zA-Z%])`)

// An operandList hands out the operands of a format.
type operandList struct {
	all       []word
	next      int
	reordered bool
}

// take returns the operand that some text such as "[2]" or "[2]*" names, or else the next one.
func (l *operandList) take(text string) (operand word, ok bool) {
	if index := strings.Trim(text, ".[]*"); index != "" {
		n, _ := strconv.Atoi(index) // one that is too large is out of range
		l.next, l.reordered = n-1, true
	}
	if l.next < 0 || l.next >= len(l.all) {
		return word{}, false
	}
	l.next++
	return l.all[l.next-1], true
}

func (p *printer) printf(rest string, all []word, wraps bool) {
	operands := &operandList{all: all}
	for i := strings.IndexByte(rest, '%'); i >= 0; i = strings.IndexByte(rest, '%') {
		p.add(rest[:i])
		parts := verbParts.FindStringSubmatch(rest[i:])
		if parts == nil || parts[5] == "%" && strings.ContainsAny(parts[0], "*[") {
			p.cannot("a verb that is incomplete")
			return
		}
		rest = rest[i+len(parts[0]):]
		if parts[5] == "%" {
			p.add("%")
			continue
		}
		v := parseVerb(parts)
		v.width, v.precision = p.starred(parts[2], operands, -maxStarred), p.starred(parts[3], operands, 0)
		switch operand, ok := operands.take(parts[4]); {
		case ok:
			p.formatOperand(operand, v, wraps)
		case operands.reordered:
			p.cannot("an operand that is missing")
		default:
			p.add("%!" + parts[5] + "(MISSING)")
		}
	}
	if p.add(rest); operands.next < len(all) && !operands.reordered {
		p.cannot("more operands than the format has verbs")
	}
}

// maxStarred is the largest width or precision that package fmt takes from an operand.
const maxStarred = 1e6

// starred returns the operand that gives a width or precision, or nil if the format's text does.
func (p *printer) starred(text string, operands *operandList, least int64) *ir.Value {
	if !strings.HasSuffix(text, "*") {
		return nil
	}
	operand, _ := operands.take(text)
	objects := p.objectsOf(operand)
	if len(objects) != 1 || operand.mayName(p.null) || !hasInfo(objects[0].dynamic, types.IsInteger) {
		p.cannot("with a * whose operand is not an integer")
		return nil
	}
	given := p.unbox(objects[0]).words[0].v
	if !given.Type.IsSigned() {
		least = 0
	}
	n := p.convert(ir.I64, given)
	p.require(p.op(ir.OpAnd, p.op(ir.OpLe, p.int(least), n), p.op(ir.OpLe, n, p.int(maxStarred))), "a device cannot format with a width or precision of {}", given)
	return n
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
	v.Spec = format.Spec{Verb: parts[5][0], Plus: has("+"), Minus: has("-"), Sharp: has("#"), Space: has(" "), Zero: has("0"), Precision: -1}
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
