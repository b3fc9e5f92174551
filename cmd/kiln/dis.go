package main

import (
	"bufio"
	"cmp"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"strconv"

	"github.com/gokiln/kiln/internal/binary/inspect"
)

type disOptions struct {
	rawID  bool
	query  inspect.Query
	folder string
}

func init() {
	register(&command{
		name:    "dis",
		args:    "[-arch A] [-member M] [-format F] [-function F] [-raw-id] [-o folder] file",
		summary: "print SPIR-V, LLVM IR, AIR, a Metal library, or the PTX and IR inside a file",
		help: `Dis prints a SPIR-V module, LLVM text or bitcode, AIR, or the modules of a Metal library as text.
Of a program, an archive or a container of GPU code, it prints those and the PTX that lie inside.
The file is recognised by its content; "-" is standard input.

Several modules each follow a heading such as ";--- 0.ll", at which LLVM's split-file cuts them
apart. With -o, each is written to a file of that name instead.`,
		setup: func(flags *flag.FlagSet) func([]string) error {
			var opts disOptions
			addQueryFlags(flags, &opts.query)
			flags.BoolVar(&opts.rawID, "raw-id", false, "for SPIR-V, print ids as numbers and not as names")
			flags.StringVar(&opts.folder, "o", "", "write each module to a file in this `folder`")
			return func(args []string) error { return runDis(args, opts) }
		},
	})
}

// A printable is a module, which has a text of its own.
type printable struct {
	name      string // for people
	extension string
	print     func(io.Writer) error
}

func runDis(args []string, opts disOptions) error {
	if len(args) != 1 {
		return usageError("give one file")
	}
	p := &modulePrinter{out: bufio.NewWriterSize(os.Stdout, 64<<10)}
	if opts.folder != "" && opts.folder != "-" {
		p.folder = &outputFolder{path: opts.folder, inputs: args}
	}
	err := eachInput(args[0], opts.query, func(in *input, f *format) error {
		if f.dis == nil {
			return refusal{fmt.Errorf("%s: is %s, which \"kiln dis\" does not print", in.name, f.name)}
		}
		return f.dis(in, opts, p.add)
	})
	return errors.Join(p.finish(), err)
}

// A modulePrinter holds each module back until it knows whether another follows, since one alone has no heading.
type modulePrinter struct {
	out     *bufio.Writer
	folder  *outputFolder // or nil, for out
	waiting *printable
	printed int
	tally   tally
}

func (p *modulePrinter) add(m printable) {
	p.printWaiting(true)
	p.waiting = &m
}

func (p *modulePrinter) finish() error {
	p.printWaiting(p.printed > 0)
	return cmp.Or(p.out.Flush(), p.tally.err())
}

func (p *modulePrinter) printWaiting(several bool) {
	m := p.waiting
	if m == nil {
		return
	}
	file := fmt.Sprintf("%d.%s", p.printed, m.extension)
	p.printed++
	comment := ";"
	if m.extension == "ptx" {
		comment = "//"
	}
	print := func(w io.Writer) error {
		if several {
			fmt.Fprintf(w, "%s from %s\n", comment, strconv.Quote(m.name))
		}
		return m.print(w)
	}
	if p.folder != nil {
		p.tally.note(p.folder.write(file, print))
		return
	}
	if p.printed > 1 {
		p.out.WriteByte('\n')
	}
	if several {
		fmt.Fprintf(p.out, "%s--- %s\n", comment, file)
	}
	p.tally.note(print(p.out))
}
