package source

import (
	"go/parser"
	"go/token"
	"testing"
)

func TestConstraintsInBothForms(t *testing.T) {
	for header, want := range map[string]string{
		"//go:build a && b\n// +build a,b\n\n": "a && b",
		"// +build gpu\n\n":                    "gpu",
		"// +build a b\n// +build !c\n\n":      "(a || b) && !c",
		"// +build gpu\n":                      "", // without a blank line the go command ignores it
	} {
		file, err := parser.ParseFile(token.NewFileSet(), "", header+"package p\n\n// +build late\n", parser.ParseComments)
		if err != nil {
			t.Fatal(err)
		}
		if got := Constraint(file); got != want {
			t.Errorf("%q: got %q, want %q", header, got, want)
		}
	}
}
