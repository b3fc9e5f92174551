//go:build amd64 || arm64

package machine

import "github.com/gokiln/kiln/internal/abi"

// enter calls machine code, which runs on the goroutine's own thread and stack.
//
//go:noescape
func enter(code uintptr, state *abi.MachineState)
