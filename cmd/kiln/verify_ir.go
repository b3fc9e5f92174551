package main

import (
	"errors"
	"regexp"

	"github.com/gokiln/kiln/internal/compiler/lower"
	"github.com/gokiln/kiln/ir"
)

// irStart matches the first line that is not blank or a comment.
var irStart = regexp.MustCompile(`^\x{feff}?(?:\s|//.*\n)*(?:kiln[ \t]+ir\b|kernel[ \t].*\{)`)

// isKilnIR also accepts a text that lacks its version line, so that the parser can say so.
func isKilnIR(data []byte) bool { return irStart.Match(data) }

func init() {
	registerFormat(&format{name: "Kiln IR", match: isKilnIR, verify: verifyKilnIR})
}

func verifyKilnIR(in *input, _ verifyOptions) error {
	kernels, err := ir.Parse(in.name, in.data)
	refusals := []error{err}
	for _, k := range kernels {
		refusals = append(refusals, lower.Check(k))
	}
	return errors.Join(refusals...)
}
