package conformance

import (
	"context"
	"errors"
	"testing"

	"github.com/gokiln/kiln"
)

// relay writes values to dst by way of scratch memory.
func relay(q kiln.Queue, dst *kiln.Buffer[int32], values ...int32) error {
	temp, err := kiln.Scratch[int32](q, len(values))
	if err != nil {
		return err
	}
	return errors.Join(kiln.Write(q, temp, values), kiln.Copy(q, dst, temp), temp.Close())
}

func TestScratchIsLentAgain(t *testing.T) {
	eachDevice(t, func(t *testing.T, d *kiln.Device) {
		a, b := must(kiln.Scratch[int32](d, 3)), must(kiln.Scratch[int32](d, 3))
		first := must(a.Address())
		if a.Len() != 3 || first == must(b.Address()) {
			t.Errorf("two open buffers of length %d share memory", a.Len())
		}
		ok(t, a.Close())
		is(t, kiln.Clear(d, a), kiln.ErrClosed)
		stream := must(d.NewStream())
		elsewhere := must(kiln.Scratch[int32](stream, 3))
		if first == must(elsewhere.Address()) || first != must(must(kiln.Scratch[byte](d, 9)).Address()) {
			t.Error("memory must go back to its own queue, and to no other")
		}
		ok(t, stream.Close(), elsewhere.Close())
		is(t, errOf(kiln.Scratch[int32](stream, 1)), kiln.ErrClosed)
		says(t, errOf(kiln.Scratch[int32](d, -1)), "negative")
		is(t, errOf(kiln.Scratch[int32](d, 1<<50)), kiln.ErrOutOfMemory)

		x, y := upload[int32](d, 0, 0), upload[int32](d, 0, 0)
		ok(t, relay(d, x, 1, 2), relay(d, y, 3, 4))
		holds(t, x, 1, 2)
		holds(t, y, 3, 4)
	})
}

func TestGraphsOwnTheirScratch(t *testing.T) {
	eachDevice(t, func(t *testing.T, d *kiln.Device) {
		x := upload[int32](d, 0, 0)
		before := d.Memory()
		inner := must(kiln.Record(d, func(q kiln.Queue) error { return relay(q, x, 1, 2) }))
		outer := must(kiln.Record(d, inner.Launch))
		ok(t, inner.Close(), d.Sync(context.Background()))
		bystander := upload[int32](d, 7, 8) // would get the memory, were it free
		ok(t, outer.Launch(d))
		holds(t, x, 1, 2)
		holds(t, bystander, 7, 8)

		refusal := errors.New("no graph")
		is(t, errOf(kiln.Record(d, func(q kiln.Queue) error { return errors.Join(relay(q, x, 3, 4), refusal) })), refusal)
		ok(t, outer.Close(), bystander.Close())
		// Only the CPU device has no pool to hide what is freed.
		if after := d.Memory(); after.InUse != before.InUse || d.Info().Driver == "cpu" && after.Reserved != before.Reserved {
			t.Errorf("memory is %+v, after %+v", after, before)
		}
	})
}

func TestAGraphsScratchOnTwoQueues(t *testing.T) {
	eachDevice(t, func(t *testing.T, d *kiln.Device) {
		const n, rounds = 1 << 14, 40
		total := upload[int32](d, 0)
		inner := must(kiln.Record(d, func(q kiln.Queue) error {
			ones := must(kiln.Scratch[int32](q, n))
			return errors.Join(kiln.Clear(q, ones), launchAdd(q, n, 1, ones), launchSum(q, n, total, ones), ones.Close())
		}))
		outer := must(kiln.Record(d, inner.Launch))
		done := make(chan error)
		for _, g := range []*kiln.Graph{inner, inner, outer} {
			go func() {
				var errs []error
				for range rounds / 10 {
					s := must(d.NewStream())
					for range 10 {
						errs = append(errs, g.Launch(s))
					}
					errs = append(errs, s.Close())
				}
				done <- errors.Join(errs...)
			}()
		}
		ok(t, <-done, <-done, <-done)
		holds(t, total, 3*n*rounds)
	})
}

func TestScratchThatStraysIsNotLentAgainUnderItsWork(t *testing.T) {
	eachDevice(t, func(t *testing.T, d *kiln.Device) {
		s, temp, dst := must(d.NewStream()), must(kiln.Scratch[int32](d, 1)), upload[int32](d, 0)
		ok(t, temp.Write([]int32{1}), s.After(d))
		busy(t, s)
		ok(t, kiln.Copy(s, dst, temp), temp.Close(), relay(d, upload[int32](d, 0), 2), d.Sync(t.Context()), s.Close())
		holds(t, dst, 1)
	})
}
