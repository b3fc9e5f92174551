package grad

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"strings"
	"testing"

	"github.com/gokiln/kiln"
	"github.com/gokiln/kiln/algo"
	"github.com/gokiln/kiln/gpu"
	"github.com/gokiln/kiln/kilntest"
)

type (
	singles = *kiln.Buffer[float32]
	doubles = *kiln.Buffer[float64]
)

// numbers returns some from 0.5 to 1.5.
func numbers[T gpu.Float](n int, seed uint64) []T {
	random, all := rand.New(rand.NewPCG(seed, 0)), make([]T, n)
	for i := range all {
		all[i] = T(0.5 + random.Float64())
	}
	return all
}

// weighted returns the loss that is a weighted sum of n results of some work.
func weighted[T gpu.Float](n int, work func(s *kiln.Scope, y, x *kiln.Buffer[T])) kilntest.LossFunc[T, T] {
	return func(q kiln.Queue, loss, x *kiln.Buffer[T]) error {
		s := kiln.NewScope(q)
		y, weights := kiln.Temp[T](s, n), kiln.Temp[T](s, n)
		kiln.Clear(s, y)
		kiln.Write(s, weights, numbers[T](n, 9))
		work(s, y, x)
		algo.Dot(s, loss, y, weights)
		return s.Close()
	}
}

// check compares the gradient of some work, from m inputs to n results, with differences.
func check[T gpu.Float](t *testing.T, name string, m, n int, work func(s *kiln.Scope, y, x *kiln.Buffer[T])) {
	t.Run(name, func(t *testing.T) {
		kilntest.Run(t, func(t *testing.T, dev *kiln.Device) {
			kilntest.Gradient(t, dev, Eval, numbers[T](m, 1), weighted(n, work))
		})
	})
}

func gradientAt[T gpu.Float](t *testing.T, dev *kiln.Device, at []T, f kilntest.LossFunc[T, T]) ([]T, error) {
	t.Helper()
	dx := kilntest.Upload(t, dev, make([]T, len(at)))
	if err := Eval(dev, kilntest.Upload(t, dev, []T{0}), dx, kilntest.Upload(t, dev, at), f); err != nil {
		return nil, err
	}
	return dx.Download()
}

func TestKernels(t *testing.T) {
	check(t, "maths", 13, 13, func(s *kiln.Scope, y, x doubles) { launchFunctions(s, 13, y, x) })
	check(t, "recursion", 5, 5, func(s *kiln.Scope, y, x doubles) { launchRecursive(s, 5, y, x) })
	check(t, "the heap", 5, 5, func(s *kiln.Scope, y, x doubles) { launchAppending(s, 5, y, x) })
	for _, rounds := range []int{5, 64, 2100} {
		check(t, fmt.Sprint("noise in ", rounds, " rounds"), 3, 2, func(s *kiln.Scope, y, x doubles) { launchWalk(s, 2, rounds, y, x) })
	}
	check(t, "a group's reduction", 64, 2, func(s *kiln.Scope, y, x singles) { launchGroupProduct(s, kiln.Groups(2), y, x) })
	check(t, "one store by all threads", 8, 2, func(s *kiln.Scope, y, x singles) { launchSumInEveryThread(s, kiln.Groups(2), y, x) })
	check(t, "nested float32", 2, 2, throughRows[float32])
	check(t, "nested float64", 2, 2, throughRows[float64])
	check(t, "tiles", 256, 256, func(s *kiln.Scope, y, x singles) { launchTileSquare(s, kiln.Groups(1), y, x) })
	check(t, "a package variable that changes", 4, 4, func(s *kiln.Scope, y, x doubles) {
		gain = 3
		launchAmplify(s, 4, x, x)
		s.Sync(t.Context())
		gain = 5
		launchAmplify(s, 4, y, x)
		s.Sync(t.Context())
		gain = 7
	})
}

func throughRows[T wide](s *kiln.Scope, y, x *kiln.Buffer[T]) {
	rows := kiln.Put(s, [][]T{{1, 2}, {3}})
	launchFillRows(s, 2, rows, x)
	launchMultiplyRows(s, 2, y, rows)
}

func TestComplexFunctions(t *testing.T) {
	dev, err := kiln.OpenDevice("cpu")
	kilntest.Must(t, err)
	defer dev.Close()
	kilntest.Gradient(t, dev, Eval, []float64{0.7, 0.6}, weighted(3, func(s *kiln.Scope, y, x doubles) { launchComplexFunctions(s, 3, y, x) }))
}

func TestSignsOfSmallFloats(t *testing.T) {
	kilntest.Run(t, func(t *testing.T, dev *kiln.Device) {
		got, err := gradientAt(t, dev, []float32{2, -2, 0}, func(q kiln.Queue, loss, x singles) error {
			return errors.Join(launchHalfSigns(q, 3, x, x), algo.Sum(q, loss, x))
		})
		kilntest.Must(t, err)
		kilntest.Equal(t, got, []float32{2, -4, -1})
	})
}

func TestStructs(t *testing.T) {
	kilntest.Run(t, func(t *testing.T, dev *kiln.Device) {
		spin := gpu.NewBFloat16
		start := []particle{{[2]float32{1, 2}, 0, spin(0.5), 3}, {[2]float32{4, 5}, 7, spin(2), 0.5}}
		x, dx, loss := kilntest.Upload(t, dev, start), kilntest.Upload(t, dev, start), kilntest.Upload(t, dev, []float64{0})
		f := func(q kiln.Queue, loss doubles, x *kiln.Buffer[particle]) error {
			return errors.Join(launchDrift(q, 2, x), launchEnergy(q, 2, loss, x))
		}
		kilntest.Must(t, Eval(dev, loss, dx, x, f))
		// The losses are m²(x(m+s) + 2y) and m²(x + 2y(m+s)).
		kilntest.Equal(t, kilntest.Download(t, dx), []particle{{[2]float32{31.5, 18}, 0, spin(9), 54}, {[2]float32{0.25, 1.25}, 0, spin(2.5), 31.5}})
		kilntest.Gradient(t, dev, Eval, start, f)
	})
}

func TestTapes(t *testing.T) {
	check(t, "in place", 6, 6, func(s *kiln.Scope, y, x doubles) {
		launchSquare(s, 6, x, x)
		launchSquare(s, 4, x.Slice(1, 5), x.Slice(1, 5))
		kiln.Copy(s, y, x)
	})
	check(t, "overwritten", 8, 8, func(s *kiln.Scope, y, x doubles) {
		launchMix(s, 8, y, x)
		kiln.Write(s, x.Slice(0, 2), []float64{1, 2})
		kiln.Clear(s, y.Slice(3, 4))
		algo.Fill(s, x.Slice(6, 7), 4)
		kiln.Copy(s, x.Slice(3, 5), y.Slice(5, 7))
		launchMix(s, 7, y.Slice(1, 8), x)
	})
	check(t, "a count from a buffer", 8, 8, func(s *kiln.Scope, y, x doubles) {
		count := kiln.Temp[int](s, 1)
		kiln.Write(s, count, []int{5})
		launchSquare(kiln.UpTo(s, count), 8, y, x)
	})
}

func TestGraphs(t *testing.T) {
	kilntest.Run(t, func(t *testing.T, dev *kiln.Device) {
		s := kiln.NewScope(dev)
		defer s.Close()
		x, dx, loss := kiln.Put(s, []float32{1, 2, 3}), kiln.Make[float32](s, 3), kiln.Make[float32](s, 1)
		forward := s.Record(func(s *kiln.Scope) {
			squares := kiln.Temp[float32](s, 3)
			launchSquare(s, 3, squares, x)
			launchSquare(s, 3, squares, squares)
			algo.Sum(s, loss, squares)
		})
		f := func(q kiln.Queue, _, _ singles) error { return forward.Launch(q) }
		kilntest.Must(t, Eval(s, loss, dx, x, f))
		kilntest.Equal(t, kilntest.Download(t, dx), []float32{4, 32, 108})

		both := s.Record(func(s *kiln.Scope) { Eval(s, loss, dx, x, f) })
		for _, v := range []float32{2, -3} {
			kiln.Write(s, x, []float32{v, 0, 1})
			kilntest.Must(t, both.Launch(s))
			kilntest.Equal(t, kilntest.Download(t, dx), []float32{4 * v * v * v, 0, 4})
			kilntest.Equal(t, kilntest.Download(t, loss), []float32{v*v*v*v + 1})
		}
	})
}

func TestSeveralLossesAndInputs(t *testing.T) {
	kilntest.Run(t, func(t *testing.T, dev *kiln.Device) {
		s := kiln.NewScope(dev)
		defer s.Close()
		x, y, unused, losses := kiln.Put(s, []float32{1, 2}), kiln.Put(s, []float32{3, 4}), kiln.Put(s, []float32{5}), kiln.Make[float32](s, 2)
		tape, err := Record(s, func(q kiln.Queue) error {
			return errors.Join(algo.Dot(q, losses.Slice(0, 1), x, y), algo.Dot(q, losses.Slice(1, 2), x, x))
		})
		kilntest.Must(t, errors.Join(err, x.Close(), kiln.Clear(s, y)))
		all := kiln.Put(s, []float32{9, 9, 9, 9, 9})
		for i, want := range [][]float32{{3, 4, 1, 2, 0}, {2, 4, 0, 0, 0}} {
			kilntest.Must(t, Backward(tape, losses.Slice(i, i+1), Into(all.Slice(0, 2), x), Into(all.Slice(2, 4), y), Into(all.Slice(4, 5), unused)))
			kilntest.Equal(t, kilntest.Download(t, all), want)
		}
	})
}

func TestKinks(t *testing.T) {
	kilntest.Run(t, func(t *testing.T, dev *kiln.Device) {
		got, err := gradientAt(t, dev, []float64{2, 2, 0, 1, 3, 0, 0}, func(q kiln.Queue, loss, x doubles) error { return launchKinks(q, 1, loss, x) })
		kilntest.Must(t, err)
		kilntest.Within(t, got, []float64{0.5, 0.5, 0, 0, 0, 0, 0}, 0)
	})
}

func TestGivenDerivatives(t *testing.T) {
	kilntest.Run(t, func(t *testing.T, dev *kiln.Device) {
		got, err := gradientAt(t, dev, []float32{4}, func(q kiln.Queue, loss, x singles) error { return launchGivenGradient(q, 1, loss, x) })
		kilntest.Must(t, err)
		kilntest.Within(t, got, []float32{4.25}, 1)

		got, err = gradientAt(t, dev, []float32{2, 5}, func(q kiln.Queue, loss, x singles) error {
			return launchGreatest(With(kiln.Named(q, "a layer"), Rule{Inputs: []Buffer{Of(x)}, Outputs: []Buffer{Of(loss)}, Keep: []Buffer{Of(x)}, Backward: func(p *Pass) error {
				return launchSquare(p.Scope(), 2, Input(p, x), Kept(p, x))
			}}), 2, loss, x)
		})
		kilntest.Must(t, err)
		kilntest.Equal(t, got, []float32{4, 25})
	})
}

func TestNoGradientIsAnErrorAtItsLine(t *testing.T) {
	source, err := os.ReadFile("kernels_test.go")
	kilntest.Must(t, err)
	kilntest.Run(t, func(t *testing.T, dev *kiln.Device) {
		other := kilntest.Upload(t, dev, []float32{0})
		for reason, f := range map[string]kilntest.LossFunc[float32, float32]{
			"through its bits": func(q kiln.Queue, loss, x singles) error {
				return errors.Join(launchThroughBits(q, 1, other, loss, x), launchSquare(q, 1, loss, other))
			},
			"atomic.max": func(q kiln.Queue, loss, x singles) error { return launchGreatest(q, 1, loss, x) },
		} {
			_, err := gradientAt(t, dev, []float32{4}, f)
			refusal, ok := errors.AsType[*Error](err)
			if !ok || !strings.Contains(err.Error(), reason) || !strings.HasSuffix(strings.Split(string(source), "\n")[refusal.Pos.Line-1], "// no gradient") {
				t.Errorf("got %v, want %q at its line", err, reason)
			}
		}
		_, err := gradientAt(t, dev, []float32{1, 2}, weighted(2, func(s *kiln.Scope, y, x singles) {
			tokens := algo.RowMajor(x, 2, 1)
			algo.Attention(s, algo.RowMajor(y, 2, 1), tokens, tokens, tokens, algo.AttentionOptions{})
		}))
		if refusal, ok := errors.AsType[*Error](err); !ok || !strings.HasSuffix(refusal.Pos.File, "grad_test.go") || !strings.Contains(refusal.Reason, "algo.Attention") {
			t.Errorf("got %v, want the function's name at the line of its call", err)
		}
		// What the loss does not depend on needs no derivative.
		got, err := gradientAt(t, dev, []float32{4}, func(q kiln.Queue, loss, x singles) error { return launchThroughBits(q, 1, other, loss, x) })
		kilntest.Must(t, err)
		kilntest.Equal(t, got, []float32{3})
	})
}

func TestMisuse(t *testing.T) {
	kilntest.Run(t, func(t *testing.T, dev *kiln.Device) {
		x, y, counts := kilntest.Upload(t, dev, []float32{1, 2}), kilntest.Upload(t, dev, []float32{0, 0}), kilntest.Upload(t, dev, []int32{0, 0})
		record := func(work func(kiln.Queue) error) error { _, err := Record(dev, work); return err }
		tape, err := Record(dev, func(q kiln.Queue) error { return launchSquare(q, 2, y, x) })
		kilntest.Must(t, err)
		one := y.Slice(0, 1)
		for _, c := range []struct {
			want string
			err  error
		}{
			{"the loss must be one float", Backward(tape, y, Into(x, x))},
			{"nothing on the tape writes the loss", Backward(tape, x.Slice(0, 1), Into(y, x))},
			{"lengths differ", Backward(tape, one, Into(one, x))},
			{"has no floats", Backward(tape, one, Into(counts, counts))},
			{"overlaps", Backward(tape, one, Into(y, x), Into(y, x))},
			{"not one that Record returned", Backward(nil, one)},
			{"is nil", record(nil)},
			{"closed", errors.Join(tape.Close(), Backward(tape, one, Into(y, x)))},
			{"record", record(func(kiln.Queue) error { launchSquare(dev, 2, y, x); return nil })},
			{"a gradient of a gradient", record(func(q kiln.Queue) error { _, err := Record(q, func(kiln.Queue) error { return nil }); return err })},
			{"another type", Eval(dev, one, y, x, func(q kiln.Queue, loss, x singles) error {
				halves, err := kiln.View[gpu.Float16](x)
				return errors.Join(err, launchWidenAll(q, 1, loss, halves))
			})},
		} {
			if c.err == nil || !strings.Contains(c.err.Error(), c.want) {
				t.Errorf("got %v, want an error with %q", c.err, c.want)
			}
		}
	})
}

func TestMillionRounds(t *testing.T) {
	const rounds = 1_000_000
	at, want := []float64{1, 0.5, 0.3}, make([]float64, 3)
	for i := range at {
		end := func(step float64) float64 {
			x, y := append([]float64(nil), at...), []float64{0}
			x[i] += step
			orbit(0, rounds, y, x)
			return y[0]
		}
		want[i] = (end(1e-5) - end(-1e-5)) / 2e-5
	}
	kilntest.Run(t, func(t *testing.T, dev *kiln.Device) {
		if info := dev.Info(); info.Name == "go" || info.Software {
			t.Skip("gradients are interpreted there, or loops are limited")
		}
		got, err := gradientAt(t, dev, at, func(q kiln.Queue, loss, x doubles) error { return launchOrbit(q, 1, rounds, loss, x) })
		kilntest.Must(t, err)
		for i := range want {
			if !(math.Abs(got[i]-want[i]) < 1e-6*math.Abs(want[i])) {
				t.Errorf("the derivative by x[%d] is %v, want %v", i, got[i], want[i])
			}
		}
	})
}

func TestUndoLimit(t *testing.T) {
	check(t, "within", 3, 3, func(s *kiln.Scope, y, x doubles) {
		launchRelax(s, 1, 300, x)
		kiln.Copy(s, y, x)
	})
	t.Run("past", func(t *testing.T) {
		dev, err := kiln.OpenDevice("cpu")
		kilntest.Must(t, err)
		defer dev.Close()
		x, dx := kilntest.Upload(t, dev, make([]float64, 3)), kilntest.Upload(t, dev, make([]float64, 3))
		tape, err := Record(dev, func(q kiln.Queue) error { return launchRelax(q, 1, 5_000_000, x) })
		kilntest.Must(t, err)
		err = errors.Join(Backward(tape, x.Slice(0, 1), Into(dx, x)), dev.Sync(t.Context()))
		if err == nil || !strings.Contains(err.Error(), "raise the tape's UndoLimit") {
			t.Fatalf("got %v, want an error about the limit", err)
		}
		tape.UndoLimit, dx = 5_000_001, kilntest.Upload(t, dev, make([]float64, 3))
		kilntest.Must(t, Backward(tape, x.Slice(0, 1), Into(dx, x)))
		kilntest.Equal(t, kilntest.Download(t, dx), []float64{1, 0, 0})
	})
}

func TestThousandLaunches(t *testing.T) {
	const n, launches = 4, 1000
	work := func(s *kiln.Scope, y, x doubles) {
		for range launches / 2 {
			launchMix(s, n, y, x)
			launchMix(s, n, x, y)
		}
	}
	kilntest.Run(t, func(t *testing.T, dev *kiln.Device) {
		x, y := kilntest.Upload(t, dev, numbers[float64](n, 1)), kilntest.Upload(t, dev, make([]float64, n))
		record := func() (*Tape, error) {
			return Record(dev, func(q kiln.Queue) error {
				s := kiln.NewScope(q)
				work(s, y, x)
				return s.Close()
			})
		}
		tape, err := record()
		kilntest.Must(t, err)
		if want := int64(launches * n * 8); tape.bytes != want {
			t.Errorf("the tape keeps %d bytes, want one input for each launch: %d", tape.bytes, want)
		}
		defer func(old func(*kiln.Device) int64) { tapeLimit = old }(tapeLimit)
		if dev.Info().Driver == "cpu" {
			kilntest.Gradient(t, dev, Eval, numbers[float64](n, 1), weighted(n, work))
		}
		tapeLimit = func(*kiln.Device) int64 { return tape.bytes - 1 }
		if _, err := record(); !errors.Is(err, kiln.ErrOutOfMemory) || !strings.Contains(err.Error(), "at step 1000") {
			t.Errorf("got %v, want an error about the tape's limit", err)
		}
	})
}
