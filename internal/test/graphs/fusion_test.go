package graphs

import (
	"errors"
	"strings"
	"testing"

	"github.com/gokiln/kiln"
	"github.com/gokiln/kiln/algo"
	"github.com/gokiln/kiln/gpu"
	"github.com/gokiln/kiln/kilntest"
)

const n = 64 * 48

type buffers struct {
	x, y, z *kiln.Buffer[uint32]
	f, g    *kiln.Buffer[float32]
}

func newBuffers(s *kiln.Scope) buffers {
	counting, ramp := make([]uint32, n), make([]float32, n)
	for i := range n {
		counting[i], ramp[i] = uint32(i), float32(i%29)/7-2
	}
	return buffers{kiln.Put(s, counting), kiln.Put(s, counting), kiln.Put(s, counting), kiln.Put(s, ramp), kiln.Put(s, ramp)}
}

// multiply stores a product of 48 rows and the given columns, of which a row of c has 64.
func multiply(s *kiln.Scope, c *kiln.Buffer[float32], b buffers, cols int) {
	launchProduct(s, kiln.Groups(4, 3), c, b.f.Slice(0, 48*20), b.f.Slice(0, 20*cols), 48, cols, 64, 20)
}

// Each shape has the words that its plan must have. The steps one by one judge its results.
var shapes = map[string]struct {
	work func(s *kiln.Scope, b buffers)
	plan []string
}{
	"a chain through scratch": {func(s *kiln.Scope, b buffers) {
		t, u := kiln.Temp[uint32](s, n), kiln.Temp[uint32](s, n)
		launchMix(s, n, 3, t, b.x)
		launchEither(s, n, 500, u, t)
		launchGuarded(s, n, 1, t, u)
		launchByRows(s, n, 4, u, t)
		launchAccumulate(s, n, 0, b.y, u)
	}, []string{"mix + either + guarded + byRows + accumulate\n", "never stored: mix.dst, either.dst, guarded.dst, byRows.dst"}},
	"scratch that is read later": {func(s *kiln.Scope, b buffers) {
		t, u := kiln.Temp[uint32](s, n), kiln.Temp[uint32](s, n)
		launchMix(s, n, 3, t, b.x)
		launchLookUp(s, n, 3, u, t)
		launchBlur(s, n, 1, b.y, u)
	}, []string{"mix + lookUp\n    never stored: mix.dst\n", "blur reads src at kernels_test.go:", "where another index of lookUp writes dst"}},
	"a stencil first, and ranks that differ": {func(s *kiln.Scope, b buffers) {
		launchBlur(s, n, 1, b.y, b.x)
		launchPlane(s, gpu.XY{X: 64, Y: 48}, 64, b.z, b.y)
		launchMix(s, n, 3, b.z, b.z)
	}, []string{"blur + plane + mix\n"}},
	"views that overlap": {func(s *kiln.Scope, b buffers) {
		launchMix(s, n-1, 3, b.y.Slice(1, n), b.x)
		launchMix(s, n-1, 3, b.z, b.y)
	}, []string{"mix\nmix\n", "another index"}},
	"only the first may fault": {func(s *kiln.Scope, b buffers) {
		launchDivide(s, n, 9, b.y, b.x)
		launchMix(s, n, 3, b.y, b.y)
		launchDivide(s, n, 9, b.z, b.y)
	}, []string{"divide + mix\ndivide\n", "divide may fault at kernels_test.go:"}},
	"atomics that commute": {func(s *kiln.Scope, b buffers) {
		launchTally(s, n, 1, b.z, b.x)
		launchTally(s, n, 1, b.z, b.y)
		launchHighest(s, n, 1, b.z, b.y)
	}, []string{"tally x2\nhighest\n"}},
	"into a reduction": {func(s *kiln.Scope, b buffers) {
		t := kiln.Temp[float32](s, n)
		launchScale(s, n, 1.1, b.g, b.f)
		launchSquash(s, n, 3, t, b.g)
		launchScale(s, n, 0.7, t, t)
		algo.Sum(s, b.f.Slice(0, 1), t)
	}, []string{"scale\nsquash + scale + sum", "never stored: squash.dst, scale.dst"}},
	"a result that a reduction also reads": {func(s *kiln.Scope, b buffers) {
		launchScale(s, n, 1.1, b.g, b.f)
		algo.Sum(s, b.f.Slice(0, 1), b.g)
	}, []string{"scale must store dst"}},
	"after a product": {func(s *kiln.Scope, b buffers) {
		c := kiln.Temp[float32](s, n)
		multiply(s, c, b, 64)
		launchAddBias(s, n, c, c, b.f.Slice(0, 64))
		launchSquash(s, n, 2, b.g, c)
	}, []string{"product + addBias + squash\n", "never stored: product.c, addBias.dst"}},
	"after a product that is kept": {func(s *kiln.Scope, b buffers) {
		multiply(s, b.g, b, 64)
		launchSquash(s, n, 2, as[float32](s, b.z), b.g)
	}, []string{"product + squash\n"}},
	"after a product with gaps": {func(s *kiln.Scope, b buffers) {
		multiply(s, b.g, b, 60)
		launchScale(s, n, 2, b.g, b.g)
	}, []string{"product\nscale\n", "do not fill one matrix"}},
	"over a product's factor": {func(s *kiln.Scope, b buffers) {
		multiply(s, b.g, b, 64)
		launchScale(s, n, 2, b.f, b.g)
	}, []string{"product\nscale\n", "still working on"}},
	"after a kernel that has promised to fill": {func(s *kiln.Scope, b buffers) {
		c := kiln.Temp[uint32](s, n)
		fillWhole(s, n, 7, c, b.x)
		launchAccumulate(s, n, 3, b.y, c)
		launchPlane(s, gpu.XY{X: 64, Y: 48}, 64, b.z, c)
	}, []string{"turnRound + accumulate + plane\n", "never stored: turnRound.dst"}},
	"after one that has not": {func(s *kiln.Scope, b buffers) {
		launchTurnRound(s, kiln.Groups(1), 7, b.y, b.x)
		launchMix(s, n, 3, b.z, b.y)
	}, []string{"turnRound\nmix\n"}},
	"after the library's product by a vector": {func(s *kiln.Scope, b buffers) {
		c := kiln.Temp[float32](s, 48)
		algo.MatMul(s, algo.RowMajor(c, 48, 1), algo.RowMajor(b.f, 48, 64), algo.RowMajor(b.f.Slice(0, 64), 64, 1))
		launchAddBias(s, 48, b.g, c, b.f.Slice(0, 48))
	}, []string{" + addBias\n", "never stored: dot"}},
	"side by side": {func(s *kiln.Scope, b buffers) {
		launchMirror(s, kiln.Groups(n/32), b.y, b.x)
		launchMirror(s, kiln.Groups(n/32), b.z, b.x)
	}, []string{"mirror is a group kernel", "may run beside"}},
	"one count": {func(s *kiln.Scope, b buffers) {
		count, t := kiln.Temp[int](s, 1), kiln.Temp[uint32](s, n)
		kiln.Write(s, count, []int{1000})
		launchMix(kiln.UpTo(s, count), n, 3, t, b.x)
		launchMix(kiln.UpTo(s, count), n, 5, b.y, t)
		launchMix(s, n, 5, b.z, b.y)
	}, []string{"mix x2\n    never stored: mix.dst\nmix\n", "the same count"}},
}

func TestWhatIsFused(t *testing.T) {
	kilntest.Run(t, func(t *testing.T, dev *kiln.Device) {
		for name, shape := range shapes {
			t.Run(name, func(t *testing.T) {
				s := kiln.NewScope(dev)
				defer s.Close()
				got, want := newBuffers(s), newBuffers(s)
				shape.work(s, want)
				graph := s.Record(func(s *kiln.Scope) { shape.work(s, got) })
				kilntest.Must(t, graph.Launch(s))
				for _, pair := range [][2]*kiln.Buffer[uint32]{{got.y, want.y}, {got.z, want.z}, {bitsOf(got.f), bitsOf(want.f)}, {bitsOf(got.g), bitsOf(want.g)}} {
					kilntest.Equal(t, kilntest.Download(t, pair[0]), kilntest.Download(t, pair[1]))
				}
				for _, words := range shape.plan {
					if plan := graph.Plan().String(); compiles(dev) && !strings.Contains(plan, words) {
						t.Errorf("the plan lacks %q:\n%s", words, plan)
					}
				}
			})
		}
	})
}

func bitsOf(b *kiln.Buffer[float32]) *kiln.Buffer[uint32] {
	bits, _ := kiln.View[uint32](b)
	return bits
}

func TestAFusedFaultNamesItsStep(t *testing.T) {
	kilntest.Run(t, func(t *testing.T, dev *kiln.Device) {
		s := kiln.NewScope(dev)
		defer s.Close()
		b := newBuffers(s)
		graph := s.Record(func(s *kiln.Scope) {
			scratch := kiln.Temp[uint32](s, n)
			launchGuarded(s, n, 0, scratch, b.x)
			launchDivide(s, n, 30000, b.y, scratch)
			launchMix(s, n, 1, b.z, b.y)
		})
		if plan := graph.Plan(); compiles(dev) && len(plan) != 1 {
			t.Errorf("the plan is:\n%v", plan)
		}
		kilntest.Must(t, graph.Launch(dev))
		if fault, _ := errors.AsType[*kiln.Fault](dev.Sync(t.Context())); fault == nil || fault.Kernel != "divide" || fault.Index[0] != 77 {
			t.Errorf("the fault is %v", fault)
		}
		_, own := b.y.Download()
		if _, later := b.z.Download(); own != nil || later == nil {
			t.Errorf("the faulting step's output gives %v, and the next one's %v", own, later)
		}
	})
}

func TestScratchThatIsLeftOpenIsStored(t *testing.T) {
	kilntest.Run(t, func(t *testing.T, dev *kiln.Device) {
		var scratch *kiln.Buffer[uint32]
		x := kilntest.Upload(t, dev, []uint32{5, 6})
		graph, err := kiln.Record(dev, func(q kiln.Queue) (err error) {
			scratch, err = kiln.Scratch[uint32](q, 2)
			return errors.Join(err, launchMix(q, 2, 2, scratch, x), launchMix(q, 2, 2, x, scratch))
		})
		kilntest.Must(t, errors.Join(err, graph.Launch(dev)))
		kilntest.Equal(t, kilntest.Download(t, scratch), []uint32{10, 13})
		kilntest.Must(t, errors.Join(scratch.Close(), graph.Close()))
	})
}

func TestAnEpilogueOfTheLibrarysProduct(t *testing.T) {
	kilntest.Run(t, func(t *testing.T, dev *kiln.Device) {
		if !compiles(dev) || dev.Info().Driver != "cpu" && dev.Info().Software {
			t.Skip("there nothing is fused, or the library's product is slow to compile")
		}
		for _, size := range [][3]int{{256, 512, 64}, {300, 200, 72}, {70, 20, 9}, {2048, 2048, 128}} {
			rows, cols, depth := size[0], size[1], size[2]
			s := kiln.NewScope(dev)
			values := make([]float32, max(rows, cols)*depth)
			for i := range values {
				values[i] = float32(i*i%101) - 50
			}
			singles, halves := kiln.Put(s, values), kiln.Make[gpu.Float16](s, len(values))
			launchToHalf(s, len(values), halves, singles)
			work := func(s *kiln.Scope, out *kiln.Buffer[float32]) {
				c, wide := kiln.Temp[gpu.Float16](s, rows*cols), kiln.Temp[float32](s, rows*cols)
				algo.MatMul(s, algo.RowMajor(c, rows, cols), algo.RowMajor(halves.Slice(0, rows*depth), rows, depth), algo.RowMajor(halves.Slice(0, cols*depth), depth, cols))
				launchFromHalf(s, rows*cols, wide, c)
				launchAddBias(s, rows*cols, out, wide, singles.Slice(0, cols))
			}
			got, want := kiln.Make[float32](s, rows*cols), kiln.Make[float32](s, rows*cols)
			work(s, want)
			graph := s.Record(func(s *kiln.Scope) { work(s, got) })
			graph.Launch(s)
			kilntest.Equal(t, kilntest.Download(t, bitsOf(got)), kilntest.Download(t, bitsOf(want)))
			if plan := graph.Plan(); len(plan[len(plan)-1].Steps) != 3 {
				t.Errorf("for %v the plan is:\n%v", size, plan)
			}
			kilntest.Must(t, s.Close())
		}
	})
}

// An epilogue that adds to its output shows any element that a product stores twice, or not at all.
func TestTheLibrarysProductsStoreEachElementOnce(t *testing.T) {
	kilntest.Run(t, func(t *testing.T, dev *kiln.Device) {
		sizes := [][4]int{{37, 1, 64, 1}, {1, 33, 21, 3}, {5, 1, 4096, 2}} // rows, columns, depth and batch
		if dev.Info().Driver == "cpu" {
			sizes = append(sizes, [4]int{7, 17, 5, 3}, [4]int{131, 65, 9, 1}, [4]int{2, 200, 3000, 2}, [4]int{40, 40, 0, 1})
		}
		s := kiln.NewScope(dev)
		defer s.Close()
		for i, size := range sizes {
			rows, cols, depth, batch := size[0], size[1], size[2], size[3]
			count := rows * cols * batch
			a, b := kiln.Make[float32](s, rows*depth*batch), kiln.Make[float32](s, depth*cols)
			algo.Random(s, a, 1)
			algo.Random(s, b, 2)
			work := func(s *kiln.Scope, out *kiln.Buffer[uint32]) {
				data := kiln.Temp[float32](s, count)
				c := []algo.Matrix[float32]{algo.RowMajor(data, rows, cols), algo.RowMajor(data, cols, rows).T()}[i%2]
				algo.MatMul(s, c, algo.RowMajor(a, rows, depth), algo.RowMajor(b, depth, cols))
				launchMix(s, count, 3, bitsOf(data), bitsOf(data))
				launchAccumulate(s, count, 1, out, bitsOf(data))
			}
			got, want := kiln.Make[uint32](s, count), kiln.Make[uint32](s, count)
			work(s, want)
			kilntest.Must(t, s.Record(func(s *kiln.Scope) { work(s, got) }).Launch(s))
			kilntest.Equal(t, kilntest.Download(t, got), kilntest.Download(t, want))
		}
	})
}
