// Package spell writes names and strings as LLVM's text form spells them.
package spell

import (
	"strconv"
	"strings"
)

// NameChar marks the bytes that a name may hold without quotes.
var NameChar = func() (set [256]bool) {
	for _, c := range []byte("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-$._") {
		set[c] = true
	}
	return set
}()

// Name appends a name, in quotes if it needs them.
func Name(b []byte, name string) []byte {
	plain := name != "" && (name[0] < '0' || name[0] > '9')
	for i := 0; plain && i < len(name); i++ {
		plain = NameChar[name[i]] && name[i] != '$'
	}
	if plain {
		return append(b, name...)
	}
	return Quoted(b, name)
}

// MetadataName appends the name of a metadata kind or list, which takes escapes but no quotes.
func MetadataName(b []byte, name string) []byte {
	for i := range len(name) {
		if c := name[i]; NameChar[c] && (i > 0 || c < '0' || c > '9') {
			b = append(b, c)
		} else {
			b = escape(b, c)
		}
	}
	return b
}

// Quoted appends a string in quotes. The result is printable ASCII.
func Quoted(b []byte, s string) []byte {
	b = append(b, '"')
	for i := range len(s) {
		switch c := s[i]; {
		case c == '\\':
			b = append(b, c, c)
		case c < ' ' || c > '~' || c == '"':
			b = escape(b, c)
		default:
			b = append(b, c)
		}
	}
	return append(b, '"')
}

// Safe returns a name from a user's file in a form fit for a message.
func Safe(name string) string { return string(Name(nil, name)) }

// Line returns text with every control character but the tab replaced, for a terminal.
func Line(text string) string {
	out := []rune(text)
	for i, r := range out {
		if r != '\t' && (r < ' ' || r >= 0x7f && r < 0xa0) {
			out[i] = '?'
		}
	}
	return string(out)
}

func escape(b []byte, c byte) []byte {
	const hex = "0123456789ABCDEF"
	return append(b, '\\', hex[c>>4], hex[c&15])
}

// Unescape undoes the escapes of [Quoted].
func Unescape(s string) string {
	if strings.IndexByte(s, '\\') < 0 {
		return s
	}
	out := make([]byte, 0, len(s))
	for i := 0; i < len(s); i++ {
		c := s[i]
		if c == '\\' && i+1 < len(s) && s[i+1] == '\\' {
			i++
		} else if c == '\\' && i+2 < len(s) {
			if n, err := strconv.ParseUint(s[i+1:i+3], 16, 8); err == nil {
				c, i = byte(n), i+2
			}
		}
		out = append(out, c)
	}
	return string(out)
}
