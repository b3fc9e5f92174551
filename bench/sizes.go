package main

import (
	"cmp"
	"fmt"
	"math/bits"
	"strconv"
	"strings"

	"github.com/gokiln/kiln"
)

// A workload measures one size of a row. Its key ends as peers/common.* end theirs: with the size.
type workload struct {
	*trial
	n   int // elements
	err error
}

const smallSize = 1 << 16

// chosenSizes, unless it is nil, replaces the two sizes of each row that has them.
var chosenSizes []int

// chooseSizes reads a list of exponents of two. They must be even, since some rows lay their elements out in a square.
func chooseSizes(list string) error {
	for text := range strings.SplitSeq(list, ",") {
		exponent, err := strconv.Atoi(text)
		if err != nil || exponent < 12 || exponent > 30 || exponent%2 != 0 {
			return fmt.Errorf("%q is not an even number from 12 to 30", text)
		}
		chosenSizes = append(chosenSizes, 1<<exponent)
	}
	return nil
}

// registerSized registers a row that runs at a large size and at a small one.
func registerSized(name string, large int, run func(w *workload)) {
	registerSizes(name, large, 1<<22, smallSize, run)
}

// registerSizes is registerSized for work whose size is not that of an array. Without a GPU, reduced stands for large.
func registerSizes(name string, large, reduced, small int, run func(w *workload)) {
	register(name, func(t *trial) error {
		sizes := chosenSizes
		if sizes == nil {
			sizes = []int{t.size(large, reduced), small}
		}
		for _, n := range sizes {
			w := &workload{trial: t, n: n}
			if run(w); w.err != nil {
				return w.err
			}
		}
		return nil
	})
}

func input[T any](w *workload, values []T) *kiln.Buffer[T] {
	b, err := kiln.Upload(w.dev, values)
	w.err = cmp.Or(w.err, err)
	return b
}

func zeros[T any](w *workload, n int) *kiln.Buffer[T] {
	b, err := kiln.Alloc[T](w.dev, n)
	w.err = cmp.Or(w.err, err)
	return b
}

// A contest is some work, done by Kiln and by plain Go.
type contest struct {
	name  string
	bytes float64 // that must be read and written for each element
	kiln  func() error
	loop  func() // the obvious Go, which runs at least once before check
	check func() error
}

// run times Kiln, and on the CPU device the loop too.
func (w *workload) run(c contest) {
	l := w.line(c.name, c.bytes)
	if c.loop != nil {
		c.loop()
	}
	if w.err == nil {
		w.err = w.measure(l, c.kiln, func(int) error { return c.check() })
	}
	if w.onCPU() && c.loop != nil {
		w.beside(c.name, "Go loop", func() error { c.loop(); return nil })
	}
}

// both measures a kernel, and then on a GPU its twin with the directive word unchecked.
func (w *workload) both(l line, checked, unchecked func() error, check func(calls int) error) {
	if w.err == nil {
		w.err = w.measure(l, checked, check)
	}
	if l.variant = "unchecked"; w.err == nil && !w.onCPU() {
		w.err = w.measure(l, unchecked, check)
	}
}

func (w *workload) line(name string, bytes float64) line {
	return line{key: fmt.Sprint(name, " ", w.n), title: name + ", " + power(w.n), work: bytes * float64(w.n), unit: "GB/s"}
}

func power(n int) string { return fmt.Sprint("2^", bits.Len(uint(n))-1) }

// beside times a peer that runs in this program.
func (w *workload) beside(name, peer string, call func() error) {
	l := w.line(name, 0)
	if l.peer = peer; w.err == nil {
		w.err = w.measure(l, call, func(int) error { return nil })
	}
}

func expectAll[T comparable](w *workload, b *kiln.Buffer[T], want []T) error {
	return expect(w.trial, b, func(i int) T { return want[i] })
}

// noise gives 32 bits. peers/common.* have the same function.
func noise(i int) uint32 { return uint32(mix(i))<<8 ^ uint32(mix(i+1<<30)) }
