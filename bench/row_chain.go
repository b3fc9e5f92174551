package main

import (
	"github.com/gokiln/kiln"
	"github.com/gokiln/kiln/algo"
)

//kiln:kernel
func affine(i int, a, b float32, dst, src []float32) { dst[i] = a*src[i] + b }

//kiln:kernel
func rectify(i int, dst, src []float32) { dst[i] = max(src[i], 0) }

//kiln:kernel
func square(i int, dst, src []float32) { dst[i] = src[i] * src[i] }

//kiln:kernel
func plus(i int, dst, x, y []float32) { dst[i] = x[i] + y[i] }

//kiln:kernel
func addBias(i int, dst, src, bias []float32) { dst[i] = src[i] + bias[i%len(bias)] }

func init() {
	registerSized("chain", 1<<27, timeChain)
	registerSized("feed", 1<<27, timeFeed)
}

// The inputs are small whole numbers, so that every result is exact.
func chainX(i int) float32 { return float32(i % 7) }
func chainY(i int) float32 { return float32(i % 5) }

// recorded times work as a graph, and beside it the same work launched step by step.
func (w *workload) recorded(l line, work func(*kiln.Scope), check func() error) {
	s := kiln.NewScope(w.dev)
	defer s.Close()
	graph := s.Record(work)
	if w.err == nil {
		w.err = w.measure(l, func() error { return graph.Launch(s) }, func(int) error { return check() })
	}
	if l.peer = "launching them"; w.err == nil {
		w.err = w.measure(l, func() error {
			once := kiln.NewScope(s)
			work(once)
			return once.Close()
		}, func(int) error { return check() })
	}
}

func timeChain(w *workload) {
	n, xs, ys := w.n, tabulate(w.n, chainX), tabulate(w.n, chainY)
	x, y, out := input(w, xs), input(w, ys), zeros[float32](w, n)
	want := func(i int) float32 {
		v := max(2*xs[i]-5, 0)
		return (v*v+ys[i])/2 + 1
	}
	const title = "five element-wise kernels"
	w.recorded(w.line(title, 12), func(s *kiln.Scope) {
		a, b := kiln.Temp[float32](s, n), kiln.Temp[float32](s, n)
		launchAffine(s, n, 2, -5, a, x)
		launchRectify(s, n, b, a)
		launchSquare(s, n, a, b)
		launchPlus(s, n, b, a, y)
		launchAffine(s, n, 0.5, 1, out, b)
	}, func() error { return expect(w.trial, out, want) })
	if !w.onCPU() {
		return
	}
	result := make([]float32, n)
	w.beside(title, "one Go loop on all cores", func() error {
		split(n, func(lo, hi int) {
			x, y, result := xs[lo:hi], ys[lo:hi], result[lo:hi]
			for i := range result {
				v := max(2*x[i]-5, 0)
				result[i] = (v*v+y[i])/2 + 1
			}
		})
		return nil
	})
}

// timeFeed has kernels that feed a reduction, and kernels that follow a product.
func timeFeed(w *workload) {
	n := w.n
	x, total := input(w, tabulate(n, func(i int) float32 { return float32(min(i%64, 2)) })), zeros[float32](w, 1)
	w.recorded(w.line("two kernels and a sum", 4), func(s *kiln.Scope) {
		a := kiln.Temp[float32](s, n)
		launchAffine(s, n, 1, -2, a, x)
		launchSquare(s, n, a, a)
		algo.Sum(s, total, a)
	}, func() error { return expect(w.trial, total, func(int) float32 { return float32(n / 64 * 5) }) })

	side, depth := 256, 256
	if n > 1<<24 {
		side = 8192
	}
	factor := input(w, tabulate(side*depth, func(i int) float32 { return float32(i / depth % 3) }))
	bias, out := input(w, tabulate(side, func(i int) float32 { return float32(i%5) - 2 })), zeros[float32](w, side*side)
	l := w.line("a product of depth 256, a bias and a rectifier", 0)
	l.title = l.title[:len(l.title)-len(power(n))] + power(side*side)
	w.recorded(l, func(s *kiln.Scope) {
		c, a := kiln.Temp[float32](s, side*side), algo.RowMajor(factor, side, depth)
		algo.MatMul(s, algo.RowMajor(c, side, side), a, a.T())
		launchAddBias(s, side*side, c, c, bias)
		launchRectify(s, side*side, out, c)
	}, func() error {
		return expect(w.trial, out, func(i int) float32 { return float32(max(depth*(i/side%3)*(i%side%3)+i%side%5-2, 0)) })
	})
}
