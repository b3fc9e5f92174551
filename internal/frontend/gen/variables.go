package gen

import (
	"cmp"
	"fmt"
	"go/types"
	"maps"
	"slices"
	"strings"

	"github.com/gokiln/kiln/internal/abi/stored"
	"github.com/gokiln/kiln/internal/abi/variables"
	"github.com/gokiln/kiln/internal/frontend"
	"github.com/gokiln/kiln/internal/frontend/source"
	"github.com/gokiln/kiln/ir"
)

func nameOf(obj types.Object) stored.Name {
	return stored.Name{Package: obj.Pkg().Path(), Key: obj.Name()}
}

// addVariables describes the package variables of the current kernel's instances, if they have any.
// It returns the field of the launch.Kernel that points to them, and the general forms to store after the instances.
func (o *output) addVariables(instances []*frontend.Instance, into *dependencies) (field string, general []*ir.Kernel) {
	named, grounds := map[stored.Name]*types.Var{}, map[stored.Name]*source.Grounds{}
	for _, v := range o.kernel.Variables {
		named[nameOf(v)] = v.Var
		grounds[nameOf(v)] = cmp.Or(grounds[nameOf(v)], v.Grounds)
	}
	if len(named) == 0 {
		return "", nil
	}
	all := &stored.Variables{Names: slices.SortedFunc(maps.Keys(named), func(a, b stored.Name) int {
		return cmp.Or(strings.Compare(a.Package, b.Package), strings.Compare(a.Key, b.Key))
	})}
	into.sources.Variables = all
	for i, instance := range instances {
		forms := []stored.Form{{Number: i, Uses: instance.Uses}}
		if instance.General != nil {
			forms = append(forms, stored.Form{Number: len(instances) + len(general), Uses: instance.General.Uses})
			k := *instance.General.IR
			k.Name += ".general"
			general = append(general, &k)
		}
		all.Forms = append(all.Forms, forms)
	}
	var pointers []string
	for _, name := range all.Names {
		pointers = append(pointers, "&"+o.variableName(named[name]))
		if grounds[name] == nil {
			continue
		}
		if w, ok := o.witness(named[name], grounds[name], into); ok {
			all.Witnesses = append(all.Witnesses, w)
		}
	}
	field = fmt.Sprintf(", Variables: %s{%s}", o.launch("Variables"), strings.Join(pointers, ", "))
	if slices.ContainsFunc(slices.Concat(all.Forms...), readsMap) {
		field += ", Maps: " + o.launch("CopyMap")
	}
	return field, general
}

func readsMap(form stored.Form) bool {
	return slices.ContainsFunc(form.Uses.LiveLayout.Types, func(t variables.Type) bool { return t.Kind == variables.Map })
}

// variableName spells a package variable. One that Go keeps from this package is reached through the linker, by
// a declaration that has no size: of two for one symbol, the linker keeps the larger.
func (o *output) variableName(v *types.Var) string {
	home := v.Pkg()
	if o.canName(v) && canImport(o.types.Path(), home.Path()) {
		return o.qualified(home.Path(), home.Name(), v.Name())
	}
	if o.linked[v] == "" {
		if o.linked == nil {
			o.linked = map[*types.Var]string{}
		}
		o.linked[v] = o.linesName(fmt.Sprint("Variable", len(o.linked)))
		o.imports["unsafe"] = cmp.Or(o.imports["unsafe"], "_")
		fmt.Fprintf(&o.details, "//go:linkname %s %s.%s\nvar %[1]s struct{}\n\n", o.linked[v], stored.SymbolPrefix(home.Path()), v.Name())
	}
	return o.linked[v]
}

// witness fails if another of the user's packages has a name for the variable.
func (o *output) witness(v *types.Var, grounds *source.Grounds, d *dependencies) (w stored.Witness, ok bool) {
	fields, parts := map[string]bool{}, map[types.Type]int{}
	w = stored.Witness{Name: nameOf(v), Depth: pointerDepth(v.Type(), fields, parts)}
	w.Fields = slices.Sorted(maps.Keys(fields))
	for _, alias := range grounds.Aliases {
		if alias.Pkg() != v.Pkg() {
			return w, false
		}
		w.Aliases = append(w.Aliases, alias.Name())
	}
	packages := map[*source.Package]bool{}
	for part := range parts {
		if m, ok := part.Underlying().(*types.Map); ok && parts[m.Key()] > 0 {
			w.Keys = true
		}
		if named, ok := types.Unalias(part).(*types.Named); ok && o.usersFile(named.Obj()) != nil {
			packages[o.usersFile(named.Obj()).Package] = true
		}
	}
	for _, reader := range grounds.Readers {
		file := o.usersFile(reader)
		_, isType := reader.(*types.TypeName)
		if file == nil || isType && d.decls[nameOf(reader)] != nil { // any change to that makes the launcher stale
			continue
		}
		packages[file.Package] = true
		for _, decl := range o.split(file.Package).files[file.Path].At(o.pkg.Fset.PositionFor(reader.Pos(), false).Offset) {
			w.Readers = append(w.Readers, decl.Key)
		}
	}
	home := o.pkg.FileAt(v.Pos()).Package
	delete(packages, home)
	var others []*stored.Syntax
	for pkg := range packages {
		w.Others = append(w.Others, d.summaryOf(o.kernel, pkg).Path)
		others = append(others, o.split(pkg).syntax)
	}
	slices.Sort(w.Others)
	w.Aliases, w.Readers = slices.Compact(slices.Sorted(slices.Values(w.Aliases))), slices.Compact(slices.Sorted(slices.Values(w.Readers)))
	w.Trusted = w.Suspects(o.split(home).syntax, others...)
	return w, true
}

// usersFile returns the file that declares something, or nil if users do not edit that.
func (o *output) usersFile(obj types.Object) *source.File {
	file := o.pkg.FileAt(obj.Pos())
	if file == nil || file.Package.Library() || o.split(file.Package).files[file.Path] == nil {
		return nil
	}
	return file
}

// unbounded is the depth of a type that holds interfaces or itself.
const unbounded = 1000

// pointerDepth returns the Depth of a witness, and gathers its Fields.
func pointerDepth(t types.Type, fields map[string]bool, known map[types.Type]int) (depth int) {
	if depth, ok := known[t]; ok {
		return depth
	}
	known[t] = unbounded
	inside := func(part types.Type) int {
		if depth := pointerDepth(part, fields, known); depth > 0 {
			return depth + 1
		}
		return 0
	}
	switch u := t.Underlying().(type) {
	case *types.Basic:
	case *types.Signature: // one that sync.OnceValue made gives the same memory to each caller
		for result := range u.Results().Variables() {
			depth = max(depth, pointerDepth(result.Type(), fields, known))
		}
	case *types.Array:
		depth = inside(u.Elem())
	case *types.Struct:
		for f := range u.Fields() {
			fields[f.Name()], depth = true, max(depth, inside(f.Type()))
		}
	case *types.Slice:
		depth = max(1, inside(u.Elem()))
	case *types.Map:
		depth = max(1, inside(u.Key()), inside(u.Elem()))
	case *types.Pointer:
		depth = max(1, pointerDepth(u.Elem(), fields, known))
	default:
		depth = unbounded
	}
	known[t] = depth
	return depth
}
