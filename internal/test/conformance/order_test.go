package conformance

import (
	"errors"
	"slices"
	"testing"

	"github.com/gokiln/kiln"
)

type words = *kiln.Buffer[uint32]

// A mover is one kind of work that writes dst. Contents are what src holds.
type mover struct {
	name   string
	queue  func(q kiln.Queue, dst, src words, contents []uint32) error
	expect func(dst, contents []uint32)
}

func copied(dst, contents []uint32) { copy(dst, contents) }

func chained(dst, contents []uint32) {
	for i := range dst {
		chain(i, contents, dst)
	}
}

// slowRounds make a kernel write long after it has started.
const slowRounds = 10000

var movers = []mover{
	{"Write", func(q kiln.Queue, dst, _ words, contents []uint32) error { return kiln.Write(q, dst, contents) }, copied},
	{"Copy", func(q kiln.Queue, dst, src words, _ []uint32) error { return kiln.Copy(q, dst, src) }, copied},
	{"Clear", func(q kiln.Queue, dst, _ words, _ []uint32) error { return kiln.Clear(q, dst) }, func(dst, _ []uint32) { clear(dst) }},
	{"Launch", func(q kiln.Queue, dst, src words, _ []uint32) error { return launchChain(q, dst.Len(), src, dst) }, chained},
	{"SlowLaunch", func(q kiln.Queue, dst, src words, _ []uint32) error {
		return errors.Join(launchChain(q, dst.Len(), src, dst), launchChurn(q, 1, slowRounds, dst))
	}, func(dst, contents []uint32) {
		chained(dst, contents)
		churn(0, slowRounds, dst)
	}},
}

// A card runs transfers and kernels on different engines, and a graph is a command buffer of its
// own. So each kind of work follows each other, in a graph and out of one, with nothing between.
// The second reads what the first writes, and writes what it reads.
func TestEachKindOfWorkWaitsForEachOther(t *testing.T) {
	eachDevice(t, func(t *testing.T, d *kiln.Device) {
		start, repeats := make([]uint32, 1000), 1
		if isGPU(d) {
			start, repeats = make([]uint32, 200_001), 3 // a Write of this is too short to be submitted alone
		}
		for i := range start {
			start[i] = step(uint32(i))
		}
		stale := slices.Repeat([]uint32{7}, len(start))
		a, b, counter := upload(d, start...), upload(d, stale...), upload[int32](d, 0)
		// prepare returns a call that queues the work, and what that writes.
		prepare := func(m mover, recorded bool, dst, src words, contents []uint32) (func() error, []uint32) {
			want := make([]uint32, len(contents))
			m.expect(want, contents)
			work := func(q kiln.Queue) error { return m.queue(q, dst, src, contents) }
			if recorded {
				work = must(kiln.Record(d, work)).Launch
			}
			return func() error { return work(d) }, want
		}
		forms := []string{"", "InGraph"}
		for i := range 4 * len(movers) * len(movers) {
			first, second := movers[i/4/len(movers)], movers[i/4%len(movers)]
			t.Run(first.name+forms[i%2]+"Then"+second.name+forms[i/2%2], func(t *testing.T) {
				queueFirst, wantB := prepare(first, i%2 == 1, b, a, start)
				queueSecond, wantA := prepare(second, i/2%2 == 1, a, b, wantB)
				for range repeats {
					ok(t, a.Write(start), b.Write(stale), d.Sync(t.Context()))
					// The first launch after a wait is submitted at once, which would part the two.
					ok(t, launchAdd(d, 1, 1, counter), queueFirst(), queueSecond())
					holds(t, a, wantA...)
					holds(t, b, wantB...)
				}
			})
		}
	})
}
