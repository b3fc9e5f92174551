package kilntest

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"
	"unsafe"

	"github.com/gokiln/kiln"
	"github.com/gokiln/kiln/gpu"
)

// A LossFunc queues work that sets the one float in loss from x. It may overwrite x, and must set anew whatever else it changes.
type LossFunc[L, T any] = func(q kiln.Queue, loss *kiln.Buffer[L], x *kiln.Buffer[T]) error

// Gradient fails the test unless the gradient of f at x agrees with central differences of f on the same device.
// Eval works out the gradient: it is grad.Eval, unless you have written one yourself.
//
//	kilntest.Gradient(t, dev, grad.Eval, weights, func(q kiln.Queue, loss *kiln.Buffer[float32], w *kiln.Buffer[float32]) error {
//		return LaunchError(q, 1, loss, w)
//	})
//
// It tries up to 24 floats of x one by one, and then all at once. It chooses the steps and the tolerance from the differences
// themselves, and also fails if those are too rough to judge by, as at a jump.
func Gradient[L gpu.Float, T any](t testing.TB, dev *kiln.Device, eval func(q kiln.Queue, loss *kiln.Buffer[L], dx, x *kiln.Buffer[T], f LossFunc[L, T]) error, x []T, f LossFunc[L, T]) {
	t.Helper()
	element, err := shapeOf(reflect.TypeFor[T]())
	Must(t, err)
	floats := (&shape{length: len(x), element: element}).floats("", 0)
	if len(floats) == 0 {
		t.Fatalf("%d elements of %v have no floats to check a gradient by", len(x), reflect.TypeFor[T]())
	}
	loss, input, dx := Upload(t, dev, make([]L, 1)), Upload(t, dev, x), Upload(t, dev, make([]T, len(x)))
	Must(t, eval(dev, loss, dx, input, f))
	moved := slices.Clone(x)
	d := differences{x: sliceBytes(x), moved: sliceBytes(moved), gradient: sliceBytes(Download(t, dx)), rounding: roundingOf[L]()}
	d.loss = func() float64 {
		Must(t, errors.Join(kiln.Write(dev, input, moved), kiln.Clear(dev, loss), f(dev, loss, input)))
		return float64(Download(t, loss)[0])
	}
	if report := d.check(floats); len(report) > 0 {
		t.Errorf("%s", strings.Join(report[:min(len(report), shown)], "\n"))
	}
}

func sliceBytes[T any](s []T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(&s[0])), len(s)*int(unsafe.Sizeof(s[0])))
}

// roundingOf returns the relative error of a few operations.
func roundingOf[L gpu.Float]() float64 {
	if unsafe.Sizeof(L(0)) == 8 {
		return 0x1p-50
	}
	return 0x1p-22
}

// differences sets a gradient beside the slopes of a loss.
type differences struct {
	x, moved, gradient []byte
	loss               func() float64 // at moved
	rounding           float64
}

// A slope is the derivative along one direction.
type slope struct{ claimed, measured, doubt float64 }

func (d *differences) check(floats []field) (report []string) {
	random := rand.New(rand.NewPCG(1, 2))
	var largest, least float64 = 0, math.Inf(1)
	try := func(name string, along []field) {
		signs := make([]float64, len(along))
		for i := range signs {
			// Towards the gradient, so that the floats' shares do not cancel, and unevenly, so that two errors do not.
			signs[i] = math.Copysign(0.5+random.Float64()/2, along[i].get(d.gradient))
		}
		if len(along) == 1 {
			signs[0] = 1
		}
		s := d.measure(along, signs)
		largest, least = max(largest, math.Abs(s.measured)), min(least, s.doubt/math.Abs(s.measured+math.SmallestNonzeroFloat64))
		if !(math.Abs(s.claimed-s.measured) <= 4*s.doubt+4*math.Sqrt(d.rounding)*math.Abs(s.measured)) {
			report = append(report, fmt.Sprintf("the derivative by %s is %.8g, and differences give %.8g ± %.1g", name, s.claimed, s.measured, s.doubt))
		}
	}
	for _, i := range slices.Sorted(slices.Values(random.Perm(len(floats))[:min(len(floats), 24)])) {
		try("x"+floats[i].name, floats[i:i+1])
	}
	if len(floats) > 1 {
		try("all floats at once", floats)
	}
	if len(report) == 0 && largest > 0 && !(least < 0.02) {
		return []string{"the differences are too rough to judge the gradient by; try another x, or float64"}
	}
	return report
}

// measure takes ever shorter steps, and keeps the one whose slope is nearest to that of the step before.
func (d *differences) measure(along []field, weights []float64) slope {
	best, before := slope{math.NaN(), math.NaN(), math.Inf(1)}, math.NaN()
	for step := 0x1p-3; step > 0x1p-26; step /= 4 {
		up, claimedUp := d.lossAt(along, weights, step)
		down, claimedDown := d.lossAt(along, weights, -step)
		if slices.Equal(d.moved, d.x) {
			break // the floats have no such fine steps
		}
		// The claim is for the steps as they were rounded, so the two slopes are compared through their difference.
		measured, claimed := (up-down)/(2*step), (claimedUp-claimedDown)/(2*step)
		noise := d.rounding * max(math.Abs(up), math.Abs(down)) / step
		if doubt := math.Abs(measured-claimed-before) + noise; doubt < best.doubt {
			best = slope{claimed, measured, doubt}
		}
		if before = measured - claimed; noise >= best.doubt {
			break
		}
	}
	return best
}

// lossAt moves some floats by a step, and returns the loss there, and by how much the gradient says that it has changed.
func (d *differences) lossAt(along []field, weights []float64, step float64) (loss, claimed float64) {
	copy(d.moved, d.x)
	for i, f := range along {
		x := f.get(d.x)
		f.set(d.moved, x+step*weights[i])
		claimed += f.get(d.gradient) * (f.get(d.moved) - x)
	}
	return d.loss(), claimed
}
