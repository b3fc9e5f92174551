package cpu

import (
	"github.com/gokiln/kiln/internal/abi"
	"github.com/gokiln/kiln/internal/backend/cpu/arm64"
)

// Host has the targets of the architecture that the program is built for. It links no other's encoder.
var Host = map[abi.InstructionSet]Target{abi.Neon: arm64.Target{}}
