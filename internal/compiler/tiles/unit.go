// Package tiles rewrites operations on tiles as the code that each thread runs, so that no later
// pass knows of them. What is left is ordinary IR and, for a matrix unit, a few [ir.OpTarget].
//
// A tile that is only loaded and then multiplied lives in shared memory. Any other is spread over
// the threads' variables by one layout for the whole kernel, so that a map needs no exchange.
package tiles

import (
	"slices"

	"github.com/gokiln/kiln/internal/compiler/edit"
	"github.com/gokiln/kiln/ir"
)

// A Kind is a way to multiply.
type Kind uint8

// The kinds.
const (
	Plain     Kind = iota // scalar arithmetic
	Warp                  // NVIDIA's mma, by 32 threads
	WarpGroup             // NVIDIA's wgmma, by 128 threads
	Opaque                // square fragments, which the device spreads over a subgroup as it likes
	Simd                  // Apple's simdgroup_matrix
)

// A Unit describes what a device has for tiles. The zero Unit suits every device.
type Unit struct {
	Kind Kind
	// Side is that of a square fragment, and Lanes the size of the subgroup that holds one.
	Side, Lanes int
	// ByteDepth is set if opaque fragments multiply int8 and not 16-bit floats. It is the depth of one product.
	ByteDepth int
	// Extended is set if the device reduces an opaque fragment, and turns a sum into a left factor.
	Extended bool
	// Shared is how many bytes of shared memory asynchronous copies may fill, or 0 if there are none.
	Shared int
}

// square reports whether the unit has fragments of Side by Side, which any subgroup may take.
func (u Unit) square() bool { return u.Side > 0 }

const (
	warpLanes      = 32
	warpGroupLanes = 128
	warpSide       = 16 // the rows and the depth of one of NVIDIA's products
)

// Used reports whether k has tiles.
func Used(k *ir.Kernel) bool { return edit.Contains(k.Body, ir.OpTile) }

// FactorTypes returns the types of element that k multiplies.
func FactorTypes(k *ir.Kernel) []ir.Type { return linked().factorTypes(k) }

func (compiler) factorTypes(k *ir.Kernel) (types []ir.Type) {
	for _, v := range newSurvey(k).products {
		types = append(types, v.Args[1].TileShape().Elem)
	}
	return types
}

// Suits reports whether k can use the unit, and would gain by it.
func (u Unit) Suits(k *ir.Kernel) bool { return Used(k) && linked().suits(u, k) }

func (compiler) suits(u Unit, k *ir.Kernel) bool {
	s := newSurvey(k)
	if u.Kind == Plain {
		return slices.ContainsFunc(s.tiles, (*tile).staged)
	}
	lanes := [...]int{Warp: warpLanes, WarpGroup: warpGroupLanes, Opaque: u.Lanes, Simd: u.Lanes}[u.Kind]
	if threads := edit.Threads(k); len(s.products) == 0 || threads&(threads-1) != 0 || k.Group[0]%lanes != 0 {
		return false
	}
	l := newLayout(u, edit.Threads(k), s)
	for _, t := range s.tiles {
		if !t.staged() && !(l.fits(0, t.Rows) && l.fits(1, t.Cols)) {
			return false
		}
	}
	return !slices.ContainsFunc(s.products, func(v *ir.Value) bool { return !l.multiplies(s, v) })
}

func (l *layout) multiplies(s *survey, v *ir.Value) bool {
	u := l.Unit
	a, b := v.Args[1].TileShape(), v.Args[2].TileShape()
	if u.ByteDepth > 0 {
		// A row of a factor must have room for its padding.
		return a.Elem == ir.I8 && min(a.Rows, a.Cols, b.Cols) >= max(u.Side, chunkBytes) && a.Cols >= u.ByteDepth
	}
	side := warpSide
	if u.square() {
		side = u.Side
	}
	if left, right := s.view(v.Args[1]), s.view(v.Args[2]); u.Kind == WarpGroup {
		// Rows that run along the sum must fill a panel.
		if left.transposed && left.Cols < panelCols || !right.transposed && right.Cols < panelCols {
			return false
		}
	}
	if l.bytes {
		return a.Elem == ir.I8 && a.Cols >= byteDepth && min(a.Rows, b.Cols) >= side
	}
	return (a.Elem.Bits() == 16 || a.Elem == ir.F32 && u.Kind == Simd) && min(a.Rows, a.Cols, b.Cols) >= side
}
