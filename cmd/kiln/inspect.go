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
		args:    "[-brief] [-arch A] [-member M] [-json] file",
		summary: "show what is in an object file, a library, a container of GPU code or a module",
		help: `Inspect prints what a file holds, with the objects nested in it: ELF, PE, COFF, Mach-O, a universal
binary, an archive, a Metal library, a CUDA fat binary, one of clang's offload bundles or binaries,
PTX, LLVM bitcode or SPIR-V. "-" is standard input.

A GPU's code in a container is listed by its model and kernels; -member shows all of it.
Damaged parts are listed with the rest, and make the exit status 1.`,
		setup: func(flags *flag.FlagSet) func([]string) error {
			var options inspect.Options
			addWhereFlags(flags, &options.Arch, &options.Member)
			flags.BoolVar(&options.Brief, "brief", false, "list only the objects, without unpacking a GPU's code")
			asJSON := flags.Bool("json", false, "print JSON and not a tree")
			return func(args []string) error { return runInspect(args, options, *asJSON) }
		},
	})
}

func runInspect(args []string, options inspect.Options, asJSON bool) error {
	// Nearly all that a listing allocates is garbage at once, so collecting sooner keeps it small.
	// The memory that members are unpacked in must not raise the bar.
	const percent, garbage = 50, 8 << 20
	debug.SetGCPercent(percent)
	options.Reserved = func(size int) { debug.SetGCPercent(min(percent, 1+100*garbage/size)) }
	return withBinary(args, func(file *io.SectionReader) error {
		report, err := inspect.New(file, options)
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
		f, err = os.Open(name)
		if err == nil {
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
	stream := bufio.NewReaderSize(f, inspect.HeadSize)
	head, err := stream.Peek(inspect.HeadSize)
	if err != nil && err != io.EOF {
		return err
	}
	if err := inspect.Recognise(head); err != nil {
		return err
	}
	return withCopy(stream, maxPipedBinary, errors.New("a pipe may hold at most 4 GiB; name a file instead"), use)
}
