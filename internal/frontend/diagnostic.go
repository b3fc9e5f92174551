package frontend

import (
	"cmp"
	"errors"
	"fmt"
	"go/token"
	"slices"
	"strings"

	"github.com/gokiln/kiln/internal/frontend/source"
	"github.com/gokiln/kiln/internal/frontend/translate"
	"github.com/gokiln/kiln/ir"
)

// maxChain is how many calls a message shows: the innermost, and the one in the kernel.
const maxChain = 12

// A Diagnostic is an error or a warning at a place in the user's source.
type Diagnostic struct {
	Pos     token.Position
	Message string
	Advice  string // what to write instead
	Chain   []Call // from the place out to the kernel
}

// A Call is one step on the way from a kernel to a diagnostic.
type Call struct {
	Callee, Caller string
	Pos            token.Position
}

func (d *Diagnostic) Error() string {
	if d.Pos.IsValid() {
		return fmt.Sprintf("%s: %s", shorten(d.Pos), d.Text())
	}
	return d.Text()
}

// Text is the diagnostic without its place.
func (d *Diagnostic) Text() string {
	var out strings.Builder
	out.WriteString(d.Message)
	if d.Advice != "" {
		out.WriteString("; " + d.Advice)
	}
	for i, c := range d.Chain {
		if i < maxChain-1 || i == len(d.Chain)-1 {
			fmt.Fprintf(&out, "\n\t%s is called by %s at %s", c.Callee, c.Caller, shorten(c.Pos))
		} else if i == maxChain-1 {
			out.WriteString("\n\t...")
		}
	}
	return out.String()
}

func shorten(pos token.Position) token.Position {
	pos.Filename = source.ShortPath(pos.Filename)
	return pos
}

func (p *Package) fail(pos token.Pos, message, advice string) {
	p.Errors = append(p.Errors, &Diagnostic{Pos: p.Fset.Position(pos), Message: message, Advice: advice})
}

func (p *Package) refusal(r translate.Refusal) *Diagnostic {
	d := &Diagnostic{Pos: p.Fset.Position(r.Pos), Message: r.Message, Advice: r.Advice}
	for _, c := range r.Chain {
		d.Chain = append(d.Chain, Call{c.Callee, c.Caller, p.Fset.Position(c.Pos)})
	}
	return d
}

// tidy sorts by place, and keeps one of what several kernels or instances met at the same place.
func tidy(list []*Diagnostic) []*Diagnostic {
	slices.SortStableFunc(list, func(a, b *Diagnostic) int {
		return cmp.Or(strings.Compare(a.Pos.Filename, b.Pos.Filename), a.Pos.Line-b.Pos.Line, a.Pos.Column-b.Pos.Column)
	})
	return slices.CompactFunc(list, func(a, b *Diagnostic) bool {
		return a.Pos.Filename == b.Pos.Filename && a.Pos.Line == b.Pos.Line && a.Message == b.Message
	})
}

// Diagnose gives the errors of later stages their places on disk.
func (p *Package) Diagnose(err error) (list []*Diagnostic) {
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		for _, one := range joined.Unwrap() {
			list = append(list, p.Diagnose(one)...)
		}
		return tidy(list)
	}
	placed, ok := errors.AsType[*ir.Error](err)
	if !ok || placed.Pos == nil {
		return []*Diagnostic{{Message: err.Error()}}
	}
	d := &Diagnostic{Pos: p.position(placed.Pos), Message: placed.Message}
	for at := placed.Pos; at.Caller != nil; at = at.Caller {
		d.Chain = append(d.Chain, Call{at.Func, at.Caller.Func, p.position(at.Caller)})
	}
	return []*Diagnostic{d}
}

func (p *Package) position(at *ir.Pos) token.Position {
	return token.Position{Filename: p.program.OnDisk(at.File), Line: at.Line, Column: at.Col}
}
