package gen

import (
	"fmt"
	"go/types"
	"slices"
	"strings"

	"github.com/gokiln/kiln/internal/frontend"
)

// A generic kernel mostly has one launcher, as generic as itself, which picks the instance's number by
// its type arguments. Where the families need different code, each has a launcher, behind one that picks.

func (o *output) ownParams() []*types.TypeParam {
	return slices.Collect(o.kernel.Func.Signature().TypeParams().TypeParams())
}

// launchAlike reports whether one piece of generic code can launch all the families.
func (o *output) launchAlike(families []family) bool {
	for _, t := range o.ownParams() {
		// The launcher's constraints would not show that one parameter suits another.
		// And the CPU's loop over indices is quick only if Go knows whose methods the kernel calls.
		if frontend.HasTypeParams(t.Constraint()) || o.kernel.Rank > 0 && hasMethods(t) {
			return false
		}
	}
	for param := range o.kernel.Func.Signature().Params().Variables() {
		if t := param.Type(); frontend.HasTypeParams(t) && holdsBuffers(t) && elementOf(t) == nil {
			return false // only an instance knows where its fields are
		}
	}
	return !slices.ContainsFunc(families, func(f family) bool {
		return len(f.variants) > 1 || slices.ContainsFunc(f.general().TypeArgs, holdsBuffers) ||
			!slices.Equal(writtenBuffers(f), writtenBuffers(families[0]))
	})
}

func hasMethods(t *types.TypeParam) bool { return t.Underlying().(*types.Interface).NumMethods() > 0 }

// genericFamily returns one that stands for members, which launch alike.
func (o *output) genericFamily(members []family) family {
	instance := &frontend.Instance{}
	if len(members) > 0 {
		instance.IR, instance.Uses = members[0].general().IR, members[0].general().Uses
	}
	instance.Signature = o.kernel.Func.Signature()
	for _, t := range o.ownParams() {
		instance.TypeArgs = append(instance.TypeArgs, t)
	}
	return family{variants: []*frontend.Instance{instance}, generic: true, members: members}
}

// typeParams spells those of a generic family, to declare them and to pass them on. Both are "" for others.
func (o *output) typeParams(f family) (declared, passed string) {
	params := o.ownParams()
	if !f.generic || len(params) == 0 {
		return "", ""
	}
	declare := func(t *types.TypeParam) string { return t.Obj().Name() + " " + o.typeName(t.Constraint()) }
	return "[" + join(params, ", ", declare) + ",]", "[" + join(params, ", ", (*types.TypeParam).String) + "]"
}

// findMember spells the statements that set _variant.
func (o *output) findMember(members []family) string {
	return "_variant := 0\n" + o.switchOnTypes(members, func(f family) string { return fmt.Sprint("_variant = ", f.first) })
}

// genericLauncher writes a function that passes its arguments to the launcher of their family.
// Going through pointers keeps large arguments off the heap.
func (o *output) genericLauncher(name string, families []family, n names) string {
	kernel := o.kernel.Func.Signature()
	return fmt.Sprintf("func %s%s%s {\n%s}\n\n", name, o.listedParams(families), o.signature(kernel, n), o.switchOnTypes(families, func(f family) string {
		args := []string{n.queue, n.params[0]}
		for i := 1; i < len(n.params); i++ {
			arg, t := n.params[i], f.general().Signature.Params().At(i).Type()
			if !types.Identical(t, kernel.Params().At(i).Type()) {
				arg = fmt.Sprintf("*any(&%s).(*%s)", arg, o.argumentType(t))
			}
			args = append(args, arg)
		}
		return fmt.Sprintf("return %s(%s)", o.private("Launch", f.number), strings.Join(args, ", "))
	}))
}

// switchOnTypes spells a switch that has a statement for each family, and refuses other type arguments.
func (o *output) switchOnTypes(families []family, statement func(family) string) string {
	key := "func(" + join(o.ownParams(), ", ", (*types.TypeParam).String) + ")"
	var text strings.Builder
	fmt.Fprintf(&text, "switch %s((%s)(%s)).(type) {\n", o.builtin("any"), key, o.builtin("nil"))
	for _, f := range families {
		fmt.Fprintf(&text, "case func(%s):\n%s\n", join(f.general().TypeArgs, ", ", o.typeName), statement(f))
	}
	fmt.Fprintf(&text, "default:\nreturn %s[%s](&%s)\n}\n", o.launch("NoInstance"), key, o.private("Kernel", 0))
	return text.String()
}

// listedParams declares the type parameters of a launcher that takes only the listed types.
func (o *output) listedParams(families []family) string {
	return "[" + join(o.ownParams(), ", ", func(t *types.TypeParam) string { return t.Obj().Name() + " " + o.constraint(t, families) }) + "]"
}

// constraint spells exactly the types that the directives list for t.
func (o *output) constraint(t *types.TypeParam, families []family) string {
	var listed []types.Type
	for _, f := range families {
		arg := f.general().TypeArgs[t.Index()]
		if !slices.ContainsFunc(listed, func(other types.Type) bool { return types.Identical(arg, other) }) {
			listed = append(listed, arg)
		}
	}
	union := join(listed, " | ", o.typeName)
	// A union has no methods, and the parameters' types may need the kernel's.
	if hasMethods(t) {
		return "interface{ " + union + "; " + o.typeName(t.Constraint()) + " }"
	}
	return union
}

// checkTypeArgs refuses a type argument that would change the launcher's own parameters.
func (o *output) checkTypeArgs(families []family) bool {
	generic := o.kernel.Func.Signature().Params()
	for _, f := range families {
		for i := 1; i < generic.Len(); i++ {
			if slices.ContainsFunc(f.general().TypeArgs, holdsBuffers) && !sameBuffers(generic.At(i).Type(), f.general().Signature.Params().At(i).Type()) {
				o.refuse("a type argument puts slices, pointers or strings in parameter %s, which one generic launcher cannot take; write the parameter as []T", generic.At(i).Name())
				return false
			}
		}
	}
	return true
}

// sameBuffers reports whether an instance of a generic type has buffers only where that has them.
func sameBuffers(generic, instance types.Type) bool {
	if _, ok := types.Unalias(generic).(*types.TypeParam); ok {
		return !holdsBuffers(instance)
	}
	switch g := generic.Underlying().(type) {
	case *types.Array:
		return sameBuffers(g.Elem(), instance.Underlying().(*types.Array).Elem())
	case *types.Struct:
		for i := range g.NumFields() {
			if !sameBuffers(g.Field(i).Type(), instance.Underlying().(*types.Struct).Field(i).Type()) {
				return false
			}
		}
	}
	return true
}
