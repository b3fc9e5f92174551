package gen

import (
	"fmt"
	"strings"
)

// loops holds, by rank, the body of the function that runs the indices from _lo up to _hi.
// The operands are the kernel, its index's type, and its further arguments.
var loops = [...]string{
	1: `for _i := _lo; _i < _hi; _i++ {
		%[1]s(_i%[3]s)
	}`,
	2: `for _lo < _hi {
		_x, _y, _end := _lo%%_n.X, _lo/_n.X, _n.X
		if _end-_x > _hi-_lo {
			_end = _x + _hi - _lo
		}
		for _lo += _end - _x; _x < _end; _x++ {
			%[1]s(%[2]s{X: _x, Y: _y}%[3]s)
		}
	}`,
	3: `for _lo < _hi {
		_x, _row, _end := _lo%%_n.X, _lo/_n.X, _n.X
		_y, _z := _row%%_n.Y, _row/_n.Y
		if _end-_x > _hi-_lo {
			_end = _x + _hi - _lo
		}
		for _lo += _end - _x; _x < _end; _x++ {
			%[1]s(%[2]s{X: _x, Y: _y, Z: _z}%[3]s)
		}
	}`,
}

// addHostCode writes what the CPU device runs. The loop is a top-level function that takes the
// arguments by value, because only in that shape does Go inline the kernel and keep them in
// registers. Binding them is a function too, so that they reach the heap only on the CPU.
func (o *output) addHostCode(f family) {
	instance := f.general()
	kernel := o.kernel.Func.Name()
	if len(instance.TypeArgs) > 0 {
		kernel += "[" + join(instance.TypeArgs, ", ", o.typeName) + "]"
	}
	index := o.typeName(instance.Signature.Params().At(0).Type())
	var params, args string
	for i := 1; i < instance.Signature.Params().Len(); i++ {
		params += fmt.Sprintf(", _%d %s", i, o.typeName(instance.Signature.Params().At(i).Type()))
		args += fmt.Sprintf(", _%d", i)
	}
	kernelArgs := args
	if o.kernel.Rank > 1 {
		params, args = ", _n "+index+params, ", _n"+args
	}
	bind := fmt.Sprintf("//go:noinline\nfunc %s(%s)", o.private("Bind", f.number), strings.TrimPrefix(params, ", "))
	if o.kernel.Rank == 0 {
		fmt.Fprintf(&o.details, "%s func(%s) {\nreturn func(_t %[2]s) { %s(_t%s) }\n}\n\n", bind, index, kernel, kernelArgs)
		return
	}
	loop, bounds := o.private("Loop", f.number), "_lo, _hi "+o.builtin("int")
	fmt.Fprintf(&o.details, "%s func(%s) {\nreturn func(%[2]s) { %s(_lo, _hi%s) }\n}\n\n", bind, bounds, loop, args)
	fmt.Fprintf(&o.details, "//go:noinline\nfunc %s(%s%s) {\n%s\n}\n\n", loop, bounds, params, fmt.Sprintf(loops[o.kernel.Rank], kernel, index, kernelArgs))
}
