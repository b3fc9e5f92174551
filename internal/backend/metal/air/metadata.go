package air

import (
	"slices"
	"strings"

	"github.com/gokiln/kiln/llvm"
	"github.com/gokiln/kiln/metallib"
)

// Int returns a number as metadata holds it.
func Int[T int | uint16 | uint64](n T) llvm.Value { return llvm.ConstInt(llvm.I32, int64(n)) }

// Versions returns those of AIR and of the language that m states, or zeros.
func Versions(m *llvm.Module) (version, language metallib.Version) {
	return versionIn(m.Named("air.version"), 0), versionIn(m.Named("air.language_version"), 1)
}

func versionIn(nodes []*llvm.Node, first int) metallib.Version {
	if len(nodes) == 0 {
		return metallib.Version{}
	}
	major, _ := intAt(nodes[0], first)
	minor, _ := intAt(nodes[0], first+1)
	return metallib.Version{Major: uint16(major), Minor: uint16(minor)}
}

func operand(n *llvm.Node, i int) llvm.Value {
	if n == nil || i < 0 || i >= len(n.Ops) {
		return nil
	}
	return n.Ops[i]
}

func intAt(n *llvm.Node, i int) (int, bool) {
	if c, ok := operand(n, i).(*llvm.IntConst); ok {
		return int(c.V), true
	}
	return 0, false
}

// An Entry is a node of air.kernel, air.vertex or their kin.
type Entry struct{ *llvm.Node }

// Function returns the entry point, or nil if the node names none.
func (e Entry) Function() *llvm.Function {
	f, _ := operand(e.Node, 0).(*llvm.Function)
	return f
}

// Arguments returns the nodes that describe the parameters.
func (e Entry) Arguments() (arguments []Argument) {
	if list, ok := operand(e.Node, 2).(*llvm.Node); ok {
		for _, op := range list.Ops {
			n, _ := op.(*llvm.Node)
			if n == nil {
				n = llvm.Tuple()
			}
			arguments = append(arguments, Argument{n})
		}
	}
	return arguments
}

// An Argument is the node that describes one parameter: its position, and then keys and values.
type Argument struct{ *llvm.Node }

// Position returns the number of the parameter, or -1.
func (a Argument) Position() int {
	if n, ok := intAt(a.Node, 0); ok {
		return n
	}
	return -1
}

// Kind returns "buffer", "texture", the name of a builtin and so on.
func (a Argument) Kind() string {
	for _, op := range a.Ops {
		if s, ok := op.(llvm.MDString); ok && s != "air.function_constant" {
			return strings.TrimPrefix(string(s), "air.")
		}
	}
	return ""
}

// IsBuffer reports whether the argument takes a slot for a buffer.
func (a Argument) IsBuffer() bool { return a.Kind() == "buffer" || a.Kind() == "indirect_buffer" }

func (a Argument) index(key string) int { return slices.Index(a.Ops, llvm.Value(llvm.MDString(key))) }

// Has reports whether the node has the key.
func (a Argument) Has(key string) bool { return a.index(key) >= 0 }

// Int returns the number after a key.
func (a Argument) Int(key string) (int, bool) {
	if !a.Has(key) {
		return 0, false
	}
	return intAt(a.Node, a.index(key)+1)
}

// Text returns the string after a key, or "".
func (a Argument) Text(key string) string {
	if !a.Has(key) {
		return ""
	}
	s, _ := operand(a.Node, a.index(key)+1).(llvm.MDString)
	return string(s)
}

// A Field is one entry of a struct's description.
type Field struct {
	Offset, Size, Length int // Size is that of one element, if Length is not zero
	Type, Name           string
}

// Fields returns the outermost fields of the struct that the argument points to.
func (a Argument) Fields() (fields []Field) {
	if !a.Has("air.struct_type_info") {
		return nil
	}
	info, _ := operand(a.Node, a.index("air.struct_type_info")+1).(*llvm.Node)
	for i := 0; operand(info, i+4) != nil; {
		offset, isField := intAt(info, i)
		if !isField {
			i += 2 // a key and its value
			continue
		}
		size, _ := intAt(info, i+1)
		length, _ := intAt(info, i+2)
		typeName, _ := info.Ops[i+3].(llvm.MDString)
		name, _ := info.Ops[i+4].(llvm.MDString)
		fields, i = append(fields, Field{offset, size, length, string(typeName), string(name)}), i+5
	}
	return fields
}
