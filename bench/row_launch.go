package main

import (
	"cmp"
	"context"

	"github.com/gokiln/kiln"
)

//kiln:kernel
func bump(i int, counts []int32) { counts[i]++ }

const (
	smallExtent = 256
	graphLength = 100
)

func init() { register("launch", timeLaunches) }

func timeLaunches(t *trial) error {
	counts, err := kiln.Alloc[int32](t.dev, smallExtent)
	if err != nil {
		return err
	}
	counted := func(each int) func(int) error {
		return func(calls int) error { return expect(t, counts, func(int) int32 { return int32(each * calls) }) }
	}
	launch := func() error { return launchBump(t.dev, smallExtent, counts) }
	launchAndWait := func() error { return cmp.Or(launch(), t.dev.Sync(context.Background())) }
	launchMany := func(q kiln.Queue) error {
		for range graphLength {
			if err := launchBump(q, smallExtent, counts); err != nil {
				return err
			}
		}
		return nil
	}
	graph, err := kiln.Record(t.dev, launchMany)
	if err != nil {
		return err
	}
	const graphTitle = "graph of 100 small kernels"
	return cmp.Or(
		t.measure(line{key: "launch", title: "launch, back to back"}, launch, counted(1)),
		t.measure(line{key: "wait", title: "launch and wait"}, launchAndWait, counted(1)),
		t.measure(line{key: "graph", title: graphTitle}, func() error { return graph.Launch(t.dev) }, counted(graphLength)),
		t.measure(line{key: "graph", title: graphTitle, peer: "launching them"}, func() error { return launchMany(t.dev) }, counted(graphLength)),
	)
}
