package main

import (
	"flag"
	"fmt"
	"os"

	"github.com/gokiln/kiln/internal/binary/inspect"
)

type verifyOptions struct {
	memprof int // 15, 22, or 0 for both
	lint    bool
}

func init() {
	register(&command{
		name:    "verify",
		args:    "[-memprof 15|22] [-lint] files...",
		summary: "check LLVM IR, AIR, a Metal library or Kiln IR",
		help: `Verify checks each file and reports every failure with its place. It prints nothing
for a valid file. Files are recognised by their content; "-" is standard input.
Of a program, an archive or a container of GPU code, it checks the LLVM IR inside.
Warnings do not change the exit status.`,
		setup: func(flags *flag.FlagSet) func([]string) error {
			var opts verifyOptions
			flags.IntVar(&opts.memprof, "memprof", 0, "apply the MemProf rules of this LLVM `version`, 15 or 22 (default: accept both)")
			flags.BoolVar(&opts.lint, "lint", false, "also warn of likely mistakes that LLVM lets pass")
			return func(args []string) error { return runVerify(args, opts) }
		},
	})
}

func runVerify(paths []string, opts verifyOptions) error {
	if opts.memprof != 0 && opts.memprof != 15 && opts.memprof != 22 {
		return usageError("-memprof takes 15 or 22")
	}
	if len(paths) == 0 {
		return usageError("give at least one file")
	}
	var result error
	for _, path := range paths {
		if err := verifyFile(path, opts); err != nil {
			fmt.Fprintln(os.Stderr, err)
			result = exitStatus(exitBadInput)
		}
	}
	return result
}

func verifyFile(path string, opts verifyOptions) error {
	return eachInput(path, inspect.Query{}, func(in *input, f *format) error {
		if f.verify == nil {
			return refusal{fmt.Errorf("%s: is %s, which \"kiln verify\" does not check", in.name, f.name)}
		}
		return f.verify(in, opts)
	})
}
