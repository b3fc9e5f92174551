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
		s = fmt.Sprint(s, "ab") // ERROR "cannot read the text that fmt.Sprint makes"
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
func MessagesAreOnlyForPanics(i int, x []int) {
	if i > 5 {
		message := fmt.Sprint("index ", i) // ERROR "cannot read the text that fmt.Sprint makes"
		println(message)
		panic(message)
	}
}

//kiln:kernel
func TextOfAnError(i int, x []int) {
	x[i] = len(fmt.Errorf("index %d", i).Error()) // ERROR "cannot read the text of an error"
}

//kiln:kernel
func UnknownFormat(i int, x []int, format string) {
	if fmt.Errorf(format, i) != nil { // ERROR "constant format"
		x[i] = 1
	}
}

//kiln:kernel heap=1G // ERROR "not a size that a thread's heap can have"
func HugeHeap(int) {}
