package lower

import (
	"math"

	"github.com/gokiln/kiln/internal/compiler/edit"
	"github.com/gokiln/kiln/ir"
)

// IsFlushedExp2 reports whether v is 0 if x < -126, and otherwise 2 to the float32 x.
// NVIDIA's GPUs have that as one instruction.
func IsFlushedExp2(v *ir.Value) bool {
	if v.Op != ir.OpSelect || v.Type != ir.F32 {
		return false
	}
	is := func(x *ir.Value, n float32) bool { return x.Op == ir.OpConst && x.Imm == uint64(math.Float32bits(n)) }
	below, zero, power := v.Args[0], v.Args[1], v.Args[2]
	return below.Op == ir.OpLt && power.Op == ir.OpExp2 && below.Args[0] == power.Args[0] && is(below.Args[1], -126) && is(zero, 0)
}

// markPowers leaves to the device each power of two that is only used flushed. The device's last bit is not
// that of the emulation, so this is settled once for the general code and that of every shape.
func markPowers(k *ir.Kernel) {
	uses := edit.Uses(k)
	defer uses.Release()
	for v := range k.Body.All() {
		if IsFlushedExp2(v) && uses.Get(v.Args[2]) == 1 {
			v.Args[2].Flags |= ir.Approximate
		}
	}
}

// native is the target's Native, which also admits the marked powers.
func (l *lowering) native(k *ir.Kernel, v *ir.Value) bool {
	return v.Op == ir.OpExp2 && v.Flags.Has(ir.Approximate) || l.target.Native(k, v)
}
