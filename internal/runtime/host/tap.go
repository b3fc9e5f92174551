package host

import (
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/gokiln/kiln/internal/runtime/driver"
)

// A tap makes a Queue the front of another: it sees each launch and transfer on its way there, and takes graphs apart.
// Only calls that give work go through the front. Waits and scratch memory belong to the queue itself.
type tap struct {
	behind  *Queue // which may be a front too
	see     func(e *Event, do func() error) error
	watched bool // it or one behind it is that of Watch
}

// A Label says that some steps are one call of a library's function.
type Label struct {
	Name string
	Args []any
}

// A LabelledCall is a call that a step is part of.
type LabelledCall struct {
	*Label
	Opens bool // the step is its first
}

// withTap returns r with one more front.
func (r Ref) withTap(watched bool, see func(*Event, func() error) error) Ref {
	behind := r.taker()
	r.front = &Queue{device: behind.device, tap: &tap{behind, see, watched || behind.tap != nil && behind.tap.watched}}
	r.front.gate.empty = make(chan struct{})
	return r
}

// taker returns the Queue that r's work is given to.
func (r Ref) taker() *Queue {
	if r.front != nil {
		return r.front
	}
	return r.q
}

// itself returns the queue behind all fronts.
func (q *Queue) itself() *Queue {
	for q.tap != nil {
		q = q.tap.behind
	}
	return q
}

// Watch lends work a Ref for q. Each step on that is shown to see, which must call do to queue it, or return an error.
// As in Record, work's goroutine may give nothing to a queue that would run it unseen.
func Watch(q Queuer, see func(e *Event, do func() error) error, work func(Ref) error) error {
	return Give(q, func(behind *Queue) error {
		if err := behind.enter(); err != nil {
			return failed("record", err)
		}
		behind.leave()
		if err := behind.checkNotRecording(); err != nil {
			return failed("record", err)
		}
		lent, stray := RefOf(q).withTap(true, see), &recording{}
		defer lent.front.gate.shut()
		if r := behind.itself().recording; r != nil {
			r.watchers.Add(1)
			defer r.watchers.Add(-1)
		}
		err := behind.device.recorders.record(&Queue{recording: stray}, func(*Queue) error { return work(lent) })
		if err == nil && stray.misdirected {
			return failed("record", errWrongQueue)
		}
		return err
	})
}

// Watched reports whether q comes from Watch.
func Watched(q Queuer) bool {
	front := RefOf(q).front
	return front != nil && front.tap.watched
}

// KeepsLabels reports whether anything could look at a Label on q's work.
func KeepsLabels(q Queuer) bool {
	r := RefOf(q)
	return r.front != nil || r.q != nil && r.q.recording != nil
}

// Labelled returns a Ref for q whose steps have a label.
func Labelled(q Queuer, label *Label) Ref {
	var opened atomic.Bool
	return RefOf(q).withTap(false, func(e *Event, do func() error) error {
		e.Calls = append(slices.Clip(e.Calls), LabelledCall{label, !opened.Swap(true)})
		return do()
	})
}

func (t *tap) give(e *Event) error {
	if err := t.behind.enter(); err != nil {
		return err
	}
	defer t.behind.leave()
	return t.see(e, func() error { return t.behind.give(e) })
}

var errLoopOnTape = fmt.Errorf("a loop that the device ends is %w on a tape; repeat its body in a Go loop", driver.ErrUnsupported)

// replay gives the steps of a graph, which is held, one by one.
func (t *tap) replay(g *Graph) error {
	if slices.ContainsFunc(g.steps, func(step *Event) bool { return step.Op == OpLoop }) {
		return errLoopOnTape
	}
	q := t.behind.itself()
	if err := q.enter(); err != nil {
		return err
	}
	defer q.leave()
	if q.recording != nil {
		if err := q.recording.addGraph(g, nil); err != nil {
			return err
		}
	} else {
		defer giveBack(g.blocks)
		if err := q.takeScratchOf(g); err != nil {
			return err
		}
	}
	for _, step := range g.steps {
		e := *step
		e.Launch, e.Stack = cloneLaunch(step.Launch), nil
		if err := t.give(&e); err != nil {
			return err
		}
	}
	return nil
}

// Limited reports whether a launch runs what its kernel's Fuser gives as Limited.
func (e *Event) Limited() bool { return e.limited }

// UseOf returns the bytes of v, which is not empty, even if it is closed.
func UseOf(v *View) Use { return v.useOf("", false) }

// Locate is Address for Kiln's own use: it does not hand the memory to other code.
func Locate(v *View) (uint64, error) { return v.address() }

// CopyFrom copies to dst from a place in an allocation. It is for the function that Watch shows a step to, which uses that allocation.
func CopyFrom(q Queuer, dst *View, src *Allocation, offset int64) error {
	to, from := dst.useOf("", true), Use{Allocation: src, Offset: offset, Bytes: dst.size()}
	if ofGraph := src.lender != nil && src.lender.recording != nil; src.closed() && !ofGraph {
		return errBufferClosed
	}
	return RefOf(q).taker().give(&Event{Op: OpCopy, Uses: []Use{to, from}, Command: driver.Command{Dst: to.span(), Src: new(from.span())}})
}
