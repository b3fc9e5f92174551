package algo

import "github.com/gokiln/kiln"

// A role says what a call does with a buffer.
type role int

const (
	input role = iota
	output
	replaceable // an input that may be the very same elements as the output
)

// An argument is the part of a buffer that a call is sure to use.
type argument struct {
	name   string
	role   role
	buffer anyBuffer
}

func as[T any](r role, name string, b *kiln.Buffer[T]) argument {
	return argument{name, r, bufferOf[T]{b}}
}

// anyBuffer hides the type of a buffer's elements. Unlike a view of its bytes, it allocates nothing.
type anyBuffer interface {
	usable(q kiln.Queue, r role) error
	overlap(other anyBuffer) (some, all bool)
	bytes() *kiln.Buffer[byte]
}

type bufferOf[T any] struct{ b *kiln.Buffer[T] }

func (t bufferOf[T]) usable(q kiln.Queue, r role) error {
	if _, err := kiln.View[byte, T](nil); err != nil {
		return err // the elements hold pointers
	}
	if r == output {
		return kiln.Writable(q, t.b)
	}
	return kiln.Readable(q, t.b)
}

func (t bufferOf[T]) overlap(other anyBuffer) (some, all bool) {
	if alike, ok := other.(bufferOf[T]); ok {
		return kiln.Overlap(t.b, alike.b)
	}
	return kiln.Overlap(t.b, other.bytes())
}

func (t bufferOf[T]) bytes() *kiln.Buffer[byte] {
	bytes, _ := kiln.View[byte](t.b) // usable has passed it
	return bytes
}

// admit refuses buffers that the queue cannot use, or that overlap an output, before any work is
// queued. The outputs come first.
func (j *job) admit(args ...argument) {
	for i, a := range args {
		if !j.ok() {
			return
		}
		if err := a.buffer.usable(j.q, a.role); err != nil {
			j.fail("%s: %w", a.name, err)
		}
		for _, out := range args[:i] {
			if out.role != output {
				continue
			}
			switch some, all := a.buffer.overlap(out.buffer); {
			case !some || all && a.role == replaceable:
			case all:
				j.fail("%s is %s, and must be another buffer", out.name, a.name)
			default:
				j.fail("%s overlaps %s", out.name, a.name)
			}
		}
	}
}
