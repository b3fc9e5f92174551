package spirv

import (
	"github.com/gokiln/kiln/internal/compiler/tiles"
	"github.com/gokiln/kiln/ir"
)

// tileCode is the ways into what only kernels with tiles need. Other programs do not link it.
type tileCode struct {
	fragment       func(*writer, *ir.Value) []id
	writeCombiners func(*writer)
}

type gate struct{}

func (gate) TileCode() any { return tileCode{(*writer).fragment, (*writer).writeCombiners} }

func forTiles() tileCode { return tiles.Open(gate{}).(tileCode) }
