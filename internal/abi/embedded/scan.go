package embedded

import (
	"strings"
	"unicode/utf8"
)

// A Token is a word of Go source.
type Token struct {
	Kind         string // as go/token spells it: "IDENT", "func", "+="
	Text         string // empty for an operator
	Line, Offset int
}

const (
	keywords = " break case chan const continue default defer else fallthrough for func go goto if import" +
		" interface map package range return select struct switch type var "
	longOperators = " <<= >>= &^= ... << >> &^ += -= *= /= %= &= |= ^= && || <- ++ -- == != <= >= := "
	endStatements = " IDENT INT FLOAT IMAG CHAR STRING break continue fallthrough return ++ -- ) ] } "
)

func among(list, word string) bool { return strings.Contains(list, " "+word+" ") }

// scan splits valid Go as go/scanner does, implied semicolons included, in a tenth of its code.
// Of the comments it keeps only those that start with two slashes.
func scan(source string) (tokens []Token) {
	line, mayEnd := 1, false
	for at := len(source) - len(strings.TrimPrefix(source, "\ufeff")); at <= len(source); {
		kind, text := "", "\n"
		if at < len(source) {
			kind, text = firstWord(source[at:])
		}
		newlines := strings.Count(text, "\n")
		t := Token{Kind: kind, Line: line, Offset: at}
		switch {
		case kind == "" && newlines > 0 && mayEnd:
			t.Kind = ";"
		case kind == "STRING":
			t.Text = strings.Join(strings.Split(text, "\r"), "")
		case kind != "" && isWordByte(kind[0]):
			t.Text = text
		}
		if t.Kind != "" {
			tokens = append(tokens, t)
			if t.Kind != "COMMENT" {
				mayEnd = among(endStatements, t.Kind)
			}
		}
		at, line = at+len(text), line+newlines
	}
	return tokens
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

func isWordByte(c byte) bool {
	return isDigit(c) || 'a' <= c|0x20 && c|0x20 <= 'z' || c == '_' || c >= utf8.RuneSelf
}

// firstWord returns the start of s, which is not empty. Space and block comments have no kind.
func firstWord(s string) (kind, text string) {
	through := func(from int, end string) string {
		if n := strings.Index(s[from:], end); n >= 0 {
			return s[:from+n+len(end)]
		}
		return s
	}
	switch c := s[0]; {
	case c <= ' ':
		return "", s[:1]
	case strings.HasPrefix(s, "/*"):
		return "", through(2, "*/")
	case strings.HasPrefix(s, "//"):
		text, _, _ = strings.Cut(s, "\n")
		return "COMMENT", text
	case c == '`':
		return "STRING", through(1, "`")
	case c == '"':
		return "STRING", quoted(s)
	case c == '\'':
		return "CHAR", quoted(s)
	case isDigit(c) || c == '.' && len(s) > 1 && isDigit(s[1]):
		return number(s)
	case isWordByte(c):
		n := 1
		for n < len(s) && isWordByte(s[n]) {
			n++
		}
		if among(keywords, s[:n]) {
			return s[:n], s[:n]
		}
		return "IDENT", s[:n]
	}
	n := min(3, len(s))
	for n > 1 && !among(longOperators, s[:n]) {
		n--
	}
	return s[:n], s[:n]
}

func quoted(s string) string {
	for n := 1; n < len(s); n++ {
		switch s[n] {
		case '\\':
			n++
		case s[0]:
			return s[:n+1]
		}
	}
	return s
}

func number(s string) (kind, text string) {
	kind, exponent := "INT", byte('e')
	if len(s) > 1 && s[0] == '0' && s[1]|0x20 == 'x' {
		exponent = 'p'
	}
	n := 0
	for ; n < len(s); n++ {
		switch c := s[n]; {
		case c == '.' && kind == "INT", c|0x20 == exponent:
			kind = "FLOAT"
		case c == 'i':
			return "IMAG", s[:n+1]
		case !isWordByte(c) && !((c == '+' || c == '-') && s[n-1]|0x20 == exponent):
			return kind, s[:n]
		}
	}
	return kind, s
}
