package architecture

import (
	"encoding/json"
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
		path := filepath.Join(dir, name)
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
	launcher, err := os.ReadFile(filepath.Join(judge.ModuleRoot(), "kiln_gen_ext_test.go"))
	if err != nil {
		t.Fatal(err)
	}
	before, _ := build(t, map[string]string{"main.go": withoutKiln})
	after, symbols := build(t, map[string]string{
		"main.go":     withKiln,
		"kiln_gen.go": strings.Replace(string(launcher), "package kiln_test", "package main", 1),
	})
	t.Logf("%d bytes grow by %d", before, after-before)
	if after-before >= 2_000_000 {
		t.Errorf(`the program grows by %d bytes, and 2 MB is the limit; "go tool nm -size" shows what is heavy`, after-before)
	}
	for path, want := range map[string]bool{
		module + "/launch.": true, module + "/internal/runtime/driver/cuda.": true,
		tools: false, module + "/ir.": false, module + "/internal/frontend": false, module + "/internal/compiler/opt.": false,
		module + "/internal/binary/spirv.": false, module + "/internal/backend/ptx.": false, " go/types.": false, "github.com/google/pprof": false,
	} {
		if strings.Contains(symbols, path) != want {
			t.Errorf("links %s: got %v", path, !want)
		}
	}
}
