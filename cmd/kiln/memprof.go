package main

import (
	"bufio"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/gokiln/kiln/internal/atomicfile"
)

func init() {
	register(&command{
		name:    "memprof",
		args:    "[-json] [-pprof out] files...",
		summary: "list allocation contexts and their hints",
		help: `Memprof lists each allocation that has MemProf hints in LLVM text or bitcode, with
its calling contexts, their tags and their sizes. Frames are found through the
!callsite metadata of all the files; an id that none explains is shown as a number.
"-" is standard input.`,
		setup: func(flags *flag.FlagSet) func([]string) error {
			asJSON := flags.Bool("json", false, "print JSON")
			profile := flags.String("pprof", "", "also write a profile for \"go tool pprof\" to this `file`")
			return func(args []string) error { return runMemProf(args, *asJSON, *profile) }
		},
	})
}

func runMemProf(paths []string, asJSON bool, profilePath string) error {
	if len(paths) == 0 {
		return usageError("give at least one file")
	}
	if err := checkProfilePath(profilePath, asJSON, paths); err != nil {
		return err
	}
	report, err := loadHintReport(paths)
	if err != nil {
		return err
	}
	if profilePath == "-" {
		return report.profile().Write(os.Stdout)
	}
	if profilePath != "" {
		if err := atomicfile.Write(profilePath, report.profile().Write); err != nil {
			return err
		}
	}
	out := bufio.NewWriter(os.Stdout)
	if asJSON {
		encoder := json.NewEncoder(out)
		encoder.SetIndent("", "  ")
		encoder.SetEscapeHTML(false)
		if err := encoder.Encode(report); err != nil {
			return err
		}
	} else {
		report.print(out)
	}
	return out.Flush()
}

func checkProfilePath(path string, asJSON bool, inputs []string) error {
	if path == "-" && asJSON {
		return usageError("-json and -pprof cannot both write to standard output")
	}
	// "kiln memprof -pprof *.bc" would take the first module for the output.
	if _, err := os.Stat(path); err == nil && slices.Contains([]string{".ll", ".bc", ".o", ".air"}, filepath.Ext(path)) {
		return usageError("-pprof would overwrite the module " + path + "; name the profile first")
	}
	return refuseOverwrite(path, inputs)
}

func (r *hintReport) print(w io.Writer) {
	if len(r.Allocations) == 0 {
		fmt.Fprintln(os.Stderr, "no allocation has MemProf hints")
	}
	for i, a := range r.Allocations {
		if i > 0 {
			fmt.Fprintln(w)
		}
		fmt.Fprintf(w, "%s: %s in %s\n", a.Place, quoteIfOdd(a.Allocator), quoteIfOdd(a.Function))
		for _, c := range a.Contexts {
			fmt.Fprintf(w, "  %s\n", c.heading())
			for _, f := range c.Stack {
				fmt.Fprintf(w, "    %s\n", f.describe())
			}
		}
	}
}

func (c *hintContext) heading() string {
	var words []string
	for _, tag := range append([]string{c.Tag}, c.MoreTags...) {
		words = append(words, quoteIfOdd(tag))
	}
	if c.AllContexts {
		words = append(words, "in every context")
	}
	if len(c.Sizes) > 0 {
		words = append(words, fmt.Sprintf("%d bytes", c.Bytes))
	}
	if len(c.Sizes) > 1 {
		var parts []string
		for _, size := range c.Sizes {
			parts = append(parts, strconv.FormatUint(size.Bytes, 10))
		}
		words[len(words)-1] += " (" + strings.Join(parts, " + ") + ")"
	}
	return strings.Join(words, ", ")
}

func (f *hintFrame) describe() string {
	s := quoteIfOdd(f.title())
	if f.Line != 0 {
		s += fmt.Sprintf(" at %s:%d:%d", quoteIfOdd(f.File), f.Line, f.Column)
	}
	if f.Symbol != f.Function {
		s += " [" + quoteIfOdd(f.Symbol) + "]"
	}
	return s
}

// quoteIfOdd keeps text from a file from acting on the terminal.
func quoteIfOdd(s string) string {
	if s == "" || !utf8.ValidString(s) || strings.ContainsFunc(s, func(r rune) bool { return !strconv.IsPrint(r) }) {
		return strconv.Quote(s)
	}
	return s
}
