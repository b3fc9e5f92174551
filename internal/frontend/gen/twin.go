package gen

import (
	"fmt"
	"go/types"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/gokiln/kiln/internal/frontend"
)

// A twin is a struct type with buffers in place of the slices, pointers and strings of another.
type twin struct {
	of     *types.Named // generic, unless its type arguments hold buffers themselves
	name   string
	kernel *frontend.Kernel // the first to need it
	users  []scope
}

// elementOf returns the element type of the buffer that stands for t, or nil if none does.
func elementOf(t types.Type) types.Type {
	switch u := t.Underlying().(type) {
	case *types.Slice:
		return u.Elem()
	case *types.Pointer:
		return u.Elem()
	case *types.Basic:
		if u.Info()&types.IsString != 0 {
			return types.Universe.Lookup("byte").Type()
		}
	}
	return nil
}

func holdsBuffers(t types.Type) bool {
	switch u := t.Underlying().(type) {
	case *types.Array:
		return holdsBuffers(u.Elem())
	case *types.Struct:
		for field := range u.Fields() {
			if holdsBuffers(field.Type()) {
				return true
			}
		}
	}
	return elementOf(t) != nil
}

// argumentType spells what a launcher takes for a parameter of type t.
func (o *output) argumentType(t types.Type) string {
	if !holdsBuffers(t) {
		return o.typeName(t)
	}
	if element := elementOf(t); element != nil {
		return "*" + o.kiln("Buffer") + "[" + o.typeName(element) + "]"
	}
	if array, ok := t.Underlying().(*types.Array); ok {
		return fmt.Sprintf("[%d]%s", array.Len(), o.argumentType(array.Elem()))
	}
	named, ok := types.Unalias(t).(*types.Named)
	if !ok {
		return o.twinStruct(t.Underlying().(*types.Struct))
	}
	args := slices.Collect(named.TypeArgs().Types())
	if len(args) == 0 || slices.ContainsFunc(args, holdsBuffers) {
		return o.twinOf(named).name
	}
	return o.twinOf(named.Origin()).name + "[" + join(args, ", ", o.typeName) + "]"
}

func join[T any](items []T, separator string, spell func(T) string) string {
	words := make([]string, len(items))
	for i, item := range items {
		words[i] = spell(item)
	}
	return strings.Join(words, separator)
}

func (o *output) twinStruct(s *types.Struct) string {
	text := "struct {\n"
	for field := range s.Fields() {
		switch {
		case field.Name() == "_":
		case field.Embedded() && !holdsBuffers(field.Type()) && embedsAsWritten(field):
			text += o.typeName(field.Type()) + "\n"
		default:
			text += field.Name() + " " + o.argumentType(field.Type()) + "\n"
		}
	}
	return text + "}"
}

// embedsAsWritten reports whether embedding the field's type gives a field of the same name.
func embedsAsWritten(field *types.Var) bool {
	named, ok := field.Type().(*types.Named)
	return ok && named.Obj().Name() == field.Name()
}

// twinOf returns the twin of t, and notes that this output needs it and the twins inside it.
func (o *output) twinOf(t *types.Named) *twin {
	i := slices.IndexFunc(o.twins, func(w *twin) bool { return types.Identical(w.of, t) })
	if i < 0 {
		i = len(o.twins)
		o.twins = append(o.twins, &twin{of: t, name: o.twinName(t), kernel: o.kernel})
	}
	w := o.twins[i]
	if !slices.Contains(w.users, o.scope) {
		w.users = append(w.users, o.scope)
		// The declaration may go in another file, so its imports must not land in this one.
		scratch := &output{generator: o.generator, scope: o.scope, kernel: o.kernel, imports: map[string]string{}, taken: map[string]bool{}}
		scratch.twinStruct(t.Underlying().(*types.Struct))
	}
	return w
}

// twinName returns SArg for a struct S. Type arguments that hold buffers are spelled in between,
// and another package's name goes first where that tells two twins apart.
func (o *output) twinName(t *types.Named) string {
	obj := t.Obj()
	name := obj.Name()
	for arg := range t.TypeArgs().Types() {
		spelled := types.TypeString(arg, func(*types.Package) string { return "" })
		spelled = strings.NewReplacer("[]", " slice ", "*", " pointer ").Replace(spelled)
		name += join(strings.FieldsFunc(spelled, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }), "", capitalise)
	}
	taken := func(name string) bool {
		return o.declared(name+"Arg") || slices.ContainsFunc(o.twins, func(w *twin) bool { return w.name == name+"Arg" })
	}
	if obj.Pkg().Path() != o.types.Path() && (taken(name) || o.declaresTwinOf(name)) {
		for name = capitalise(obj.Pkg().Name()) + name; taken(name); {
			name += "_"
		}
	}
	if taken(name) {
		o.refuse("%s holds slices, so its launcher takes a generated type %sArg, but that name is in use; rename one of the two", obj.Name(), name)
	}
	return name + "Arg"
}

// declaresTwinOf reports whether a struct of the package has the first claim on name's twin.
func (g *generator) declaresTwinOf(name string) bool {
	obj, ok := g.types.Scope().Lookup(name).(*types.TypeName)
	return ok && !obj.IsAlias() && holdsBuffers(obj.Type())
}

func capitalise(name string) string {
	first, size := utf8.DecodeRuneInString(name)
	return string(unicode.ToUpper(first)) + name[size:]
}

// home returns a scope that is part of every build that needs w.
func (w *twin) home() scope {
	home := w.users[0]
	for _, user := range w.users {
		if !home.covers(user) {
			home.test = home.test && user.test
			if home.constraint != user.constraint {
				home.constraint = ""
			}
		}
	}
	return home
}

func (g *generator) declareTwins() {
	for _, w := range g.twins {
		o := g.output(w.home())
		o.kernel = w.kernel
		params := ""
		if w.of.TypeArgs().Len() == 0 && w.of.TypeParams().Len() > 0 {
			params = "[" + join(slices.Collect(w.of.TypeParams().TypeParams()), "", o.twinTypeParam) + "]"
		}
		fmt.Fprintf(&o.launchers, "// %s is what launchers take for a %s: it holds buffers in place of slices, pointers and strings.\ntype %[1]s%[3]s %s\n\n",
			w.name, w.of.Obj().Name(), params, o.twinStruct(w.of.Underlying().(*types.Struct)))
	}
}

func (o *output) twinTypeParam(t *types.TypeParam) string {
	if o.hiddenPart(t.Constraint()) != nil {
		return t.Obj().Name() + " interface{},"
	}
	return t.Obj().Name() + " " + o.typeName(t.Constraint()) + ","
}
