package gen

import (
	"fmt"
	"go/ast"
	"go/types"
	"slices"
	"strconv"
	"strings"

	"github.com/gokiln/kiln/internal/abi/stored"
	"github.com/gokiln/kiln/internal/frontend"
)

// keyOf returns the key by which a launch finds an instance. If that cannot tell its functions from
// others, it also returns the field of the launch.Instance that names them.
func (o *output) keyOf(instance *frontend.Instance) (key, field string) {
	var typeKeys, names, exact []string
	for _, t := range instance.TypeArgs {
		if holdsBuffers(t) {
			o.refuse("%s holds slices, pointers or strings, and so cannot be a type argument of %s; keep indices in it instead", t, o.kernel.Func.Name())
			return "", ""
		}
		typeKeys = append(typeKeys, o.typeKey(t))
	}
	for _, f := range instance.Functions {
		name, spelled := stored.SymbolPrefix(f.Func.Pkg().Path())+"."+f.Func.Name(), "nil"
		if len(f.TypeArgs) > 0 {
			name += "[...]" // all that the runtime says of them
		}
		if f.Ambiguous() {
			spelled = o.functionName(f)
		}
		names, exact = append(names, name), append(exact, spelled)
	}
	if slices.ContainsFunc(instance.Functions, frontend.Function.Ambiguous) {
		field = ", Functions: []interface{}{" + strings.Join(exact, ", ") + "}"
	}
	return stored.InstanceKey(typeKeys, names), field
}

// functionName spells a generic function with its type arguments.
func (o *output) functionName(f frontend.Function) string {
	home := f.Func.Pkg()
	if !o.canName(f.Func) || !canImport(o.types.Path(), home.Path()) {
		o.refuse("the generated code would have to name %s, which package %s cannot; wrap it in a function that is not generic", f.Func.FullName(), o.types.Name())
	}
	for _, t := range f.TypeArgs {
		if named, ok := types.Unalias(t).(*types.Named); ok && isLocal(named) {
			o.refuse("the generated code would have to name %s, which is declared inside a function; move it to the top level", named.Obj().Name())
		}
	}
	return o.qualified(home.Path(), home.Name(), f.Func.Name()) + "[" + join(f.TypeArgs, ", ", o.typeName) + "]"
}

func isLocal(t *types.Named) bool {
	obj := t.Obj()
	return obj.Pkg() != nil && obj.Pkg().Scope().Lookup(obj.Name()) != obj
}

// typeKey spells t as [stored.TypeKey] will when the program runs.
func (o *output) typeKey(t types.Type) string {
	key := ""
	if named, ok := types.Unalias(t).(*types.Named); ok {
		key = named.Obj().Pkg().Path() + "." + o.instanceName(named) + "="
	}
	switch u := t.Underlying().(type) {
	case *types.Array:
		return fmt.Sprintf("%s[%d]%s", key, u.Len(), o.typeKey(u.Elem()))
	case *types.Struct:
		spell := func(field *types.Var) string { return field.Name() + " " + o.typeKey(field.Type()) }
		return key + "{" + join(slices.Collect(u.Fields()), ", ", spell) + "}"
	}
	return key + o.linkName(t.Underlying())
}

// instanceName returns what package reflect calls a named type.
func (o *output) instanceName(t *types.Named) string {
	if isLocal(t) && o.inGenericCode(t.Obj()) {
		o.refuse("type %s is declared inside generic code, where a launch cannot recognise it; move it to the top level", t.Obj().Name())
	}
	if t.TypeArgs().Len() == 0 {
		return t.Obj().Name()
	}
	return t.Obj().Name() + "[" + join(slices.Collect(t.TypeArgs().Types()), ",", o.linkName) + "]"
}

func (o *output) inGenericCode(obj types.Object) bool {
	file := o.pkg.FileAt(obj.Pos())
	return slices.ContainsFunc(file.Syntax.Decls, func(decl ast.Decl) bool {
		fn, ok := decl.(*ast.FuncDecl)
		if !ok || obj.Pos() < fn.Pos() || obj.Pos() > fn.End() {
			return false
		}
		signature := file.Package.Info.Defs[fn.Name].(*types.Func).Signature()
		return signature.TypeParams().Len()+signature.RecvTypeParams().Len() > 0
	})
}

// linkName spells a type argument as Go's compiler does in the name of a type.
func (o *output) linkName(t types.Type) string {
	switch t := types.Unalias(t).(type) {
	case *types.Basic:
		return types.Typ[t.Kind()].Name() // uint8, and not byte
	case *types.Array:
		return fmt.Sprintf("[%d]%s", t.Len(), o.linkName(t.Elem()))
	case *types.Named:
		if t.Obj().Pkg() != nil {
			return stored.SymbolPrefix(t.Obj().Pkg().Path()) + "." + o.instanceName(t)
		}
	case *types.Struct:
		if t.NumFields() == 0 {
			return "struct {}"
		}
		if !slices.ContainsFunc(slices.Collect(t.Fields()), (*types.Var).Embedded) {
			return "struct { " + strings.Join(o.linkFields(t), "; ") + " }"
		}
	}
	o.refuse("a launch could not recognise %s among the types of %s; declare a named type for it", t, o.kernel.Func.Name())
	return ""
}

func (o *output) linkFields(t *types.Struct) (fields []string) {
	for i, field := range slices.Collect(t.Fields()) {
		text := field.Name() + " " + o.linkName(field.Type())
		if !field.Exported() {
			text = stored.SymbolPrefix(field.Pkg().Path()) + "." + text
		}
		if t.Tag(i) != "" {
			text += " " + strconv.Quote(t.Tag(i))
		}
		fields = append(fields, text)
	}
	return fields
}
