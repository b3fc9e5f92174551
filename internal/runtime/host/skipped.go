package host

import (
	"fmt"

	"github.com/gokiln/kiln/internal/abi"
	"github.com/gokiln/kiln/internal/runtime/driver"
	"github.com/gokiln/kiln/internal/runtime/marks"
)

// This file tells the device's ledger of the work that queues accept. Package marks has the idea.

func (u Use) extent() marks.Range {
	return marks.Range{Set: &u.marks, Lo: u.Offset, Hi: u.Offset + u.Bytes}
}

func (q *Queue) launch(l *driver.Launch, uses []marks.Use) error {
	err := q.driver.Launch(l)
	if err == nil {
		q.device.ledger.Launch(l.Ticket, uses, (*filler)(l))
	}
	return err
}

// A filler is a launch as a marks.Filler.
type filler driver.Launch

func (f *filler) Filled(use int) int64 {
	inspect := f.Program.Kernel().Inspect
	if inspect == nil {
		return 0
	}
	inspection, err := inspect()
	if err != nil {
		return 0 // the marks stay, which is safe
	}
	for buffer := range f.Buffers {
		if f.Buffers[buffer].Memory == nil {
			continue // a nil buffer is no use
		}
		if use == 0 {
			return inspection.Filled(buffer, f.Extent)
		}
		use--
	}
	return 0
}

func (v *View) writtenBy(u marks.Use) bool {
	return u.Writes && !v.empty() && u.Set == &v.alloc.marks && max(u.Lo, v.offset) < min(u.Hi, v.offset+v.size())
}

func (d *Device) markTransfer(e *Event) {
	if e.Op == OpCopy {
		d.ledger.Copy(e.Uses[0].extent(), e.Uses[1].extent())
	} else {
		d.ledger.Overwrite(e.Uses[0].extent())
	}
}

// markReplay marks the steps of a graph, whose first launch has the given ticket.
func (d *Device) markReplay(steps []*Event, next marks.Ticket) {
	for _, step := range steps {
		switch step.Op {
		case OpLaunch:
			d.ledger.Launch(next, step.marked, (*filler)(step.Launch))
			next.Number++
		case OpLoop:
			next.Number += tickets(step.Steps)
			d.markLoop(step, next)
			next.Number++
		default:
			d.markTransfer(step)
		}
	}
}

// tickets returns how many the steps take: one for each launch, and one more after each loop.
func tickets(steps []*Event) (n uint64) {
	for _, step := range steps {
		if step.Op == OpLaunch || step.Op == OpLoop {
			n += 1 + tickets(step.Steps)
		}
	}
	return n
}

// markLoop takes a whole loop for one launch, with the ticket that follows it.
// A fault in any round cuts short all that the loop writes.
func (d *Device) markLoop(loop *Event, after marks.Ticket) {
	d.ledger.Launch(after, loop.marked, fillsNothing{})
}

type fillsNothing struct{}

func (fillsNothing) Filled(int) int64 { return 0 }

// noteFault follows a wait that began in an epoch and gave err. If it was a read, that was of the given set's allocation.
func (d *Device) noteFault(err error, epoch *marks.Epoch, read *marks.Set) {
	if fault, ok := err.(*abi.Fault); ok && fault == epoch.Fault() {
		d.ledger.Returned(epoch, read)
	}
}

// checkRead follows a read that began in an epoch and gave err, and returns what the caller should get.
func (d *Device) checkRead(err error, epoch *marks.Epoch, from Use) error {
	if _, isFault := err.(*abi.Fault); err != nil && !isFault {
		return err
	}
	d.noteFault(err, epoch, &from.marks)
	if fault := d.ledger.Read(from.extent()); fault != nil && err == nil {
		return fmt.Errorf("the buffer's contents depend on a launch that was skipped or cut short, because of this fault: %w", fault)
	}
	return err
}
