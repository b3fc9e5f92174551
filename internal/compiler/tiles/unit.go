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
	// Role is the part of the kernel to expand, where a WarpGroup's copies are left to warps of their own.
	Role Role
}

// A matrixUnit is all that differs between the ways to multiply. Each belongs to one layout.
type matrixUnit interface {
	// describe fills in the layout's traits.
	describe(s *survey)
	// multiplies reports whether the unit takes these factors.
	multiplies(a, b view) bool
	// pattern describes an axis longer than 1: a thread holds run places, step apart, out of every period.
	pattern(axis, size int) (run, step, period int)
	// bases returns the thread's first place along each axis of a tile, for each part of a fragment.
	bases(e *expander, size [2]int) [2][]*ir.Value
	// arrange chooses how a tile's rows are spread over the banks of shared memory.
	arrange(s *storage, t *tile)
	// begin emits what the unit needs at the start of the kernel.
	begin(e *expander)
	// inRegisters reports whether a left factor is used where it is, and not through shared memory.
	inRegisters(a view) bool
	// multiply emits a product, whose other factors are in shared memory.
	multiply(e *expander, p *product)
	// lanesAlong describes the lanes of a subgroup that hold places along an axis longer than 1.
	lanesAlong(e *expander, axis, size int) laneSet
	// storing says how a tile that lies inside a dense matrix is stored.
	storing(e *expander, t *tile, s *spread) storeForm
}

// traits are the facts about a unit that the code common to all of them needs.
type traits struct {
	team         int  // threads that multiply together
	parts        int  // elements that a thread has of one opaque fragment, each with a base of its own; otherwise 1
	wholeRows    bool // a subgroup that holds whole rows of a computed left factor needs no other's
	opaque       bool // sums stay in fragments that the device spreads as it likes
	asynchronous bool // a product runs on while the threads do other work
}

func (l *layout) newUnit(s *survey) matrixUnit {
	switch l.Kind {
	case Warp:
		if len(s.products) > 0 && s.products[0].Args[1].TileShape().Elem == ir.I8 {
			return byteUnit{warpUnit{l}}
		}
		return warpUnit{l}
	case WarpGroup:
		return groupUnit{warpUnit{l}}
	case Opaque:
		return opaqueUnit{l}
	case Simd:
		return simdUnit{l}
	}
	return plainUnit{l}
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
	l := newLayout(u, edit.Threads(k), s)
	if len(s.products) == 0 || l.threads != edit.Threads(k) || k.Group[0]%l.team != 0 {
		return false
	}
	for _, t := range s.tiles {
		if !t.staged() && !(l.fits(0, t.Rows) && l.fits(1, t.Cols)) {
			return false
		}
	}
	for _, v := range s.products {
		if !l.unit.multiplies(s.view(v.Args[1]), s.view(v.Args[2])) {
			return false
		}
	}
	return u.Role == Alone || newPlan(k, l, s) != nil
}

// leastSide returns the shortest side of two factors.
func leastSide(a, b view) int { return min(a.Rows, a.Cols, b.Rows, b.Cols) }
