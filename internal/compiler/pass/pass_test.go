package pass

import (
	"strings"
	"testing"

	"github.com/gokiln/kiln/ir"
)

func TestCheckOrder(t *testing.T) {
	pipeline := []Pass{{Name: "a"}, {Name: "group", Group: []Pass{{Name: "b"}, {Name: "c"}}}, {Name: "d"}, {Name: "b"}}
	for _, c := range []struct {
		rule Rule
		want string
	}{
		{Rule{First: "a", Then: "c"}, ""},
		{Rule{First: "c", Then: "d", NotBetween: []string{"b"}}, ""},
		{Rule{First: "b", NotBetween: []string{"c"}}, ""},
		{Rule{First: "d", Then: "b"}, "d must come before b"},
		{Rule{First: "a", Then: "d", NotBetween: []string{"c"}}, "c comes too soon after a"},
		{Rule{First: "d", NotBetween: []string{"b"}}, "b comes too soon after d"},
		{Rule{First: "a", Then: "d", NotBetween: []string{"renamed"}}, "there is no pass renamed"},
	} {
		got := ""
		if err := CheckOrder(pipeline, []Rule{c.rule}); err != nil {
			got = strings.TrimSuffix(err.Error(), ": ")
		}
		if got != c.want {
			t.Errorf("%+v: got %q, want %q", c.rule, got, c.want)
		}
	}
}

func TestGroupRunsUntilNothingChanges(t *testing.T) {
	b := ir.NewGroupKernel("k", 1, 1, 1)
	b.Barrier()
	b.Barrier()
	b.Return()
	runs := 0
	dropOne := Pass{Name: "drop", Run: func(k *ir.Kernel) {
		runs++
		if len(k.Body.Values) > 1 {
			k.Body.Values = k.Body.Values[1:]
		}
	}}
	group := Pass{Name: "group", Group: []Pass{dropOne}, Rounds: 10}
	// Two rounds change the kernel and a third does not. The second group then has nothing to do.
	if err := Run(b.Kernel, group, group); err != nil || runs != 3 {
		t.Errorf("%d runs, want 3: %v", runs, err)
	}
}

func TestVerificationNamesThePass(t *testing.T) {
	t.Setenv("KILN_VERIFY", "1")
	b := ir.NewGroupKernel("k", 1, 1, 1)
	b.Return()
	err := Run(b.Kernel, Pass{Name: "vandal", Run: func(k *ir.Kernel) { k.Body.Values = nil }})
	if err == nil || !strings.Contains(err.Error(), "pass vandal broke kernel k") {
		t.Errorf("got %v", err)
	}
}
