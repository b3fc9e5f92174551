//go:build windows && (amd64 || arm64)

package native

import (
	"fmt"
	"syscall"

	"golang.org/x/sys/windows"
)

func open(name string) (uintptr, error) {
	// The default folders leave out the current one, where anybody may have put a library.
	handle, err := windows.LoadLibraryEx(name, 0, windows.LOAD_LIBRARY_SEARCH_DEFAULT_DIRS)
	if err != nil {
		return 0, fmt.Errorf("%s: %w", name, err)
	}
	return uintptr(handle), nil
}

func symbol(library uintptr, name string) uintptr {
	address, _ := syscall.GetProcAddress(syscall.Handle(library), name)
	return address
}

func call(function uintptr, args []uintptr) uintptr {
	result, _, _ := syscall.SyscallN(function, args...)
	return result
}

// Callback returns a C pointer to a Go function of integers and pointers. It is never freed.
func Callback(function any) uintptr { return syscall.NewCallback(function) }
