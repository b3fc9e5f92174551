package air

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/gokiln/kiln/llvm"
)

// An Error is something in a module that Metal cannot do.
type Error struct{ Place, Message string }

func (e *Error) Error() string {
	if e.Place == "" {
		return e.Message
	}
	return e.Place + ": " + e.Message
}

// Errorf returns an error at an instruction or a global of m, or in m as a whole if at is nil.
func Errorf(m *llvm.Module, at llvm.Value, format string, args ...any) *Error {
	var pos llvm.Pos
	var within string
	switch at := at.(type) {
	case llvm.GlobalValue:
		pos = at.Base().Pos
	case *llvm.Instr:
		pos, within = at.Pos, "in "+Name(at.Block.Func)
		if file := at.Loc.Child("scope").Child("file").Str("filename"); file != "" && at.Loc.Int("line") > 0 {
			within += fmt.Sprintf(" (%s:%d)", Printable(file), at.Loc.Int("line"))
		}
	}
	var place []string
	if m.Source != nil {
		place = append(place, m.Source.Place(pos))
	}
	if within != "" {
		place = append(place, within)
	}
	return &Error{strings.Join(place, ": "), fmt.Sprintf(format, args...)}
}

// Name returns a global's name for a message.
func Name(g llvm.GlobalValue) string { return "@" + Printable(g.Base().Name) }

// Printable quotes text from a module if a terminal would not show it as it is.
func Printable(text string) string {
	if quoted := strconv.Quote(text); len(quoted) != len(text)+2 {
		return quoted
	}
	return text
}
