package gen

import (
	"fmt"
	"strings"
)

// addHostCode writes what the CPU device runs. The loop along X is a top-level function that
// takes the arguments by value, because only in that shape does Go inline the kernel and keep them
// in registers. Binding them is a function too, so that they reach the heap only on the CPU.
// The loop stores its index for a fault to name, which unlike counting in memory delays nothing.
func (o *output) addHostCode(f family) {
	instance := f.general()
	kernel := o.kernel.Func.Name()
	if len(instance.TypeArgs) > 0 {
		kernel += "[" + join(instance.TypeArgs, ", ", o.typeName) + "]"
	}
	var params, args string
	for i := 1; i < instance.Signature.Params().Len(); i++ {
		params += fmt.Sprintf(", _%d %s", i, o.typeName(instance.Signature.Params().At(i).Type()))
		args += fmt.Sprintf(", _%d", i)
	}
	bind := fmt.Sprintf("//go:noinline\nfunc %s(%s)", o.private("Bind", f.number), strings.TrimPrefix(params, ", "))
	first := o.typeName(instance.Signature.Params().At(0).Type())
	rest := []string{"", "", ", _y", ", _y, _z"}[o.kernel.Rank]
	bounds, index := "_lo, _hi, _y, _z", first+"{X: _x, Y: _y, Z: _z}"
	switch o.kernel.Rank {
	case 0:
		fmt.Fprintf(&o.details, "%s func(%s) {\nreturn func(_t %[2]s) { %s(_t%s) }\n}\n\n", bind, first, kernel, args)
		return
	case 1:
		bounds, index = "_lo, _hi", "_x"
	case 2:
		index = first + "{X: _x, Y: _y}"
	}
	loop, boundParams := o.private("Loop", f.number), bounds+" "+o.builtin("int")
	fmt.Fprintf(&o.details, "%s func(%s) {\nreturn func(%[2]s) { %s(%s%s) }\n}\n\n", bind, boundParams, loop, bounds, args)
	fmt.Fprintf(&o.details, "//go:noinline\nfunc %s(%s%s) {\ndefer %s(&_lo%s)\nfor _x := _lo; _x < _hi; _x++ {\n_lo = _x\n%s(%s%s)\n}\n}\n\n",
		loop, boundParams, params, o.launch("Locate"), rest, kernel, index, args)
}
