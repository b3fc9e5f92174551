package variables

import (
	"bufio"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
)

// A Memory holds values, at addresses of type A: the running program's, or those that the compiler computed.
type Memory[A comparable] interface {
	Bytes(at A, size int64) []byte
	// Advance moves by a distance that is given for both an image and the host.
	Advance(at A, image, host int64) A
	Follow(at A, t *Type) Target[A]
}

// A Target is what a reference leads to.
type Target[A comparable] struct {
	Nil      bool
	At       A
	Length   int64 // in elements
	Capacity int64 // of a slice
	Case     int   // of an interface or function value; -1 if the layout does not list it
}

// Fingerprint sums up the value of a variable, and all that it leads to.
func Fingerprint[A comparable](l *Layout, memory Memory[A], at A, typ int) string {
	sum := sha256.New()
	f := fingerprint[A]{Layout: l, memory: memory, out: bufio.NewWriter(sum), seen: map[run[A]]int{}}
	f.queue = []run[A]{{at, typ, 1}}
	for i := 0; i < len(f.queue); i++ {
		f.elements(f.queue[i])
	}
	f.out.Flush()
	return hex.EncodeToString(sum.Sum(nil)[:12])
}

// A run is values of one type that lie side by side.
type run[A comparable] struct {
	at    A
	typ   int
	count int64
}

type fingerprint[A comparable] struct {
	*Layout
	memory Memory[A]
	out    *bufio.Writer
	queue  []run[A]
	seen   map[run[A]]int // places in the queue
}

func (f *fingerprint[A]) elements(r run[A]) {
	t := &f.Types[r.typ]
	switch {
	case t.Size == 0 || r.count == 0:
	case t.Kind == Bytes:
		f.out.Write(f.memory.Bytes(r.at, t.Size*r.count))
	default:
		for i := range r.count {
			f.value(f.memory.Advance(r.at, i*t.Size, i*t.HostSize), t)
		}
	}
}

func (f *fingerprint[A]) value(at A, t *Type) {
	switch t.Kind {
	case Unread:
	case Array:
		f.elements(run[A]{at, t.Elem, t.Count})
	case Struct:
		for _, field := range t.Fields {
			f.elements(run[A]{f.memory.Advance(at, field.Offset, field.HostOffset), field.Type, 1})
		}
	default:
		f.reference(f.memory.Follow(at, t), t)
	}
}

func (f *fingerprint[A]) reference(to Target[A], t *Type) {
	fmt.Fprintln(f.out, to.Nil && t.Kind != String, to.Length, to.Case)
	if t.Spare {
		fmt.Fprintln(f.out, to.Capacity)
		to.Length = to.Capacity
	}
	switch {
	case to.Nil || to.Case < 0 || t.Kind == Function || t.Kind == Opaque:
	case t.Kind == String:
		f.elements(run[A]{to.At, t.Elem, to.Length})
	case t.Kind == Interface || t.Kind == Any:
		f.elements(run[A]{to.At, f.Dynamic[to.Case].Type, 1})
	case f.Types[t.Elem].Size > 0 && to.Length > 0:
		r := run[A]{to.At, t.Elem, to.Length}
		if _, ok := f.seen[r]; !ok {
			f.seen[r] = len(f.queue)
			f.queue = append(f.queue, r)
		}
		fmt.Fprintln(f.out, f.seen[r])
	}
}
