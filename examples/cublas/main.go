// Cublas shares memory and a stream with NVIDIA's cuBLAS. Kiln kernels fill two matrices, cuBLAS
// multiplies them where they lie, and another kernel finishes the product. Nothing is copied
// between the steps, and nothing waits.
//
// It needs an NVIDIA card, and the cuBLAS library where the system looks for libraries.
package main

import (
	"errors"
	"fmt"
	"log"
	"runtime"

	"github.com/gokiln/kiln"
	"github.com/gokiln/kiln/gpu"
)

const seedA, seedB = 2, 5

var errNoBLAS = errors.New("the cuBLAS library was not found")

func main() {
	log.SetFlags(0)
	const n = 1024
	product, err := compute(n)
	if err == nil {
		err = check(product, n)
	}
	if err != nil {
		log.Fatal("cublas: ", err)
	}
	fmt.Printf("relu(A*B) for %d x %d matrices, by Kiln and cuBLAS together, is what plain Go gives\n", n, n)
}

func compute(n int) ([]float32, error) {
	// cuBLAS works on its thread's current device, which starts as the first.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	dev, err := kiln.OpenDevice("cuda:0")
	if err != nil {
		return nil, err
	}
	defer dev.Close()
	stream, err := dev.Handle()
	if err != nil {
		return nil, err
	}
	blas, err := openBLAS(stream)
	if err != nil {
		return nil, err
	}
	defer blas.close()

	var matrices [3]*kiln.Buffer[float32]
	var addresses [3]uint64
	for i := range matrices {
		if matrices[i], err = kiln.Alloc[float32](dev, n*n); err != nil {
			return nil, err
		}
		defer matrices[i].Close()
		if addresses[i], err = matrices[i].Address(); err != nil {
			return nil, err
		}
	}
	a, b, product := matrices[0], matrices[1], matrices[2]
	if err := errors.Join(
		launchFill(dev, gpu.XY{X: n, Y: n}, n, seedA, a),
		launchFill(dev, gpu.XY{X: n, Y: n}, n, seedB, b),
		blas.multiply(n, addresses[0], addresses[1], addresses[2]),
		launchRelu(dev, n*n, product),
	); err != nil {
		return nil, err
	}
	return product.Download()
}

// check compares about 10,000 entries, spread over the product, with plain Go's.
func check(product []float32, n int) error {
	for i := 0; i < n*n; i += n*n/10_000 | 1 {
		row, column := i/n, i%n
		var sum float32
		for k := range n {
			sum += entry(row, k, seedA) * entry(k, column, seedB)
		}
		if want := max(sum, 0); product[i] != want {
			return fmt.Errorf("row %d, column %d is %v, and should be %v", row, column, product[i], want)
		}
	}
	return nil
}
