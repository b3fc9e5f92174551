package kiln_test

import (
	"context"
	"errors"
	"fmt"
	"log"

	"github.com/gokiln/kiln"
)

//go:generate go run github.com/gokiln/kiln/cmd/kiln gen

//kiln:kernel
func Saxpy(i int, a float32, x, y []float32) { y[i] += a * x[i] }

func must[T any](v T, err error) T {
	check(err)
	return v
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

// LaunchSaxpy is what "kiln gen" wrote for the kernel Saxpy, which adds a*x[i] to y[i].
// In all the examples, must and check end the program on an error.
func Example() {
	dev := must(kiln.Open())
	defer dev.Close()
	x := must(kiln.Upload(dev, []float32{1, 2, 3}))
	defer x.Close()
	y := must(kiln.Upload(dev, []float32{10, 20, 30}))
	defer y.Close()
	check(LaunchSaxpy(dev, y.Len(), 2, x, y))
	fmt.Println(must(y.Download()))
	// Output: [12 24 36]
}

func ExampleFault() {
	dev := must(kiln.Open())
	defer dev.Close()
	x := must(kiln.Alloc[float32](dev, 3))
	defer x.Close()
	check(LaunchSaxpy(dev, 4, 2, x, x)) // one index too many
	if fault, ok := errors.AsType[*kiln.Fault](dev.Sync(context.Background())); ok {
		fmt.Println(fault.Kernel, fault.File, fault.Message)
	}
	// Output: Saxpy example_test.go index out of range [3] with length 3
}

func ExampleBuffer_Slice() {
	dev := must(kiln.Open())
	defer dev.Close()
	b := must(kiln.Upload(dev, []float32{1, 2, 3, 4}))
	defer b.Close()
	check(LaunchSaxpy(dev, 2, 10, b.Slice(0, 2), b.Slice(2, 4)))
	fmt.Println(must(b.Download()))
	// Output: [1 2 13 24]
}

func ExampleView() {
	dev := must(kiln.Open())
	defer dev.Close()
	floats := must(kiln.Upload(dev, []float32{1}))
	defer floats.Close()
	bits := must(kiln.View[uint32](floats))
	fmt.Printf("%#x\n", must(bits.At(0)))
	// Output: 0x3f800000
}

func ExampleStream_After() {
	dev := must(kiln.Open())
	defer dev.Close()
	uploads, compute := must(dev.NewStream()), must(dev.NewStream())
	x := must(kiln.Alloc[float32](dev, 2))
	defer x.Close()

	check(kiln.Write(uploads, x, []float32{1, 2}))
	check(compute.After(uploads))
	check(LaunchSaxpy(compute, 2, 2, x, x))

	result := make([]float32, 2)
	check(kiln.Read(context.Background(), compute, result, x))
	fmt.Println(result)
	// Output: [3 6]
}

func ExampleRecord() {
	dev := must(kiln.Open())
	defer dev.Close()
	x := must(kiln.Upload(dev, []float32{1}))
	defer x.Close()
	double := must(kiln.Record(dev, func(q kiln.Queue) error { return LaunchSaxpy(q, 1, 1, x, x) }))
	for range 10 {
		check(double.Launch(dev))
	}
	fmt.Println(must(x.At(0)))
	// Output: 1024
}
