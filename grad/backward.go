package grad

import (
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/gokiln/kiln"
	"github.com/gokiln/kiln/internal/runtime/host"
)

// A Target names an input, and the buffer for the gradient by it.
type Target struct {
	dx, x Buffer
	bytes *kiln.Buffer[byte] // of dx
	err   error
}

// Into asks for the gradient by x, in dx, which must be as long. Fields that are not floats get zero.
func Into[T any](dx, x *kiln.Buffer[T]) Target {
	bytes, err := kiln.View[byte](dx)
	return Target{Of(dx), Of(x), bytes, err}
}

// A Buffer is a *[kiln.Buffer] of any type.
type Buffer struct {
	span
	view   *host.View
	elem   reflect.Type
	layout layout // from its first byte
}

// Of returns b as a Buffer.
func Of[T any](b *kiln.Buffer[T]) Buffer {
	of := Buffer{elem: reflect.TypeFor[T]()}
	if b.Len() > 0 {
		of.view, of.layout = host.ViewOf(b), layoutOfType(of.elem)
		of.span = spanOf(host.UseOf(of.view))
	}
	return of
}

// floats returns the layout from the allocation's first byte.
func (b Buffer) floats() layout { return b.layout.shifted(b.lo) }

// Backward queues the gradient of the one float in loss, as the tape left it, by what each input held when the tape began.
// It uses the queue that the tape was recorded on, and does not wait. It may be called again, for the same loss or another.
//
// If the loss depends on an input in a way that has no derivative, the error names the line, and nothing has been queued.
func Backward[T any](tape *Tape, loss *kiln.Buffer[T], targets ...Target) error {
	if tape == nil || tape.queue == nil {
		return errors.New("grad: backward: the tape is not one that Record returned")
	}
	tape.mu.Lock()
	defer tape.mu.Unlock()
	if err := tape.backward(Of(loss), targets); err != nil {
		return kiln.Fail(tape.queue, fmt.Errorf("grad: backward: %w", err))
	}
	return nil
}

// A step is one launch, transfer or call on a tape.
type step interface {
	// spread notes what varies with the inputs after the step. It returns the step for this gradient, or nil if nothing of it varies.
	spread(varying) reversal
}

// A reversal is a step for one gradient.
type reversal interface {
	// plan notes what the loss depends on before the step, and reports whether the step has anything to do.
	plan(*Pass) (bool, error)
	run(*Pass)
}

// varying says which bytes depend on the inputs.
type varying struct{ segments[variation] }

// A variation is floats that have derivatives, or else the reason why some bytes have none.
type variation struct {
	floats layout // from the allocation's first byte
	lost   error
}

// lost returns why a span's contents have no derivative if they are taken to have a layout, or nil.
func (v varying) lost(s span, floats layout) error {
	for _, part := range v.in(s) {
		switch {
		case part.about.lost != nil:
			return part.about.lost
		case part.about.floats != floats || floats.splits(part.lo) || floats.splits(part.hi):
			return errOtherType
		}
	}
	return nil
}

var errOtherType = errors.New("floats that depend on the inputs are used as another type, or cut in two, through kiln.View")

func (t *Tape) backward(loss Buffer, targets []Target) error {
	if err := t.check(loss, targets); err != nil {
		return err
	}
	v := varying{segments[variation]{}}
	for _, target := range targets {
		v.add(target.x.span, variation{floats: target.x.floats()})
	}
	var reversals []reversal
	for _, s := range t.steps {
		if r := s.spread(v); r != nil {
			reversals = append(reversals, r)
		}
	}
	if err := v.lost(loss.span, loss.floats()); err != nil {
		return err
	}

	p := &Pass{tape: t, needed: segments[struct{}]{}, shadows: map[*host.Allocation]*shadow{}, spread: 1}
	p.need(loss.span, loss.layout)
	slices.Reverse(reversals)
	reversals, err := p.planAll(reversals, targets)
	if err != nil {
		return err
	}
	return p.runAll(loss, reversals, targets)
}

func (t *Tape) check(loss Buffer, targets []Target) error {
	switch floats := floatsIn(loss.elem, 0); {
	case t.closed:
		return errClosed
	case host.Len(loss.view) != 1 || len(floats) != 1 || floats[0].Type.Size() != int(loss.elem.Size()):
		return fmt.Errorf("the loss must be one float, and is %d of %v; Slice picks one, and algo.Sum adds up", host.Len(loss.view), loss.elem)
	case host.DeviceOf(loss.view) != host.QueueOf(t.queue).Device():
		return errors.New("the loss belongs to another device")
	case !t.written.has(loss.span):
		return errors.New("nothing on the tape writes the loss")
	case t.UndoLimit < 0 || t.UndoLimit > maxUndoLimit:
		return fmt.Errorf("the tape's UndoLimit is %d, and must be from 0 to %d", t.UndoLimit, maxUndoLimit)
	}
	for i, target := range targets {
		if err := t.checkTarget(target, targets[:i]); err != nil {
			return fmt.Errorf("target %d: %w", i+1, err)
		}
	}
	return nil
}

func (t *Tape) checkTarget(target Target, before []Target) error {
	dx, x := target.dx, target.x
	switch {
	case x.elem == nil:
		return errors.New("it is not one that Into returned")
	case host.Len(dx.view) != host.Len(x.view):
		return fmt.Errorf("lengths differ: the gradient has %d elements and the input %d", host.Len(dx.view), host.Len(x.view))
	case x.view == nil:
		return nil
	case target.err != nil:
		return target.err
	case x.layout == "":
		return fmt.Errorf("%v has no floats, so nothing has a derivative by it", x.elem)
	case host.DeviceOf(x.view) != host.QueueOf(t.queue).Device():
		return errors.New("the input belongs to another device")
	case slices.ContainsFunc(before, func(other Target) bool { return other.dx.overlaps(dx.span) }):
		return errors.New("its gradient overlaps that of an earlier target")
	}
	return host.QueueOf(t.queue).Admit(dx.view, true)
}

// planAll returns those of the reversals, which are in the order of the way back, that have work to do.
func (p *Pass) planAll(all []reversal, targets []Target) (wanted []reversal, err error) {
	for _, r := range all {
		p.position = len(wanted)
		matters, err := r.plan(p)
		if err != nil {
			return nil, err
		}
		if matters {
			wanted = append(wanted, r)
		}
	}
	p.position = len(wanted)
	for _, target := range targets {
		p.reserve(target.x.span, target.x.layout)
	}
	// The kernels depend on the spread, which is known only now.
	for _, r := range wanted {
		if l, ok := r.(*launchReversal); ok {
			if err := l.compile(p); err != nil {
				return nil, err
			}
		}
	}
	return wanted, nil
}
