package graphs

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gokiln/kiln"
	"github.com/gokiln/kiln/algo"
	"github.com/gokiln/kiln/gpu"
	"github.com/gokiln/kiln/kilntest"
)

func says(t *testing.T, err error, words string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), words) {
		t.Errorf("got %v, want an error with %q", err, words)
	}
}

func inScope(t *testing.T, test func(t *testing.T, s *kiln.Scope, dev *kiln.Device)) {
	kilntest.Run(t, func(t *testing.T, dev *kiln.Device) {
		s := kiln.NewScope(dev)
		test(t, s, dev)
		kilntest.Must(t, s.Close())
	})
}

func TestArgumentsChangeBetweenReplays(t *testing.T) {
	inScope(t, func(t *testing.T, s *kiln.Scope, dev *kiln.Device) {
		x, sums := kiln.Put(s, []uint32{1, 1, 1, 1}), [2]*kiln.Buffer[uint32]{kiln.Make[uint32](s, 4), kiln.Make[uint32](s, 4)}
		step := func(round int) func(kiln.Queue) error {
			return func(q kiln.Queue) error {
				s, n := kiln.NewScope(q), round%4+1
				scratch := kiln.Temp[uint32](s, 4)
				launchMix(s, n, uint32(round), scratch, x)
				launchAccumulate(s, n, 0, sums[round%2], scratch)
				return s.Close()
			}
		}
		graph, err := kiln.Record(dev, step(0))
		kilntest.Must(t, err)
		var want [2][4]uint32
		for round := range 40 {
			kilntest.Must(t, errors.Join(graph.Update(step(round)), graph.Launch(s)))
			for i := range round%4 + 1 {
				want[round%2][i] += uint32(round + i)
			}
		}
		kilntest.Equal(t, kilntest.Download(t, sums[0]), want[0][:])
		kilntest.Equal(t, kilntest.Download(t, sums[1]), want[1][:])

		says(t, graph.Update(func(q kiln.Queue) error { return launchMix(q, -1, 0, x, x) }), "negative extent")
		graph.Launch(s)
		kilntest.Equal(t, kilntest.Download(t, sums[1].Slice(0, 1)), []uint32{want[1][0] + 39})
		graph.Close()
		says(t, graph.Update(step(0)), "closed")
		says(t, (*kiln.Graph)(nil).Update(step(0)), "nil")
	})
}

func TestAFilterFeedsTheNextStep(t *testing.T) {
	inScope(t, func(t *testing.T, s *kiln.Scope, _ *kiln.Device) {
		src, odd, count := kiln.Make[uint32](s, 5), kiln.Make[uint32](s, 5), kiln.Make[int](s, 1)
		graph := s.Record(func(s *kiln.Scope) {
			kiln.Clear(s, count)
			kiln.Clear(s, odd)
			launchKeepOdd(s, 5, count, odd, src)
			launchGuarded(kiln.UpTo(s, count), 5, 1<<32-100, odd, odd)
		})
		for _, c := range [][2][]uint32{{{2, 3, 4, 5, 6}, {0, 0, 0, 103, 105}}, {{0, 0, 0, 0, 0}, {0, 0, 0, 0, 0}}, {{1, 1, 1, 1, 1}, {101, 101, 101, 101, 101}}} {
			kiln.Write(s, src, c[0])
			graph.Launch(s)
			kilntest.Equal(t, slices.Sorted(slices.Values(kilntest.Download(t, odd))), c[1])
		}
	})
}

func TestWhatACountRefuses(t *testing.T) {
	inScope(t, func(t *testing.T, s *kiln.Scope, dev *kiln.Device) {
		x, count := kiln.Make[uint32](s, 4), kiln.Make[int](s, 1)
		upTo := kiln.UpTo(dev, count)
		for _, wrong := range []int{5, -1} {
			kilntest.Must(t, errors.Join(count.Write([]int{wrong}), launchMix(upTo, 4, 1, x, x)))
			says(t, dev.Sync(t.Context()), "and the launch allows 0 to 4")
		}
		says(t, launchMix(kiln.UpTo(dev, nil), 4, 1, x, x), "length 1, not 0")
		says(t, launchPlane(upTo, gpu.XY{X: 2, Y: 2}, 2, x, x), "rank 1")
		says(t, launchMirror(upTo, kiln.Groups(1), x, x), "rank 1")
		says(t, launchCountDown(upTo, 1, count), "may write the count")
		says(t, kiln.Clear(upTo, x), "own launcher")
		says(t, algo.Fill(upTo, x, 1), "own launcher")
	})
}

func TestLoops(t *testing.T) {
	inScope(t, func(t *testing.T, s *kiln.Scope, dev *kiln.Device) {
		outer, inner, rounds := kiln.Make[int](s, 1), kiln.Make[int](s, 1), kiln.Make[int](s, 1)
		nest := func(s *kiln.Scope) {
			s.While(outer, func(s *kiln.Scope) {
				kiln.Copy(s, inner, outer)
				s.While(inner, func(s *kiln.Scope) {
					launchCountDown(s, 1, rounds)
					launchCountDown(s, 1, inner)
				})
				launchCountDown(s, 1, outer)
			})
		}
		graph := s.Record(nest)
		twice := s.Record(func(s *kiln.Scope) {
			graph.Launch(s)
			kiln.Write(s, outer, []int{2})
			graph.Launch(s)
		})
		for _, c := range []struct {
			outer, want int
			run         func()
		}{{0, 0, func() { graph.Launch(s) }}, {10, 55, func() { graph.Launch(s) }}, {3, 6, func() { nest(s) }}, {4, 13, func() { twice.Launch(s) }}} {
			kiln.Clear(s, rounds)
			kiln.Write(s, outer, []int{c.outer})
			c.run()
			kilntest.Equal(t, kilntest.Download(t, rounds), []int{-c.want})
		}
		nothing := func(kiln.Queue) error { return nil }
		says(t, kiln.While(dev, kiln.Make[float32](s, 1), nothing), "one bool or integer")
		says(t, kiln.While(dev, nil, nothing), "one bool or integer")
		says(t, kiln.While(nil, outer, nothing), "the queue is nil")
		if err := kiln.While(dev, outer, func(kiln.Queue) error { return errors.ErrUnsupported }); err != errors.ErrUnsupported {
			t.Errorf("the body's error became %v", err)
		}
	})
}

func TestAFaultEndsALoopAndMarksAllThatItWrites(t *testing.T) {
	inScope(t, func(t *testing.T, s *kiln.Scope, dev *kiln.Device) {
		always, x, y, after := kiln.Put(s, []bool{true}), kiln.Put(s, []uint32{70}), kiln.Make[uint32](s, 1), kiln.Make[int](s, 1)
		s.Record(func(s *kiln.Scope) {
			s.While(always, func(s *kiln.Scope) {
				launchGuarded(s, 1, 1<<32-1, x, x)
				launchDivide(s, 1, 1000, y, x)
			})
			launchCountDown(s, 1, after)
		}).Launch(s)
		says(t, dev.Sync(t.Context()), "divide by zero")
		_, err := x.Download()
		says(t, err, "cut short")
		_, err = after.Download()
		says(t, err, "skipped")
		kilntest.Equal(t, kilntest.Download(t, x), []uint32{77})
	})
}

func TestALoopRunsWhileTheHostGoesOn(t *testing.T) {
	inScope(t, func(t *testing.T, s *kiln.Scope, dev *kiln.Device) {
		stream, err := dev.NewStream()
		kilntest.Must(t, err)
		s.Own(stream)
		going, rounds := kiln.Put(s, []int32{1}), kilntest.Upload(t, dev, []int{0})
		kilntest.Must(t, kiln.While(stream, going, func(q kiln.Queue) error { return launchCountDown(q, 1, rounds) }))
		rounds.Close()
		ctx, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
		defer cancel()
		if err := stream.Sync(ctx); err != context.DeadlineExceeded {
			t.Errorf("a wait for the loop gave %v", err)
		}
		kilntest.Must(t, errors.Join(going.Write([]int32{0}), stream.Sync(t.Context())))
	})
}

func TestShutdownLeavesALoopThatNeverEnds(t *testing.T) {
	dev, err := kiln.OpenDevice("cpu")
	kilntest.Must(t, err)
	s := kiln.NewScope(dev)
	s.While(kiln.Put(s, []bool{true}), func(*kiln.Scope) {})
	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
	defer cancel()
	says(t, dev.Shutdown(ctx), "deadline exceeded")
	if err := dev.Sync(t.Context()); !errors.Is(err, kiln.ErrClosed) {
		t.Errorf("a later wait gave %v", err)
	}
}

// stir adds x to sum by way of scratch memory that must be stored.
func stir(s *kiln.Scope, sum, x *kiln.Buffer[uint32]) {
	scratch := kiln.Temp[uint32](s, x.Len())
	kiln.Copy(s, scratch, x)
	launchAccumulate(s, x.Len(), 0, sum, scratch)
	scratch.Close()
}

func TestAnUpdateTakesOnlyScratchThatNothingElseUses(t *testing.T) {
	inScope(t, func(t *testing.T, s *kiln.Scope, dev *kiln.Device) {
		one, hundred, sum := kiln.Put(s, []uint32{1}), kiln.Put(s, []uint32{100}), kiln.Make[uint32](s, 1)
		inner := s.Record(func(s *kiln.Scope) { stir(s, sum, one) })
		var open *kiln.Buffer[uint32]
		outer, err := kiln.Record(dev, func(q kiln.Queue) (err error) {
			open, err = kiln.Scratch[uint32](q, 1)
			return errors.Join(err, kiln.Copy(q, open, one), inner.Launch(q))
		})
		kilntest.Must(t, errors.Join(err, outer.Launch(s)))
		s.Own(open)
		s.Own(outer)
		around := func(middle *kiln.Graph) func(kiln.Queue) error {
			return func(q kiln.Queue) error {
				s := kiln.NewScope(q)
				kept := kiln.Temp[uint32](s, 1)
				kiln.Copy(s, kept, hundred)
				stir(s, sum, hundred)
				middle.Launch(s)
				launchAccumulate(s, 1, 0, sum, kept)
				return s.Close()
			}
		}
		kilntest.Must(t, errors.Join(outer.Update(around(inner)), outer.Launch(s)))
		kilntest.Equal(t, kilntest.Download(t, sum), []uint32{202})
		kilntest.Equal(t, kilntest.Download(t, open), []uint32{1})
		says(t, outer.Update(around(outer)), "is being updated")
	})
}

func TestALoopKeepsScratchThatItsBodyCloses(t *testing.T) {
	inScope(t, func(t *testing.T, s *kiln.Scope, _ *kiln.Device) {
		one, hundred, sum, left := kiln.Put(s, []uint32{1}), kiln.Put(s, []uint32{100}), kiln.Make[uint32](s, 1), kiln.Put(s, []int{3})
		s.Record(func(s *kiln.Scope) {
			early := kiln.Temp[uint32](s, 1)
			kiln.Copy(s, early, one)
			s.While(left, func(s *kiln.Scope) {
				launchAccumulate(s, 1, 0, sum, early)
				early.Close()
				stir(s, sum, hundred)
				launchCountDown(s, 1, left)
			})
		}).Launch(s)
		kilntest.Equal(t, kilntest.Download(t, sum), []uint32{303})
	})
}
