//go:build !amd64 && !arm64

package cpu

import "github.com/gokiln/kiln/internal/abi"

// Host is empty: there is no encoder for this architecture.
var Host map[abi.InstructionSet]Target
