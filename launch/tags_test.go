package launch

import (
	"go/build/constraint"
	"math/rand/v2"
	"slices"
	"testing"
)

func randomConstraint(r *rand.Rand, depth int) constraint.Expr {
	var e constraint.Expr = &constraint.TagExpr{Tag: []string{"a", "ab", "b_2", "ü"}[r.IntN(4)]}
	if depth > 0 && r.IntN(4) > 0 {
		x, y := randomConstraint(r, depth-1), randomConstraint(r, depth-1)
		e = []constraint.Expr{&constraint.AndExpr{X: x, Y: y}, &constraint.OrExpr{X: x, Y: y}}[r.IntN(2)]
	}
	if r.IntN(3) == 0 {
		return &constraint.NotExpr{X: e}
	}
	return e
}

func TestConditionAgreesWithGoBuild(t *testing.T) {
	r, tags := rand.New(rand.NewPCG(1, 2)), []string{"ab", "ü"}
	for range 2000 {
		e := randomConstraint(r, 4)
		c := condition{rest: e.String(), tags: tags}
		if want := e.Eval(func(tag string) bool { return slices.Contains(tags, tag) }); c.or() != want || c.rest != "" {
			t.Fatalf("%v: want %v, with nothing left of it but got %q", e, want, c.rest)
		}
	}
	for expression, want := range map[string]bool{"unset": true, "!unset": false, "unset && race": false, "go1.26": false} {
		if excluded(expression) != want {
			t.Errorf("%s: want %v", expression, want)
		}
	}
}
