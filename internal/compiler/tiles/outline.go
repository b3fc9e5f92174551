package tiles

import (
	"slices"

	"github.com/gokiln/kiln/internal/compiler/edit"
	"github.com/gokiln/kiln/internal/compiler/uniform"
	"github.com/gokiln/kiln/ir"
)

// The Text of the OpUniform that Outline leaves, which is the complaint if its operand is not uniform.
const (
	sameMatrix = "all threads of the group must give a tile the same matrix, and this one may differ between them"
	sameResult = "what a tile's function returns must not depend on the thread that runs it, and here it may"
	sameFault  = "whether a tile's function faults must not depend on the thread that runs it, and here it may"
)

// Outline replaces each operation on tiles by a barrier, and marks the values on which all threads
// must agree. The result is good only for analysis, which it makes the same for every unit.
func Outline(k *ir.Kernel) {
	edit.Rewrite(k, k.Body, func(b *ir.Builder, v *ir.Value) *ir.Value {
		mark := func(x *ir.Value, text string) { b.Op(ir.OpUniform, x).Text = text }
		switch v.Op {
		case ir.OpTile, ir.OpTileTranspose:
			return nil
		case ir.OpTileElement, ir.OpTileIndex:
			return b.Convert(v.Type, b.Op(ir.OpUniform, b.Local(0)))
		case ir.OpTileMap:
			edit.Rewrite(k, v.Blocks[0], func(b *ir.Builder, inner *ir.Value) *ir.Value {
				if decidesFault(inner) {
					b.Op(ir.OpUniform, inner.Args[0]).Text = sameFault
				}
				return inner
			})
			edit.Append(b, edit.Body(v.Blocks[0])...)
			mark(v.Blocks[0].Terminator().Args[0], sameResult)
		case ir.OpTileLoad, ir.OpTileStore, ir.OpTileWalk:
			for _, arg := range v.Args[1:] {
				mark(arg, sameMatrix)
			}
		}
		if !v.Op.OnTiles() {
			return v
		}
		b.Barrier()
		return nil
	})
}

// decidesFault reports whether v's first operand has a say in whether a check fails.
func decidesFault(v *ir.Value) bool {
	if v.Op == ir.OpIf {
		for inner := range (&ir.Block{Values: []*ir.Value{v}}).All() {
			if inner.Op == ir.OpCheck {
				return true
			}
		}
	}
	return v.Op == ir.OpCheck && v.Args[0].Op != ir.OpConst
}

// Disagreements returns an error for each place in a simplified outline where threads may differ, and must not.
func Disagreements(k *ir.Kernel) (errs []*ir.Error) {
	info := uniform.Analyze(k)
	for v := range k.Body.All() {
		if v.Op == ir.OpUniform && v.Text != "" && info.Value(v.Args[0]) < uniform.Group &&
			!slices.ContainsFunc(errs, func(e *ir.Error) bool { return e.Pos == v.Pos }) {
			errs = append(errs, &ir.Error{Pos: v.Pos, Message: v.Text})
		}
	}
	return errs
}

// CheckSource refuses the instructions that only Expand may make.
func CheckSource(k *ir.Kernel) error {
	if edit.Contains(k.Body, ir.OpTarget) {
		return &ir.Error{Message: "kernel " + k.Name + ": it has been lowered for one target, and holds that target's instructions"}
	}
	return nil
}
