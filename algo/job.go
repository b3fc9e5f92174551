package algo

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"sync/atomic"
	"weak"

	"github.com/gokiln/kiln"
)

// A form is the shape in which a device runs an algorithm best.
type form int

const (
	chunked form = iota // element kernels that each loop over a chunk, or those of vector.go: for the CPU
	grouped             // group kernels that never wait for each other
	chained             // a group may wait for those before it, which are sure to be running
)

const (
	threads   = 256     // in a group, unless its kernel says otherwise
	chunkSize = 1 << 14 // elements for one index of a chunked kernel
)

// formOf is a variable so that tests can run each form on any device.
var formOf = func(device kiln.DeviceInfo) form {
	switch {
	case device.Driver == "cpu":
		return chunked
	case device.Driver == "cuda", slices.Contains(device.Features, "ordered-groups") && device.SubgroupSize == radix:
		return chained
	}
	return grouped
}

// A job is one call of an algorithm. After its first error it does nothing more.
type job struct {
	name  string
	q     kiln.Queue
	form  form
	lanes int // see vectorLanes
	temps []io.Closer
	room  [2]io.Closer // for the first of those
	last  func() error // if it is set, a step that finish queues
	err   error

	// These are for a function that may be given a count: see admitUpTo.
	count *kiln.Buffer[int] // nil if there is none
	each  kiln.Queue        // q, with the count
	unpad func()            // if it is set, finish calls it after last
}

func start(name string, q kiln.Queue) *job {
	if q == nil || q.Device() == nil {
		return &job{name: name, err: errors.New("the queue is nil")}
	}
	device := infoOf(q)
	j := &job{name: name, q: q, form: formOf(device), lanes: vectorLanes(device), each: q}
	j.temps = j.room[:0]
	return j
}

// latest describes the device of the latest call. Asking each time would copy its features, a tenth of a small call's time.
var latest atomic.Pointer[description]

type description struct {
	device weak.Pointer[kiln.Device]
	info   kiln.DeviceInfo
}

func infoOf(q kiln.Queue) kiln.DeviceInfo {
	device, d := q.Device(), latest.Load()
	if d == nil || d.device.Value() != device {
		d = &description{weak.Make(device), device.Info()}
		latest.Store(d)
	}
	return d.info
}

func (j *job) ok() bool { return j.err == nil }

func (j *job) note(err error) {
	if j.ok() {
		j.err = err
	}
}

// run queues one step, unless the job has failed.
func (j *job) run(step func() error) {
	if j.ok() {
		j.note(step())
	}
}

// fail refuses the arguments.
func (j *job) fail(format string, args ...any) { j.note(fmt.Errorf(format, args...)) }

func (j *job) needLength(name string, length, want int) {
	if length != want {
		j.fail("%s has length %d, and needs %d", name, length, want)
	}
}

// rows returns the rows in a matrix, or 0 if it has another shape.
func (j *job) rows(length, cols int) int {
	switch {
	case cols > 0 && length%cols == 0:
		return length / cols
	case cols != 0 || length != 0:
		j.fail("%d elements do not make rows of %d", length, cols)
	}
	return 0
}

// finish gives back the temporary memory, and returns the job's error.
func (j *job) finish() error {
	if j.last != nil {
		j.run(j.last)
	}
	if j.unpad != nil {
		j.unpad()
	}
	for _, b := range j.temps {
		j.note(b.Close())
	}
	if j.err != nil {
		return kiln.Fail(j.q, fmt.Errorf("algo: %s: %w", j.name, j.err))
	}
	return nil
}

func view[U, T any](j *job, b *kiln.Buffer[T]) *kiln.Buffer[U] {
	if same, ok := any(b).(*kiln.Buffer[U]); ok {
		return same
	}
	v, err := kiln.View[U](b)
	j.note(err)
	return v
}

// temp returns a buffer with any contents, which lasts until the job's work has run.
func temp[T any](j *job, n int) *kiln.Buffer[T] {
	if !j.ok() || n == 0 {
		return nil
	}
	b, err := kiln.Scratch[T](j.q, n)
	j.temps, j.err = append(j.temps, b), err
	return b
}
