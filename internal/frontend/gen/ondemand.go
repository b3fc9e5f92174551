package gen

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/gokiln/kiln/internal/abi/stored"
	"github.com/gokiln/kiln/internal/frontend"
)

// addTemplate writes the launcher of an ondemand kernel. It is as generic as the kernel, and looks
// its instance up among those that the calling packages provide.
func (o *output) addTemplate(name string) {
	k := o.kernel
	f := o.genericFamily(nil)
	declared, _ := o.typeParams(f)
	o.launchers.WriteString(o.withNames(func(n names) string { return o.launcher(name+declared, f, n) }))
	o.addHostCode(f)
	fmt.Fprintf(&o.details, "var %s = %s{Package: %q, Name: %q, Version: %q}\n\n",
		o.private("Template", 0), o.launch("Template"), o.pkg.Path, k.Func.Name(), o.version(k))
}

// instanceVariable holds, in the launcher of an ondemand kernel, the instance that it has found.
const instanceVariable = "_instance"

// findInstance spells the statement that sets instanceVariable.
func (o *output) findInstance(f family, n names) string {
	args := []string{"&" + o.private("Template", 0)}
	for i, param := range slices.Collect(f.general().Signature.Params().Variables()) {
		if frontend.IsFunction(param.Type()) {
			args = append(args, n.params[i])
		}
	}
	return fmt.Sprintf("%s := %s[func(%s)](%s)\n", instanceVariable, o.launch("Find"), join(f.general().TypeArgs, ", ", o.typeName), strings.Join(args, ", "))
}

// version sums up a template's source, so that a launch can refuse an instance that was made from
// another. Other modules do not count: they change without the template's being generated again.
func (g *generator) version(template *frontend.Kernel) string {
	sum := sha256.New()
	d := g.dependenciesOf(template)
	for _, pkg := range d.sources.Packages {
		if !strings.HasPrefix(pkg.Path+"/", template.Module+"/") {
			continue
		}
		for _, key := range slices.Sorted(maps.Keys(pkg.Digests)) {
			if d.decls[stored.Name{Package: pkg.Path, Key: key}] != nil {
				fmt.Fprintln(sum, pkg.Path, key, pkg.Digests[key])
			}
		}
	}
	return fmt.Sprintf("%.8x", sum.Sum(nil))
}

// addInstances stores the instances that this package's calls ask of a template, and provides them to it.
func (o *output) addInstances(k *frontend.Kernel) {
	o.kernel = k
	var families []family
	var provided strings.Builder
	keys := map[string]bool{}
	for _, instance := range k.Instances {
		f := family{variants: []*frontend.Instance{instance}}
		families = append(families, f)
		o.site = instance.Site
		key, functions := o.keyOf(instance)
		if keys[key+functions] {
			o.refuse("another type of this package has the same name and fields, so a launch could not tell the two apart; rename one")
		}
		keys[key+functions] = true
		writes := join(writtenBuffers(f), "", func(written bool) string { return map[bool]string{true: "w", false: "r"}[written] })
		fmt.Fprintf(&provided, "%s{Key: %q, Writes: %q%s},\n", o.launch("Instance"), key, writes, functions)
	}
	o.addDescription(families)
	mainPath := ""
	if o.types.Name() == "main" {
		mainPath = o.types.Path()
	}
	fmt.Fprintf(&o.details, "var _ = %s(&%s, %q, %q,\n%s)\n\n", o.launch("Provide"), o.private("Kernel", 0), o.version(k.Template), mainPath, &provided)
}

// qualifiedName tells the instances of a template from those of other packages' templates, and from the package's own kernels.
func qualifiedName(k *frontend.Kernel) string {
	name := notInFileName.ReplaceAllString(k.Func.Pkg().Name()+"_"+k.Func.Name(), "_")
	return fmt.Sprintf("%.64s_%.3x", name, sha256.Sum256([]byte(k.Func.FullName())))
}
