package spec

import (
	"fmt"
	"slices"
	"testing"
)

func TestNames(t *testing.T) {
	for want, value := range map[string]fmt.Stringer{
		"OpIAdd":                   Op(128),
		"Op(65535)":                Op(65535),
		"Int64":                    Capability(11),
		"Capability(99999)":        Capability(99999),
		"None":                     MemoryAccess(0),
		"Volatile|Aligned":         MemoryAccess(3),
		"Flatten|DontFlatten":      SelectionControl(3),
		"Aligned|MemoryAccess(64)": MemoryAccess(66),
	} {
		if got := value.String(); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestForms(t *testing.T) {
	want := []Operand{{KindIdRef, One}, {KindIdRef, One}, {KindMemoryAccess, ZeroOrOne}}
	if got := OpStore.Form().Operands; !slices.Equal(got, want) {
		t.Errorf("OpStore takes %v, want %v", got, want)
	}
	if got := KindExecutionMode.Enumerant(uint32(ExecutionModeLocalSize)).Parameters; len(got) != 3 {
		t.Errorf("LocalSize takes %v, want three numbers", got)
	}
	if got := Extended(GLSLName).Lookup(31); got.Name != "Sqrt" || GLSLSqrt != 31 {
		t.Errorf("GLSL instruction 31 is %s, and GLSLSqrt is %d", got.Name, GLSLSqrt)
	}
	if Extended("NonSemantic.ClspvReflection.5") == nil || Extended("GLSL.std.4500") != nil {
		t.Error("only a versioned set matches by prefix")
	}
	// A set's own kinds must not be taken for another set's of the same name.
	encoding := Extended("DebugInfo").Lookup(2).Operands[2].Kind
	if got, want := encoding.Format(4), "Float"; got != want {
		t.Errorf("DebugInfo's encoding 4 is %s, want %s", got, want)
	}
}
