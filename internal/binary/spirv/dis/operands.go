package dis

import (
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/gokiln/kiln/internal/binary/spirv/scan"
	"github.com/gokiln/kiln/internal/binary/spirv/spec"
)

// A line is an instruction on its way to text.
type line struct {
	*printer
	in               scan.Instruction
	rest             []uint32 // operands that are still to be printed
	text             []byte
	result           string
	typeID, resultID uint32
	exact            bool // the text assembles to the same words
}

func (l *line) add(word string) { l.text = append(append(l.text, ' '), word...) }

func (l *line) take() uint32 {
	word := l.rest[0]
	l.rest = l.rest[1:]
	return word
}

// giveUp, if it must, prints what is left as bare words, since the grammar does not say what they are.
func (l *line) giveUp(must bool) bool {
	l.exact = l.exact && !must
	for must && len(l.rest) > 0 {
		l.add("!" + strconv.FormatUint(uint64(l.take()), 10))
	}
	return must
}

func (l *line) operands(forms []spec.Operand) {
	for _, form := range forms {
		if l.giveUp(form.Count == spec.One && len(l.rest) == 0) {
			return
		}
		for more := true; more && len(l.rest) > 0; more = form.Count == spec.ZeroOrMore {
			l.operand(form.Kind)
		}
	}
}

// operand takes at least one word.
func (l *line) operand(kind spec.Kind) {
	switch {
	case kind.Category() == spec.ID:
		l.idOperand(kind)
	case kind.Category() == spec.ValueEnum || kind.Category() == spec.BitEnum:
		l.enumerants(kind)
	case kind == spec.KindPairLiteralIntegerIdRef:
		// The literal of an OpSwitch is as wide as its selector.
		selector := l.numbers[l.in.Word(0)]
		if !l.giveUp(selector.isType || selector.float) {
			l.number(selector)
			l.operands(kind.Parts()[1:])
		}
	case kind.Category() == spec.Composite:
		l.operands(kind.Parts())
	case kind == spec.KindLiteralString:
		l.quoted()
	case kind == spec.KindLiteralContextDependentNumber:
		if t := l.numbers[l.typeID]; !l.giveUp(!t.isType) {
			l.number(t)
		}
	case kind == spec.KindLiteralFloat:
		l.number(numberType{width: 32, float: true, exponentBits: 8})
	case kind == spec.KindLiteralExtInstInteger:
		l.extended()
	case kind == spec.KindLiteralSpecConstantOpInteger:
		l.specConstantOp()
	default:
		l.add(strconv.FormatUint(uint64(l.take()), 10))
	}
}

func (l *line) idOperand(kind spec.Kind) {
	id := l.take()
	l.exact = l.exact && id != 0
	if kind == spec.KindIdResult {
		l.result, l.resultID, l.exact = l.id(id), id, l.exact && !l.defined[id]
		return
	}
	if kind == spec.KindIdResultType {
		l.typeID = id
	}
	l.add(l.id(id))
}

// enumerants prints a value, or the bits of a mask, and then their parameters.
func (l *line) enumerants(kind spec.Kind) {
	values := []uint32{l.rest[0]}
	if mask := l.rest[0]; kind.Category() == spec.BitEnum && mask != 0 {
		for values = nil; mask != 0; mask &= mask - 1 {
			values = append(values, mask&-mask)
		}
	}
	if l.giveUp(slices.ContainsFunc(values, func(v uint32) bool { return kind.Enumerant(v) == nil })) {
		return
	}
	l.take()
	separator := byte(' ')
	for _, v := range values {
		l.text, separator = append(append(l.text, separator), kind.Enumerant(v).Name...), '|'
	}
	for _, v := range values {
		l.operands(kind.Enumerant(v).Parameters)
	}
}

// quoted prints a string. The assembler has no escapes for what would be unsafe on a terminal,
// so such characters get Go's, and the line is no longer exact.
func (l *line) quoted() {
	text, length, ended := scan.String(l.rest)
	l.rest, l.exact = l.rest[length:], l.exact && ended
	if l.in.Op == spec.OpExtInstImport && !importOf(text).accepted() {
		l.exact = false
	}
	l.add(`"`)
	for text != "" {
		r, size := utf8.DecodeRuneInString(text)
		switch {
		case r == '"' || r == '\\':
			l.text = append(l.text, '\\', byte(r))
		case unicode.IsGraphic(r) && (r != utf8.RuneError || size > 1) || r == '\n' || r == '\t' || strings.HasPrefix(text, "\r\n"):
			l.text = append(l.text, text[:size]...)
		default:
			l.text, l.exact = append(l.text, strings.Trim(strconv.Quote(text[:size]), `"`)...), false
		}
		text = text[size:]
	}
	l.text = append(l.text, '"')
}

// An imported set is one that OpExtInstImport named.
type imported struct {
	set         spec.Set
	nonSemantic bool // its instructions take only ids, and may be given by number
	numbersOnly bool // the assembler does not know their names
}

func importOf(name string) imported {
	return imported{spec.Extended(name), strings.HasPrefix(name, "NonSemantic."), strings.HasPrefix(name, "NonSemantic.Debug")}
}

func (i imported) accepted() bool { return i.set != nil || i.nonSemantic }

var anyIDs = []spec.Operand{{Kind: spec.KindIdRef, Count: spec.ZeroOrMore}}

func (l *line) extended() {
	from, number := l.imports[l.in.Word(2)], l.take()
	form := from.set.Lookup(number)
	if form == nil || l.rawID && from.numbersOnly {
		l.add(strconv.FormatUint(uint64(number), 10))
		if !l.giveUp(!from.nonSemantic) {
			l.operands(anyIDs)
		}
		return
	}
	l.add(form.Name)
	l.operands(form.Operands)
	l.exact = l.exact && len(l.rest) == 0
	l.operands(anyIDs)
}

func (l *line) specConstantOp() {
	form := spec.Op(l.rest[0]).Form()
	// Only an operation with a type and a result can be a constant, and that rules out nesting.
	if l.giveUp(form == nil || form.Number != l.rest[0] || len(form.Operands) < 2 ||
		form.Operands[1].Kind != spec.KindIdResult || form.Number == uint32(spec.OpSpecConstantOp)) {
		return
	}
	l.take()
	l.add(strings.TrimPrefix(form.Name, "Op"))
	l.operands(form.Operands[2:])
}
