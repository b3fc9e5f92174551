//go:build !amd64 && !arm64

package machine

import "github.com/gokiln/kiln/internal/abi"

func enter(uintptr, *abi.MachineState) { panic("kiln: no machine code runs on this processor") }
