package main

import (
	"io"
	"regexp"
	"strings"
	"testing"

	"github.com/gokiln/kiln"
)

func TestBothPlansAgreeWithGo(t *testing.T) {
	for _, info := range kiln.Devices() {
		t.Setenv("KILN_DEVICE", info.Name)
		for text, want := range map[string]string{
			"relu(a*b + c)":           `(?s)launches: 3 .* at most 0\nlaunches: 1 .* at most 0\n.*max %\d+, f32\(0\)`,
			"tanh(-x) * min(x, 0.25)": `launches: 4 .* at most (0|\S+e-0[7-9])\nlaunches: 1 .* at most (0|\S+e-0[7-9])\n`,
		} {
			var out strings.Builder
			if err := run(&out, text, 1001, true); err != nil || !regexp.MustCompile(want).MatchString(out.String()) {
				t.Errorf("%s: %v\n%s", info.Name, err, &out)
			}
		}
	}
}

func TestBadExpressions(t *testing.T) {
	for _, text := range []string{"a +", "a % b", "relu()", "f(a)", "a[0]", `"a"`, "1e99"} {
		if run(io.Discard, text, 1, false) == nil {
			t.Errorf("%s was accepted", text)
		}
	}
}
