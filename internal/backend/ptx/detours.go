package ptx

import (
	"fmt"

	"github.com/gokiln/kiln/internal/backend"
	"github.com/gokiln/kiln/ir"
)

// scalesByBit31 is [backend.ScalesByTopBit] for 64 bits, the only width that PTX's products are split at.
func scalesByBit31(v *ir.Value) bool {
	return v.Type.Scalar().Bits() == 64 && backend.ScalesByTopBit(v)
}

// opaque returns the integer x in a form of which the assembler knows no bit, as a way round its wrong rules.
// The zero that it adds in lies in the constant bank, which a host could change.
func (w *writer) opaque(x operand, t ir.Type) operand {
	name := w.arrayPrefix() + "zero"
	if !w.hasZero {
		w.hasZero = true
		fmt.Fprintf(&w.globals, ".const .b64 %s = 0;\n", name)
	}
	zero := w.def(classOf(t), "ld.const"+untyped(t), "["+name+"]")
	return w.def(classOf(t), "xor"+untyped(t), zero, x)
}
