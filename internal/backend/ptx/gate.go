package ptx

import (
	"github.com/gokiln/kiln/internal/abi"
	"github.com/gokiln/kiln/internal/compiler/tiles"
	"github.com/gokiln/kiln/ir"
)

// tileCode is the ways into what only kernels with tiles need. Other programs do not link it.
type tileCode struct {
	target       func(*writer, *ir.Value) []operand
	compileRoles func(*generation, *ir.Kernel, tiles.Unit, abi.Shape) (*abi.Program, error)
}

type gate struct{}

func (gate) TileCode() any { return tileCode{(*writer).target, (*generation).compileRoles} }

func forTiles() tileCode { return tiles.Open(gate{}).(tileCode) }
