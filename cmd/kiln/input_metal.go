package main

import (
	"bytes"
	"fmt"
	"io"
	"os"

	"github.com/gokiln/kiln/llvm"
	"github.com/gokiln/kiln/metal"
	"github.com/gokiln/kiln/metallib"
)

func init() {
	registerFormat(&format{name: "a Metal library", match: isMetalFile, dis: disMetal, verify: verifyMetal})
}

func isMetalFile(data []byte) bool { return bytes.HasPrefix(data, []byte(metallib.Magic)) }

func (in *input) library() (*metallib.Library, error) {
	l, err := metallib.Parse(in.data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", in.name, err)
	}
	return l, nil
}

func disMetal(in *input, _ disOptions, add func(printable)) error {
	l, err := in.library()
	if err != nil {
		return err
	}
	users := map[*metallib.Blob][]*metallib.Function{}
	for _, f := range l.Functions {
		users[f.Module] = append(users[f.Module], f)
	}
	for _, blob := range l.Modules() {
		one := &metallib.Library{Functions: users[blob]}
		add(printable{in.name, "ll", func(w io.Writer) error { return metal.Disassemble(w, in.name, one) }})
	}
	return nil
}

func verifyMetal(in *input, opts verifyOptions) error {
	l, err := in.library()
	if err != nil {
		return err
	}
	var lint func(error)
	if opts.lint {
		lint = warnOfAIR
	}
	return metal.CheckLibrary(in.name, l, lint)
}

func warnOfAIR(doubt error) { fmt.Fprintf(os.Stderr, "%v (warning)\n", doubt) }

// verifyAIR applies AIR's rules to a valid module that says it is AIR. One that has only
// the triple may be the input of "kiln build".
func verifyAIR(m *llvm.Module, opts verifyOptions) error {
	if !metal.IsAIR(m) {
		return nil
	}
	if opts.lint {
		for _, doubt := range metal.LintModule(m) {
			warnOfAIR(doubt)
		}
	}
	return metal.CheckModule(m)
}
