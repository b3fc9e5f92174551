package variables

import (
	"fmt"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"unsafe"
)

// Host is the running program's memory.
type Host struct{ *Layout }

// Bytes implements Memory.
func (Host) Bytes(at unsafe.Pointer, size int64) []byte { return unsafe.Slice((*byte)(at), size) }

// Advance implements Memory.
func (Host) Advance(at unsafe.Pointer, _, host int64) unsafe.Pointer { return unsafe.Add(at, host) }

// Follow implements Memory. For an interface it gives a copy of the dynamic value.
func (h Host) Follow(at unsafe.Pointer, t *Type) Target[unsafe.Pointer] {
	first := *(*unsafe.Pointer)(at)
	to := Target[unsafe.Pointer]{Nil: first == nil, At: first}
	if to.Nil {
		return to
	}
	switch t.Kind {
	case Pointer:
		to.Length = 1
	case Slice:
		to.Capacity = int64(cap(*(*[]byte)(at)))
		fallthrough
	case String:
		to.Length = int64(len(*(*string)(at))) // the two start alike
	case Function:
		to.Case = find(h.Functions, functionName(first))
	case Interface, Any:
		value := dynamicValue(at, t)
		to.Case = find(h.Dynamic, typeName(value.Type()))
		if to.Case >= 0 && int64(value.Type().Size()) != h.Types[h.Dynamic[to.Case].Type].HostSize {
			to.Case = -1
		}
		box := reflect.New(value.Type())
		box.Elem().Set(value)
		to.At = box.UnsafePointer()
	}
	return to
}

// addressIn returns the address of the data that a reference leads to. An interface has it after its type.
func addressIn(at unsafe.Pointer, t *Type) unsafe.Pointer {
	if t.Kind == Interface || t.Kind == Any {
		return (*[2]unsafe.Pointer)(at)[1]
	}
	return *(*unsafe.Pointer)(at)
}

func find(cases []Case, name string) int {
	return slices.IndexFunc(cases, func(c Case) bool { return slices.Contains(c.Names, name) })
}

func dynamicValue(at unsafe.Pointer, t *Type) reflect.Value {
	if t.Kind == Any {
		return reflect.ValueOf(*(*any)(at))
	}
	return reflect.ValueOf(*(*fmt.Stringer)(at)) // all interfaces with methods are converted to any alike
}

// typeName returns a name as a Case has it.
func typeName(t reflect.Type) string {
	switch {
	case t.Name() == "" && t.Kind() == reflect.Pointer:
		return "*" + typeName(t.Elem())
	case t.Name() == "" && t.Kind() == reflect.Slice:
		return "[]" + typeName(t.Elem())
	case t.PkgPath() == "":
		return t.String()
	}
	return t.PkgPath() + "." + t.Name()
}

// functionName returns a name as a Case has it. A function value points to the address of its code.
func functionName(value unsafe.Pointer) string {
	// The code may start with that of an inlined callee. The runtime lists the frames
	// around that one only if another address follows.
	entry := *(*uintptr)(value)
	frames := runtime.CallersFrames([]uintptr{entry + 1, 0})
	frame, more := frames.Next()
	for frame.Func == nil && more {
		frame, more = frames.Next()
	}
	// The linker escapes an import path's last dots, and nothing else that a module's path may hold.
	return strings.ReplaceAll(frame.Function, "%2e", ".")
}

// CapturedBy returns the address of the one variable that the closure in a function variable shares with others.
func CapturedBy(variable unsafe.Pointer) unsafe.Pointer {
	type closure struct {
		_        uintptr // its code
		captured unsafe.Pointer
	}
	return (*(**closure)(variable)).captured
}
