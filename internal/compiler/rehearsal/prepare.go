// Package rehearsal finds races by rehearsing a launch in the interpreter, for KILN_CHECK.
//
// It runs the part of a kernel that decides addresses and branches, one thread at a time, on a copy
// of the memory. What it runs is always the start of a schedule that a device could have chosen,
// so a race that it finds is real, however little of the launch it has time for.
//
// It starts from the simplified source, in which each index is still a thread of its own and no
// access has been moved, widened or added.
package rehearsal

import (
	"slices"

	"github.com/gokiln/kiln/internal/abi/intrinsic"
	"github.com/gokiln/kiln/internal/compiler/edit"
	"github.com/gokiln/kiln/internal/compiler/emulate"
	"github.com/gokiln/kiln/internal/compiler/opt"
	"github.com/gokiln/kiln/internal/compiler/tiles"
	"github.com/gokiln/kiln/ir"
)

// Sliced compiles what decides the addresses and branches of a verified kernel, which it does not change.
func Sliced(source *ir.Kernel) (*Program, error) {
	if tiles.Used(source) && !mapsMayRace(source) {
		k := source.Clone()
		outlineTiles(k)
		s, err := prepare(k, false)
		if err != nil {
			return nil, err
		}
		if !s.needsTiles() {
			return newProgram(s, func(v *ir.Value) bool { return v.Op == ir.OpTarget })
		}
	}
	return expanded(source, false)
}

// Whole also computes all that the kernel stores, so that tests can compare results.
func Whole(source *ir.Kernel) (*Program, error) { return expanded(source, true) }

func expanded(source *ir.Kernel, whole bool) (*Program, error) {
	k := source.Clone()
	byTile, err := expandTiles(k)
	if err != nil {
		return nil, err
	}
	s, err := prepare(k, whole)
	if err != nil {
		return nil, err
	}
	return newProgram(s, byTile)
}

func prepare(k *ir.Kernel, whole bool) (*slice, error) {
	// Threads that each read back what they wrote to one shared variable race, so it must outlast that read.
	edit.Prepend(k, func(b *ir.Builder) {
		for _, m := range k.Arrays {
			if m.Space == ir.Shared {
				b.Emit(ir.Value{Op: ir.OpTarget, Intrinsic: intrinsic.KeepArray, Type: ir.U32, Mem: m})
			}
		}
	})
	if err := opt.Simplify(k); err != nil {
		return nil, err
	}
	if err := emulate.Expand(k, isScalar); err != nil {
		return nil, err
	}
	k.Body.Values = slices.DeleteFunc(k.Body.Values, func(v *ir.Value) bool { return v.Intrinsic == intrinsic.KeepArray })
	return newSlice(k, whole), nil
}

// isScalar has vectors taken apart, so that no access spans two pages.
func isScalar(_ *ir.Kernel, v *ir.Value) bool {
	isVector := func(v *ir.Value) bool { return v.Type.Lanes() > 1 }
	return !isVector(v) && !slices.ContainsFunc(v.Args, isVector)
}
