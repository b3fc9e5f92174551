package gen

import (
	"fmt"
	"go/types"
	"slices"
	"strconv"
	"strings"

	"github.com/gokiln/kiln/internal/frontend"
	"github.com/gokiln/kiln/ir"
)

// sizes is Go's layout on every 64-bit host.
var sizes = types.SizesFor("gc", "amd64")

// arguments is the part of a launcher that hands its arguments on.
type arguments struct {
	*output
	call   string
	writes []bool // for each buffer
	added  int    // buffers so far
	blanks int    // fields so far that have no name

	add     strings.Builder // statements that fill the argument block
	convert strings.Builder // statements that make the kernel's own Go values, for the CPU
	values  []string        // those values
}

func (o *output) arguments(f family, n names) *arguments {
	a := &arguments{output: o, call: n.call}
	if !o.kernel.OnDemand {
		a.writes = writtenBuffers(f)
	}
	for i := 1; i < len(n.params); i++ {
		t, value := f.general().Signature.Params().At(i).Type(), n.params[i]
		switch {
		case frontend.IsFunction(t): // it is compiled into the instance
		case !holdsBuffers(t):
			a.walk(t, n.params[i], "", "")
		case elementOf(t) != nil:
			a.walk(t, n.params[i], "", o.paramName(i))
			value = a.hostValue(t, n.params[i])
		default:
			value = "_host" + strconv.Itoa(i)
			fmt.Fprintf(&a.convert, "var %s %s\n", value, o.typeName(t))
			a.walk(t, n.params[i], value, o.paramName(i))
		}
		a.values = append(a.values, value)
	}
	if !o.kernel.OnDemand && a.added != len(a.writes) {
		a.refuse("internal error: the compiled kernel has other buffers than its parameters")
	}
	return a
}

// paramName returns what errors call a parameter.
func (o *output) paramName(i int) string {
	if name := o.kernel.Func.Signature().Params().At(i).Name(); name != "" && name != "_" {
		return name
	}
	return strconv.Itoa(i)
}

// writtenBuffers reports for each buffer parameter whether any variant writes it.
func writtenBuffers(f family) (writes []bool) {
	for _, v := range f.variants {
		i := 0
		params := v.IR.Params
		if len(v.Uses.Live) > 0 {
			params = params[:len(params)-1] // package launch adds their image
		}
		for _, p := range params {
			if p.Mem == nil || p.Mem.Space != ir.Buffer {
				continue
			}
			if i == len(writes) {
				writes = append(writes, false)
			}
			writes[i] = writes[i] || !p.Mem.ReadOnly
			i++
		}
	}
	return writes
}

// walk flattens the argument from, for a parameter of type t, in the front end's order. If to is
// not "", it is the variable of type t that the CPU's kernel gets.
func (a *arguments) walk(t types.Type, from, to, label string) {
	if !holdsBuffers(t) {
		fmt.Fprintf(&a.add, "%s(%s, &%s)\n", a.launch("Value"), a.call, from)
		if to != "" {
			fmt.Fprintf(&a.convert, "%s = %s\n", to, from)
		}
		return
	}
	switch u := t.Underlying().(type) {
	case *types.Array:
		for i := range u.Len() {
			index := fmt.Sprintf("[%d]", i)
			a.walk(u.Elem(), from+index, extend(to, index), label+index)
		}
	case *types.Struct:
		a.walkFields(u, from, to, label)
	default:
		a.addBuffer(t, from, label)
		if to != "" {
			fmt.Fprintf(&a.convert, "%s = %s\n", to, a.hostValue(t, from))
		}
	}
}

func extend(variable, selector string) string {
	if variable == "" {
		return ""
	}
	return variable + selector
}

func (a *arguments) walkFields(s *types.Struct, from, to, label string) {
	fields := slices.Collect(s.Fields())
	for i, field := range fields {
		selector := "." + field.Name()
		switch t := field.Type(); {
		case field.Name() == "_":
			a.blanks++
			fmt.Fprintf(&a.add, "var _blank%d %s\n_ = _blank%[1]d\n", a.blanks, a.argumentType(t))
			a.walk(t, fmt.Sprint("_blank", a.blanks), "", label+selector)
		case to != "" && !a.canName(field) && frontend.HasTypeParams(s):
			a.refuse("the launcher cannot reach %s, which another package does not export, in a type whose layout is not yet known; pass the data in a type of your own", label+selector)
		case to != "" && !a.canName(field):
			hidden := fmt.Sprintf("(*%s[%s](&%s, %d))", a.launch("Field"), a.typeName(a.visible(t)), to, sizes.Offsetsof(fields)[i])
			a.walk(a.visible(t), from+selector, hidden, label+selector)
		default:
			a.walk(t, from+selector, extend(to, selector), label+selector)
		}
	}
}

// visible returns t, or if only its name is hidden, the slice, pointer or string behind that.
func (a *arguments) visible(t types.Type) types.Type {
	if a.hiddenPart(t) != nil && elementOf(t) != nil {
		return t.Underlying()
	}
	return t
}

func (a *arguments) addBuffer(t types.Type, from, label string) {
	kind := "Slice"
	if _, ok := t.Underlying().(*types.Pointer); ok {
		kind = "Pointer"
	}
	if holdsBuffers(elementOf(t)) {
		kind = "Packed" + kind
	}
	fmt.Fprintf(&a.add, "%s(%s, %q, %s, %s)\n", a.launch(kind), a.call, label, from, a.nextAccess())
}

// nextAccess spells what the kernel may do to the next buffer.
func (a *arguments) nextAccess() string {
	buffer := a.added
	a.added++
	switch {
	case a.kernel.OnDemand:
		return fmt.Sprintf("%s.Access(%d)", instanceVariable, buffer)
	case buffer < len(a.writes) && a.writes[buffer]:
		return a.launch("Writes")
	}
	return a.launch("Reads")
}

// hostValue spells the slice, pointer or string of type t that a buffer is on the CPU.
func (a *arguments) hostValue(t types.Type, buffer string) string {
	switch t.Underlying().(type) {
	case *types.Slice:
		return a.launch("HostSlice") + "(" + buffer + ")"
	case *types.Pointer:
		return a.launch("HostPointer") + "(" + buffer + ")"
	}
	text := a.launch("HostString") + "(" + buffer + ")"
	if !types.Identical(t, t.Underlying()) {
		return a.typeName(t) + "(" + text + ")"
	}
	return text
}
