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
	name  string
	role  role
	bytes *kiln.Buffer[byte]
	err   error
}

func as[T any](r role, name string, b *kiln.Buffer[T]) argument {
	bytes, err := kiln.View[byte](b)
	return argument{name, r, bytes, err}
}

func (a argument) usableOn(q kiln.Queue) error {
	switch {
	case a.err != nil:
		return a.err
	case a.role == output:
		return kiln.Writable(q, a.bytes)
	}
	return kiln.Readable(q, a.bytes)
}

// admit refuses buffers that the queue cannot use, or that overlap an output, before any work is
// queued. The outputs come first.
func (j *job) admit(args ...argument) {
	for i, a := range args {
		if !j.ok() {
			return
		}
		if err := a.usableOn(j.q); err != nil {
			j.fail("%s: %w", a.name, err)
		}
		for _, out := range args[:i] {
			switch some, all := kiln.Overlap(out.bytes, a.bytes); {
			case out.role != output || !some || all && a.role == replaceable:
			case all:
				j.fail("%s is %s, and must be another buffer", out.name, a.name)
			default:
				j.fail("%s overlaps %s", out.name, a.name)
			}
		}
	}
}
