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
	var typeNames []string
	for param := range instance.Signature.Params().Variables() {
		typeNames = append(typeNames, o.typeName(param.Type()))
	}
	taken := identifiers(kernel + " " + strings.Join(typeNames, " "))
	local := func(name string) string {
		for taken[name] {
			name += "_"
		}
		return name
	}
	var params, args string
	for i := 1; i < len(typeNames); i++ {
		name := local(fmt.Sprint("_", i))
		params += ", " + name + " " + typeNames[i]
		args += ", " + name
	}
	typeParams, typeArgs := o.typeParams(f)
	bind := fmt.Sprintf("//go:noinline\nfunc %s(%s)", o.private("Bind", f.number)+typeParams, strings.TrimPrefix(params, ", "))
	first := typeNames[0]
	lo, hi, x, y, z := local("_lo"), local("_hi"), local("_x"), local("_y"), local("_z")
	rest := []string{"", "", ", " + y, ", " + y + ", " + z}[o.kernel.Rank]
	bounds, index := strings.Join([]string{lo, hi, y, z}, ", "), fmt.Sprintf("%s{X: %s, Y: %s, Z: %s}", first, x, y, z)
	switch o.kernel.Rank {
	case 0:
		fmt.Fprintf(&o.details, "%s func(%s) {\nreturn func(%s %[2]s) { %[4]s(%[3]s%[5]s) }\n}\n\n", bind, first, local("_t"), kernel, args)
		return
	case 1:
		bounds, index = lo+", "+hi, x
	case 2:
		index = fmt.Sprintf("%s{X: %s, Y: %s}", first, x, y)
	}
	loop, boundParams := o.private("Loop", f.number), bounds+" "+o.builtin("int")
	fmt.Fprintf(&o.details, "%s func(%s) {\nreturn func(%[2]s) { %s(%s%s) }\n}\n\n", bind, boundParams, loop+typeArgs, bounds, args)
	fmt.Fprintf(&o.details, "//go:noinline\nfunc %s(%s%s) {\ndefer %s(&%s%s)\n", loop+typeParams, boundParams, params, o.launch("Locate"), lo, rest)
	fmt.Fprintf(&o.details, "for %s := %s; %[1]s < %[3]s; %[1]s++ {\n%[2]s = %[1]s\n%[4]s(%[5]s%[6]s)\n}\n}\n\n", x, lo, hi, kernel, index, args)
}
