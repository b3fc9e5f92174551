package drivertest

import (
	"testing"

	"github.com/gokiln/kiln/internal/runtime/driver"
)

// Benchmark times the driver alone, without the host API. Each figure includes the wait for the device.
func (s Subject) Benchmark(b *testing.B) {
	r := s.rig(b)
	a, size := r.zeros(64), 1<<30
	if !r.device.Info().Discrete {
		size = 64 << 20
	}
	large, data := r.zeros(size/4), bytesOf(pattern(size/4))
	plain, spilled := a.launch(r.plain, 1, 1), a.launch(r.spilled, 1, 1)
	commands := make([]driver.Command, 100)
	for i := range commands {
		commands[i].Launch = plain
	}
	g, err := r.device.NewGraph(commands)
	r.ok(err)
	q, ctx := r.queue, b.Context()
	andWait := func(err error) error {
		r.ok(err)
		return q.Wait(ctx)
	}
	for _, c := range []struct {
		name  string
		bytes int
		do    func() error
	}{
		{"Launch", 0, func() error { return q.Launch(plain) }},
		{"LaunchSpilled", 0, func() error { return q.Launch(spilled) }},
		{"LaunchAndWait", 0, func() error { return andWait(q.Launch(plain)) }},
		{"GraphOf100", 0, func() error { return replay(q, g) }},
		{"ReadWord", 0, func() error { return q.Read(ctx, data[:4], a.part(0, 4)) }},
		{"AllocLaunchFree", 0, func() error {
			fresh := r.zeros(64)
			defer fresh.Memory.Free()
			return q.Launch(fresh.launch(r.plain, 1, 1))
		}},
		{"Write", size, func() error { return andWait(q.Write(large.Span, data)) }},
		{"Read", size, func() error { return q.Read(ctx, data, large.Span) }},
	} {
		b.Run(c.name, func(b *testing.B) {
			r.TB = b
			b.SetBytes(int64(c.bytes))
			b.ReportAllocs()
			r.ok(andWait(c.do()))
			b.ResetTimer()
			for range b.N {
				r.ok(c.do())
			}
			r.ok(q.Wait(ctx))
		})
	}
	r.TB = b
}
