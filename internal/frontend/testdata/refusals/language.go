package refusals

import (
	"fmt"
	"math"
	"runtime"
	"slices"
	"sync"
	"unsafe"

	"github.com/gokiln/kiln/gpu"
)

func factorial(n int) int {
	defer func() { recover() }() // ERROR "factorial is recursive.*\n\trefusals.factorial is called by refusals.Heap at .*language.go:25"
	if n == 0 {
		return 1
	}
	return n * factorial(n-1)
}

//kiln:kernel
func Heap(i int, x []int, s string) {
	// One run reports each mistake, and one message is enough for each.
	x[i] = factorial(i) + factorial(i+1)
	c := make(chan int) // ERROR "cannot use a channel"
	c <- <-c
	go func() {}()       // ERROR "cannot start a goroutine"
	fmt.Println(x[0], s) // ERROR "fmt.Println cannot run on a device; use println"
	var group sync.WaitGroup
	group.Wait()                            // ERROR "sync.WaitGroup.Wait cannot run on a device"
	defer recover()                         // ERROR "cannot defer recover"
	x[0] = int(uintptr(unsafe.Pointer(&s))) // ERROR "has another layout on a device"
	x[1] = *(*int)(unsafe.Pointer(&x))      // ERROR "cannot cast memory that holds pointers"
	for range slices.Values(x) {
		defer func() {}() // ERROR "range over a function"
	}
}

type list struct{ next *list }

type wrapper struct{ inner any }

func wrap(inner any) any { return wrapper{inner} }

//kiln:kernel
func Lifetimes(i int, x []int) {
	var f any
	for range i {
		f = wrap(f)
	}
	if f == wrap(f) { // ERROR "cannot compare values of type refusals.wrapper, which may nest without end"
		x[0] = 1
	}
}

const debug = false

//kiln:kernel
func DeadCodeIsNotRefused(i int, x []float32) {
	if debug {
		fmt.Println(i)
	}
	x[i] = float32(math.Exp(float64(x[i]))) // WARNING "float64 arithmetic in a float32 kernel"
}

//kiln:kernel
func Systems(i int, x []int) {
	x[0] = pageSize          // ERROR "depends on system_linux.go"
	x[1] = len(runtime.GOOS) // ERROR "depends on runtime.GOOS"
}

//kiln:kernel group=32
func SharedPointers(t gpu.Thread, x []int) {
	*gpu.Shared[[]int](t) = x // ERROR "shared memory cannot hold pointers"
	var huge [1 << 20]int     // ERROR "takes more than the 256 KiB"
	huge[x[0]]++
}

func mistyped() int { return "" } // ERROR "cannot use \"\""

//kiln:kernel
func ReachesAnError(i int, x []int) { x[i] = mistyped() }
