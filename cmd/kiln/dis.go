package main

import (
	"bufio"
	"flag"
	"fmt"
	"os"
)

type disOptions struct {
	rawID bool
}

func init() {
	register(&command{
		name:    "dis",
		args:    "[-raw-id] file",
		summary: "print SPIR-V, LLVM IR, AIR or a Metal library as text",
		help: `Dis prints a SPIR-V module, LLVM text or bitcode, AIR, or the modules of a Metal
library as text. The file is recognised by its content; "-" is standard input.`,
		setup: func(flags *flag.FlagSet) func([]string) error {
			var opts disOptions
			flags.BoolVar(&opts.rawID, "raw-id", false, "for SPIR-V, print ids as numbers and not as names")
			return func(args []string) error { return runDis(args, opts) }
		},
	})
}

func runDis(args []string, opts disOptions) error {
	if len(args) != 1 {
		return usageError("give one file")
	}
	in, f, err := loadKnownInput(args[0])
	if err != nil {
		return err
	}
	if f.dis == nil {
		return fmt.Errorf("%s: is %s, which \"kiln dis\" does not print", in.name, f.name)
	}
	out := bufio.NewWriterSize(os.Stdout, 64<<10)
	err = f.dis(out, in, opts)
	if flushErr := out.Flush(); err == nil {
		err = flushErr
	}
	return err
}
