package refusals

import (
	"fmt"
	"unsafe"
)

// What is refused here and below comes round a loop, where it is its own operand.
//
//kiln:kernel
func RefusedInLoops(i int, x []int, text []byte) {
	s := ""
	for range x[i] {
		s = fmt.Sprint(s, &i) // ERROR "cannot format an address"
	}
	x[i] = len(s) + len(text)
}

//kiln:kernel
func ChannelInALoop(i int, x []int) {
	var c chan int
	for range x[i] {
		if c == nil {
			c = make(chan int, 1) // ERROR "cannot use a channel"
		}
		c <- 1
	}
}

// AfterAPanic uses a channel that, on one path, comes from a call that never returns.
//
//kiln:kernel
func AfterAPanic(i int, x []int) {
	var c chan int
	if i > 5 {
		c = func() chan int { panic("no") }()
	}
	x[i] = len(c) // ERROR "cannot use a channel"
}

//kiln:kernel
func CapturedAddress(i int, x []int) {
	p := (*byte)(unsafe.Pointer(^uintptr(0))) // ERROR "only if it has just come from one"
	x[i] = func() int { return int(*p) }()
}

//kiln:kernel
func SomeMessagesAreOnlyForPanics(i int, x []int) {
	if i > 5 {
		message := fmt.Sprintf("index %#v", x) // ERROR "cannot format with %p or %#v"
		println(message)
		panic(message)
	}
}

//kiln:kernel
func TextOfAnError(i int, x []int) {
	defer func() {
		x[0] = len(recover().(error).Error()) // ERROR "cannot read the text of each run-time error"
	}()
	_ = any(x) == any(x) // Go words this error in several ways
}

//kiln:kernel
func UnknownFormat(i int, x []int, format string) {
	if fmt.Errorf(format, i) != nil { // ERROR "constant format"
		x[i] = 1
	}
}

//kiln:kernel heap=1G // ERROR "not a size that a thread's heap can have"
func HugeHeap(int) {}
