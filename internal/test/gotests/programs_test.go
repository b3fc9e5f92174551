package gotests

import (
	"fmt"
	"go/build"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/gokiln/kiln/internal/frontend/source"
	"github.com/gokiln/kiln/internal/test/judge"
)

// A program is one file of Go's test folder.
type program struct {
	name   string // its path in that folder
	text   string
	output string // what it must print
}

// runsAlone matches the first comment of a program that needs no flags, arguments or other files.
var runsAlone = regexp.MustCompile(`\A(//go:build .*\n\s*)?// run\r?\n`)

func findPrograms(t *testing.T) (programs []program) {
	goroot, err := exec.Command("go", "env", "GOROOT").Output()
	if err != nil {
		t.Fatal(err)
	}
	root := filepath.Join(strings.TrimSpace(string(goroot)), "test")
	if _, err := os.Stat(root); err != nil {
		judge.Missing(t, "Go's test folder")
	}
	err = fs.WalkDir(os.DirFS(root), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || !strings.HasSuffix(name, ".go") {
			return err
		}
		path := filepath.Join(root, name)
		text, err := os.ReadFile(path)
		if built, _ := build.Default.MatchFile(filepath.Split(path)); built && runsAlone.Match(text) {
			output, _ := os.ReadFile(strings.TrimSuffix(path, ".go") + ".out") // a silent program has none
			programs = append(programs, program{name, string(text), string(output)})
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return programs
}

var (
	initFunction = regexp.MustCompile(`(?m)^func init\(\)`)
	complaint    = regexp.MustCompile(`\b(fmt\.Print(f|ln)?|log\.(Fatal|Panic|Print)(f|ln)?)\(|\bos\.Exit\(1|\bfmt\.Fprint(f|ln)?\(os\.Std(err|out),`)
)

const kernelText = `
//kiln:kernel
func KilnMain(int) { %smain() }

func kilnComplain(...any) { panic("the program finds a wrong result") }
`

// kernel returns the program with a kernel that runs it. One that should be silent only calls on
// the host to say that it has failed, so there a panic does as well. No line moves.
func (p *program) kernel() string {
	text, inits, count := p.text, "", 0
	text = initFunction.ReplaceAllStringFunc(text, func(string) string {
		count++
		inits += fmt.Sprintf("kilnInit%d(); ", count)
		return fmt.Sprintf("func kilnInit%d()", count)
	})
	if p.output == "" {
		text = complaint.ReplaceAllLiteralString(text, "kilnComplain(")
	}
	file, err := parser.ParseFile(token.NewFileSet(), "", text, parser.PackageClauseOnly|parser.ParseComments)
	if err == nil && !source.Portable("any.go", source.Constraint(file)) {
		text = strings.Replace(text, "//go:build", "// go:build", 1)
	}
	return text + fmt.Sprintf(kernelText, inits)
}
