package main

import (
	"bufio"
	"errors"
	"flag"
	"fmt"
	"io"
	"io/fs"
	"os"
	"runtime/debug"

	"github.com/gokiln/kiln/internal/binary/inspect"
)

func init() {
	register(&command{
		name:    "inspect",
		args:    "[-json] file",
		summary: "show what is in an object file, Metal library or SPIR-V module",
		help: `Inspect prints what an ELF, PE, COFF or Mach-O file, a universal binary, a Metal library
or a SPIR-V module holds, with the objects nested in it. "-" is standard input.
Damaged parts are listed with the rest, and make the exit status 1.`,
		setup: func(flags *flag.FlagSet) func([]string) error {
			asJSON := flags.Bool("json", false, "print JSON and not a tree")
			return func(args []string) error { return runInspect(args, *asJSON) }
		},
	})
}

func runInspect(args []string, asJSON bool) error {
	// Nearly all that a listing allocates is garbage at once, so collecting sooner keeps it small.
	debug.SetGCPercent(50)
	return withBinary(args, func(file *io.SectionReader) error {
		report, err := inspect.New(file)
		if err != nil {
			return err
		}
		out := bufio.NewWriterSize(os.Stdout, 64<<10)
		if asJSON {
			report.WriteJSON(out)
		} else {
			report.WriteTree(out)
		}
		if err := out.Flush(); err != nil {
			return err
		}
		return report.Damage()
	})
}

// withBinary opens the one file in args without reading it into memory, and puts its name before use's error.
func withBinary(args []string, use func(file *io.SectionReader) error) (err error) {
	if len(args) != 1 {
		return usageError("give one file, after the flags")
	}
	name, f := "<stdin>", os.Stdin
	if args[0] != "-" {
		name = args[0]
		if f, err = os.Open(name); err == nil {
			defer f.Close()
		}
	}
	if err == nil {
		err = withRandomAccess(f, use)
	}
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok && pathErr.Path == name {
		err = pathErr.Err
	}
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return nil
}

// maxPipedBinary is the most that is copied from a pipe to a temporary file.
const maxPipedBinary = 4 << 30

func withRandomAccess(f *os.File, use func(*io.SectionReader) error) error {
	if info, err := f.Stat(); err == nil && info.Mode().IsRegular() {
		return use(io.NewSectionReader(f, 0, info.Size()))
	}
	// A stream that is no binary at all may be endless, so look before copying.
	stream := bufio.NewReader(f)
	head, err := stream.Peek(64)
	if err != nil && err != io.EOF {
		return err
	}
	if err := inspect.Recognise(head); err != nil {
		return err
	}
	return withCopy(stream, maxPipedBinary, errors.New("a pipe may hold at most 4 GiB; name a file instead"), use)
}
