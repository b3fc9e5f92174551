package main

import (
	"errors"
	"fmt"
	"math/rand/v2"

	"github.com/gokiln/kiln"
	"github.com/gokiln/kiln/algo"
	"github.com/gokiln/kiln/gpu"
)

// A productShape is one line of the row "products".
type productShape struct {
	Type           string
	Batch, M, N, K int
	Turned         bool // b is stored by columns, as a layer's weights are
	// Calls are recorded in one graph, on both sides, so that small products time the device and not Python.
	Calls int
	drawn bool
}

func productOf(elem string, batch, m, n, k int, turned bool) productShape {
	const enough, most = 1 << 35, 16
	return productShape{elem, batch, m, n, k, turned, min(max(enough/batch/m/n/k, 1), most), false}
}

func (s productShape) title() string {
	title := fmt.Sprintf("%s product, %d of %dx%dx%d", s.Type, s.Batch, s.M, s.N, s.K)
	if s.Turned {
		title += ", b turned"
	}
	if s.Calls > 1 {
		title += fmt.Sprintf(", %d times", s.Calls)
	}
	if s.drawn {
		title += ", drawn"
	}
	return title
}

func productShapes(random *rand.Rand) (shapes []productShape) {
	for n := 512; n <= 8192; n *= 2 {
		shapes = append(shapes, productOf("float16", 1, n, n, n, false))
	}
	shapes = append(shapes,
		productOf("bfloat16", 1, 4096, 4096, 4096, true), productOf("float16", 1, 16, 4096, 14336, false),
		productOf("float16", 1, 4097, 4097, 4097, false), productOf("float16", 256, 128, 128, 128, false),
		productOf("float32", 1, 1024, 1024, 1024, false), productOf("float64", 1, 2048, 2048, 2048, false))
	for n := 2048; n <= 8192; n *= 2 {
		shapes = append(shapes, productOf("int8", 1, n, n, n, true), productOf("float8", 1, n, n, n, true))
	}
	for i := range 12 {
		shapes = append(shapes, drawProduct(random, i))
	}
	return shapes
}

// drawProduct returns 16-bit products that are in turn large, skinny, odd and batched.
func drawProduct(random *rand.Rand, turn int) productShape {
	side := func(lo, hi, unit int) int { return logUniform(random, lo, hi) / unit * unit }
	elem, turned := []string{"float16", "bfloat16"}[random.IntN(2)], random.IntN(2) == 0
	var s productShape
	switch turn % 4 {
	case 0:
		s = productOf(elem, 1, side(512, 8192, 64), side(512, 8192, 64), side(512, 8192, 64), turned)
	case 1:
		s = productOf(elem, 1, side(2, 256, 1), side(1024, 8192, 128), side(1024, 14336, 128), turned)
	case 2:
		s = productOf(elem, 1, side(512, 4096, 1), side(512, 4096, 1), side(512, 4096, 1), turned)
	case 3:
		s = productOf(elem, side(8, 256, 1), side(64, 512, 32), side(64, 512, 32), side(64, 512, 32), turned)
	}
	s.drawn = true
	return s
}

// A productType is how one type's products are timed and checked.
type productType[C, T gpu.Scalar] struct {
	multiply func(kiln.Queue, algo.Matrix[C], algo.Matrix[T], algo.Matrix[T]) error
	suite    string
	scale    float64 // of the factors
	slack    float64 // in each result
}

func (p productType[C, T]) time(t *trial, s productShape) error {
	levels := tabulate(1024, func(i int) T { return gpu.Convert[T](float64(i-512) / 512 * p.scale) })
	left, right := func(i int) T { return levels[mix(i)%1024] }, func(i int) T { return levels[mix(^i)%1024] }
	as, errA := kiln.Upload(t.dev, tabulate(s.Batch*s.M*s.K, left))
	bs, errB := kiln.Upload(t.dev, tabulate(s.Batch*s.K*s.N, right))
	cs, errC := kiln.Alloc[C](t.dev, s.Batch*s.M*s.N)
	if err := errors.Join(errA, errB, errC); err != nil {
		return err
	}
	c, a, b := algo.RowMajor(cs, s.M, s.N), algo.RowMajor(as, s.M, s.K), algo.RowMajor(bs, s.K, s.N)
	if s.Turned {
		b = algo.RowMajor(bs, s.N, s.K).T()
	}
	exact := func(i int) (sum float64) {
		column := i/(s.M*s.N)*b.BatchStride + i%s.N*b.ColStride
		for k := range s.K {
			sum += gpu.Convert[float64](left(i/s.N*s.K+k)) * gpu.Convert[float64](right(column+k*b.RowStride))
		}
		return sum
	}
	graph, err := kiln.Record(t.dev, func(q kiln.Queue) (err error) {
		for range s.Calls {
			err = errors.Join(err, p.multiply(q, c, a, b))
		}
		return err
	})
	if err != nil {
		return err
	}
	l := line{key: s.title(), title: s.title(), suite: p.suite, work: 2 * float64(s.Calls*s.Batch*s.M) * float64(s.N*s.K), unit: "GFLOP/s"}
	err = t.measure(l, func() error { return graph.Launch(t.dev) }, func(int) error { return expectSamples(cs, p.slack, exact) })
	return errors.Join(err, graph.Close(), as.Close(), bs.Close(), cs.Close())
}

var productTypes = map[string]func(*trial, productShape) error{
	"float16":  productType[gpu.Float16, gpu.Float16]{algo.MatMul[gpu.Float16], "16-bit products", 1, 0.02}.time,
	"bfloat16": productType[gpu.BFloat16, gpu.BFloat16]{algo.MatMul[gpu.BFloat16], "16-bit products", 1, 0.02}.time,
	"int8":     productType[int32, int8]{algo.MatMulInt8, "8-bit products", 127, 0}.time,
	"float8":   productType[float32, gpu.Float8E4M3]{algo.MatMulFloat32[gpu.Float8E4M3], "8-bit products", 1, 0.1}.time,
	"float32":  productType[float32, float32]{algo.MatMul[float32], "", 1, 0.001}.time,
	"float64":  productType[float64, float64]{algo.MatMul[float64], "", 1, 0}.time,
}

func init() {
	registerSweep("products", productShapes, func(t *trial, s productShape) error {
		if !isGPU(t.info) {
			return nil // the row "matmul" has a size for those
		}
		return productTypes[s.Type](t, s)
	})
}
