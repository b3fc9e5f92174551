package kiln

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gokiln/kiln/internal/runtime/host"
)

// A Plan is how a graph runs, in order.
type Plan []Stage

// A Stage is one launch, transfer or loop that a graph runs.
type Stage struct {
	// Steps names what was recorded: several kernels if they are fused, or one kernel,
	// or one of "[write]", "[copy]", "[clear]" and "[while]".
	Steps     []string
	Why       string   // it is not fused with the stage before, if both are kernels
	Unwritten []string // the parameters, as "Kernel.name", whose scratch memory is never stored to
	Beside    bool     // it may run at the same time as the stage before
	Body      Plan     // of a loop
}

// Plan says which of g's kernels are fused, and why the others are not. It is nil once g is closed.
func (g *Graph) Plan() Plan { return planOf(g.recording().Stages()) }

func planOf(stages []*host.Stage) (plan Plan) {
	for _, s := range stages {
		plan = append(plan, Stage{s.Names(), s.Why, slices.Clone(s.Unwritten), s.Beside, planOf(s.Body)})
	}
	return plan
}

// String returns a line for each stage, with further lines for its reasons.
func (p Plan) String() string {
	var out strings.Builder
	p.write(&out, "")
	return out.String()
}

func (p Plan) write(out *strings.Builder, indent string) {
	for _, s := range p {
		fmt.Fprintf(out, "%s%s\n", indent, host.JoinNames(s.Steps))
		if s.Why != "" {
			fmt.Fprintf(out, "%s    not fused with the stage before: %s\n", indent, s.Why)
		}
		if s.Beside {
			fmt.Fprintf(out, "%s    may run beside the stage before\n", indent)
		}
		if len(s.Unwritten) > 0 {
			fmt.Fprintf(out, "%s    never stored: %s\n", indent, strings.Join(s.Unwritten, ", "))
		}
		s.Body.write(out, indent+"    ")
	}
}

// Filled promises that the latest launch on q stores each element of b exactly once, through a parameter that is just b.
// A graph can then do the element kernels that follow a group kernel at those stores, as it does after the products of
// package algo. Nothing checks the promise: if it is false, those kernels skip or repeat indices.
// Unless q is recording, Filled does nothing.
func Filled[T any](q Queue, b *Buffer[T]) { host.Filled(q, b.inner()) }
