package kiln_test

import (
	"errors"
	"fmt"
	"os"

	"github.com/gokiln/kiln"
)

func ExampleDevices() {
	devices := kiln.Devices()
	fmt.Println(devices[len(devices)-1].Name)
	// Output: cpu
}

// A buffer's Close frees its memory. The garbage collector does not.
func ExampleDevice_Memory() {
	dev := must(kiln.Open())
	defer dev.Close()
	b := must(kiln.Alloc[float64](dev, 100))
	fmt.Println(dev.Memory().InUse)
	check(b.Close())
	_, err := b.Download()
	fmt.Println(dev.Memory().InUse, errors.Is(err, kiln.ErrClosed))
	// Output:
	// 800
	// 0 true
}

// "go tool pprof -top" reads each of the files.
func ExampleDevice_StartProfile() {
	dir := must(os.MkdirTemp("", "profile"))
	defer os.RemoveAll(dir)
	dev := must(kiln.Open())
	defer dev.Close()

	stop := must(dev.StartProfile(dir))
	x := must(kiln.Alloc[float32](dev, 1000))
	check(LaunchSaxpy(dev, x.Len(), 2, x, x))
	check(stop())

	for _, file := range must(os.ReadDir(dir)) {
		fmt.Println(file.Name())
	}
	// Output:
	// memory.pprof
	// time.pprof
}

func ExampleCopy() {
	best, cpu := must(kiln.Open()), must(kiln.OpenDevice("cpu"))
	defer best.Close()
	defer cpu.Close()
	src := must(kiln.Upload(best, []int32{1, 2, 3}))
	dst := must(kiln.Alloc[int32](cpu, 4))
	check(kiln.Copy(cpu, dst.Slice(1, 4), src))
	fmt.Println(must(dst.Download()))
	// Output: [0 1 2 3]
}

func ExampleScratch() {
	dev := must(kiln.Open())
	defer dev.Close()
	x := must(kiln.Upload(dev, []float32{1, 2, 3}))

	// Add to each element the one before it, which must be read from a copy.
	before := must(kiln.Scratch[float32](dev, 2))
	check(kiln.Copy(dev, before, x.Slice(0, 2)))
	check(LaunchSaxpy(dev, 2, 1, before, x.Slice(1, 3)))
	check(before.Close()) // the work is queued, and need not have run

	fmt.Println(must(x.Download()))
	// Output: [1 3 5]
}
