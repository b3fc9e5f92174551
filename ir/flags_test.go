package ir

import (
	"strings"
	"testing"
)

func TestFlagsInText(t *testing.T) {
	const text = `kiln ir 1

kernel k group 1 1 1 {
	buffer @in: f32 readonly
	%0: f32 = load @in[i32(0)] align 4 unaliased
	%1: f32 = recip %0 approximate
	%2: u32 = target @in, "copy.wait", u32(0)
	barrier sharedonly
	loop nounroll wrapping {
		check true, "never" cold
		break
	}
	return
}
`
	kernels, err := Parse("k.kir", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	if got := kernels[0].String(); got != text {
		t.Errorf("read back as\n%s", got)
	}
	if got := kernels[0].Body.Values[4].Flags; got != NoUnroll|Wrapping {
		t.Errorf("the loop has the flags %q", got)
	}
	_, err = Parse("k.kir", []byte(strings.Replace(text, "sharedonly", "cold", 1)))
	if err == nil || !strings.Contains(err.Error(), "barrier cannot be marked cold") {
		t.Errorf("a flag on the wrong operation gave %v", err)
	}
}
