package main

import (
	"context"
	"fmt"
	"math"
	"os"
	"reflect"
	"runtime"
	"sync"
	"time"

	"github.com/gokiln/kiln"
)

// Every contestant is timed alike, here and in peers/common.*: calls are repeated until a round
// takes roundTime, each round ends with a wait for the device, and the best of the rounds counts.
const rounds = 5

var roundTime = 30 * time.Millisecond

// A trial is one row on one device, which is opened for it alone.
type trial struct {
	dev   *kiln.Device
	info  kiln.DeviceInfo
	row   string
	table *table

	inputs map[reflect.Type]any // see sweepInput
}

func runRow(results *table, r row, info kiln.DeviceInfo) error {
	defer runtime.GC()
	dev, err := kiln.OpenDevice(info.Name)
	if err != nil {
		return err
	}
	defer dev.Close()
	return r.run(&trial{dev: dev, info: info, row: r.name, table: results})
}

// size picks the problem's size. The peers on a GPU have the full one written in them.
func (t *trial) size(full, withoutGPU int) int {
	if isGPU(t.info) {
		return full
	}
	return withoutGPU
}

func (t *trial) onCPU() bool { return t.info.Driver == "cpu" }

// A line is one measurement.
type line struct {
	key     string  // that peers report it under
	title   string  // with the size
	variant string  // of Kiln's kernel, if it has several
	peer    string  // set if this is not Kiln's result, but one to compare it with on this device
	work    float64 // in one call, or 0 to show no rate
	unit    string  // of billions of that work a second
	suite   string  // the lines of one suite are summed up in a geometric mean and a worst ratio

	forEveryGPU bool // a peer's result stands for the card, whichever driver it was timed beside
	approximate bool // but not for CUDA, where Kiln rounds quotients and roots correctly
}

// measure times call. Then check, which is told how often call ran, must find the results right.
func (t *trial) measure(l line, call func() error, check func(calls int) error) error {
	return t.alternate(rounds, &contestant{line: l, repeat: t.repeater(call), check: check})
}

func (t *trial) repeater(call func() error) func(n int) error {
	return func(n int) error {
		for range n {
			if err := call(); err != nil {
				return err
			}
		}
		return t.dev.Sync(context.Background())
	}
}

// A contestant is one way of doing a line's work.
type contestant struct {
	line
	repeat func(n int) error // and wait for the device
	check  func(calls int) error

	n, calls int // in a round, and in all
	best     time.Duration
	err      error
}

func (c *contestant) round() time.Duration {
	start := time.Now()
	if c.err == nil {
		c.calls += c.n
		c.err = c.repeat(c.n)
	}
	return time.Since(start)
}

// alternate times contestants in turns, so that a slow spell of the machine falls on them alike.
func (t *trial) alternate(rounds int, contestants ...*contestant) error {
	for _, c := range contestants {
		c.n, c.best = 1, math.MaxInt64
		c.round() // loads the kernel
		for c.round() < roundTime && c.err == nil {
			c.n *= 2
		}
	}
	for range rounds {
		for _, c := range contestants {
			c.best = min(c.best, c.round())
		}
	}
	for _, c := range contestants {
		if c.err == nil {
			c.err = c.check(c.calls)
		}
		if c.err != nil {
			return fmt.Errorf("%s: %w", c.title, c.err)
		}
		seconds := c.best.Seconds() / float64(c.n)
		fmt.Fprintln(os.Stderr, " ", c.title, c.variant+c.peer, formatTime(seconds)) // in case the run is cut short
		t.table.results = append(t.table.results, result{c.line, t.info, seconds})
	}
	return nil
}

// expect compares a buffer with want, element by element, and clears it for the next contestant.
func expect[T comparable](t *trial, b *kiln.Buffer[T], want func(i int) T) error {
	got, err := b.Download()
	if err != nil {
		return err
	}
	if err := expectSlice(got, want); err != nil {
		return err
	}
	return kiln.Clear(t.dev, b)
}

func expectSlice[T comparable](got []T, want func(i int) T) error {
	var once sync.Once
	var wrong error
	split(len(got), func(lo, hi int) {
		for i := lo; i < hi; i++ {
			if got[i] != want(i) {
				once.Do(func() { wrong = fmt.Errorf("WRONG RESULT: element %d is %v, want %v", i, got[i], want(i)) })
				return
			}
		}
	})
	return wrong
}

// split gives each core an equal part of the range up to n, as one would by hand.
func split(n int, work func(lo, hi int)) {
	var all sync.WaitGroup
	cores := runtime.GOMAXPROCS(0)
	for i := range cores {
		all.Go(func() { work(n*i/cores, n*(i+1)/cores) })
	}
	all.Wait()
}

// tabulate returns the first n values of f.
func tabulate[T any](n int, f func(i int) T) []T {
	values := make([]T, n)
	split(n, func(lo, hi int) {
		for i := lo; i < hi; i++ {
			values[i] = f(i)
		}
	})
	return values
}

// mix makes the rows' data. peers/common.h has the same function.
func mix(i int) int {
	x := uint32(i) * 2654435761
	x = (x ^ x>>15) * 2246822519
	return int((x ^ x>>13) >> 8)
}
