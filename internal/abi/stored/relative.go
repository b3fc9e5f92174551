package stored

import (
	"bytes"
	"strconv"
)

// relative returns IR text with each value's number, and each place's, counted back from the highest
// so far, and with no indentation:
//
//	%7: i64 = add %5, %6 at "":3:0        %-1: i64 = add %2, %1 at "":-1:0
//	%8: i64 = mul %7, %7 at "":3:0        %-1: i64 = mul %1, %1 at "":0:0
//
// Every inlined copy of a function then reads the same, which halves the size of an archive.
func relative(text []byte) []byte {
	return renumber(text, func(n, highest int) (written, meant int) { return highest - n, n })
}

// absolute undoes relative, but for the indentation.
func absolute(text []byte) []byte {
	return renumber(text, func(n, highest int) (written, meant int) { return highest - n, highest - n })
}

// renumber copies text, and has convert say what to write for each number, and which value or place is meant.
func renumber(text []byte, convert func(n, highest int) (written, meant int)) []byte {
	out := make([]byte, 0, len(text)+len(text)/4)
	number := func(highest *int) {
		rest := bytes.TrimLeft(text, "-0123456789")
		if len(rest) == len(text) {
			return // a name
		}
		n, _ := strconv.Atoi(string(text[:len(text)-len(rest)]))
		written, meant := convert(n, *highest)
		out, text = strconv.AppendInt(out, int64(written), 10), rest
		*highest = max(*highest, meant)
	}
	var values, places int
	quoted := false
	for len(text) > 0 {
		c := text[0]
		text = text[1:]
		if c != '\t' {
			out = append(out, c)
		}
		switch {
		case c == '"':
			quoted = !quoted
		case quoted && c == '\\' && len(text) > 0:
			out, text = append(out, text[0]), text[1:]
		case quoted:
		case c == '%':
			number(&values)
		case c == ':' && bytes.HasSuffix(out, []byte(`"":`)):
			number(&places)
		}
	}
	return out
}
