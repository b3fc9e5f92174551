// Package format holds what package fmt does with one number or string, written as kernel code.
// The front end reads the format and takes the operands apart, and compiles these from their source.
package format

import (
	"strconv"
	"unicode/utf8"
)

// A Spec is one verb of a format, with its flags.
type Spec struct {
	Verb                            byte
	Plus, Minus, Sharp, Space, Zero bool
	Width, Precision                int // the precision is -1 if there is none
}

// Text adds some text as it is.
func Text(out *[]byte, text string) { *out = append(*out, text...) }

// insert puts n copies of a byte before the one at an index.
func insert(out *[]byte, at, n int, filler byte) {
	if n <= 0 {
		return
	}
	grown := append(*out, make([]byte, n)...)
	copy(grown[at+n:], grown[at:])
	for i := range n {
		grown[at+i] = filler
	}
	*out = grown
}

// pad widens what has been added since start.
func pad(out *[]byte, start, width int, left, zeros bool) {
	if width == 0 {
		return
	}
	at, filler := start, byte(' ')
	if left {
		at = len(*out)
	} else if zeros {
		filler = '0'
	}
	insert(out, at, width-utf8.RuneCount((*out)[start:]), filler)
}

// Word adds text that has a width but no precision, such as "true" or "<nil>".
func Word(out *[]byte, text string, s Spec) {
	start := len(*out)
	Text(out, text)
	pad(out, start, s.Width, s.Minus, s.Zero)
}

// Bool does the verbs t and v.
func Bool(out *[]byte, b bool, s Spec) { Word(out, strconv.FormatBool(b), s) }

// String does the verbs s, v, q, x and X. The last two take no flags but for the width's.
func String(out *[]byte, text string, s Spec) {
	start := len(*out)
	if s.Verb == 'x' || s.Verb == 'X' {
		if s.Precision >= 0 {
			text = text[:min(len(text), s.Precision)]
		}
		for i := range len(text) {
			*out = append(*out, digit(text[i]>>4, s.Verb), digit(text[i]&15, s.Verb))
		}
		pad(out, start, s.Width, s.Minus, s.Zero)
		return
	}
	if s.Precision >= 0 {
		text = firstRunes(text, s.Precision)
	}
	switch {
	case s.Verb != 'q':
		Text(out, text)
	case s.Plus:
		*out = strconv.AppendQuoteToASCII(*out, text)
	default:
		*out = strconv.AppendQuote(*out, text)
	}
	pad(out, start, s.Width, s.Minus, s.Zero)
}

func firstRunes(text string, n int) string {
	for i := range text {
		if n == 0 {
			return text[:i]
		}
		n--
	}
	return text
}

func digit(value, verb byte) byte {
	switch {
	case value < 10:
		return '0' + value
	case verb == 'X':
		return 'A' - 10 + value
	}
	return 'a' - 10 + value
}

// Rune does the verbs c and q for an integer.
func Rune(out *[]byte, bits uint64, s Spec) {
	start, r := len(*out), rune(bits)
	if bits > utf8.MaxRune {
		r = utf8.RuneError
	}
	switch {
	case s.Verb == 'c':
		*out = utf8.AppendRune(*out, r)
	case s.Plus:
		*out = strconv.AppendQuoteRuneToASCII(*out, r)
	default:
		*out = strconv.AppendQuoteRune(*out, r)
	}
	pad(out, start, s.Width, s.Minus, s.Zero)
}

// sign adds a number's sign, if it is to have one.
func sign(out *[]byte, negative bool, s Spec) {
	if !negative && !s.Plus && !s.Space {
		return
	}
	mark := byte(' ')
	if negative {
		mark = '-'
	} else if s.Plus {
		mark = '+'
	}
	*out = append(*out, mark)
}

// Integer does the verbs d, v, b, o, x and X.
func Integer(out *[]byte, bits uint64, signed bool, s Spec) {
	start, negative := len(*out), signed && int64(bits) < 0
	if s.Precision == 0 && bits == 0 {
		pad(out, start, s.Width, s.Minus, false)
		return
	}
	if negative {
		bits = -bits
	}
	sign(out, negative, s)
	least := s.Precision
	if least < 0 && s.Zero && !s.Minus {
		least = s.Width - (len(*out) - start)
	}
	base := uint64(10)
	switch s.Verb {
	case 'b':
		base = 2
	case 'o':
		base = 8
	case 'x', 'X':
		base = 16
	}
	count := 0
	for rest := bits; rest > 0; rest /= base {
		count++
	}
	if s.Sharp && base == 8 {
		count++
	} else if s.Sharp && base != 10 {
		*out = append(*out, '0', s.Verb)
	}
	for range max(count, least, 1) {
		*out = append(*out, '0')
	}
	for i := len(*out) - 1; bits > 0; i, bits = i-1, bits/base {
		(*out)[i] = digit(byte(bits%base), s.Verb)
	}
	pad(out, start, s.Width, s.Minus, false)
}

// Float does the verbs v, e, E, f, F, g and G, for a float of so many bits.
func Float(out *[]byte, x float64, bits int, s Spec) {
	verb, precision := s.Verb, s.Precision
	switch verb {
	case 'v':
		verb = 'g'
	case 'F':
		verb = 'f'
	}
	if precision < 0 && verb != 'g' && verb != 'G' {
		precision = 6
	}
	var room [32]byte
	digits := strconv.AppendFloat(room[:0], x, verb, precision, bits)
	start, first, finite := len(*out), digits[0], x-x == 0
	if first == '-' || first == '+' {
		digits = digits[1:]
	}
	s.Plus = s.Plus || first == '+' && !s.Space
	sign(out, first == '-', s)
	afterSign := len(*out)
	*out = append(*out, digits...)
	if s.Zero && !s.Minus && finite {
		insert(out, afterSign, s.Width-(len(*out)-start), '0')
	} else {
		pad(out, start, s.Width, s.Minus, false)
	}
}
