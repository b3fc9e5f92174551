package adjoint

import (
	"slices"

	"github.com/gokiln/kiln/internal/compiler/edit"
	"github.com/gokiln/kiln/internal/compiler/opt"
	"github.com/gokiln/kiln/ir"
)

// straighten runs both arms of each conditional that only loads and computes. A gather kernel has several for each neighbour,
// and would wait for the memory in one after another. Its accesses have no checks, so each is then skipped where it is out of range.
func straighten(k *ir.Kernel) error {
	var results edit.Replacements
	defer results.Release()
	edit.Rewrite(k, k.Body, func(b *ir.Builder, v *ir.Value) *ir.Value {
		isVector := func(result *ir.Value) bool { return result.Type.Lanes() > 1 }
		if v.Op != ir.OpIf || slices.ContainsFunc(v.Results, isVector) {
			return v
		}
		if inside := edit.Summarize(v); inside.Effects&^edit.Loads != 0 || inside.Depth > 1 {
			return v
		}
		for _, arm := range v.Blocks {
			edit.Append(b, edit.Body(arm)...)
		}
		for i, result := range v.Results {
			results.Set(result, b.Select(v.Args[0], v.Blocks[0].Terminator().Args[i], v.Blocks[1].Terminator().Args[i]))
		}
		return nil
	})
	results.Block(k.Body)
	if err := opt.Simplify(k); err != nil { // which joins equal loads
		return err
	}
	edit.Rewrite(k, k.Body, skipIfOutside)
	return nil
}

func skipIfOutside(b *ir.Builder, v *ir.Value) *ir.Value {
	if !edit.Accesses(v) {
		return v
	}
	safe := b.Bool(true)
	edit.Require(b, v, func(condition *ir.Value, _ string, _ ...*ir.Value) { safe = b.And(safe, condition) })
	if v.Type == ir.Void {
		b.If(safe, func() { b.Emit(*v) }, nil)
		return nil
	}
	loaded := b.Var(edit.Zeros(b.Kernel, []*ir.Value{v})[0])
	b.If(safe, func() { b.Set(loaded, b.Emit(*v)) }, nil)
	return b.Get(loaded)
}
