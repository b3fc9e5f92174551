package opt

import (
	"slices"

	"github.com/gokiln/kiln/internal/compiler/edit"
	"github.com/gokiln/kiln/internal/compiler/linear"
	"github.com/gokiln/kiln/ir"
)

// CanonicalizeCounters makes a loop that steps its counter before it does anything else, as Go's
// range over a slice does, carry the stepped value. Devices' compilers then know it for a counted loop.
func CanonicalizeCounters(k *ir.Kernel) {
	var replaced edit.Replacements
	defer replaced.Release()
	edit.Rewrite(k, k.Body, func(b *ir.Builder, loop *ir.Value) *ir.Value {
		if loop.Op != ir.OpLoop {
			return loop
		}
		body := loop.Blocks[0]
		first := slices.IndexFunc(body.Values, func(v *ir.Value) bool { return !v.Op.Pure() })
		if first > 2 || body.Values[first].Op != ir.OpIf || body.Values[first+1].Op.Terminates() || !continuesAtEnd(loop) {
			return loop
		}
		end, test := body.Terminator(), body.Values[first].Args[0]
		for i, carried := range body.Params {
			next := end.Args[i]
			if base, step := linear.Split(next); base == carried && step != 0 && test.Op == ir.OpLt && slices.Contains(test.Args, next) {
				stepped := k.New(ir.Value{Op: ir.OpCarried, Type: carried.Type, Owner: loop, Pos: carried.Pos})
				inside := &ir.Builder{Kernel: k, Block: body, Pos: next.Pos}
				rest := edit.Body(body)
				body.Values, body.Params[i], loop.Args[i] = nil, stepped, b.Add(loop.Args[i], next.Args[1])
				replaced.Set(carried, inside.Sub(stepped, next.Args[1]))
				edit.Append(inside, rest...)
				end.Args[i] = inside.Add(stepped, next.Args[1])
				edit.Append(inside, end)
				break
			}
		}
		return loop
	})
	replaced.Block(k.Body)
}
