package main

import (
	"cmp"
	"fmt"

	"github.com/gokiln/kiln"
)

func init() { register("transfer", timeTransfers) }

// timeTransfers moves ordinary Go slices. Its peer moves pinned memory, which is the fastest that the bus allows, and pageable memory.
func timeTransfers(t *trial) error {
	n := t.size(1<<28, 1<<24)
	value := func(i int) int32 { return int32(i) }
	src, dst := tabulate(n, value), make([]int32, n)
	b, err := kiln.Alloc[int32](t.dev, n)
	if err != nil {
		return err
	}
	twin, err := kiln.Alloc[int32](t.dev, n)
	if err != nil {
		return err
	}
	transfer := func(key string) line {
		return line{key: key, title: fmt.Sprintf("%s, %d MiB", key, 4*n>>20), work: 4 * float64(n), unit: "GB/s"}
	}
	return cmp.Or(
		t.measure(transfer("upload"), func() error { return b.Write(src) }, func(int) error { return expect(t, b, value) }),
		b.Write(src),
		t.measure(transfer("download"), func() error { return b.Read(dst) }, func(int) error { return expectSlice(dst, value) }),
		t.measure(transfer("copy"), func() error { return kiln.Copy(t.dev, twin, b) }, func(int) error { return expect(t, twin, value) }),
		t.measure(transfer("clear"), func() error { return kiln.Clear(t.dev, b) }, func(int) error { return expect(t, b, func(int) int32 { return 0 }) }),
	)
}
