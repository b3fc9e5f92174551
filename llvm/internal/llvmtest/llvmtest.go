// Package llvmtest lets tests ask LLVM what a module is.
package llvmtest

import (
	"bytes"
	"embed"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/gokiln/kiln/internal/test/judge"
	"github.com/gokiln/kiln/llvm"
	"github.com/gokiln/kiln/llvm/text"
)

// A File is a module in LLVM's text, with the releases that accept it.
type File struct {
	Name     string
	Text     string
	Releases []int // from 14, 15 and 22, in order
}

//go:embed testdata/*.ll
var samples embed.FS

// Samples returns this project's own modules, which between them use the whole language.
// The first line of each lists its releases.
func Samples() (files []File) {
	entries, _ := samples.ReadDir("testdata")
	for _, entry := range entries {
		data, _ := samples.ReadFile("testdata/" + entry.Name())
		f := File{Name: entry.Name(), Text: string(data)}
		header, _, _ := strings.Cut(f.Text, "\n")
		for _, release := range []int{14, 15, 22} {
			if strings.Contains(header, fmt.Sprint(release)) {
				f.Releases = append(f.Releases, release)
			}
		}
		files = append(files, f)
	}
	return files
}

// Corpus returns the files from LLVM's test suite, and skips the test if they are absent.
func Corpus(t testing.TB) (files []File) {
	t.Helper()
	for _, row := range strings.Split(strings.TrimSpace(read(t, judge.Corpus(t, "llvm", "verdicts.tsv"))), "\n")[1:] {
		cells := strings.Split(row, "\t")
		f := File{Name: cells[0], Text: read(t, judge.Corpus(t, "llvm", cells[0]))}
		for _, verdict := range []struct{ release, column int }{{14, 1}, {15, 5}, {22, 2}} {
			if cells[verdict.column] == "accepted" {
				f.Releases = append(f.Releases, verdict.release)
			}
		}
		files = append(files, f)
	}
	return files
}

// Thinned returns every eighth file, since each costs several runs of LLVM, or all of them if
// KILN_FULL is set.
func Thinned(files []File) (some []File) {
	for i, f := range files {
		if i%8 == 0 || os.Getenv("KILN_FULL") != "" {
			some = append(some, f)
		}
	}
	return some
}

func read(t testing.TB, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

// Parse returns the module of text that must be well formed, under the name test.ll.
func Parse(t testing.TB, src string) *llvm.Module {
	t.Helper()
	m, err := text.Parse("test.ll", src)
	if err != nil {
		t.Fatal(err)
	}
	return m
}

// Run feeds input to a tool of one release, such as llvm-as, and returns both of its outputs.
func Run(t testing.TB, tool string, release int, input []byte, args ...string) (stdout []byte, stderr string, err error) {
	t.Helper()
	cmd := exec.Command(judge.Tool(t, fmt.Sprintf("%s-%d", tool, release)), args...)
	var messages strings.Builder
	cmd.Stdin, cmd.Stderr = bytes.NewReader(input), &messages
	stdout, err = cmd.Output()
	return stdout, messages.String(), err
}

// Must is Run for a tool that has to succeed.
func Must(t testing.TB, tool string, release int, input []byte, args ...string) []byte {
	t.Helper()
	out, messages, err := Run(t, tool, release, input, args...)
	if err != nil {
		t.Fatalf("%s-%d: %v\n%s", tool, release, err, messages)
	}
	return out
}

// Assemble returns LLVM's bitcode for text.
func Assemble(t testing.TB, release int, src string) []byte {
	t.Helper()
	return Must(t, "llvm-as", release, []byte(src))
}

// incidental is what follows from the order of uses.
var incidental = regexp.MustCompile(`(?m) *; preds = .*$`)

// Disassemble returns LLVM's text for bitcode, less what says nothing about the program.
func Disassemble(t testing.TB, release int, bitcode []byte) string {
	t.Helper()
	return strings.TrimSpace(incidental.ReplaceAllString(string(Must(t, "llvm-dis", release, bitcode)), ""))
}

// RequireSame fails the test unless LLVM reads the two files of bitcode as the same module.
func RequireSame(t testing.TB, release int, got, want []byte) {
	t.Helper()
	if bytes.Equal(got, want) {
		return
	}
	gotLines, wantLines := strings.Split(Disassemble(t, release, got), "\n"), strings.Split(Disassemble(t, release, want), "\n")
	for i, line := range append(wantLines, "the end") {
		if other := append(gotLines, "the end")[i]; other != line {
			t.Fatalf("LLVM %d sees another module at line %d:\n got %s\nwant %s", release, i+1, other, line)
		}
	}
}

// Seeds returns the samples and, if it is present, the corpus.
func Seeds(t testing.TB) []File {
	t.Helper()
	if _, err := os.Stat(filepath.Join(judge.CorpusRoot(), "llvm")); err != nil {
		return Samples()
	}
	return append(Samples(), Corpus(t)...)
}
