package main

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"unsafe"

	"golang.org/x/sync/errgroup"

	"github.com/gokiln/kiln"
	"github.com/gokiln/kiln/algo"
	"github.com/gokiln/kiln/gpu"
	"github.com/gokiln/kiln/internal/runtime/driver/native"
)

// The data fit the second-level cache, so that the code counts and not the memory.
const n = 1 << 15

var (
	random = rand.New(rand.NewPCG(1, 2))
	square = gpu.XY{X: side, Y: side}
)

func tabulate[T any](n int, f func(i int) T) []T {
	values := make([]T, n)
	for i := range values {
		values[i] = f(i)
	}
	return values
}

func floats(n int) []float32 { return tabulate(n, func(int) float32 { return 1 + random.Float32() }) }

func doubles(n int) []float64 { return tabulate(n, func(int) float64 { return random.Float64() }) }

func integers[T uint8 | int32 | uint32](n int, below uint32) []T {
	return tabulate(n, func(int) T { return T(random.Uint32N(below)) })
}

func bodies(n int) []body {
	return tabulate(n, func(int) body { f := floats(4); return body{f[0], f[1], f[2], f[3]} })
}

func ramp(n int, from, to float32) []float32 {
	return tabulate(n, func(i int) float32 { return from + (to-from)*float32(i)/float32(n) })
}

type floatBuffer = *kiln.Buffer[float32]

var rows = []row{
	kernel("saxpy", launchSaxpy, n, floats(n), floats(n), n),
	kernel("blackScholes", launchBlackScholes, n, floats(n), floats(n), n),
	kernel("mandelbrot", launchMandelbrot, square, ramp(side, -2, 1), ramp(side, -1.2, 1.2), side*side),
	kernel("nBody", launchNBody, 512, bodies(512), bodies(512), 512),
	kernel("particles", launchParticles, n/4, bodies(n/4), bodies(n/4), n/4),
	kernel("stencil", launchStencil, square, floats(side*side), floats(side), side*side),
	kernel("convolve", launchConvolve, square, floats(side*side), floats(9), side*side),
	kernel("matrixProduct", launchMatrixProduct, square, floats(side*side), floats(side*side), side*side),
	kernel("polynomial", launchPolynomial, n/2, doubles(n/2), doubles(20), n/2),
	kernel("hash", launchHash, n, integers[uint32](n, 1<<31), integers[uint32](4, 1<<31), n),
	kernel("collatz", launchCollatz, n/8, integers[uint32](n/8, 100_000), []uint32{1000}, n/8),
	kernel("blend", launchBlend, 4*n, integers[uint8](4*n, 256), integers[uint8](4*n, 256), 4*n),
	kernel("grey", launchGrey, 2*n, tabulate(2*n, func(int) pixel { b := integers[uint8](3, 256); return pixel{b[0], b[1], b[2]} }), []uint32{77, 150, 29}, 2*n),
	kernel("lookUp", launchLookUp, n, integers[int32](n, 4096), floats(4096), n),
	kernel("search", launchSearch, n/4, floats(n/4), slices.Sorted(slices.Values(floats(5000))), n/4),
	kernel("treeSum", launchTreeSum, kiln.Groups(n/256), floats(n), floats(n), n/256),
	kernel("tiledProduct", launchTiledProduct, kiln.Groups(side/16, side/16), floats(side*side), floats(side*side), side*side),
	twin("softmax", floats(n*2), floats(512), n*2, func(q kiln.Queue, a, b, out floatBuffer) error { return algo.Softmax(q, out, a, b.Len()) }),
	twin("layerNorm", floats(n*2), floats(512), n*2, func(q kiln.Queue, a, b, out floatBuffer) error { return algo.LayerNorm(q, out, a, b, b, b.Len(), 1e-5) }),
	twin("sum", floats(n*8), floats(1), 1, func(q kiln.Queue, a, _, out floatBuffer) error { return algo.Sum(q, out, a) }),
	twin("scan", integers[uint32](n*4, 100), []uint32{0}, n*4, func(q kiln.Queue, a, _, out *kiln.Buffer[uint32]) error { return algo.InclusiveScan(q, out, a) }),
	matMul(256), matMul(512), matMul(1024), matMul(2048),
	twin("launch of 1,000 and wait", floats(1000), floats(1000), 1000, func(q kiln.Queue, a, b, out floatBuffer) error {
		return errors.Join(launchSaxpy(q, 1000, a, b, out), q.Device().Sync(context.Background()))
	}),
}

// kernel returns the row of a launcher.
func kernel[E, A, B, Out any](name string, launch func(kiln.Queue, E, *kiln.Buffer[A], *kiln.Buffer[B], *kiln.Buffer[Out]) error, extent E, a []A, b []B, results int) row {
	r := twin(name, a, b, results, func(q kiln.Queue, a *kiln.Buffer[A], b *kiln.Buffer[B], out *kiln.Buffer[Out]) error {
		return launch(q, extent, a, b, out)
	})
	_, grouped := any(extent).(kiln.Grid)
	r.ordinary = !grouped
	return r
}

type work[A, B, Out any] func(q kiln.Queue, a *kiln.Buffer[A], b *kiln.Buffer[B], out *kiln.Buffer[Out]) error

// on returns the contestant that does the work on a device, and where its results go.
func (w work[A, B, Out]) on(dev *kiln.Device, a []A, b []B, results int) (contestant, *kiln.Buffer[Out], error) {
	as, errA := kiln.Upload(dev, a)
	bs, errB := kiln.Upload(dev, b)
	out, err := kiln.Alloc[Out](dev, results)
	return repeated(dev, func() error { return w(dev, as, bs, out) }), out, errors.Join(errA, errB, err)
}

// twin returns the row of some work, with the ISPC function of its name if there is one. Go's results judge both.
func twin[A, B, Out any](name string, a []A, b []B, results int, w work[A, B, Out]) row {
	return row{name: name, prepare: func(bench *bench) (r race, err error) {
		var got, want *kiln.Buffer[Out]
		var errPlain error
		r.kiln, got, err = w.on(bench.cpu, a, b, results)
		r.plain, want, errPlain = w.on(bench.plain, a, b, results)
		theirs := aligned(make([]Out, results))
		if bench.twins != nil && !strings.Contains(name, " ") {
			r.peer = call(bench.twins.Symbol(name), aligned(a), aligned(b), theirs)
		}
		r.check = func() error {
			ours, errGot := got.Download()
			right, errWant := want.Download()
			if r.peer == nil {
				theirs = right
			}
			return errors.Join(errGot, errWant, agree("Kiln", ours, right), agree("ISPC", theirs, right))
		}
		return r, errors.Join(err, errPlain)
	}}
}

// aligned returns a copy that starts at a cache line, as a device's buffers do.
func aligned[T any](values []T) []T {
	block := make([]byte, len(values)*int(unsafe.Sizeof(values[0]))+64)
	start := &block[-uintptr(unsafe.Pointer(&block[0]))%64]
	return append(unsafe.Slice((*T)(unsafe.Pointer(start)), len(values))[:0], values...)
}

func call[A, B, Out any](function uintptr, a []A, b []B, out []Out) contestant {
	return func(n int) error {
		for range n {
			native.Call(function, uintptr(len(a)), uintptr(len(b)), native.Address(&a[0]), native.Address(&b[0]), native.Address(&out[0]))
		}
		return nil
	}
}

// agree allows floats a small error. Of a fractal's counts, which magnify any, one in a hundred may differ.
func agree[T any](who string, got, want []T) error {
	wrong, allowed := 0, 0
	if _, counts := any(got).([]int32); counts && len(got) == side*side {
		allowed = len(got) / 100
	}
	for i := range want {
		if near(reflect.ValueOf(got[i]), reflect.ValueOf(want[i])) {
			continue
		}
		if wrong++; wrong > allowed {
			return fmt.Errorf("WRONG RESULT of %s: element %d is %v, want %v", who, i, got[i], want[i])
		}
	}
	return nil
}

func near(x, y reflect.Value) bool {
	switch {
	case x.CanFloat():
		return math.Abs(x.Float()-y.Float()) <= 1e-3*(1e-2+math.Abs(y.Float()))
	case x.Kind() == reflect.Struct:
		for i := range x.NumField() {
			if math.Abs(x.Field(i).Float()-y.Field(i).Float()) > 1e-3*(1+math.Abs(y.Field(i).Float())) {
				return false
			}
		}
		return true
	}
	return x.Equal(y)
}

// matMul is checked by a sample of its elements, since Go would take too long over all.
func matMul(size int) row {
	return row{name: fmt.Sprint("MatMul ", size), prepare: func(bench *bench) (r race, err error) {
		a, b, theirs := aligned(floats(size*size)), aligned(floats(size*size)), aligned(make([]float32, size*size))
		var got floatBuffer
		r.kiln, got, err = work[float32, float32, float32](func(q kiln.Queue, a, b, c floatBuffer) error {
			return algo.MatMul(q, algo.RowMajor(c, size, size), algo.RowMajor(a, size, size), algo.RowMajor(b, size, size))
		}).on(bench.cpu, a, b, size*size)
		if bench.blas != nil {
			r.peer = sgemm(bench.blas.Symbol("sgemm_"), size, a, b, theirs)
		}
		r.check = func() error {
			ours, err := got.Download()
			for i := 0; i < len(ours) && err == nil; i += 997 {
				var want float32
				for k := range size {
					want += a[i/size*size+k] * b[k*size+i%size]
				}
				err = agree("Kiln", ours[i:][:1], []float32{want})
				if r.peer != nil {
					err = errors.Join(err, agree("OpenBLAS", theirs[i:][:1], []float32{want}))
				}
			}
			return err
		}
		return r, err
	}}
}

// sgemm calls Fortran's interface, which takes only pointers. Its matrices are transposed, so the factors change places.
func sgemm(function uintptr, size int, a, b, c []float32) contestant {
	plain, length, one, zero := new(byte('N')), new(int32(size)), new(float32(1)), new(float32(0))
	return func(n int) error {
		no, side := native.Address(plain), native.Address(length)
		for range n {
			native.Call(function, no, no, side, side, side, native.Address(one),
				native.Address(&b[0]), side, native.Address(&a[0]), side, native.Address(zero), native.Address(&c[0]), side)
		}
		return nil
	}
}

// scaling returns how much faster all cores are than one, on a large fractal. It returns the same
// for ISPC's twin, if each core draws every so many rows, which shows what the machine can give.
func (b *bench) scaling(cores int) (ours, theirs float64, err error) {
	const size = 2048
	xs, ys := ramp(size, -2, 1), ramp(size, -1.2, 1.2)
	c, _, err := work[float32, float32, int32](func(q kiln.Queue, xs, ys floatBuffer, out *kiln.Buffer[int32]) error {
		return launchMandelbrot(q, gpu.XY{X: size, Y: size}, xs, ys, out)
	}).on(b.cpu, xs, ys, size*size)
	if err != nil {
		return 0, 0, err
	}
	var peer contestant
	if b.twins != nil {
		var shares []contestant
		for core := range cores {
			own := tabulate(size/cores, func(i int) float32 { return ys[i*cores+core] })
			shares = append(shares, call(b.twins.Symbol("mandelbrot"), xs, own, make([]int32, size*len(own))))
		}
		peer = together(shares)
	}
	one, errOne := best(c, peer)
	runtime.GOMAXPROCS(cores)
	all, errAll := best(c, peer)
	return one[0] / all[0], one[1] / all[1], errors.Join(errOne, errAll)
}

// together returns the contestant that runs the shares at once, as far as GOMAXPROCS allows.
func together(shares []contestant) contestant {
	return func(n int) error {
		var all errgroup.Group
		all.SetLimit(runtime.GOMAXPROCS(0))
		for _, share := range shares {
			all.Go(func() error { return share(n) })
		}
		return all.Wait()
	}
}
