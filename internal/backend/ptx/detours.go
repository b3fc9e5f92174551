package ptx

import (
	"fmt"

	"github.com/gokiln/kiln/ir"
)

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
