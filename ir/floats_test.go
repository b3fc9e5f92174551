package ir

import (
	"strings"
	"testing"
)

func TestFloatsOfARecord(t *testing.T) {
	for floats, complaint := range map[string]string{
		"f32[3] at 4, f64[2] at 16 step 16": "",
		"i32[1] at 0":                       "not a type of float",
		"f32[11] at 0":                      "do not fit",
		"f64[2] at 16 step 24":              "do not fit",
		"f32[2] at 0 step 0":                "do not fit",
		"f32[0] at 0":                       "do not fit",
	} {
		text := "kiln ir 1\n\nkernel k rank 1 {\n\tbuffer @b: u64 stride 40 floats " + floats + " readonly\n\treturn\n}\n"
		kernels, err := Parse("k.kir", []byte(text))
		if complaint == "" && (err != nil || kernels[0].Clone().String() != text) {
			t.Errorf("%s: read %v, %v", floats, kernels, err)
		}
		if complaint != "" && (err == nil || !strings.Contains(err.Error(), complaint)) {
			t.Errorf("%s: got %v, want %q", floats, err, complaint)
		}
	}
}
