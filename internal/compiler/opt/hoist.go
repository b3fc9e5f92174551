package opt

import (
	"slices"

	"github.com/gokiln/kiln/internal/compiler/edit"
	"github.com/gokiln/kiln/ir"
)

// Hoist moves out of each loop what is the same in every round, from the top level of its body.
// Loads and checks move only if the first round is sure to reach them with nothing seen to happen.
func Hoist(k *ir.Kernel) {
	var contents edit.Contents
	inside := edit.NewTable[*ir.Value](k) // the loop that a value was last seen to stay in
	defer inside.Release()
	edit.Rewrite(k, k.Body, func(b *ir.Builder, loop *ir.Value) *ir.Value {
		if loop.Op != ir.OpLoop {
			return loop
		}
		body, effects, reached := loop.Blocks[0], contents.Of(loop), true
		for _, p := range body.Params {
			inside.Set(p, loop)
		}
		for _, v := range edit.Take(body) {
			moves := v.Op.Pure() || reached && (v.Op == ir.OpCheck || v.Op == ir.OpLoad && !effects.Has(clobbers(v)))
			for _, arg := range v.Args {
				moves = moves && inside.Get(arg) != loop
			}
			if moves {
				edit.Append(b, v)
				continue
			}
			body.Values = append(body.Values, v)
			reached = reached && (v.Op.Pure() || v.Op == ir.OpLoad)
			inside.Set(v, loop)
			for _, result := range v.Results {
				inside.Set(result, loop)
			}
		}
		return loop
	})
}

// maxLifted is the size of the largest conditional that gives up its indices.
const maxLifted = 24

// SpeculateIndices moves the arithmetic of positions out of small conditionals that load, such as the taps of a stencil
// near a border. The taps can then share it, and loops can hoist it.
func (o *Optimizer) SpeculateIndices(k *ir.Kernel) {
	var contents edit.Contents
	var walk func(block *ir.Block)
	walk = func(block *ir.Block) {
		if o.Fallbacks[block] {
			return
		}
		b := &ir.Builder{Kernel: k, Block: block}
		for _, v := range edit.Take(block) {
			inside := contents.Of(v)
			for _, arm := range v.Blocks {
				if walk(arm); v.Op == ir.OpIf && inside.Effects == edit.Loads && inside.Size <= maxLifted {
					liftFrom(b, arm)
				}
			}
			edit.Append(b, v)
		}
	}
	walk(k.Body)
}

func liftFrom(b *ir.Builder, arm *ir.Block) {
	stays := map[*ir.Value]bool{}
	arm.Values = slices.DeleteFunc(arm.Values, func(v *ir.Value) bool {
		stays[v] = !scalarInt(v.Type) || !slices.Contains([]ir.Op{ir.OpAdd, ir.OpSub, ir.OpMul, ir.OpConvert}, v.Op) ||
			slices.ContainsFunc(v.Args, func(arg *ir.Value) bool { return stays[arg] || stays[arg.Owner] })
		if !stays[v] {
			edit.Append(b, v)
		}
		return !stays[v]
	})
}

// hoistLoads moves loads that are safe anywhere out of the loops that change neither their place nor what is there.
func hoistLoads(k *ir.Kernel, block *ir.Block, safe []*ir.Value) {
	if len(safe) == 0 {
		return
	}
	var contents edit.Contents
	isSafe := edit.NewTable[bool](k)
	for _, v := range safe {
		isSafe.Set(v, true)
	}
	edit.Rewrite(k, block, func(b *ir.Builder, loop *ir.Value) *ir.Value {
		if loop.Op != ir.OpLoop {
			return loop
		}
		outside := outsideOf(loop)
		var lift func(block *ir.Block)
		lift = func(block *ir.Block) {
			block.Values = slices.DeleteFunc(block.Values, func(v *ir.Value) bool {
				for _, inner := range v.Blocks {
					lift(inner)
				}
				if !isSafe.Get(v) || contents.Of(loop).Has(clobbers(v)) || !outside(v.Args[0]) {
					return false
				}
				edit.Append(b, v)
				return true
			})
		}
		lift(loop.Blocks[0])
		return loop
	})
}
