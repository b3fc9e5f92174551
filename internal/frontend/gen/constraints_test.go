package gen

import (
	"strings"
	"testing"
)

func TestSatisfy(t *testing.T) {
	for expression, want := range map[string]string{
		"fast":               "fast given",
		"a && !given":        "a",
		"(a && b) || c":      "c given",
		"go1.21 && slow":     "slow given",
		"ignore":             "none",
		"a && !a":            "none",
		"go1.999":            "none",
		"windows && special": "none",
	} {
		tags, ok := satisfy(expression, []string{"given"})
		got := strings.Join(tags, " ")
		if !ok {
			got = "none"
		}
		if got != want {
			t.Errorf("%s: got %q, want %q", expression, got, want)
		}
	}
}

func TestOutputNames(t *testing.T) {
	taken := map[string]string{}
	for _, expression := range []string{"", "a", "!a", "A", "a_b", "a && b", "a || b", "gen"} {
		name := scope{constraint: expression}.fileName("p")
		if other, ok := taken[name]; ok {
			t.Errorf("%q and %q share %s", other, expression, name)
		}
		taken[name] = expression
	}
}
