package main

import (
	"cmp"
	"context"

	"github.com/gokiln/kiln"
)

//kiln:kernel
func bump(i int, counts []int32) { counts[i]++ }

// pass cannot be fused with itself, since each index reads what its neighbour wrote.
//
//kiln:kernel
func pass(i int, dst, src []int32) { dst[i] = src[i^1] + 1 }

const (
	smallExtent = 256
	graphLength = 100
)

func init() { register("launch", timeLaunches) }

// timeLaunches calls its peer in this process, turn and turn about: what a launch costs
// differs more between processes, and from one second to the next, than between Go and C.
func timeLaunches(t *trial) error {
	var counts [6]*kiln.Buffer[int32] // one for each contestant, and one more for pass
	for i := range counts {
		var err error
		if counts[i], err = kiln.Alloc[int32](t.dev, smallExtent); err != nil {
			return err
		}
	}
	launchMany := func(q kiln.Queue, counts *kiln.Buffer[int32]) error {
		for range graphLength {
			if err := launchBump(q, smallExtent, counts); err != nil {
				return err
			}
		}
		return nil
	}
	graph, err := kiln.Record(t.dev, func(q kiln.Queue) error { return launchMany(q, counts[2]) })
	if err != nil {
		return err
	}
	unfused, err := kiln.Record(t.dev, func(q kiln.Queue) (err error) {
		for range graphLength / 2 {
			err = cmp.Or(err, launchPass(q, smallExtent, counts[5], counts[4]), launchPass(q, smallExtent, counts[4], counts[5]))
		}
		return err
	})
	if err != nil {
		return err
	}
	var all []*contestant
	enter := func(l line, each int, call func() error) {
		counts := counts[len(all)]
		all = append(all, &contestant{line: l, repeat: t.repeater(call), check: func(calls int) error {
			return expect(t, counts, func(int) int32 { return int32(each * calls) })
		}})
	}
	const graphTitle = "graph of 100 small kernels that fuse"
	enter(line{key: "launch", title: "launch, back to back"}, 1, func() error { return launchBump(t.dev, smallExtent, counts[0]) })
	enter(line{key: "wait", title: "launch and wait"}, 1, func() error {
		return cmp.Or(launchBump(t.dev, smallExtent, counts[1]), t.dev.Sync(context.Background()))
	})
	enter(line{key: "graph", title: graphTitle}, graphLength, func() error { return graph.Launch(t.dev) })
	enter(line{key: "graph", title: graphTitle, peer: "launching them"}, graphLength, func() error { return launchMany(t.dev, counts[3]) })
	enter(line{key: "unfused", title: "graph of 100 small kernels that cannot"}, graphLength, func() error { return unfused.Launch(t.dev) })
	if !t.table.peers || !isGPU(t.info) {
		return t.alternate(rounds, all...)
	}
	library, err := loadPeer("launch_library.cu")
	if err != nil {
		t.table.notes = append(t.table.notes, "no CUDA C++ peer for launches: "+err.Error())
		return t.alternate(rounds, all...)
	}
	return t.alternate(2*rounds,
		all[0], launchPeer(library, all[0].line, backToBack, 1),
		all[1], launchPeer(library, all[1].line, andWait, 1),
		all[2], launchPeer(library, all[2].line, inGraph, graphLength), all[3],
		all[4], launchPeer(library, all[4].line, passing, graphLength))
}
