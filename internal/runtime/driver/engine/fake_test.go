package engine

import (
	"sync"
	"testing"
	"time"

	"github.com/gokiln/kiln/internal/abi"
	"github.com/gokiln/kiln/internal/runtime/driver"
)

// A fake is a backend that runs nothing, and ends batches only while it is not stalled.
type fake struct {
	mu         sync.Mutex
	stalled    bool
	next       uint64
	blocks     map[*Block]int64
	limit      int64 // of the device's memory
	dispatches []Dispatch
}

type fakeStream struct {
	*fake
	submitted, done uint64
}

func (f *fake) Alloc(place Place, size int64) (*Block, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.next += 1 << 40
	block := &Block{Address: f.next}
	if place == OnHost {
		block.Host = make([]byte, size)
	} else if f.held(OnDevice)+size > f.limit {
		return nil, driver.ErrOutOfMemory
	}
	f.blocks[block] = size
	return block, nil
}

func (f *fake) held(place Place) (bytes int64) {
	for block, size := range f.blocks {
		if (block.Host != nil) == (place == OnHost) {
			bytes += size
		}
	}
	return bytes
}

func (f *fake) locked(do func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	do()
}

func (f *fake) stall(on bool) { f.locked(func() { f.stalled = on }) }

func (f *fake) Free(b *Block)                                  { f.locked(func() { delete(f.blocks, b) }) }
func (f *fake) Unload(Pipeline)                                {}
func (f *fake) Compile(*abi.Program) (Pipeline, error)         { return 1, nil }
func (f *fake) NewStream() (Stream, error)                     { return &fakeStream{fake: f}, nil }
func (f *fake) Record(func(Recorder) error) (Recording, error) { return nil, driver.ErrUnsupported }
func (f *fake) Check() error                                   { return nil }
func (f *fake) Drain()                                         {}
func (f *fake) Close()                                         {}

func (s *fakeStream) Copy(_, _ Region) error     { return nil }
func (s *fakeStream) Clear(Region) error         { return nil }
func (s *fakeStream) Replay(Recording) error     { return nil }
func (s *fakeStream) Await(Stream, uint64) error { return nil }
func (s *fakeStream) Stamp() (Stamp, error)      { return 1, nil }

func (s *fakeStream) Elapsed(_, _ Stamp) (time.Duration, error) { return time.Second, nil }

func (s *fakeStream) Dispatch(d *Dispatch) error {
	s.locked(func() { s.dispatches = append(s.dispatches, *d) })
	return nil
}

func (s *fakeStream) Submit(batch uint64) error {
	s.locked(func() { s.submitted = batch })
	return nil
}

func (s *fakeStream) Done() (done uint64, _ error) {
	s.locked(func() {
		if !s.stalled {
			s.done = s.submitted
		}
		done = s.done
	})
	return done, nil
}

func (s *fakeStream) Sleep(_ uint64, limit time.Duration) error {
	time.Sleep(limit)
	return nil
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func openFake(t *testing.T) (*fake, *Device, *Queue) {
	f := &fake{blocks: map[*Block]int64{}, limit: 4 << 30}
	d := must(Open(f, Traits{MaxGroups: [3]int{10, 10, 10}, MaxArguments: 128, Batches: true, Info: driver.Info{
		Model: "fake", Software: true, Memory: f.limit, MaxAllocation: f.limit, Features: []string{abi.FeatureInt64},
		MaxGroupThreads: 256, MaxGroupSize: [3]int{256, 256, 64}, MaxSharedBytes: 1024,
	}}))
	t.Cleanup(func() {
		f.stall(false)
		if err := d.Close(); err != nil || len(f.blocks) > 0 {
			t.Errorf("closing gave %v, and left %d blocks", err, len(f.blocks))
		}
	})
	return f, d.(*Device), must(d.NewQueue()).(*Queue)
}

func kernelOf(p *abi.Program) *driver.Kernel {
	return &driver.Kernel{Name: "k", Compile: func(abi.Target) (*abi.Program, error) { return p, nil }}
}

func launchOf(d *Device, extent [3]int) *driver.Launch {
	p := &abi.Program{Axes: 3, Group: [3]int{1, 1, 1}, Tile: [3]int{1, 1, 1}, Size: 64, Inline: 64}
	return &driver.Launch{Program: must(d.Load(kernelOf(p))), Extent: extent, Args: make([]byte, 64)}
}
