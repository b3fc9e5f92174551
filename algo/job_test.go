package algo

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/gokiln/kiln"
)

func TestRefusals(t *testing.T) {
	onEach(t, func(r rig) {
		one, six, closed := alloc[float32](r, 1), alloc[float32](r, 6), alloc[float32](r, 6)
		index, keep := alloc[int](r, 1), alloc[bool](r, 5)
		r.must(closed.Close())
		for want, err := range map[string]error{
			"algo: Sum: total has length 6, and needs 1":        Sum(r.dev, six, six),
			"algo: Sum: the queue is nil":                       Sum(nil, one, six),
			"algo: Dot: y has length 1, and needs 6":            Dot(r.dev, one, six, one),
			"algo: Min: src is empty":                           Min(r.dev, one, nil),
			"algo: ArgMax: index has length 0, and needs 1":     ArgMax(r.dev, nil, six),
			"algo: InclusiveScan: dst has length 1":             InclusiveScan(r.dev, one, six),
			"algo: Compact: keep has length 5, and needs 6":     Compact(r.dev, six, index, six, keep),
			"algo: Histogram: width is 0":                       Histogram(r.dev, index, six, 0, 0),
			"algo: SortPairs: values has length 5":              SortPairs(r.dev, six, keep),
			"algo: TopK: k is 7, and must be from 0 to the 6":   TopK(r.dev, one, index, six, 6, 7),
			"algo: TopK: values has length 1, and needs 2":      TopK(r.dev, one, nil, six, 3, 1),
			"algo: Transpose: 6 elements do not make rows of 4": Transpose(r.dev, six, six, 4),
			"algo: Transpose: dst is src":                       Transpose(r.dev, six, six, 2),
			"algo: Compact: dst is src":                         Compact(r.dev, keep, index, keep, keep),
			"algo: TopK: values is src":                         TopK(r.dev, six, nil, six, 6, 6),
			"algo: Softmax: 6 elements do not make rows of -2":  Softmax(r.dev, six, six, -2),
			"algo: LayerNorm: bias has length 1, and needs 3":   LayerNorm(r.dev, six, six, nil, one, 3, 0),
		} {
			if err == nil || !strings.HasPrefix(err.Error(), want) {
				r.Errorf("got %v, want %q", err, want)
			}
		}
		for i, err := range []error{Sort(r.dev, closed), Fill(r.dev, closed, 1), Max(r.dev, one, closed), Softmax(r.dev, six, closed, 2)} {
			if !errors.Is(err, kiln.ErrClosed) {
				r.Errorf("call %d on a closed buffer gave %v", i, err)
			}
		}
	})
}

const severalTiles = 2*chunkSize + 1

func TestGraphsReplay(t *testing.T) {
	onEach(t, func(r rig) {
		x, sums, total := alloc[int32](r, severalTiles), alloc[int32](r, severalTiles), alloc[int32](r, 1)
		few := x.Slice(0, 100)
		graph, err := kiln.Record(r.dev, func(q kiln.Queue) error {
			return errors.Join(Sort(q, few), InclusiveScan(q, sums, x), Sum(q, total, x))
		})
		r.must(err)
		replays := 2
		if r.fast {
			replays = 50
		}
		for range replays {
			want := exact[int32](r, severalTiles)
			r.must(x.Write(want))
			r.must(graph.Launch(r.dev))
			slices.Sort(want[:few.Len()])
			for i := 1; i < len(want); i++ {
				want[i] += want[i-1]
			}
			same(r, "a replayed scan", sums, want)
			same(r, "a replayed sum", total, want[len(want)-1:])
		}
	})
}

func TestNoBufferStaysOpen(t *testing.T) {
	onEach(t, func(r rig) {
		x, total := alloc[int32](r, severalTiles), alloc[int32](r, 1)
		before := r.dev.Memory().InUse
		r.must(errors.Join(Sum(r.dev, total, x), InclusiveScan(r.dev, x, x)))
		if after := r.dev.Memory().InUse; after != before {
			r.Errorf("%d bytes are in use, after %d", after, before)
		}
	})
}

func TestGoroutinesShareQueues(t *testing.T) {
	onEach(t, func(r rig) {
		stream, err := r.dev.NewStream()
		r.must(err)
		var all sync.WaitGroup
		for i, q := range []kiln.Queue{r.dev, r.dev, stream, stream} {
			x, total := upload(r, slices.Repeat([]int{i}, severalTiles)), alloc[int](r, 1)
			all.Go(func() {
				for range 5 {
					got := []int{0}
					if err := errors.Join(Sum(q, total, x), kiln.Read(context.Background(), q, got, total)); err != nil || got[0] != i*severalTiles {
						r.Errorf("goroutine %d got %d and %v", i, got[0], err)
					}
				}
			})
		}
		all.Wait()
	})
}
