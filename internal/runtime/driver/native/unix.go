//go:build (darwin || linux) && (amd64 || arm64)

package native

import "github.com/ebitengine/purego"

func open(name string) (uintptr, error) {
	return purego.Dlopen(name, purego.RTLD_NOW|purego.RTLD_LOCAL)
}

func symbol(library uintptr, name string) uintptr {
	address, _ := purego.Dlsym(library, name)
	return address
}

func call(function uintptr, args []uintptr) uintptr {
	result, _, _ := purego.SyscallN(function, args...)
	return result
}

// Callback returns a C pointer to a Go function of integers and pointers. It is never freed.
func Callback(function any) uintptr { return purego.NewCallback(function) }
