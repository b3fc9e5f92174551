package engine

import (
	"context"
	"fmt"

	"github.com/gokiln/kiln/internal/abi"
	"github.com/gokiln/kiln/internal/runtime/driver"
)

// A launch of this many groups runs for longer than a submission takes.
const manyGroups = 1 << 14

// prepare checks that the header can describe a launch, which is a graph's if it is recorded.
func (c *call) prepare(l *driver.Launch, recorded bool) error {
	p := l.Program.(*program)
	if len(l.Args) != p.Size {
		return fmt.Errorf("kernel %s takes %d bytes of arguments, not %d: run kiln gen again", p.kernel.Name, p.Size, len(l.Args))
	}
	p = p.best(&l.Extent, l.Args, recorded)
	c.program, c.args = p, l.Args
	for axis := range c.groups {
		n := p.GroupsAlong(axis, l.Extent[axis])
		c.extent[axis], c.groups[axis] = l.Extent[axis], n
		if int64(n) > abi.MaxGroups {
			return fmt.Errorf("kernel %s: %d groups along one axis are %w", p.kernel.Name, n, driver.ErrLacking)
		}
	}
	return nil
}

// Launch implements driver.Queue.
func (q *Queue) Launch(l *driver.Launch) error {
	var c call
	err := c.prepare(l, false)
	if err != nil {
		return err
	}
	if c.program.Spills {
		err = q.beginWithSpill(&c)
	} else {
		err = q.beginQuickly()
	}
	if err != nil {
		return err
	}
	urgent := float64(c.groups[0])*float64(c.groups[1])*float64(c.groups[2]) >= manyGroups
	l.Ticket = q.note(1, c.program, nil)
	return q.end(q.encoder.launch(&c, q, headerNumber(l.Ticket.Number)), q.endsEarlyBatch() || urgent)
}

// beginWithSpill is begin, followed by a copy of the arguments to the device.
func (q *Queue) beginWithSpill(c *call) error {
	d, size := q.device, int64(len(c.args))
	staging, err := d.alloc(&d.host, size)
	if err != nil {
		return err
	}
	spill, err := d.alloc(&d.device, size)
	if err == nil {
		if err = q.begin(context.Background()); err != nil {
			d.device.put(spill)
		}
	}
	if err != nil {
		d.host.put(staging)
		return err
	}
	copy(staging.bytes(), c.args)
	c.spill = spill.Address()
	q.hold(&d.host, staging)
	q.hold(&d.device, spill)
	q.add(load{commands: 1})
	if err := q.stream.Copy(spill, staging); err != nil {
		return q.end(err, false)
	}
	return nil
}
