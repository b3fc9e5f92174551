package opt

import (
	"slices"

	"github.com/gokiln/kiln/internal/opt/edit"
	"github.com/gokiln/kiln/ir"
)

// A branch among a loop's loads, as for the check of x[columns[k]], keeps them from being in flight together.
// In a loop that only reads, stretched rounds just note whether their checks passed, and read a buffer's
// first element from the first failure on. The loop as it was written then starts again, and meets the fault.

// deferrable emits whether a loop's checks can be deferred in this launch. It returns nil if they never can.
func (o *optimizer) deferrable(b *ir.Builder, loop, exit *ir.Value, inside edit.Summary) *ir.Value {
	if !inside.Has(edit.Checks) || inside.Has(edit.Stores|edit.Atomics) {
		return nil
	}
	var lengths []*ir.Value
	for _, v := range loop.Blocks[0].Values {
		if v != exit && v.Op == ir.OpIf && new(edit.Contents).Of(v).Effects != 0 {
			return nil
		}
		if v.Op != ir.OpLoad || o.loadsEarly(v, inside) {
			continue
		}
		start := b.Kernel.Body.Values // where folding has put the lengths
		at := slices.IndexFunc(start, func(length *ir.Value) bool { return length.Op == ir.OpLen && length.Mem == v.Mem })
		if v.Mem.Space != ir.Buffer || at < 0 || isConst(v.Args[0]) || v.Offset < 0 || v.Offset > v.Mem.Stride-int64(v.Type.Size()) {
			return nil
		}
		lengths = append(lengths, start[at])
	}
	able := b.Bool(true)
	for _, length := range lengths {
		able = b.And(able, b.Lt(b.Int(ir.I64, 0), length))
	}
	return able
}

// deferChecks emits instructions without their checks, and returns whether those and the ones before have passed.
func deferChecks(b *ir.Builder, values []*ir.Value, safe map[*ir.Value]bool, passed *ir.Value) *ir.Value {
	for _, v := range values {
		switch b.Pos = v.Pos; v.Op {
		case ir.OpCheck:
			passed = b.And(passed, v.Args[0])
			continue
		case ir.OpLoad:
			if !safe[v] {
				v.Args[0] = b.Select(passed, v.Args[0], b.Int(v.Args[0].Type, 0))
			}
		}
		edit.Append(b, v)
	}
	return passed
}
