package text

import (
	"fmt"
	"strings"

	"github.com/gokiln/kiln/llvm"
	"github.com/gokiln/kiln/llvm/internal/spell"
)

// An Error is a mistake in LLVM text.
type Error struct {
	File      string
	Line, Col int // from 1, in bytes; 0 if the mistake has no one place
	Message   string
	Text      string // the offending line
	pos       llvm.Pos
}

// Error returns the place and the message, then the line with a caret under the place.
func (e *Error) Error() string {
	if e.Line == 0 {
		return e.File + ": " + e.Message
	}
	const reach = 100 // of a long line, only this much on each side is shown
	at := min(e.Col-1, len(e.Text))
	before, after := e.Text[:at], e.Text[at:]
	if len(before) > reach {
		before = "..." + before[at-reach:]
	}
	if len(after) > reach {
		after = after[:reach] + "..."
	}
	before = spell.Line(before)
	indent := strings.Map(func(r rune) rune {
		if r == '\t' {
			return r
		}
		return ' '
	}, before)
	return fmt.Sprintf("%s:%d:%d: %s\n%s%s\n%s^", e.File, e.Line, e.Col, e.Message, before, spell.Line(after), indent)
}

// failAt abandons the parse; Parse recovers.
func (l *lexer) failAt(pos llvm.Pos, format string, args ...any) {
	e := &Error{File: l.source.Name, Message: fmt.Sprintf(format, args...), pos: pos}
	e.Line, e.Col, e.Text = l.source.Locate(pos)
	panic(e)
}

func (l *lexer) fail(format string, args ...any) { l.failAt(l.tok.pos, format, args...) }

func (l *lexer) check(pos llvm.Pos, err error) {
	if err != nil {
		l.failAt(pos, "%v", err)
	}
}

// spelled returns a name or number token as the source has it.
func (t token) spelled() string {
	switch t.kind {
	case tLocal, tLabel:
		return "%" + spell.Safe(t.text)
	case tLocalID, tLabelID:
		return "%" + t.text
	case tGlobal:
		return "@" + spell.Safe(t.text)
	case tGlobalID:
		return "@" + t.text
	case tComdat:
		return "$" + spell.Safe(t.text)
	}
	return "!" + string(spell.MetadataName(nil, t.text))
}
