package text

import (
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/gokiln/kiln/llvm"
	"github.com/gokiln/kiln/llvm/internal/spell"
)

// A kind is the class of a token. Punctuation stands for itself.
type kind uint8

const (
	tEOF      kind = iota
	tWord          // keyword
	tLabel         // name:
	tLabelID       // 1:
	tInt           // 1, -1, u0x1
	tFloat         // 1.0, 0x3FF0000000000000
	tString        // "text"
	tLocal         // %name
	tLocalID       // %1
	tGlobal        // @name
	tGlobalID      // @1
	tMeta          // !name
	tMetaID        // !1
	tGroup         // #1
	tRecord        // #dbg_value
	tComdat        // $name
	tSummary       // ^1
	tEllipsis      // ...
)

type token struct {
	kind kind
	id   uint32 // of the kinds that are numbers
	pos  llvm.Pos
	text string // without sigil, quotes or escapes
}

type lexer struct {
	source  *llvm.Source
	src     string
	at      int // where the current token ends
	prevEnd int // where the one before it ends
	tok     token
}

func isDigit(c byte) bool { return c-'0' < 10 }

func isHex(c byte) bool { return isDigit(c) || (c|0x20)-'a' < 6 }

func (l *lexer) byteAt(i int) byte {
	if i < len(l.src) {
		return l.src[i]
	}
	return 0
}

func (l *lexer) nameEnd(i int) int {
	src := l.src
	for i < len(src) && spell.NameChar[src[i]] {
		i++
	}
	return i
}

func (l *lexer) digitsEnd(i int) int {
	src := l.src
	for i < len(src) && isDigit(src[i]) {
		i++
	}
	return i
}

func (l *lexer) skipSpace(i int) int {
	for src := l.src; i < len(src); i++ {
		switch src[i] {
		case ' ', '\n', '\t', '\r', 0:
		case ';':
			for i+1 < len(src) && src[i+1] != '\n' && src[i+1] != '\r' {
				i++
			}
		case '/':
			if l.byteAt(i+1) != '*' {
				return i
			}
			end := strings.Index(src[i+2:], "*/")
			if end < 0 {
				l.failAt(llvm.Pos(i+1), "unterminated comment")
			}
			i += end + 3
		default:
			return i
		}
	}
	return i
}

func (l *lexer) emit(k kind, text string, end int) { l.tok.kind, l.tok.text, l.at = k, text, end }

// next moves to the following token.
func (l *lexer) next() {
	l.prevEnd = l.at
	i := l.skipSpace(l.at)
	l.tok.pos = llvm.Pos(i + 1)
	if i >= len(l.src) {
		l.emit(tEOF, "", i)
		return
	}
	switch c := l.src[i]; c {
	case ',', '=', '(', ')', '[', ']', '{', '}', '<', '>', '*', '|', ':':
		l.emit(kind(c), "", i+1)
	case '%':
		l.variable(i+1, tLocal, tLocalID)
	case '@':
		l.variable(i+1, tGlobal, tGlobalID)
	case '!':
		l.exclamation(i + 1)
	case '^':
		l.number(i+1, tSummary)
	case '#':
		if end := l.nameEnd(i + 1); isDigit(l.byteAt(i + 1)) {
			l.number(i+1, tGroup)
		} else {
			l.emit(tRecord, l.src[i:end], end)
		}
	case '"':
		l.quoted(i, tString)
		if l.byteAt(l.at) == ':' {
			l.refuseNUL()
			l.emit(tLabel, l.tok.text, l.at+1)
		}
	default:
		l.bare(i)
	}
}

func (l *lexer) number(i int, k kind) {
	n, end := uint64(0), i
	for ; isDigit(l.byteAt(end)); end++ {
		n = n*10 + uint64(l.src[end]-'0')
		if n >= 1<<32 {
			l.fail("invalid value number (too large)")
		}
	}
	if end == i {
		l.fail("expected a number")
	}
	l.tok.id = uint32(n)
	l.emit(k, l.src[i:end], end)
}

func (l *lexer) variable(i int, named, numbered kind) {
	switch c := l.byteAt(i); {
	case isDigit(c):
		l.number(i, numbered)
	case c == '"':
		l.quoted(i, named)
		l.refuseNUL()
	case spell.NameChar[c]:
		end := l.nameEnd(i)
		l.emit(named, l.src[i:end], end)
	default:
		l.fail("expected a name")
	}
}

func (l *lexer) refuseNUL() {
	if strings.IndexByte(l.tok.text, 0) >= 0 {
		l.fail("NUL character is not allowed in names")
	}
}

func (l *lexer) exclamation(i int) {
	if isDigit(l.byteAt(i)) {
		l.number(i, tMetaID)
		return
	}
	end := l.nameEnd(i)
	for l.byteAt(end) == '\\' {
		end = l.nameEnd(end + 1)
	}
	if end > i {
		l.emit(tMeta, spell.Unescape(l.src[i:end]), end)
	} else if after := l.skipSpace(i); isDigit(l.byteAt(after)) {
		l.number(after, tMetaID)
	} else {
		l.emit('!', "", i)
	}
}

func (l *lexer) quoted(i int, k kind) {
	n := strings.IndexByte(l.src[i+1:], '"')
	if n < 0 {
		l.fail("end of file in string constant")
	}
	l.emit(k, spell.Unescape(strings.ReplaceAll(l.src[i+1:i+1+n], "\r\n", "\n")), i+n+2)
}

// bare reads a token that has no sigil: a label, a keyword, a number or a comdat.
func (l *lexer) bare(i int) {
	c, end := l.src[i], l.nameEnd(i)
	text := l.src[i:end]
	switch {
	case end > i && l.byteAt(end) == ':':
		if l.digitsEnd(i) == end {
			l.number(i, tLabelID)
			l.at++
		} else {
			l.emit(tLabel, text, end+1)
		}
	case isDigit(c) || (c == '-' || c == '+') && isDigit(l.byteAt(i+1)):
		l.literal(i)
	case c == '$':
		l.variable(i+1, tComdat, tComdat)
	case strings.HasPrefix(text, "..."):
		l.emit(tEllipsis, "", i+3)
	case (c|0x20)-'a' >= 26 && c != '_':
		_, size := utf8.DecodeRuneInString(l.src[i:])
		l.fail("unexpected character %+q", l.src[i:i+size])
	case len(text) > 3 && (c == 'u' || c == 's') && text[1:3] == "0x":
		l.emit(tInt, text, end)
	default:
		l.emit(tWord, text, end)
	}
}

func (l *lexer) literal(i int) {
	end := l.digitsEnd(i + 1)
	switch {
	case l.src[i:end] == "0" && l.byteAt(end) == 'x':
		end++
		if strings.IndexByte("KLMHR", l.byteAt(end)) >= 0 {
			end++
		}
		for isHex(l.byteAt(end)) {
			end++
		}
	case l.byteAt(end) == '.':
		end = l.digitsEnd(end + 1)
		if exp := end + 1; l.byteAt(end)|0x20 == 'e' {
			if c := l.byteAt(exp); c == '-' || c == '+' {
				exp++
			}
			if isDigit(l.byteAt(exp)) {
				end = l.digitsEnd(exp)
			}
		}
	case l.src[i] == '+':
		l.fail("an integer cannot begin with '+'")
	default:
		l.emit(tInt, l.src[i:end], end)
		return
	}
	l.emit(tFloat, l.src[i:end], end)
}

// take returns the current token and moves on.
func (l *lexer) take() token {
	tok := l.tok
	l.next()
	return tok
}

func (l *lexer) eat(k kind) bool {
	if l.tok.kind != k {
		return false
	}
	l.next()
	return true
}

func (l *lexer) isWord(word string) bool { return l.tok.kind == tWord && l.tok.text == word }

func (l *lexer) eatWord(word string) bool { return l.isWord(word) && l.eat(tWord) }

func (l *lexer) expect(punctuation kind) {
	if !l.eat(punctuation) {
		l.fail("expected '%c'", punctuation)
	}
}

func (l *lexer) expectWord(word string) {
	if !l.eatWord(word) {
		l.fail("expected '%s'", word)
	}
}

func (l *lexer) str() string {
	if l.tok.kind != tString {
		l.fail("expected string constant")
	}
	return l.take().text
}

// unsigned reads an integer of at most limit. What names it in a message.
func (l *lexer) unsigned(what string, limit uint64) uint64 {
	text, base := l.tok.text, 10
	if l.tok.kind != tInt || text[0] == '-' || text[0] == 's' {
		l.fail("expected unsigned integer")
	}
	if text[0] == 'u' {
		text, base = text[3:], 16
	}
	n, err := strconv.ParseUint(text, base, 64)
	if err != nil || n > limit {
		l.fail("value for '%s' too large, limit is %d", what, limit)
	}
	l.next()
	return n
}

// list reads items, separated by commas, up to and including the closing token.
func (l *lexer) list(closing kind, item func()) {
	if l.eat(closing) {
		return
	}
	item()
	for l.eat(',') {
		item()
	}
	l.expect(closing)
}

// keyword reads the word of one of the values from first to last, if it is there.
func keyword[T interface {
	~uint8
	String() string
}](l *lexer, first, last T) (T, bool) {
	if l.tok.kind == tWord {
		for v := first; v <= last; v++ {
			if v.String() == l.tok.text {
				l.next()
				return v, true
			}
		}
	}
	return 0, false
}
