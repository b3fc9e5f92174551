// Package compile turns a kernel into the code with which KILN_CHECK rehearses its launches.
//
// It starts from the simplified source, in which each index is still a thread of its own and no
// access has been moved, widened or added.
package compile

import (
	"slices"

	"github.com/gokiln/kiln/internal/abi"
	"github.com/gokiln/kiln/internal/compiler/check/vm"
	"github.com/gokiln/kiln/internal/compiler/edit"
	"github.com/gokiln/kiln/internal/compiler/emulate"
	"github.com/gokiln/kiln/internal/compiler/opt"
	"github.com/gokiln/kiln/internal/compiler/tiles"
	"github.com/gokiln/kiln/ir"
)

// Program returns Sliced in the form that travels among a kernel's compiled code.
func Program(k *ir.Kernel) (*abi.Program, error) {
	p, err := Sliced(k)
	if err != nil {
		return nil, err
	}
	return &abi.Program{Target: vm.Target, Code: p.Encode()}, nil
}

// Sliced compiles what decides the addresses and branches of a verified kernel, which it does not change.
func Sliced(source *ir.Kernel) (*vm.Program, error) {
	if tiles.Used(source) && !mapsMayRace(source) {
		k := source.Clone()
		outlineTiles(k)
		s, err := prepare(k, false)
		if err != nil {
			return nil, err
		}
		if !s.needsTiles() {
			return flatten(s, func(v *ir.Value) bool { return v.Op == ir.OpTarget }), nil
		}
	}
	return expanded(source, false)
}

// Whole also computes all that the kernel stores, so that tests can compare results.
func Whole(source *ir.Kernel) (*vm.Program, error) { return expanded(source, true) }

func expanded(source *ir.Kernel, whole bool) (*vm.Program, error) {
	k := source.Clone()
	byTile, err := expandTiles(k)
	if err != nil {
		return nil, err
	}
	s, err := prepare(k, whole)
	if err != nil {
		return nil, err
	}
	return flatten(s, byTile), nil
}

// keepsArray is the Text of an OpTarget that only stops its memory from being dropped.
const keepsArray = "keep"

func prepare(k *ir.Kernel, whole bool) (*slice, error) {
	// Threads that each read back what they wrote to one shared variable race, so it must outlast that read.
	edit.Prepend(k, func(b *ir.Builder) {
		for _, m := range k.Arrays {
			if m.Space == ir.Shared {
				b.Emit(ir.Value{Op: ir.OpTarget, Text: keepsArray, Type: ir.U32, Mem: m})
			}
		}
	})
	if err := opt.Simplify(k); err != nil {
		return nil, err
	}
	if err := emulate.Expand(k, native); err != nil {
		return nil, err
	}
	k.Body.Values = slices.DeleteFunc(k.Body.Values, func(v *ir.Value) bool { return v.Op == ir.OpTarget && v.Text == keepsArray })
	return newSlice(k, whole), nil
}

// native reports whether flatten takes v as it is.
func native(_ *ir.Kernel, v *ir.Value) bool {
	exotic := func(v *ir.Value) bool { return v.Type.Lanes() > 1 || v.Type.IsFloat() && v.Type.Bits() < 32 }
	switch {
	case exotic(v) || slices.ContainsFunc(v.Args, exotic):
		return false
	case v.Op == ir.OpLoad:
		return v.Type != ir.Bool
	case v.Op == ir.OpConvert:
		from := v.Args[0].Type
		return v.Type != ir.Bool || !from.IsFloat()
	case v.Op.Lanewise() && v.Op != ir.OpSelect:
		return operator(v.Op, v.Args[0].Type) != none
	}
	return true
}
