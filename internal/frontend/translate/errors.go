package translate

import (
	"cmp"
	"go/types"
	"regexp"
	"slices"
	"strings"

	"github.com/gokiln/kiln/ir"
	"golang.org/x/tools/go/ssa"
)

// Formatting text is dear, and much code only does so to make an error or to panic. So formatted text starts as poison
// that remembers its parts, and can be a fault's message. If it is read, the kernel is translated again with the real text.

// postponed returns such text, or what real gives if an earlier attempt found that the current instruction's is read.
func (t *translator) postponed(m func() message, real func() value) value {
	if t.wanted[t.frame.instr] {
		return real()
	}
	cause := t.refusal(untranslated, "")
	cause.text = t.frame.instr
	return t.unreadable(cause, m())
}

// unreadable returns text that is refused if it is read.
func (t *translator) unreadable(cause Refusal, m message) value {
	obj := t.objectAt(t.nextSite(nil))
	obj.holdText(unknownText)
	obj.permanent, obj.unreadable = true, &cause
	t.live[obj].born, t.live[obj].formatted = nil, &m
	return value{words: t.poisonText([]word{t.pointTo(obj), {}}, t.shape(types.Typ[types.String]))}
}

// unreadableCause returns why a string cannot be read, or nil.
func unreadableCause(text word) *Refusal {
	for _, x := range text.to {
		if x.unreadable != nil {
			return x.unreadable
		}
	}
	return nil
}

func (t *translator) isUnreadable(text value) bool { return unreadableCause(text.words[0]) != nil }

// Poison in memory would be live if anything else there were. So a store leaves it out, and a load puts it back.

func (t *translator) poisonText(words []word, s *shape) []word {
	for i, l := range s.leaves() {
		if cause := unreadableCause(words[i]); !l.text && cause != nil { // the text is being read as bytes
			t.poisonings = append(t.poisonings, poisoning{nil, *cause})
		}
	}
	return replaceUnreadable(words, s, func(cause *Refusal) *ir.Value { return t.poisonScalar(ir.I64, *cause) })
}

func (t *translator) blankText(words []word, s *shape) []word {
	return replaceUnreadable(words, s, func(*Refusal) *ir.Value { return t.int(0) })
}

// replaceUnreadable gives another offset and length to each string in a value that may be unreadable.
func replaceUnreadable(words []word, s *shape, number func(*Refusal) *ir.Value) []word {
	for i, l := range s.leaves() {
		if cause := unreadableCause(words[i]); l.text && cause != nil {
			words = slices.Clone(words)
			words[i].v = number(cause)
			words[i+1].v = words[i].v
		}
	}
	return words
}

func (t *translator) joinMessages(x, y value) message {
	m := t.describe(stringType, x)
	m.addShort(t.describe(stringType, y))
	return m
}

// panicking reports whether the current block ends in a panic that nothing recovers from.
// Text made there mostly just becomes its message, and so needs no heap.
func (t *translator) panicking() bool {
	_, ok := last(t.frame.instr.Block()).(*ssa.Panic)
	return ok && t.handler == nil
}

// formatNumber stands in for a call of package strconv that is only for the message of a panic.
func (t *translator) formatNumber(c *ssa.Call) (value, bool) {
	callee := c.Call.StaticCallee()
	if callee == nil || !t.panicking() || t.wanted[c] {
		return value{}, false
	}
	name := callee.String()
	if name != "strconv.Itoa" && name != "strconv.Quote" && !strings.HasPrefix(name, "strconv.Format") {
		return value{}, false
	}
	number := c.Call.Args[0]
	return t.postponed(func() message { return t.describe(number.Type(), t.value(number)) }, nil), true
}

// fmt stands in for the functions of package fmt that make text or an error.
func (t *translator) fmt(fn *ssa.Function, args []value) (value, bool) {
	name := fn.Name()
	real := func() value { return t.formattedString(name, args) }
	if (name == "Errorf" || strings.HasPrefix(name, "Sprint")) && t.showingWrites(args[len(args)-1]) {
		t.nowWanted = append(t.nowWanted, t.frame.instr)
	}
	switch name {
	case "Errorf":
		return t.errorf(args[0], args[1], real), true
	case "Sprintf":
		return t.postponed(func() message { return t.format(args[0], args[1]) }, real), true
	case "Sprint", "Sprintln":
		return t.postponed(func() message { return t.list(args[0], name == "Sprintln") }, real), true
	case "Appendf", "Append", "Appendln":
		return t.formatted(name, args[0], args[1:]), true
	case "Fprintf", "Fprint", "Fprintln":
		return t.fprint(name, args, resultType(fn.Signature)), true
	}
	return value{}, false
}

// showingWrites reports whether formatting the operands may call a method that changes them. That must run even if nothing reads the text.
func (t *translator) showingWrites(list value) bool {
	writes := func(typ types.Type) bool {
		method := cmp.Or(methodOf(typ, "Error"), methodOf(typ, "String"))
		return method != nil && t.program.WritesReceiver(method.Obj().(*types.Func))
	}
	operands, _ := t.operandsOf(list)
	return slices.ContainsFunc(operands, func(operand word) bool {
		return slices.ContainsFunc(t.objectsOf(operand), func(obj *object) bool { return obj.dynamic != nil && t.typeLeadsTo(obj.dynamic, writes) })
	})
}

func (t *translator) list(operands value, line bool) (m message) {
	for i, part := range t.describeAll(operands) {
		if i > 0 && (line || part.text == "{}" && strings.HasSuffix(m.text, "{}")) {
			m.add(" ")
		}
		m.addShort(part)
	}
	return m
}

var verbs = regexp.MustCompile(`%[^a-zA-Z%]*[a-zA-Z%]`)

func (t *translator) format(format, operands value) (m message) {
	text, known := t.knownText(format)
	if !known {
		return message{text: unknownText}
	}
	parts, found := t.describeAll(operands), verbs.FindAllString(text, -1)
	for i, between := range verbs.Split(text, -1) {
		if i > 0 {
			parts = m.addVerb(found[i-1], parts)
		}
		m.add(escape(between))
	}
	return m
}

// describeAll describes the arguments of a variadic call.
func (t *translator) describeAll(list value) (parts []message) {
	operands, _ := t.operandsOf(list)
	for _, operand := range operands {
		part := message{text: unknownText}
		if objects := t.objectsOf(operand); len(objects) == 1 && !operand.mayName(t.null) {
			part = t.describe(objects[0].dynamic, t.unbox(objects[0]))
		}
		parts = append(parts, part)
	}
	return parts
}

// errorf makes an error that wraps what fmt.Errorf's would.
func (t *translator) errorf(format, operands value, real func() value) value {
	text, known := t.knownText(format)
	wrapped, plain := wrappedOperands(text)
	if !known || !plain {
		t.refuse("which errors fmt.Errorf wraps here is not known at compile time", "give it a constant format, without * or [n] beside %w")
		return t.poison(types.Universe.Lookup("error").Type())
	}
	if operands.words[1].v == t.int(0) && !strings.Contains(text, "%") {
		return t.callSupport("NewError", format)
	}
	m := t.format(format, operands)
	shown := t.postponed(func() message { return m }, real)
	var made value
	switch len(wrapped) {
	case 0:
		made = t.callSupport("NewError", shown)
	case 1:
		made = t.callSupport("Wrap", shown, operands, scalar(t.int(int64(wrapped[0]))))
	default:
		made = t.callSupport("WrapAll", shown, operands, t.text(string(wrapped)))
	}
	for _, box := range t.objectsOf(made.words[0]) {
		for _, obj := range t.objectsOf(t.unbox(box).words[0]) {
			t.lifeOf(obj).formatted = &m
		}
	}
	return made
}

// wrappedOperands returns the operands of a format's %w verbs, unless its verbs do not simply take one each.
func wrappedOperands(format string) (wrapped []byte, ok bool) {
	operand, inOrder := 0, true
	for _, verb := range verbs.FindAllString(format, -1) {
		inOrder = inOrder && !strings.ContainsAny(verb, "*[") && operand < 256
		if strings.HasSuffix(verb, "w") {
			if !inOrder {
				return nil, false
			}
			wrapped = append(wrapped, byte(operand))
		}
		if !strings.HasSuffix(verb, "%") {
			operand++
		}
	}
	return wrapped, true
}
