package refusals

import (
	"fmt"
	"unsafe"
)

// Each of these comes round a loop, where its operand is its own refused result.
//
//kiln:kernel
func RefusedInLoops(i int, x []int, text []byte) {
	s, b := "", text
	var m map[int]int
	var p unsafe.Pointer
	for range x[i] {
		s += "ab"                          // ERROR "joining strings"
		b = []byte(string([]rune("ab")))   // ERROR "makes a copy"
		p = unsafe.Pointer(uintptr(p) + 1) // ERROR "between pointers and numbers"
		if m == nil {
			m = map[int]int{} // ERROR "cannot use a map"
		}
	}
	x[i] = len(s) + len(b) + *(*int)(p)
}

// AfterAPanic joins a string that, on one path, comes from a call that never returns.
//
//kiln:kernel
func AfterAPanic(i int, x []int, s string) {
	if i > 5 {
		s = func() string { panic("no") }()
	}
	x[i] = len(s + "!") // ERROR "joining strings"
}

//kiln:kernel
func CapturedAddress(i int, x []int) {
	p := (*byte)(unsafe.Pointer(^uintptr(0))) // ERROR "between pointers and numbers"
	x[i] = func() int { return int(*p) }()
}

//kiln:kernel
func MessagesAreOnlyForPanics(i int, x []int) {
	if i > 5 {
		message := fmt.Sprint("index ", i) // ERROR "only as the message of a panic"
		println(message)
		panic(message)
	}
}
