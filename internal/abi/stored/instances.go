package stored

import (
	"fmt"
	"reflect"
	"strings"
)

// MaxFunctions is the most parameters of function type that an ondemand kernel may have.
const MaxFunctions = 8

// InstanceKey names one instance of an ondemand kernel, by its type arguments' keys and the linker's
// names of its functions. Being text, it can stand in a package that could not name those in Go.
func InstanceKey(types, functions []string) string {
	return "[" + strings.Join(types, "; ") + "](" + strings.Join(functions, "; ") + ")"
}

// unmarked drops the "·" and number that follow the name of a function's own type, where that is a type argument.
func unmarked(name string) string {
	before, after, marked := strings.Cut(name, "·")
	if !marked {
		return name
	}
	return before + unmarked(strings.TrimLeft(after, "0123456789"))
}

// TypeKey spells a type that holds no pointers. A named type has its structure too, since two
// functions may each declare one of the same name. "kiln gen" spells the same from the source.
func TypeKey(t reflect.Type) string {
	key := ""
	if t.PkgPath() != "" {
		key = t.PkgPath() + "." + unmarked(t.Name()) + "="
	}
	switch t.Kind() {
	case reflect.Array:
		return fmt.Sprintf("%s[%d]%s", key, t.Len(), TypeKey(t.Elem()))
	case reflect.Struct:
		var fields []string
		for i := range t.NumField() {
			fields = append(fields, t.Field(i).Name+" "+TypeKey(t.Field(i).Type))
		}
		return key + "{" + strings.Join(fields, ", ") + "}"
	}
	return key + t.Kind().String()
}

// KeyInCommand returns a key as it is in the command at path, whose own package the linker calls
// main. In the command's tests that keeps its path.
func KeyInCommand(key, path string) string {
	if path == "" {
		return key
	}
	for _, spelling := range []string{SymbolPrefix(path), path} {
		for _, before := range []string{"[", "]", "(", " ", ","} {
			key = strings.ReplaceAll(key, before+spelling+".", before+"main.")
		}
	}
	return key
}

// SymbolPrefix escapes an import path as Go's linker does.
func SymbolPrefix(path string) string {
	var out strings.Builder
	last := strings.LastIndexByte(path, '/')
	for i, c := range []byte(path) {
		if c <= ' ' || c == '.' && i > last || c == '%' || c == '"' || c >= 0x7f {
			fmt.Fprintf(&out, "%%%02x", c)
		} else {
			out.WriteByte(c)
		}
	}
	return out.String()
}
