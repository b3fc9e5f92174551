//go:build amd64 || arm64

package cputhread

// callers fills chain with the return addresses on the stack, and returns how many it has put there.
// It follows the frame pointers, which is far quicker than runtime.Callers.
//
//go:noescape
func callers(chain []uintptr) int
