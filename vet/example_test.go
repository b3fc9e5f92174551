package vet_test

import (
	"github.com/gokiln/kiln/vet"
	"golang.org/x/tools/go/analysis/multichecker"
	"golang.org/x/tools/go/analysis/passes/copylock"
)

// A project's own linter runs Kiln's checks beside others.
func Example() {
	multichecker.Main(vet.Analyzer, copylock.Analyzer)
}
