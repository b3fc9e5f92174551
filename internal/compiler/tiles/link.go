package tiles

import (
	"sync/atomic"

	"github.com/gokiln/kiln/ir"
)

// entries are the ways into the bulk of this package. Lowering calls them through an interface, so
// the linker drops that bulk from a program which never calls Link.
type entries interface {
	expand(*ir.Kernel, Unit) ([]*ir.Memory, error)
	suits(Unit, *ir.Kernel) bool
	planFor(*ir.Kernel, Unit) *Plan
	factorTypes(*ir.Kernel) []ir.Type
	findWidths(*ir.Kernel)
	open(Gate) any
}

type compiler struct{}

var link atomic.Value

// Link lets this program compile kernels that have tiles. The launcher of such a kernel calls it,
// and so does each package that takes IR from its user.
func Link() { link.Store(compiler{}) }

func linked() entries {
	c, ok := link.Load().(entries)
	if !ok {
		panic(`a kernel has tiles, but nothing has called tiles.Link; if it has a launcher, run "kiln gen"`)
	}
	return c
}

// A Gate holds the part of a back end that only tiles need.
type Gate interface{ TileCode() any }

// Open returns a gate's code. No other place calls that method, and the linker keeps a method only
// if it can reach a call, so that code is dropped with the rest.
func Open(g Gate) any { return linked().open(g) }

func (compiler) open(g Gate) any { return g.TileCode() }
