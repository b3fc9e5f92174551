package osthread

import (
	"math/bits"
	"runtime"
	"sync/atomic"
	"syscall"
	"time"
	"unsafe"
)

// A coreSet has a bit for each core, as the system's masks do.
type coreSet [1024 / bits.UintSize]uint

//go:nosplit
//go:norace
func (s *coreSet) call(trap uintptr) (ok bool) {
	_, _, errno := syscall.RawSyscall(trap, 0, unsafe.Sizeof(*s), uintptr(unsafe.Pointer(s)))
	return errno == 0
}

// Cores returns those that the thread may run on, or nil if it must not choose among them.
// That is so under a filter of system calls, which may kill the process for trying.
func Cores() (cores []int) {
	var set coreSet
	if mode, _, _ := syscall.RawSyscall(syscall.SYS_PRCTL, syscall.PR_GET_SECCOMP, 0, 0); mode != 0 || Core() == AnyCore || !set.call(syscall.SYS_SCHED_GETAFFINITY) {
		return nil
	}
	for i, word := range set {
		for ; word != 0; word &= word - 1 {
			cores = append(cores, i*bits.UintSize+bits.TrailingZeros(word))
		}
	}
	return cores
}

// Core returns the one that the thread is on, or AnyCore.
func Core() int {
	core := int32(AnyCore)
	switch runtime.GOARCH { // package syscall lacks getcpu
	case "amd64":
		syscall.RawSyscall(309, uintptr(unsafe.Pointer(&core)), 0, 0)
	case "arm64":
		syscall.RawSyscall(168, uintptr(unsafe.Pointer(&core)), 0, 0)
	}
	return int(core)
}

// Doze sleeps while word holds value, until [Wake] or for about so long. The thread wakes on the core, and is then free to move on.
func Doze(word *atomic.Uint32, value uint32, core int, most time.Duration) {
	s := sleeper{word: word, value: value, most: syscall.NsecToTimespec(int64(most))}
	s.sleepOn(core)
}

// Wake ends a doze on a word that has been changed.
func Wake(word *atomic.Uint32) {
	syscall.RawSyscall(syscall.SYS_FUTEX, uintptr(unsafe.Pointer(word)), futexWake, 1)
}

const futexWait, futexWake = 128, 129 // within one process

// A sleeper is a thread that is bound to one core for as long as it sleeps.
type sleeper struct {
	word  *atomic.Uint32
	value uint32
	most  syscall.Timespec

	one, before, after coreSet
}

// sleepOn binds the thread only within one system call as Go sees it, so that no other goroutine runs
// on it and no new thread inherits the binding. The stack must not grow in there.
//
//go:norace
func (s *sleeper) sleepOn(core int) {
	word, bit := core/bits.UintSize, uint(1)<<(uint(core)%bits.UintSize)
	binds := core != AnyCore
	if binds {
		s.one[word] = bit
	}
	runtime.LockOSThread() // or, if Go had no processor free afterwards, another thread would carry on, from another core
	defer runtime.UnlockOSThread()
	EnterBlockingCall()
	binds = binds && s.before.call(syscall.SYS_SCHED_GETAFFINITY) && s.before[word]&bit != 0 && s.one.call(syscall.SYS_SCHED_SETAFFINITY)
	syscall.RawSyscall6(syscall.SYS_FUTEX, uintptr(unsafe.Pointer(s.word)), futexWait, uintptr(s.value), uintptr(unsafe.Pointer(&s.most)), 0, 0)
	if binds && !s.isRebound() {
		s.before.call(syscall.SYS_SCHED_SETAFFINITY)
	}
	ExitCall()
}

// isRebound reports whether somebody else, such as taskset, has chosen the thread's cores meanwhile.
//
//go:nosplit
//go:norace
func (s *sleeper) isRebound() (differs bool) {
	s.after.call(syscall.SYS_SCHED_GETAFFINITY)
	for i := range s.after {
		differs = differs || s.after[i] != s.one[i]
	}
	return differs
}
