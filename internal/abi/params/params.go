// Package params places the parameters of an IR kernel in the argument block that package abi describes.
// It stands apart so that abi, which every kernel's package imports, does not depend on the IR.
package params

import (
	"github.com/gokiln/kiln/internal/abi"
	"github.com/gokiln/kiln/ir"
)

// Slot returns the bytes that a parameter takes, and their alignment.
func Slot(p ir.Param) (size, align int) {
	switch {
	case p.Value != nil:
		return p.Value.Type.Size(), p.Value.Type.Scalar().Size()
	case p.Mem.Space == ir.Argument:
		return int(p.Mem.Size()), p.Mem.Elem.Scalar().Size()
	}
	return abi.BufferSize, abi.BufferAlign
}

// Offsets returns where each parameter of a kernel that is not lowered lies, and the size of the block.
func Offsets(k *ir.Kernel) (offsets []int, size int) {
	layout := abi.AfterHeader(abi.Axes(k.Rank))
	for _, p := range k.Params {
		offsets = append(offsets, layout.Add(Slot(p)))
	}
	return offsets, layout.Size()
}
