package main

import (
	"context"
	"errors"
	"sync"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/gokiln/kiln"
)

// device is the worker's one device. It stays open for as long as the process lives.
var device = sync.OnceValues(kiln.Open)

var launches = beam.NewCounter("kiln", "launches")

// followFn runs the kernel on its elements in batches. A worker may run several instances at
// once, so each has its own stream and buffer, and sees only its own faults.
type followFn struct {
	BatchSize int // exported fields travel to the workers

	stream *kiln.Stream
	buffer *kiln.Buffer[Chain]
	batch  []Chain
}

func (f *followFn) Setup() error {
	dev, err := device()
	if err != nil {
		return err
	}
	if f.stream, err = dev.NewStream(); err != nil {
		return err
	}
	f.buffer, err = kiln.Alloc[Chain](dev, f.BatchSize)
	return err
}

// StartBundle forgets what a failed bundle left, since the runner sends that again.
func (f *followFn) StartBundle(_ func(Chain)) { f.batch = f.batch[:0] }

func (f *followFn) ProcessElement(ctx context.Context, start int64, emit func(Chain)) error {
	if f.batch = append(f.batch, Chain{Start: start}); len(f.batch) < f.BatchSize {
		return nil
	}
	return f.flush(ctx, emit)
}

// FinishBundle runs the last, short batch. The runner takes a bundle as done once this returns.
func (f *followFn) FinishBundle(ctx context.Context, emit func(Chain)) error {
	return f.flush(ctx, emit)
}

func (f *followFn) flush(ctx context.Context, emit func(Chain)) error {
	if len(f.batch) == 0 {
		return nil
	}
	chains := f.buffer.Slice(0, len(f.batch))
	err := errors.Join(
		kiln.Write(f.stream, chains, f.batch),
		LaunchFollow(f.stream, chains.Len(), chains),
		kiln.Read(ctx, f.stream, f.batch, chains),
	)
	if err != nil {
		return err
	}
	launches.Inc(ctx, 1)
	for _, chain := range f.batch {
		emit(chain)
	}
	f.batch = f.batch[:0]
	return nil
}

func (f *followFn) Teardown() error { return errors.Join(f.stream.Close(), f.buffer.Close()) }
