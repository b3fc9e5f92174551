package smooth

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gokiln/kiln/internal/test/judge"
	"github.com/gokiln/kiln/kilntest"
)

var (
	first   = flag.Uint64("seed", 1, "the first seed")
	count   = flag.Uint64("kernels", 24, "how many kernels to try")
	devices = flag.String("devices", "", "to try them on, with commas between them, or else all but go")
	save    = flag.String("save", "", "a `folder` to leave the kernels in, with a program that tries them, in place of trying them now")
)

func run(t *testing.T, dir string, args ...string) {
	t.Helper()
	cmd := exec.Command("go", args...)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), "GOFLAGS=-mod=mod "+os.Getenv("GOFLAGS"), "GOWORK=off", "GOPROXY=off")
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("go %s: %v\n%s", args[0], err, out)
	}
}

// generate writes a module with the kernels for some seeds, and their launchers.
func generate(t *testing.T, dir string, first, count uint64) {
	var kernels, cases strings.Builder
	for seed := first; seed < first+count; seed++ {
		text, group := source(seed)
		kernels.WriteString(text)
		fmt.Fprintf(&cases, "{Seed: %d, %s: launchK%d},\n", seed, map[bool]string{false: "Element", true: "Grouped"}[group], seed)
	}
	sums, err := os.ReadFile(filepath.Join(judge.ModuleRoot(), "go.sum"))
	kilntest.Must(t, err)
	const module = "github.com/gokiln/kiln"
	kilntest.Must(t, os.MkdirAll(dir, 0o777))
	for name, text := range map[string]string{
		"go.mod":     fmt.Sprintf("module %[1]s/batch\ngo 1.26.0\nrequire %[1]s v0.0.0\nreplace %[1]s => %q\n", module, judge.ModuleRoot()),
		"go.sum":     string(sums),
		"kernels.go": "package main\n" + prelude + kernels.String(),
		"main.go":    fmt.Sprintf("package main\nimport %q\nfunc main() { trial.Main([]trial.Case{\n%s}) }\n", module+"/internal/test/smooth/trial", &cases),
	} {
		kilntest.Must(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o666))
	}
	run(t, dir, "run", module+"/cmd/kiln", "gen")
}

func build(t *testing.T, dir string, flags ...string) (program string) {
	run(t, dir, append([]string{"build", "-o", "try", "-ldflags=-s -w", "-gcflags=-N -l"}, flags...)...)
	return filepath.Join(dir, "try")
}

func TestRandomKernels(t *testing.T) {
	if *save != "" {
		generate(t, *save, *first, *count)
		build(t, *save)
		return
	}
	const batch = 250
	var dir string
	for done := uint64(0); done < *count; done += batch {
		dir = t.TempDir()
		n := min(batch, *count-done)
		generate(t, dir, *first+done, n)
		out, err := exec.Command(build(t, dir), "-devices", *devices).CombinedOutput()
		if t.Logf("from seed %d:\n%s", *first+done, out); err != nil || !strings.Contains(string(out), fmt.Sprint(n, " gradients agree on ")) {
			t.Error("not all agree:", err)
		}
	}
	t.Run("a planted wrong rule is caught", func(t *testing.T) {
		out, err := exec.Command(build(t, dir, "-overlay", plant(t)), "-devices", "cpu").CombinedOutput()
		if err == nil || !strings.Contains(string(out), "and differences give") {
			t.Errorf("got %v:\n%s", err, out)
		}
	})
}

// plant returns an overlay for the Go toolchain in which a subtraction has the derivative of an addition.
func plant(t *testing.T) string {
	rules := filepath.Join(judge.ModuleRoot(), "internal/compiler/adjoint/rules.go")
	text, err := os.ReadFile(rules)
	kilntest.Must(t, err)
	planted, overlay := filepath.Join(t.TempDir(), "rules.go"), filepath.Join(t.TempDir(), "overlay.json")
	kilntest.Must(t, os.WriteFile(planted, []byte(strings.Replace(string(text), "give(g, negated(g))", "give(g, g)", 1)), 0o666))
	text, err = json.Marshal(map[string]map[string]string{"Replace": {rules: planted}})
	kilntest.Must(t, err)
	kilntest.Must(t, os.WriteFile(overlay, text, 0o666))
	return overlay
}
