package grad

import (
	"fmt"

	"github.com/gokiln/kiln/ir"
)

// An Error is a place in a kernel through which the loss depends on an input, and that has no derivative.
type Error struct {
	Kernel string
	Pos    *ir.Pos // with the calls that led there; nil if the kernel names no source
	Reason string
}

// Error returns the place, the kernel and the reason.
func (e *Error) Error() string {
	text := fmt.Sprintf("kernel %s has no gradient: %s", e.Kernel, e.Reason)
	if e.Pos != nil {
		text = fmt.Sprintf("%s:%d: %s", e.Pos.File, e.Pos.Line, text)
	}
	for pos := e.Pos; pos != nil && pos.Caller != nil; pos = pos.Caller {
		text += fmt.Sprintf("\n\t%s is called at %s:%d", pos.Func, pos.Caller.File, pos.Caller.Line)
	}
	return text
}
