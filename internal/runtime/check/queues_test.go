package check_test

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/gokiln/kiln"
)

func TestOrderedQueues(t *testing.T) {
	type queues struct {
		*rig
		a, b *kiln.Stream
		x    *kiln.Buffer[int32]
	}
	write := func(q kiln.Queue, x *kiln.Buffer[int32]) error { return launchNumber(q, x.Len(), x, 3) }
	for name, work := range map[string]func(q queues) error{
		"After": func(q queues) error { return errors.Join(write(q.a, q.x), q.b.After(q.a), write(q.b, q.x)) },
		"After twice over": func(q queues) error {
			return errors.Join(write(q.a, q.x), q.dev.After(q.a), q.b.After(q.dev), write(q.b, q.x))
		},
		"Sync":  func(q queues) error { return errors.Join(write(q.a, q.x), q.a.Sync(q.Context()), write(q.b, q.x)) },
		"Close": func(q queues) error { return errors.Join(write(q.a, q.x), q.a.Close(), write(q.b, q.x)) },
		"a read behind After": func(q queues) error {
			err := errors.Join(write(q.a, q.x), q.dev.After(q.a))
			_, read := alloc[byte](q.rig, 1).Download()
			return errors.Join(err, read, write(q.b, q.x))
		},
		"disjoint views": func(q queues) error {
			return errors.Join(write(q.a, q.x.Slice(0, 4)), write(q.b, q.x.Slice(4, 8)))
		},
		"both read": func(q queues) error {
			return errors.Join(launchMove(q.a, 8, alloc[int32](q.rig, 8), q.x, 1), kiln.Copy(q.b, alloc[int32](q.rig, 8), q.x))
		},
		"each uses its own field": func(q queues) error {
			w := worldArg{q.x, alloc[int32](q.rig, 8)}
			return errors.Join(launchDrift(q.a, 8, w), launchCool(q.b, 8, w))
		},
		"scratch memory": func(q queues) (err error) {
			for _, s := range []*kiln.Stream{q.a, q.b, q.a, q.b} {
				x, failed := kiln.Scratch[int32](s, 8)
				err = errors.Join(err, failed, write(s, x), x.Close())
			}
			return err
		},
		"recording": func(q queues) error {
			q.must(write(q.a, q.x))
			g, err := kiln.Record(q.dev, func(into kiln.Queue) error { return write(into, q.x) })
			q.must(err)
			return g.Launch(q.a)
		},
		"atomics": func(q queues) error { return errors.Join(launchTally(q.a, 8, q.x), launchTally(q.b, 8, q.x)) },
	} {
		t.Run(name, func(t *testing.T) {
			onEach(t, func(r *rig) {
				q := queues{r, r.stream(), r.stream(), alloc[int32](r, 8)}
				r.must(work(q))
				r.expect(q.b)
			})
		})
	}
}

func TestRacingQueues(t *testing.T) {
	for name, test := range map[string]func(r *rig, a, b *kiln.Stream, x *kiln.Buffer[int32]){
		"two launches": func(r *rig, a, b *kiln.Stream, x *kiln.Buffer[int32]) {
			r.must(launchNumber(a, 5, x.Slice(0, 5), 3))
			r.must(launchMove(b, 4, alloc[int32](r, 4), x.Slice(4, 8), 0))
			r.expect(b, here(-2)+": kernel number writes bytes 0 to 20 as dst", here(-1)+": kernel move reads bytes 16 to 32 as src", "the buffer is made")
		},
		"After too early, or the wrong way round": func(r *rig, a, b *kiln.Stream, x *kiln.Buffer[int32]) {
			r.must(errors.Join(b.After(a), launchNumber(a, 8, x, 3), a.After(b), r.dev.Sync(r.Context())))
			r.must(kiln.Clear(b, x))
			r.expect(b, here(-2), here(-1)+": a clear writes")
		},
		"a cancelled wait": func(r *rig, a, b *kiln.Stream, x *kiln.Buffer[int32]) {
			ctx, cancel := context.WithCancel(r.Context())
			cancel()
			r.must(launchTally(a, 8, x))
			_ = a.Sync(ctx)
			r.must(launchNumber(b, 8, x, 3))
			r.expect(b, here(-3), here(-1))
		},
		"a download": func(r *rig, a, _ *kiln.Stream, x *kiln.Buffer[int32]) {
			r.must(launchNumber(a, 8, x, 3))
			if _, err := x.Download(); err == nil || !strings.Contains(err.Error(), here(0)+": a download reads") {
				r.Errorf("got %v", err)
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			onEach(t, func(r *rig) {
				r.willRace()
				test(r, r.stream(), r.stream(), alloc[int32](r, 8))
			})
		})
	}
}

func TestAGraphsScratchMemoryIsNoRace(t *testing.T) {
	onEach(t, func(r *rig) {
		a, b := r.stream(), r.stream()
		g, err := kiln.Record(r.dev, func(q kiln.Queue) error {
			x, err := kiln.Scratch[int32](q, 8)
			return errors.Join(err, launchNumber(q, 8, x, 3), x.Close())
		})
		r.must(err)
		r.must(errors.Join(g.Launch(a), g.Launch(b), g.Launch(a), a.Close(), b.Close()))
	})
}
