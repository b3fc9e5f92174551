package main

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/gokiln/kiln"
	"github.com/gokiln/kiln/algo"
	"github.com/gokiln/kiln/gpu"
)

// signal is uniform between -1 and 1, as the peers' data is: a matrix unit's speed depends on its data.
func signal(i int) float64 { return float64(mix(i)%1024-512) / 512 }

// noisy returns a buffer whose element i is signal(first + i).
func noisy[T algo.Real](t *trial, first, n int) (*kiln.Buffer[T], error) {
	levels := tabulate(1024, func(i int) T { return gpu.Convert[T](float64(i-512) / 512) })
	return kiln.Upload(t.dev, tabulate(n, func(i int) T { return levels[mix(first+i)%1024] }))
}

// expectSamples compares scattered elements with want, which is exact, allowing for the rounding of T.
func expectSamples[T gpu.Scalar](b *kiln.Buffer[T], slack float64, want func(i int) float64) error {
	rounding := 1.0 / 1024
	switch any(b).(type) {
	case *kiln.Buffer[gpu.BFloat16]:
		rounding = 1.0 / 256
	case *kiln.Buffer[int32], *kiln.Buffer[float64]:
		rounding = 0
	}
	place := func(sample int) int { return mix(sample) * 251 % b.Len() }
	for sample, exact := range tabulate(64, func(sample int) float64 { return want(place(sample)) }) {
		i := place(sample)
		got, err := b.At(i)
		if err != nil {
			return err
		}
		if !(math.Abs(gpu.Convert[float64](got)-exact) <= slack+math.Abs(exact)*rounding) {
			return fmt.Errorf("WRONG RESULT: element %d is %v, want %v", i, got, exact)
		}
	}
	return nil
}

// A productTrial is c = a*b, of m by k times k by n.
type productTrial[T algo.Real] struct {
	*trial
	c, a, b algo.Matrix[T]
}

func newProduct[T algo.Real](t *trial, m, n, k int) (productTrial[T], error) {
	a, errA := noisy[T](t, 0, m*k)
	b, errB := noisy[T](t, m*k, k*n)
	c, errC := kiln.Alloc[T](t.dev, m*n)
	return productTrial[T]{t, algo.RowMajor(c, m, n), algo.RowMajor(a, m, k), algo.RowMajor(b, k, n)}, errors.Join(errA, errB, errC)
}

func (p productTrial[T]) exact(i int) (sum float64) {
	m, n, depth := p.c.Rows, p.c.Cols, p.a.Cols
	for k := range depth {
		sum += signal(i/n*depth+k) * signal(m*depth+k*n+i%n)
	}
	return sum
}

func (p productTrial[T]) line(key, title string) line {
	return line{key: key, title: fmt.Sprint(title, ", ", p.a.Rows), work: 2 * float64(p.c.Data.Len()) * float64(p.a.Cols), unit: "GFLOP/s"}
}

func (p productTrial[T]) time(l line) error {
	return p.measure(l, func() error { return algo.MatMul(p.dev, p.c, p.a, p.b) },
		func(int) error { return expectSamples(p.c.Data, 0.01, p.exact) })
}

// layer is what a user would write: algo's product, with a bias and ReLU added. Its sides are multiples of 2048.
//
//kiln:kernel group=256
func layer(t gpu.Thread, c, a, b, bias []gpu.Float16, n int) {
	const rows, cols, depth, band = 128, 256, 64, 16
	tile, inBand := t.Group().X, band*n/cols
	row, col := (tile/inBand*band+tile%band)*rows, tile%inBand/band*cols
	sum := gpu.NewTile[float32](t, rows, cols)
	as, bs := gpu.Across(t, gpu.RowMajor(a, n, n).From(row, 0), rows, depth), gpu.Down(t, gpu.RowMajor(b, n, n).From(0, col), depth, cols)
	for k := 0; k < n; k += depth {
		gpu.MulAdd(sum, as.Next(), bs.Next())
	}
	offsets, result := gpu.NewTile[gpu.Float16](t, 1, cols), gpu.NewTile[gpu.Float16](t, rows, cols)
	offsets.Load(gpu.RowMajor(bias, 1, n).From(0, col))
	gpu.Map2(result, sum, offsets, func(x float32, b gpu.Float16) gpu.Float16 { return gpu.NewFloat16(max(x+b.Float32(), 0)) })
	result.Store(gpu.RowMajor(c, n, n).From(row, col))
}

func halfProducts(t *trial) error {
	n := t.size(8192, 256)
	p, err := newProduct[gpu.Float16](t, n, n, n)
	if err != nil {
		return err
	}
	l := p.line("hgemm", "float16 product")
	if err := p.time(l); err != nil || !slices.Contains(t.info.Features, "wgmma") {
		return err
	}
	l.variant = "with bias and ReLU"
	return t.measure(l, func() error {
		return launchLayer(t.dev, kiln.Groups(n/128*n/256), p.c.Data, p.a.Data, p.b.Data, p.a.Data, n)
	}, func(int) error {
		return expectSamples(p.c.Data, 0.01, func(i int) float64 { return max(p.exact(i)+signal(i%n), 0) })
	})
}

func matVec[T algo.Real](t *trial, key, title string, size int) error {
	n := t.size(16384, 1024)
	p, err := newProduct[T](t, n, 1, n)
	if err != nil {
		return err
	}
	l := p.line(key, title)
	l.work, l.unit = float64(size*n*n), "GB/s"
	return p.time(l)
}

func init() {
	register("matmul", func(t *trial) error {
		n := t.size(4096, 256)
		p, err := newProduct[float32](t, n, n, n)
		if err != nil {
			return err
		}
		return errors.Join(p.time(p.line("sgemm", "float32 product")), halfProducts(t))
	})
	register("matvec", func(t *trial) error {
		return errors.Join(matVec[float32](t, "sgemv", "float32 matrix times vector", 4), matVec[gpu.Float16](t, "hgemv", "float16 matrix times vector", 2))
	})
}
