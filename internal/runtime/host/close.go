package host

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
)

// Close waits for the calls in progress and for all queues, and frees everything.
func (d *Device) Close() error {
	if !d.gate.close() {
		return d.awaitClosed(context.Background())
	}
	return d.finish()
}

// Shutdown is Close, but gives up on the device when ctx ends. Its memory is then freed if its work ever ends.
func (d *Device) Shutdown(ctx context.Context) error {
	if !d.gate.close() {
		return d.awaitClosed(ctx)
	}
	finished := make(chan error, 1)
	go func() { finished <- d.finish() }()
	select {
	case err := <-finished:
		return err
	case <-ctx.Done():
		return d.giveUp(ctx.Err())
	}
}

// awaitClosed is all that a second closing does.
func (d *Device) awaitClosed(ctx context.Context) error {
	select {
	case <-d.closed:
		return nil
	default:
	}
	select {
	case <-d.closed:
	case <-d.abandoned:
	case <-ctx.Done():
		return d.giveUp(ctx.Err())
	}
	return nil
}

func (d *Device) giveUp(cause error) error {
	d.abandon.Do(func() { close(d.abandoned) })
	var names []string
	for _, k := range d.driver.Abandon() {
		if !slices.Contains(names, k.Name) {
			names = append(names, k.Name)
		}
	}
	switch len(names) {
	case 0:
		return fmt.Errorf("kiln: shutdown: %s has not closed yet: %w", d.Info.Name(), cause)
	case 1:
		return fmt.Errorf("kiln: shutdown: kernel %s is still running on %s: %w", names[0], d.Info.Name(), cause)
	}
	return fmt.Errorf("kiln: shutdown: one or more of the kernels %s are still running on %s: %w", strings.Join(names, ", "), d.Info.Name(), cause)
}

// finish is for the caller that has closed the gate.
func (d *Device) finish() error {
	defer close(d.closed)
	d.gate.leave()
	<-d.gate.empty
	return failed("close", d.tell(&Event{Op: OpCloseDevice}, d.close))
}

func (d *Device) close() error {
	err := d.Queue.driver.Close()
	for q := range d.queues {
		if q != d.Queue.driver {
			err = cmp.Or(err, q.Close())
		}
	}
	for _, l := range d.programs {
		l.cleanup.Stop()
	}
	d.queues, d.programs = nil, nil
	for i := range d.recent {
		d.recent[i].Store(nil)
	}
	return cmp.Or(err, d.Queue.awaitSteering(context.Background()), d.unseen, d.driver.Close())
}
