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
	initFunction  = regexp.MustCompile(`(?m)^func init\(\)`)
	printing      = regexp.MustCompile(`\bfmt\.Print(f|ln)?\(`)
	printsOwn     = regexp.MustCompile(`(?m)(^|[^.\w])print(ln)?\(`)
	declaresPrint = regexp.MustCompile(`\bprint(ln)? =|func (\(.*\) )?print(ln)?\(`)
	lastExit      = regexp.MustCompile(`(?m)^\tos\.Exit\((\w+)\)\n}`)
	complaint     = regexp.MustCompile(`\b(fmt\.Print(f|ln)?|log\.(Fatal|Panic|Print)(f|ln)?)\(|\bos\.Exit\([1-9]|\bfmt\.Fprint(f|ln)?\(os\.Std(err|out),`)
)

const kernelText = `
//kiln:kernel %s
func KilnMain(int) { %smain() }

func kilnComplain(...any) { panic("the program finds a wrong result") }

type kilnOutput struct{}

func (kilnOutput) Write(text []byte) (int, error) {
	for i := 0; i < len(text); i += 100 {
		print(string(text[i:min(i+100, len(text))]))
	}
	return len(text), nil
}
`

// kernel returns the program with a kernel that runs it. One that should be silent only calls on
// the host to say that it has failed, so there a panic does as well. In another, fmt.Print and its kin write to print.
// No line moves.
// Unless it is to be compiled as a whole program, the kernel calls its init functions.
func (p *program) kernel(m mode) string {
	text, inits, count := p.text, "", 0
	if !m.whole {
		text = initFunction.ReplaceAllStringFunc(text, func(string) string {
			count++
			inits += fmt.Sprintf("kilnInit%d(); ", count)
			return fmt.Sprintf("func kilnInit%d()", count)
		})
	}
	text = strings.ReplaceAll(text, `os.Getenv("GOSSAINTERP")`, `"kiln"`) // it asks a program to leave out what needs Go's own memory layout
	text = lastExit.ReplaceAllString(text, "\tif $1 != 0 { kilnComplain() }\n}")
	if p.output == "" {
		text = strings.ReplaceAll(text, `fmt.Print("")`, "fmt.Fprint(kilnOutput{})")
		text = complaint.ReplaceAllLiteralString(text, "kilnComplain(")
		if !declaresPrint.MatchString(text) {
			text = printsOwn.ReplaceAllString(text, "${1}kilnComplain(")
		}
	} else if printing.MatchString(text) {
		text = printing.ReplaceAllString(text, "fmt.Fprint$1(kilnOutput{}, ")
	}
	file, err := parser.ParseFile(token.NewFileSet(), "", text, parser.PackageClauseOnly|parser.ParseComments)
	if err == nil && !source.Portable("any.go", source.Constraint(file)) {
		text = strings.Replace(text, "//go:build", "// go:build", 1)
	}
	return text + fmt.Sprintf(kernelText, m.directive, inits)
}
