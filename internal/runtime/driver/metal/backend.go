//go:build darwin || (linux && (amd64 || arm64))

package metal

import (
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"time"
	"unsafe"

	"github.com/gokiln/kiln/internal/abi"
	"github.com/gokiln/kiln/internal/runtime/driver"
	"github.com/gokiln/kiln/internal/runtime/driver/engine"
	"github.com/gokiln/kiln/internal/runtime/driver/native"
)

// A backend is an opened device.
type backend struct {
	*gpu
	mover object // the pipeline of move.ll

	mu        sync.RWMutex
	buffers   []*buffer // by number, with nil for those that are free
	allocated int64
	pipelines map[engine.Pipeline]*abi.Slots // by their MTLComputePipelineState

	// progress guards the streams and what they have committed. A stream looks at those that it awaits.
	progress sync.Mutex
	streams  []*stream
}

func newBackend(g *gpu) (*backend, error) {
	defer g.pop(g.push())
	g.send(g.device, retain)
	mover, err := g.newPipelineState(moveLibrary, moveEntry)
	if err != nil {
		g.release(g.device)
		return nil, err
	}
	return &backend{gpu: g, mover: mover, pipelines: map[engine.Pipeline]*abi.Slots{}}, nil
}

// newLibraryOf returns an MTLLibrary.
func (g *gpu) newLibraryOf(code []byte) (object, error) {
	defer runtime.KeepAlive(code)
	// With no destructor, the data is copied.
	data := native.Call(g.createData, native.Address(unsafe.SliceData(code)), uintptr(len(code)), 0, 0)
	if data == 0 {
		return 0, errors.New("dispatch_data_create gave nil")
	}
	defer native.Call(g.releaseData, data)
	return g.try(g.device, newLibrary, object(data))
}

// newFunctionOf returns the MTLFunction of a library's kernel.
func (g *gpu) newFunctionOf(code []byte, entry string) (object, error) {
	library, err := g.newLibraryOf(code)
	if err != nil {
		return 0, err
	}
	defer g.release(library)
	name, err := g.string(entry)
	if err != nil {
		return 0, err
	}
	return g.make(library, newFunction, uintptr(name))
}

// newPipelineState has Metal compile a kernel to native code. The system keeps its own cache on disk.
func (g *gpu) newPipelineState(code []byte, entry string) (object, error) {
	function, err := g.newFunctionOf(code, entry)
	if err != nil {
		return 0, err
	}
	defer g.release(function)
	return g.try(g.device, newPipeline, function)
}

// Compile implements engine.Backend.
func (b *backend) Compile(p *abi.Program) (engine.Pipeline, error) {
	defer b.pop(b.push())
	state, err := b.newPipelineState(p.Code, p.Entry)
	if err != nil {
		return 0, fmt.Errorf("compiling it with Metal: %w", err)
	}
	if err := b.suits(state, p); err != nil {
		b.release(state)
		return 0, err
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.pipelines[engine.Pipeline(state)] = p.Slots
	return engine.Pipeline(state), nil
}

// suits checks the limits that depend on the native code. A dispatch past them would end the process.
func (b *backend) suits(state object, p *abi.Program) error {
	info := &b.traits.Info
	if threads, limit := p.Group[0]*p.Group[1]*p.Group[2], int(b.send(state, maxTotalThreadsPerThreadgroup)); threads > limit {
		return fmt.Errorf("%w on %s: it has groups of %d threads, and its registers leave room for %d", driver.ErrLacking, info.Model, threads, limit)
	}
	if lanes := int(b.send(state, threadExecutionWidth)); lanes != info.Lanes && slices.Contains(p.Requires, abi.FeatureSubgroups) {
		return fmt.Errorf("%w on %s: Metal gives it subgroups of %d, and not of %d", driver.ErrLacking, info.Model, lanes, info.Lanes)
	}
	return nil
}

// Unload implements engine.Backend.
func (b *backend) Unload(p engine.Pipeline) {
	b.mu.Lock()
	delete(b.pipelines, p)
	b.mu.Unlock()
	defer b.pop(b.push())
	b.release(object(p))
}

// Record implements engine.Backend. A command buffer runs only once, and indirect ones do not work
// in virtual machines, so a replay encodes the commands again.
func (b *backend) Record(fill func(engine.Recorder) error) (engine.Recording, error) {
	return engine.NewList(fill)
}

// Check implements engine.Backend.
func (b *backend) Check() error { return nil }

// Drain implements engine.Backend. It polls, since each stream that has failed must let go of those that await it.
func (b *backend) Drain() {
	for b.isBusy() {
		time.Sleep(200 * time.Microsecond)
	}
}

func (b *backend) isBusy() (busy bool) {
	b.progress.Lock()
	defer b.progress.Unlock()
	defer b.pop(b.push())
	for _, s := range b.streams {
		s.collect(lastBatch)
		busy = busy || len(s.committed) > 0
	}
	return busy
}

// Close implements engine.Backend.
func (b *backend) Close() {
	defer b.pop(b.push())
	for _, s := range b.streams {
		s.destroy()
	}
	for state := range b.pipelines {
		b.release(object(state))
	}
	b.release(b.mover)
	b.release(b.device)
}
