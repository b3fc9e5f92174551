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

	generic bool     // its type arguments are the kernel's own parameters
	members []family // that it then stands for, unless the kernel is ondemand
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
	switch {
	case k.Func.Signature().TypeParams().Len() == 0:
		o.launchers.WriteString(o.withNames(func(n names) string { return o.launcher(name, families[0], n) }))
		o.addHostCode(families[0])
	case !o.checkTypeArgs(families):
		return
	case o.launchAlike(families):
		whole := o.genericFamily(families)
		o.launchers.WriteString(o.withNames(func(n names) string { return o.launcher(name+o.listedParams(families), whole, n) }))
		o.addHostCode(whole)
	default:
		o.launchers.WriteString(o.withNames(func(n names) string { return o.genericLauncher(name, families, n) }))
		for _, f := range families {
			o.details.WriteString(o.withNames(func(n names) string { return o.launcher(o.private("Launch", f.number), f, n) }))
			o.addHostCode(f)
		}
	}
	o.addDescription(families)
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
	if len(f.members) > 0 {
		text.WriteString(o.findMember(f.members))
		variant = "_variant"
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
	_, typeArgs := o.typeParams(f)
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
