package main

import (
	"flag"
	"fmt"
	"os"
	"strings"

	"github.com/gokiln/kiln/internal/atomicfile"
	"github.com/gokiln/kiln/llvm/bitcode"
	"github.com/gokiln/kiln/llvm/text"
)

func init() {
	register(&command{
		name:    "as",
		args:    "-o out file",
		summary: "turn LLVM text into bitcode",
		help: `As verifies LLVM text and writes it as bitcode in the format of LLVM 14, with typed
pointers, which is what Metal loads. What that format cannot hold is an error.
A module for an AIR target gets Apple's wrapper. "-" is standard input or output.`,
		setup: func(flags *flag.FlagSet) func([]string) error {
			out := flags.String("o", "", "write the bitcode to this `file`")
			return func(args []string) error { return runAs(args, *out) }
		},
	})
}

func runAs(args []string, out string) error {
	if len(args) != 1 || out == "" {
		return usageError("give -o and then one file")
	}
	in, f, err := loadKnownInput(args[0])
	if err != nil {
		return err
	}
	if f != llvmText {
		return fmt.Errorf("%s: is %s, not LLVM text", in.name, f.name)
	}
	if err := refuseOverwrite(out, args); err != nil {
		return err
	}
	m, err := text.ParseStrict(in.name, in.text())
	if err != nil {
		return err
	}
	if err := reportLLVM(m, verifyOptions{}); err != nil {
		return err
	}
	data, err := bitcode.Write(m)
	if err != nil {
		return err
	}
	if strings.HasPrefix(m.Triple, "air") {
		data = bitcode.Wrap(data)
	}
	if out == "-" {
		_, err = os.Stdout.Write(data)
		return err
	}
	return atomicfile.WriteBytes(out, data)
}
