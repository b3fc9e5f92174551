package grad

import (
	"fmt"
	"path"
	"strings"

	"github.com/gokiln/kiln/internal/runtime/host"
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

// A site is the calls that put a step on a tape.
type site []uintptr

// locate returns the user's line, or nil, and the function of package algo that it calls, if it calls one.
func (s site) locate() (pos *ir.Pos, function string) {
	frames := host.UserFrames(s)
	own := host.OwnFrame(frames)
	if own == nil {
		return nil, ""
	}
	for i := 0; &frames[i] != own; i++ {
		function = path.Base(strings.TrimSuffix(frames[i].Function, "[...]"))
	}
	return &ir.Pos{File: own.File, Line: own.Line}, function
}

// wrap puts the user's line before an error.
func (s site) wrap(err error) error { return siteError{&s, err} }

// A siteError looks its line up only when it is shown. Most are never shown, since the loss does not depend on their buffers.
type siteError struct {
	site *site // a pointer, so that errors can be compared
	err  error
}

func (e siteError) Error() string {
	if pos, _ := e.site.locate(); pos != nil {
		return fmt.Sprintf("%s:%d: %v", pos.File, pos.Line, e.err)
	}
	return e.err.Error()
}

func (e siteError) Unwrap() error { return e.err }
