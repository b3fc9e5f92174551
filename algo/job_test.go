package algo

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/gokiln/kiln"
	"github.com/gokiln/kiln/gpu"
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

func TestOverlapsAreRefused(t *testing.T) {
	onEach(t, func(r rig) {
		x, ints, halves := alloc[float32](r, 16), alloc[int](r, 8), alloc[gpu.Float16](r, 4)
		low, high, apart, square := x.Slice(0, 4), x.Slice(3, 7), x.Slice(8, 12), RowMajor(halves, 2, 2)
		flags, err := kiln.View[bool](x.Slice(0, 1))
		r.must(err)
		for want, err := range map[string]error{
			"Sum: total overlaps src":         Sum(r.dev, x.Slice(2, 3), x),
			"Dot: total overlaps y":           Dot(r.dev, x.Slice(0, 1), apart, low),
			"Max: greatest overlaps src":      Max(r.dev, x.Slice(2, 3), x),
			"ArgMin: index overlaps src":      ArgMin(r.dev, ints.Slice(7, 8), ints),
			"ExclusiveScan: dst overlaps src": ExclusiveScan(r.dev, high, low),
			"Compact: dst overlaps keep":      Compact(r.dev, low, ints.Slice(0, 1), apart, flags),
			"Histogram: counts is src":        Histogram(r.dev, ints, ints, 0, 1),
			"SortPairs: keys is values":       SortPairs(r.dev, x, x),
			"TopK: indices overlaps src":      TopK(r.dev, nil, ints.Slice(0, 2), ints, 8, 2),
			"Transpose: dst is src":           Transpose(r.dev, low, x.Slice(0, 4), 2),
			"Softmax: dst overlaps src":       Softmax(r.dev, low, high, 2),
			"LayerNorm: dst overlaps bias":    LayerNorm(r.dev, low, low, nil, high, 4, 0),
			"MatMul: c is a":                  MatMul(r.dev, square, square.T(), square),
			"MatMul: c overlaps b":            MatMul(r.dev, RowMajor(low, 2, 2), RowMajor(apart, 2, 2), RowMajor(high, 2, 2)),
			"Attention: out is query":         Attention(r.dev, square, square, square, square, AttentionOptions{}),
			"LayerNorm: epsilon is -1":        LayerNorm(r.dev, low, low, nil, nil, 4, -1),
			"Sort: the queue is nil":          Sort((*kiln.Stream)(nil), x),
		} {
			if err == nil || !strings.HasPrefix(err.Error(), "algo: "+want) {
				r.Errorf("got %v, want %q", err, want)
			}
		}
		sums := upload(r, []uint32{1, 2, 3})
		r.must(InclusiveScan(r.dev, sums.Slice(0, 3), sums))
		same(r, "a scan of another view in place", sums, []uint32{1, 3, 6})
	})
}

func TestRefusedCallsChangeNothing(t *testing.T) {
	onEach(t, func(r rig) {
		keys := upload(r, []int{3, 1, 2})
		borrowed, err1 := kiln.Borrow(r.dev, []odd{{1}, {2}, {3}})
		foreign, err2 := kiln.Upload(open(r.T, "cpu"), []int{4, 5, 6})
		r.must(errors.Join(err1, err2))
		defer borrowed.Close()
		defer foreign.Close()
		for want, err := range map[string]error{
			"algo: SortPairs: values: the buffer is borrowed":            SortPairs(r.dev, keys, borrowed),
			"algo: Histogram: src: the buffer belongs to another device": Histogram(r.dev, keys, foreign, 0, 1),
			"algo: Transpose: src: the buffer belongs to another device": Transpose(r.dev, keys, foreign, 1),
		} {
			if err == nil || !strings.HasPrefix(err.Error(), want) {
				r.Errorf("got %v, want %q", err, want)
			}
		}
		same(r, "the output", keys, []int{3, 1, 2})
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
