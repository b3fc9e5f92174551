package jit_test

import (
	"errors"
	"fmt"
	"runtime"
	"testing"
	"time"

	"github.com/gokiln/kiln"
	"github.com/gokiln/kiln/ir"
	"github.com/gokiln/kiln/jit"
)

// lookUp returns a kernel that stores the entry at of a table, which starts with first. Each call builds it anew.
func lookUp(first byte, size int) *jit.Kernel {
	b := ir.NewElementKernel(fmt.Sprint("lookUp", first), 1)
	data := make([]byte, size)
	data[0] = first
	table, at := b.Table("table", ir.U8, data), b.Scalar("at", ir.U32)
	b.Check(b.Lt(at, b.Int(ir.U32, int64(size))), "past the table")
	b.Store(b.Output("y", ir.U8), b.Index(0), b.Load(table, at))
	return must(jit.Compile(must(b.Finish())))
}

func collect() int64 {
	for range 4 {
		runtime.GC()
		time.Sleep(time.Millisecond)
	}
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

func TestDroppedKernelsAreFreed(t *testing.T) {
	t.Setenv("KILN_CACHE", "off")
	onDevices(t, func(t *testing.T, d *kiln.Device) {
		const kernels, size = 12, 256 << 10
		y := must(kiln.Alloc[byte](d, 1))
		before := collect()
		for i := range byte(kernels) {
			expect(t, lookUp(i, size).Launch(d, []int{1}, 0, y), y, i)
		}
		kept := collect() - before
		for tries := 0; kept > 2*size && tries < 100; tries++ {
			kept = collect() - before
		}
		if kept > 2*size {
			t.Errorf("%d KiB are kept", kept>>10)
		}
	})
}

func TestDroppedKernelsOutlastTheirWork(t *testing.T) {
	onDevices(t, func(t *testing.T, d *kiln.Device) {
		y := must(kiln.Alloc[byte](d, 1))
		g := must(kiln.Record(d, func(q kiln.Queue) error { return lookUp(7, 4096).Launch(q, []int{1}, 0, y) }))
		err := lookUp(8, 4096).Launch(d, []int{1}, 4096, nil)
		collect()
		err = errors.Join(err, lookUp(9, 4096).Load(d), d.Sync(t.Context()))
		if fault, ok := errors.AsType[*kiln.Fault](err); !ok || fault.Kernel != "lookUp8" || fault.Message != "past the table" {
			t.Errorf("got %v", err)
		}
		expect(t, g.Launch(d), y, 7)
	})
}
