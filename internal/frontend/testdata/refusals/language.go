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
	if n == 0 {
		return 1
	}
	return n * factorial(n-1) // ERROR "factorial is recursive.*\n\trefusals.factorial is called by refusals.Heap at .*language.go:24"
}

//kiln:kernel
func Heap(i int, x []int, s string) {
	// One run reports each mistake, and one message is enough for each.
	x[i] = factorial(i) + factorial(i+1)
	seen := map[int]int{} // ERROR "cannot use a map; index an array"
	seen[i]++
	for k := range seen {
		x[k] = len(seen)
	}
	c := make(chan int) // ERROR "cannot use a channel"
	c <- <-c
	go func() {}()         // ERROR "cannot start a goroutine"
	x = append(x, 1)       // ERROR "append may have to grow"
	row := make([]int, i)  // ERROR "not known at compile time"
	row[0] = len(s + s)    // ERROR "joining strings"
	fmt.Println(row[0], s) // ERROR "fmt.Println cannot run on a device; use println"
	slices.Sort(x)         // ERROR "slices.Sort cannot run on a device: at .* is recursive"
	var lock sync.Mutex
	lock.Lock()                             // ERROR "sync.Mutex.Lock cannot run on a device"
	defer func() { recover() }()            // ERROR "cannot recover"
	x[0] = int(uintptr(unsafe.Pointer(&i))) // ERROR "between pointers and numbers"
	small := int32(i)
	x[1] = *(*int)(unsafe.Pointer(&small)) // ERROR "into one to the larger int"
	for range i {
		defer func() {}() // ERROR "defer in a loop"
	}
}

type list struct{ next *list }

type wrapper struct{ inner any }

func wrap(inner any) any { return wrapper{inner} } // ERROR "function or interface value is made in a loop"

//kiln:kernel
func Lifetimes(i int, x []int) {
	var head *list
	var kept [2]*int
	var f any
	for n := range i {
		head = &list{head} // ERROR "outlives the iteration"
		v := n             // ERROR "outlives the iteration"
		kept[n%2] = &v
		f = wrap(f)
	}
	if head != nil && f != nil {
		x[0] = *kept[0]
	}
	var last *int
	for n := 0; n < 5; n, *last = n+1, 9 { // ERROR "outlives the iteration"
		last = &n
	}
}

//kiln:kernel
func Copies(i int, x []byte, s string) {
	for _, r := range string(x) { // ERROR "may be written while the string is in use"
		x[i] += byte(r)
	}
	b := []byte(s) // ERROR "makes a copy"
	b[0]++
	x = append(make([]byte, 0, 4), b[0]) // ERROR "append"
}

//kiln:kernel
func ClosureRecursion(i int, x []int) {
	var fib func(int) int
	fib = func(n int) int {
		if n < 2 {
			return n
		}
		return fib(n-1) + fib(n-2) // ERROR "is recursive"
	}
	x[i] = fib(i)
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
