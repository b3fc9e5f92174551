package gen

import (
	"fmt"
	"go/constant"
	"go/scanner"
	"go/token"
	"go/types"
	"slices"
	"strconv"
	"strings"

	"github.com/gokiln/kiln/internal/frontend"
	"github.com/gokiln/kiln/internal/frontend/source"
)

// A family is the variants of a kernel for one list of type arguments. The general one is last.
type family struct {
	number   int // among the kernel's families
	variants []*frontend.Instance
	first    int // the index of variants[0] among all of the kernel's
}

func (f family) general() *frontend.Instance { return f.variants[len(f.variants)-1] }

func familiesOf(k *frontend.Kernel) (families []family) {
	for _, instance := range k.Instances {
		i := slices.IndexFunc(families, func(f family) bool {
			return slices.EqualFunc(f.general().TypeArgs, instance.TypeArgs, types.Identical)
		})
		if i < 0 {
			i = len(families)
			families = append(families, family{number: i})
		}
		families[i].variants = append(families[i].variants, instance)
	}
	for i := 1; i < len(families); i++ {
		families[i].first = families[i-1].first + len(families[i-1].variants)
	}
	return families
}

// private names a declaration that belongs to the current kernel. No user's name is like it.
func (o *output) private(role string, number int) string {
	if number > 0 {
		role += strconv.Itoa(number)
	}
	if o.kernel.Template != nil {
		return o.linesName(role + "_" + qualifiedName(o.kernel))
	}
	return source.PrivatePrefix + role + "_" + o.kernel.Func.Name()
}

func (o *output) addKernel(k *frontend.Kernel) {
	o.kernel = k
	name := frontend.LauncherName(k.Func.Name())
	if o.declared(name) {
		o.refuse("the launcher of %s is named %s, but that name is in use; rename one of the two", k.Func.Name(), name)
	}
	families := familiesOf(k)
	what := "once for each index below the extent"
	if k.Rank == 0 {
		what = fmt.Sprintf("on a grid of groups of %dx%dx%d threads", k.Group[0], k.Group[1], k.Group[2])
	}
	fmt.Fprintf(&o.launchers, "// %s queues [%s], to run %s.\n", name, k.Func.Name(), what)
	if k.OnDemand {
		o.addTemplate(name)
		return
	}
	if k.Func.Signature().TypeParams().Len() == 0 {
		o.launchers.WriteString(o.withNames(func(n names) string { return o.launcher(name, families[0], n) }))
	} else {
		if !o.checkTypeArgs(families) {
			return
		}
		o.launchers.WriteString(o.withNames(func(n names) string { return o.genericLauncher(name, families, n) }))
		for _, f := range families {
			o.details.WriteString(o.withNames(func(n names) string { return o.launcher(o.private("Launch", f.number), f, n) }))
		}
	}
	for _, f := range families {
		o.addHostCode(f)
	}
	o.addDescription(families)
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

// names are a launcher's own variables. params[0] is the extent.
type names struct {
	queue, call string
	params      []string
}

// withNames returns what write makes of the user's own parameter names, changed only where they
// are blank or would hide something. A first draft with stand-ins shows what the code refers to.
func (o *output) withNames(write func(names) string) string {
	params := o.kernel.Func.Signature().Params()
	n := names{"_", "_", slices.Repeat([]string{"_"}, params.Len())}
	taken := identifiers(write(n))
	claim := func(name string) string {
		for taken[name] {
			name += "_"
		}
		taken[name] = true
		return name
	}
	for i := 1; i < params.Len(); i++ {
		if name := params.At(i).Name(); name != "" && name != "_" {
			n.params[i] = claim(name)
		}
	}
	for i := 1; i < params.Len(); i++ {
		if n.params[i] == "_" {
			n.params[i] = claim("arg" + strconv.Itoa(i))
		}
	}
	n.queue, n.call, n.params[0] = claim("q"), claim("call"), claim("extent")
	if o.kernel.Rank == 0 {
		n.params[0] = claim("grid")
	}
	return write(n)
}

// identifiers returns the names in Go code, apart from those after a dot.
func identifiers(code string) map[string]bool {
	var s scanner.Scanner
	s.Init(token.NewFileSet().AddFile("", -1, len(code)), []byte(code), nil, 0)
	found := map[string]bool{}
	for last := token.ILLEGAL; last != token.EOF; {
		_, kind, text := s.Scan()
		if kind == token.IDENT && last != token.PERIOD {
			found[text] = true
		}
		last = kind
	}
	return found
}

// signature spells a launcher's parameters and result.
func (o *output) signature(kernel *types.Signature, n names) string {
	extent := o.kiln("Grid")
	if o.kernel.Rank > 0 {
		extent = o.typeName(kernel.Params().At(0).Type())
	}
	text := fmt.Sprintf("(%s %s, %s %s", n.queue, o.kiln("Queue"), n.params[0], extent)
	for i := 1; i < len(n.params); i++ {
		text += ", " + n.params[i] + " " + o.argumentType(kernel.Params().At(i).Type())
	}
	return text + ") " + o.builtin("error")
}

// launcher writes the function that launches one family.
func (o *output) launcher(name string, f family, n names) string {
	var text strings.Builder
	kernel := f.general().Signature
	fmt.Fprintf(&text, "func %s%s {\n", name, o.signature(kernel, n))
	description, variant := "&"+o.private("Kernel", 0), strconv.Itoa(f.first+len(f.variants)-1)
	if o.kernel.OnDemand {
		text.WriteString(o.findInstance(f, n))
		description, variant = instanceVariable+".Kernel", instanceVariable+".Number"
	}
	if len(f.variants) > 1 {
		fmt.Fprintf(&text, "_variant := %s\nswitch {\n", variant)
		for i, v := range f.variants[:len(f.variants)-1] {
			fmt.Fprintf(&text, "case %s:\n_variant = %d\n", join(v.Fixed, " && ", n.matches), f.first+i)
		}
		text.WriteString("}\n")
		variant = "_variant"
	}
	start, extent, run := "Elements", n.params[0], "RunElements("
	switch group := o.kernel.Group; o.kernel.Rank {
	case 0:
		start, run = "Groups", fmt.Sprintf("RunGroups(%d, %d, %d, ", group[0], group[1], group[2])
	case 2, 3:
		run = "RunRows("
		extent = join([]string{"X", "Y", "Z"}[:o.kernel.Rank], ", ", func(axis string) string { return n.params[0] + "." + axis })
	}
	fmt.Fprintf(&text, "%s := %s(%s, %s, %s, %s)\n", n.call, o.launch(start), n.queue, description, variant, extent)

	args := o.arguments(f, n)
	_, typeArgs := o.typeParams()
	fmt.Fprintf(&text, "%sif %s.OnCPU() {\n%sreturn %[2]s.%[4]s%s(%s))\n}\nreturn %[2]s.Run()\n}\n\n",
		&args.add, n.call, &args.convert, run, o.private("Bind", f.number)+typeArgs, strings.Join(args.values, ", "))
	return text.String()
}

// matches spells the test for one fixed value.
func (n names) matches(f frontend.Fixed) string {
	param := n.params[f.Param]
	switch f.Value.Kind() {
	case constant.Bool:
		if constant.BoolVal(f.Value) {
			return param
		}
		return "!" + param
	case constant.Float:
		value, _ := constant.Float64Val(f.Value)
		if value == 0 {
			return fmt.Sprintf("%s == 0 && 1/%[1]s > 0", param) // and not -0
		}
		return param + " == " + strconv.FormatFloat(value, 'g', -1, 64)
	}
	return param + " == " + f.Value.ExactString()
}

// genericLauncher writes a function that passes its arguments to the launcher of their family.
// Going through pointers keeps large arguments off the heap.
func (o *output) genericLauncher(name string, families []family, n names) string {
	kernel := o.kernel.Func.Signature()
	params := slices.Collect(kernel.TypeParams().TypeParams())
	key := "func(" + join(params, ", ", func(t *types.TypeParam) string { return t.Obj().Name() }) + ")"
	var text strings.Builder
	fmt.Fprintf(&text, "func %s[%s]%s {\nswitch %s((%s)(%s)).(type) {\n", name,
		join(params, ", ", func(t *types.TypeParam) string { return t.Obj().Name() + " " + o.constraint(t, families) }),
		o.signature(kernel, n), o.builtin("any"), key, o.builtin("nil"))
	for _, f := range families {
		args := []string{n.queue, n.params[0]}
		for i := 1; i < len(n.params); i++ {
			arg, t := n.params[i], f.general().Signature.Params().At(i).Type()
			if !types.Identical(t, kernel.Params().At(i).Type()) {
				arg = fmt.Sprintf("*any(&%s).(*%s)", arg, o.argumentType(t))
			}
			args = append(args, arg)
		}
		fmt.Fprintf(&text, "case func(%s):\nreturn %s(%s)\n",
			join(f.general().TypeArgs, ", ", o.typeName), o.private("Launch", f.number), strings.Join(args, ", "))
	}
	fmt.Fprintf(&text, "}\nreturn %s[%s](&%s)\n}\n\n", o.launch("NoInstance"), key, o.private("Kernel", 0))
	return text.String()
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
	if t.Underlying().(*types.Interface).NumMethods() > 0 {
		return "interface{ " + union + "; " + o.typeName(t.Constraint()) + " }"
	}
	return union
}
