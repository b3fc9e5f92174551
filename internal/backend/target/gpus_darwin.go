//go:build !kiln_nogpu

package target

import (
	"github.com/gokiln/kiln/internal/abi"
	"github.com/gokiln/kiln/internal/backend/metal"
)

// Only a Mac's programs link the Metal compiler, which holds much of package llvm.
func init() { Register(abi.TargetMetal, metal.ForDevice) }
