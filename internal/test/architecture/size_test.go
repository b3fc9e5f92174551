package architecture

import (
	"encoding/json"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gokiln/kiln/internal/test/judge"
)

const (
	saxpy = `
func Saxpy(i int, a float32, x, y []float32) { y[i] += a * x[i] }
`
	withoutKiln = `package main

import "fmt"

func main() {
	x := []float32{1}
	Saxpy(0, 2, x, x)
	fmt.Println(x)
}
` + saxpy
	withKiln = `package main

import (
	"fmt"

	"github.com/gokiln/kiln"
)

func main() {
	dev, _ := kiln.Open()
	defer dev.Close()
	x, _ := kiln.Upload(dev, []float32{1})
	fmt.Println(LaunchSaxpy(dev, 1, 2, x, x))
	fmt.Println(x.Download())
}
` + saxpy
)

func goCommand(t *testing.T, args ...string) string {
	cmd := exec.Command("go", args...)
	cmd.Dir = judge.ModuleRoot()
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("go %v: %v\n%s", args, err, out)
	}
	return string(out)
}

// build returns the size and the symbols of a program, as a plain "go build" makes it.
func build(t *testing.T, sources map[string]string) (size int64, symbols string) {
	dir, replace := t.TempDir(), map[string]string{}
	write := func(name, text string) string {
		path := filepath.Join(dir, filepath.Base(name))
		if err := os.WriteFile(path, []byte(text), 0o666); err != nil {
			t.Fatal(err)
		}
		return path
	}
	for name, text := range sources {
		replace[filepath.Join(judge.ModuleRoot(), "user", name)] = write(name, text)
	}
	overlay, _ := json.Marshal(struct{ Replace map[string]string }{replace})
	program := filepath.Join(dir, "program")
	goCommand(t, "build", "-buildvcs=false", "-overlay", write("overlay", string(overlay)), "-o", program, "./user")
	info, err := os.Stat(program)
	if err != nil {
		t.Fatal(err)
	}
	return info.Size(), goCommand(t, "tool", "nm", program)
}

func TestLaunchingAddsLittleToAProgram(t *testing.T) {
	read := func(path string) string {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		return string(text)
	}
	output := filepath.Join(judge.ModuleRoot(), "kiln_gen_ext_test")
	sources := map[string]string{
		"main.go":     withKiln,
		"kiln_gen.go": strings.Replace(read(output+".go"), "package kiln_test", "package main", 1),
	}
	stored, _ := filepath.Glob(filepath.Join(output, "*"))
	for _, path := range stored {
		sources[filepath.Join(filepath.Base(output), filepath.Base(path))] = read(path)
	}
	before, _ := build(t, map[string]string{"main.go": withoutKiln})
	after, symbols := build(t, sources)
	t.Logf("%d bytes grow by %d", before, after-before)
	if after-before >= 8_000_000 {
		t.Errorf(`the program grows by %d bytes, and 8 MB is the limit; "go tool nm -size" shows what is heavy`, after-before)
	}
	for path, want := range map[string]bool{
		module + "/launch.": true, module + "/internal/runtime/driver/cuda.": true,
		module + "/internal/backend/ptx.": true,
		tools:                             false, " go/types.": false, module + "/internal/frontend": false,
		module + "/llvm": false, "github.com/google/pprof": false, " testing.": false,
		module + "/grad": false, module + "/internal/compiler/adjoint": false,
		// These come only with a kernel that has tiles or package variables, and with a graph.
		"tiles.newSurvey": false, "launch.(*chooser)": false, "fuse.Plan": false, ").NewGraph": false,
	} {
		if strings.Contains(symbols, path) != want {
			t.Errorf("links %s: got %v", path, !want)
		}
	}
}

// Everything that "kiln gen" writes is committed, and so weighs on each clone and each download of the module.
func TestGeneratedFilesAreSmall(t *testing.T) {
	var total int64
	root := judge.ModuleRoot()
	err := fs.WalkDir(os.DirFS(root), ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && (path == "build" || path == ".git") && entry.IsDir() {
			return fs.SkipDir
		}
		if err != nil || entry.IsDir() || !strings.Contains(path, "kiln_gen") {
			return err
		}
		info, err := entry.Info()
		if err == nil {
			total += info.Size()
		}
		return err
	})
	t.Logf("%d bytes", total)
	if err != nil || total == 0 || total >= 2_500_000 {
		t.Errorf("launchers and stored IR come to %d bytes, and 2.5 MB is the limit (%v)", total, err)
	}
}
