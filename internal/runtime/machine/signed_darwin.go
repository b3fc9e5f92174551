package machine

import (
	"errors"
	"os"
	"syscall"
	"unsafe"
)

// mayRunUnsigned asks how the program is signed. Under the hardened runtime, mapping code
// succeeds and running it kills the process.
func mayRunUnsigned() error {
	const (
		csops                = 169 // the system call, with its operation for the status
		status               = 0
		enforcement, runtime = 0x1000, 0x10000
	)
	var flags uint32
	_, _, errno := syscall.Syscall6(csops, uintptr(os.Getpid()), status, uintptr(unsafe.Pointer(&flags)), unsafe.Sizeof(flags), 0, 0)
	if errno != 0 {
		return os.NewSyscallError("csops", errno)
	}
	if flags&(enforcement|runtime) != 0 {
		return errors.New("the program is signed for the hardened runtime")
	}
	return nil
}
