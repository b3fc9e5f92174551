//go:build !kiln_nogpu

package target

import (
	"github.com/gokiln/kiln/internal/abi"
	"github.com/gokiln/kiln/internal/backend/ptx"
	"github.com/gokiln/kiln/internal/backend/spirv"
)

func init() {
	Register(abi.TargetSPIRV, spirv.ForDevice)
	Register(abi.TargetPTX, ptx.ForDevice)
}
