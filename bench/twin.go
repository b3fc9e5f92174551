package main

import (
	"context"
	"errors"
	"fmt"
	"math"
	"runtime"

	"github.com/gokiln/kiln/internal/runtime/driver/native"
)

// A twin is a peer in a CUDA C++ library that this program loads. It works on the very buffers
// that Kiln's kernel does, and the same code checks its results. See peers/twin.h.
type twin struct {
	source, function string
	peer             string // its name in the table
}

// besideTwin times a problem and then its twin.
func (w *workload) besideTwin(l line, p problem, tw twin) {
	if w.err == nil {
		w.err = w.measure(l, p.launch, func(int) error { return p.check() })
	}
	w.timeTwin(l, p, tw)
}

// timeTwin does so only on a CUDA device. That time serves every GPU device.
func (w *workload) timeTwin(l line, p problem, tw twin) {
	if w.err != nil || !w.table.peers || w.info.Driver != "cuda" {
		return
	}
	repeat, err := tw.bind(p.twin)
	if err != nil {
		w.table.note(fmt.Sprintf("no peers from %s: %v", tw.source, err))
		return
	}
	l = l.ofPeer(tw.peer, tw.source)
	w.err = w.dev.Sync(context.Background()) // the twin has a stream of its own
	if w.err == nil {
		w.err = w.alternate(rounds, &contestant{line: l, repeat: repeat, check: func(int) error { return p.check() }})
	}
}

// bind returns a function that calls the twin n times and waits for the device.
func (tw twin) bind(args []any) (func(n int) error, error) {
	library, err := loadPeer(tw.source)
	if err != nil {
		return nil, err
	}
	repeat, function := library.Symbol("repeat"), library.Symbol("twin_"+tw.function)
	if function == 0 {
		return nil, errors.New("it lacks " + tw.function)
	}
	words := make([]uint64, len(args))
	for i, arg := range args {
		if words[i], err = wordOf(arg); err != nil {
			return nil, err
		}
	}
	return func(n int) error {
		status := native.Call32(repeat, function, native.Address(&words[0]), uintptr(n))
		runtime.KeepAlive(words)
		if status != 0 {
			return fmt.Errorf("%s failed with CUDA's error %d", tw.peer, status)
		}
		return nil
	}, nil
}

// wordOf returns an argument as a twin takes it.
func wordOf(arg any) (uint64, error) {
	switch arg := arg.(type) {
	case int:
		return uint64(arg), nil
	case float32:
		return uint64(math.Float32bits(arg)), nil
	case float64:
		return math.Float64bits(arg), nil
	case interface{ Address() (uint64, error) }:
		return arg.Address()
	}
	return 0, fmt.Errorf("a twin cannot take a %T", arg)
}
