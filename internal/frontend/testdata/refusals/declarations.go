package refusals

import "github.com/gokiln/kiln/gpu"

//kiln:kernel
func Results(i int) int { return i } // ERROR "cannot return results"

//kiln:kernel
func FirstParameter(x float32) {} // ERROR "first parameter cannot be a float32"

//kiln:kernel
func (list) Method(i int) {} // ERROR "a method cannot be a kernel"

//kiln:kernel
func Nested(i int, rows [][]chan int) {} // ERROR "a chan int cannot be sent"

//kiln:kernel
func Foreign(i int, dst, src []string) { dst[i] = src[i] } // ERROR "dst can keep only strings, slices and pointers that lead into dst"

//kiln:kernel
func Callback(i int, f func()) {} // ERROR "a func\\(\\) cannot be sent"

//kiln:kernel // ERROR "a group kernel needs a size"
func NoSize(t gpu.Thread) {}

//kiln:kernel group=64 // ERROR "Kiln chooses the groups"
func Sized(i int) {}

//kiln:kernel group=64x64 // ERROR "more than the 1024 threads"
func TooMany(t gpu.Thread) {}

//kiln:kernel unchekced // ERROR "unknown word \"unchekced\""
func Misspelt(i int) {}

//kiln:kernel // ERROR "no types are given for T"
func Generic[T any](i int, x []T) {}

//kiln:kernel T=float32,bool // ERROR "bool does not satisfy"
func Constrained[T float32 | int](i int, x []T) {}

//kiln:kernel n=1,300 // ERROR "300 is not a constant of n's type"
func Overflows(i int, n uint8) {}

// kiln:kernel group=1 // ERROR "not a directive that Kiln knows"
func NearMiss(i int) {}

//kiln:kernel // ERROR "marks nothing"

func Detached(i int) {}
