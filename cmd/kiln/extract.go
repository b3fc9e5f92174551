package main

import (
	"errors"
	"flag"
	"io"
	"os"

	"github.com/gokiln/kiln/internal/atomicfile"
	"github.com/gokiln/kiln/internal/binary/inspect"
)

func init() {
	register(&command{
		name:    "extract",
		args:    "[-arch A] [-section SEG,SECT] [-symbol S] [-function F] -o out file",
		summary: "write out a slice, a section, a symbol's code or a Metal function's module",
		help: `Extract writes one part of an object file, a universal binary or a Metal library, looking
inside nested objects by itself. Flags combine to narrow the search: with -symbol or
-section, -function chooses among the kernels of a Metal archive. If several things match,
they are listed and nothing is written. "-" is standard input, or for -o standard output.`,
		setup: func(flags *flag.FlagSet) func([]string) error {
			var q inspect.Query
			flags.StringVar(&q.Arch, "arch", "", "a slice, by `name` (arm64, x86_64, applegpu, amdgpu, intelgpu, air64, g13s, ...) or by index from 0")
			flags.StringVar(&q.Section, "section", "", "a section, by `name`, with or without its segment")
			flags.StringVar(&q.Symbol, "symbol", "", "the code of the symbol with this exact `name`")
			flags.StringVar(&q.Function, "function", "", "the module of the Metal function with this `name`")
			out := flags.String("o", "", "the `file` to write")
			return func(args []string) error { return runExtract(args, q, *out) }
		},
	})
}

func runExtract(args []string, q inspect.Query, out string) error {
	if len(args) <= 1 && q == (inspect.Query{}) {
		return usageError("say what to extract, with -arch, -section, -symbol or -function")
	}
	if len(args) <= 1 && out == "" {
		return usageError("name the output with -o")
	}
	return withBinary(args, func(file *io.SectionReader) error {
		if overwritesInput(out, file) {
			return usageError("the output would replace the input")
		}
		part, err := inspect.Find(file, q)
		if err != nil {
			return err
		}
		write := func(w io.Writer) error {
			_, err := io.CopyN(w, part, part.Size())
			if err == io.EOF {
				return errors.New("the file shrank while it was being read")
			}
			return err
		}
		if out == "-" {
			return write(os.Stdout)
		}
		return atomicfile.Write(out, write)
	})
}

func overwritesInput(out string, file *io.SectionReader) bool {
	source, _, _ := file.Outer()
	input, inputErr := source.(*os.File).Stat()
	output, outputErr := os.Stat(out)
	return out != "-" && inputErr == nil && outputErr == nil && os.SameFile(input, output)
}
