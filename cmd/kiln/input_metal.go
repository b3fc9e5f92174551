package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/gokiln/kiln/llvm"
	"github.com/gokiln/kiln/metal"
	"github.com/gokiln/kiln/metallib"
	"github.com/gokiln/kiln/objfile"
)

func init() {
	registerFormat(&format{name: "a Metal library", match: isMetalFile, dis: disMetal, verify: verifyMetal})
}

func isMetalFile(data []byte) bool {
	return bytes.HasPrefix(data, []byte(metallib.Magic)) || len(metalSlices(data)) > 0
}

// metalSlices returns the libraries in a universal binary.
func metalSlices(data []byte) (libraries []*objfile.Object) {
	f, err := objfile.NewFile(bytes.NewReader(data), int64(len(data)))
	if err != nil || f.Format != objfile.Universal {
		return nil
	}
	for _, o := range f.Objects {
		if o.Format == objfile.MetalLibrary {
			libraries = append(libraries, o)
		}
	}
	return libraries
}

// eachLibrary visits the input, or each of its slices that is a Metal library.
func (in *input) eachLibrary(visit func(name string, l *metallib.Library) error) error {
	if bytes.HasPrefix(in.data, []byte(metallib.Magic)) {
		l, err := metallib.Parse(in.data)
		if err != nil {
			return fmt.Errorf("%s: %w", in.name, err)
		}
		return visit(in.name, l)
	}
	var errs []error
	for _, o := range metalSlices(in.data) {
		if name := fmt.Sprintf("%s[offset %d]", in.name, o.Offset); o.Err != nil {
			errs = append(errs, fmt.Errorf("%s: %w", name, o.Err))
		} else {
			errs = append(errs, visit(name, o.Library))
		}
	}
	return errors.Join(errs...)
}

func disMetal(w io.Writer, in *input, _ disOptions) error {
	return in.eachLibrary(func(name string, l *metallib.Library) error { return metal.Disassemble(w, name, l) })
}

func verifyMetal(in *input, opts verifyOptions) error {
	var lint func(error)
	if opts.lint {
		lint = warnOfAIR
	}
	return in.eachLibrary(func(name string, l *metallib.Library) error { return metal.CheckLibrary(name, l, lint) })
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
