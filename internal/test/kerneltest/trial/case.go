// Package trial records what a kernel does as plain Go, as data that other ways of running it are
// compared with. It knows nothing of the compiler, so programs that only hold kernels stay small.
package trial

import (
	"math/rand/v2"
	"reflect"
	"runtime"
	"strings"

	"github.com/gokiln/kiln/gpu"
)

// A Case is a kernel and the arguments to try it with.
type Case struct {
	Name      string
	Function  string // the kernel's name
	TypeArgs  string // of a generic kernel, as in the directive
	Extent    [3]int // indices or groups
	Group     [3]int // zero for an element kernel
	Args      []reflect.Value
	Tolerance Tolerance
	Fault     string // part of the message, if Go is expected to panic
	Output    string // what Go prints
	// Waits says that other indices wait for the one that faults, so Go must stop there.
	Waits bool

	kernel reflect.Value
}

// A Tolerance says how far floats may be from Go's. With the zero value they must have the same
// bits, or both be NaN.
type Tolerance struct {
	ULPs      uint64
	Absolute  float64
	Denormals bool // one may become zero
}

// Each returns the case of an element kernel. The arguments are converted to the parameters'
// types, and slices that overlap will also overlap on devices.
func Each[E int | gpu.XY | gpu.XYZ](extent E, kernel any, args ...any) Case {
	c := newCase(kernel, args)
	c.Extent = axes(extent)
	return c
}

// Groups returns the case of a group kernel, whose directive has that size.
func Groups[E int | gpu.XY | gpu.XYZ](groups, size E, kernel any, args ...any) Case {
	c := Each(groups, kernel, args...)
	c.Group = axes(size)
	return c
}

func axes(extent any) [3]int {
	switch e := extent.(type) {
	case gpu.XY:
		return [3]int{e.X, e.Y, 1}
	case gpu.XYZ:
		return [3]int{e.X, e.Y, e.Z}
	}
	return [3]int{extent.(int), 1, 1}
}

func newCase(kernel any, args []any) Case {
	c := Case{kernel: reflect.ValueOf(kernel)}
	name := strings.TrimSuffix(runtime.FuncForPC(c.kernel.Pointer()).Name(), "[...]")
	c.Function = name[strings.LastIndexByte(name, '.')+1:]
	c.Name = c.Function
	for i, arg := range args {
		value := reflect.New(c.kernel.Type().In(i + 1)).Elem()
		if arg != nil {
			value.Set(reflect.ValueOf(arg).Convert(value.Type()))
		}
		c.Args = append(c.Args, value)
	}
	return c
}

// Of names the instance of a generic kernel, which reflection cannot.
func (c Case) Of(function, typeArgs string) Case {
	c.Function, c.TypeArgs, c.Name = function, typeArgs, function
	return c.Named(strings.NewReplacer(",", "-", "gpu.", "").Replace(typeArgs))
}

// Named tells the case from others of its kernel.
func (c Case) Named(name string) Case {
	c.Name += "-" + name
	return c
}

// Within lets floats differ from Go's by some units in the last place, or by an absolute amount.
func (c Case) Within(ulps uint64, absolute float64) Case {
	c.Tolerance.ULPs, c.Tolerance.Absolute = ulps, absolute
	return c
}

// Flushes lets a denormal result be zero.
func (c Case) Flushes() Case {
	c.Tolerance.Denormals = true
	return c
}

// Faults says that the case is there for a fault whose message holds text.
func (c Case) Faults(text string) Case {
	c.Fault = text
	return c
}

// Waiting sets Waits.
func (c Case) Waiting() Case {
	c.Waits = true
	return c
}

// Prints gives the lines that the kernel prints, in any order.
func (c Case) Prints(lines ...string) Case {
	c.Output = strings.Join(lines, "\n") + "\n"
	return c
}

// Random returns n values whose numbers are a seeded mix of small ones, edges and noise.
// Floats are finite, and zero or at least 1/8 in size. T has only exported fields.
func Random[T any](seed uint64, n int) []T {
	r := rand.New(rand.NewPCG(seed, 0))
	values := make([]T, n)
	fill(r, reflect.ValueOf(values))
	return values
}

func fill(r *rand.Rand, v reflect.Value) {
	switch kind := v.Kind(); {
	case kind == reflect.Slice || kind == reflect.Array:
		for i := range v.Len() {
			fill(r, v.Index(i))
		}
	case kind == reflect.Struct:
		for i := range v.NumField() {
			fill(r, v.Field(i))
		}
	case kind == reflect.Bool:
		v.SetBool(r.IntN(2) == 0)
	case v.CanInt():
		v.SetInt(int64(randomBits(r, v.Type().Bits())))
	case v.CanUint():
		v.SetUint(randomBits(r, v.Type().Bits()))
	case v.CanFloat():
		v.SetFloat(randomFloat(r))
	case v.CanComplex():
		v.SetComplex(complex(randomFloat(r), randomFloat(r)))
	}
}

func randomBits(r *rand.Rand, width int) uint64 {
	switch r.IntN(4) {
	case 0:
		return r.Uint64N(20) - 6
	case 1:
		return 1<<(width-1) + r.Uint64N(3) - 1
	case 2:
		return 1<<r.IntN(width) + r.Uint64N(3) - 1
	}
	return r.Uint64()
}

func randomFloat(r *rand.Rand) float64 {
	x := float64(r.IntN(161)-80) / 8
	if r.IntN(2) == 0 {
		return x
	}
	return x * float64(1+r.Float64())
}
