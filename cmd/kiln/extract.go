package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"strconv"

	"github.com/gokiln/kiln/internal/atomicfile"
	"github.com/gokiln/kiln/internal/binary/inspect"
)

func init() {
	register(&command{
		name:    "extract",
		args:    "[-arch A] [-member M] [-format F] [-section SEG,SECT] [-symbol S] [-function F] [-all] -o out file",
		summary: "write out a slice, a member, a section, a symbol's code or a kernel's module",
		help: `Extract writes one part of an object file, a library or a container of GPU code, looking
inside nested objects by itself, and unpacking a compressed member. Flags combine to narrow the
search: with -symbol or -section, -function chooses the object that holds that kernel. If several
things match, they are listed and nothing is written. "-" is standard input, or for -o standard output.

With -all, every match is written into the folder that -o names, or with no other flag every member.
Files are named by number, model and format, as in "12.sm_90.cubin", never by a member's own name.`,
		setup: func(flags *flag.FlagSet) func([]string) error {
			var q inspect.Query
			addQueryFlags(flags, &q)
			flags.StringVar(&q.Section, "section", "", "a section, by `name`, with or without its segment")
			flags.StringVar(&q.Symbol, "symbol", "", "the code of the symbol with this exact `name`")
			all := flags.Bool("all", false, "write every match, and list the files")
			out := flags.String("o", "", "the `file` to write, or with -all the folder")
			return func(args []string) error { return runExtract(args, q, *all, *out) }
		},
	})
}

func runExtract(args []string, q inspect.Query, all bool, out string) error {
	switch {
	case len(args) > 1:
	case q == inspect.Query{} && !all:
		return usageError("say what to extract, with -arch, -member, -format, -section, -symbol, -function or -all")
	case out == "":
		return usageError("name the output with -o")
	case out == "-" && all:
		return usageError("with -all, -o names a folder")
	}
	return withBinary(args, func(file *io.SectionReader) error {
		if all {
			return extractAll(file, q, &outputFolder{out, args})
		}
		if overwritesInput(out, file) {
			return usageError("the output would replace the input")
		}
		part, err := inspect.Find(file, q)
		if err != nil {
			return err
		}
		if out == "-" {
			return copier(part)(os.Stdout)
		}
		return atomicfile.Write(out, copier(part))
	})
}

func copier(part *io.SectionReader) func(io.Writer) error {
	return func(w io.Writer) error {
		_, err := io.CopyN(w, part, part.Size())
		if err == io.EOF {
			return errors.New("the file shrank while it was being read")
		}
		return err
	}
}

// extractAll goes on past a part that cannot be read, but not past a file that cannot be written.
func extractAll(file *io.SectionReader, q inspect.Query, folder *outputFolder) error {
	var t tally
	matches := map[string]int{} // in each member
	for part, err := range inspect.FindAll(file, q) {
		if err != nil {
			t.note(err)
			continue
		}
		name := fileNameOf(part, matches[part.Member])
		matches[part.Member]++
		contents, err := part.Open()
		if err != nil {
			t.note(fmt.Errorf("%s: %w", part.Where, err))
			continue
		}
		if err := folder.write(name, copier(contents)); err != nil {
			return err
		}
		fmt.Printf("%s\t%s\n", name, part.Where)
	}
	return t.err()
}

// fileNameOf names a part, of which earlier ones lay in the same member, or likewise in none.
func fileNameOf(part inspect.Part, earlier int) string {
	name := part.Member
	if name == "" {
		name = "part" + strconv.Itoa(earlier)
	} else if earlier > 0 {
		name += "-" + strconv.Itoa(earlier)
	}
	if part.CPU.Model != "" {
		name += "." + part.CPU.Model // which objfile keeps to letters, digits, "_" and "-"
	}
	return name + "." + part.Extension()
}

func overwritesInput(out string, file *io.SectionReader) bool {
	source, _, _ := file.Outer()
	input, inputErr := source.(*os.File).Stat()
	output, outputErr := os.Stat(out)
	return out != "-" && inputErr == nil && outputErr == nil && os.SameFile(input, output)
}
