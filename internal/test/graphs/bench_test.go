package graphs

import (
	"cmp"
	"testing"

	"github.com/gokiln/kiln"
	"github.com/gokiln/kiln/kilntest"
)

// BenchmarkUpdate times 20 small kernels that fuse in pairs, with an argument that changes each time.
func BenchmarkUpdate(b *testing.B) {
	dev, err := kiln.Open()
	kilntest.Must(b, err)
	defer dev.Close()
	buffers, k := newBuffers(kiln.NewScope(dev)), uint32(0)
	work := func(q kiln.Queue) (err error) {
		x, y := buffers.x, buffers.y
		for range 10 {
			err = cmp.Or(err, launchBlur(q, n, k, y, x), launchMix(q, n, k, y, y))
			x, y = y, x
		}
		k++
		return err
	}
	graph, err := kiln.Record(dev, work)
	kilntest.Must(b, err)
	for _, way := range []struct {
		name string
		call func() error
	}{
		{"launches", func() error { return work(dev) }},
		{"replay", func() error { return graph.Launch(dev) }},
		{"update", func() error { return cmp.Or(graph.Update(work), graph.Launch(dev)) }},
	} {
		b.Run(way.name, func(b *testing.B) {
			b.ReportAllocs()
			for range b.N {
				kilntest.Must(b, way.call())
			}
			kilntest.Must(b, dev.Sync(b.Context()))
		})
	}
}

// BenchmarkRound times one round of a loop that has one small kernel.
func BenchmarkRound(b *testing.B) {
	dev, err := kiln.Open()
	kilntest.Must(b, err)
	defer dev.Close()
	s := kiln.NewScope(dev)
	left := kiln.Put(s, []int{b.N})
	loop := s.Record(func(s *kiln.Scope) { s.While(left, func(s *kiln.Scope) { launchCountDown(s, 1, left) }) })
	b.ResetTimer()
	loop.Launch(s)
	kilntest.Must(b, s.Sync(b.Context()))
}
