package algo

import (
	"github.com/gokiln/kiln"
	"github.com/gokiln/kiln/internal/host"
)

// A role says what a call does with a buffer.
type role int

const (
	input role = iota
	output
	replaceable // an input that may be the very same elements as the output
)

// An argument is one of a call's buffers. The call is sure to use its first n elements.
type argument struct {
	name string
	view *host.View
	n    int
	role role
}

func as[T any](r role, name string, b *kiln.Buffer[T]) argument {
	if b == nil {
		return argument{}
	}
	return argument{name, host.ViewOf(b), b.Len(), r}
}

// admit refuses buffers that the queue cannot use, or that overlap an output, before any work is
// queued. The outputs come first.
func (j *job) admit(args ...argument) {
	for i, a := range args {
		if !j.ok() {
			return
		}
		if err := host.QueueOf(j.q).Admit(a.view, a.role == output); err != nil {
			j.fail("%s: %w", a.name, err)
		}
		for _, out := range args[:i] {
			switch some, all := host.Overlap(out.view, out.n, a.view, a.n); {
			case out.role != output || !some || all && a.role == replaceable:
			case all:
				j.fail("%s is %s, and must be another buffer", out.name, a.name)
			default:
				j.fail("%s overlaps %s", out.name, a.name)
			}
		}
	}
}
