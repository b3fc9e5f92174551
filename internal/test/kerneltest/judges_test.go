package kerneltest

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/gokiln/kiln/internal/abi"
	"github.com/gokiln/kiln/internal/test/judge"
	"github.com/gokiln/kiln/internal/test/models"
)

// judges has, for each target, the outside program that must accept its code, and the ways to call it.
var judges = map[string]struct {
	tool  string
	calls func(*abi.Program) [][]string
}{
	abi.TargetSPIRV: {"spirv-val", func(*abi.Program) [][]string { return [][]string{{"--target-env", "vulkan1.2"}} }},
	abi.TargetPTX: {"ptxas", func(p *abi.Program) (calls [][]string) {
		for _, arch := range models.Architectures(p) {
			calls = append(calls, []string{"-arch=" + arch, "-O0", "-o", "out"})
		}
		return calls
	}},
}

func TestJudges(t *testing.T) {
	for _, name := range models.Targets {
		t.Run(name, func(t *testing.T) {
			if judges[name].tool == "" {
				t.Fatal("the target has no judge")
			}
			tool, dir := judge.Tool(t, judges[name].tool), t.TempDir()
			built := map[string]bool{}
			for _, c := range cases() {
				t.Run(c.Name, func(t *testing.T) {
					k := kernelFor(t, &c)
					if text := k.String(); !built[text] {
						built[text] = true
						programs, err := models.Programs(k, name)
						if err != nil {
							t.Fatal(err)
						}
						for _, p := range programs {
							submit(t, tool, dir, p)
						}
					}
				})
			}
		})
	}
}

func submit(t *testing.T, tool, dir string, p *abi.Program) {
	file := "kernel." + p.Target
	if err := os.WriteFile(filepath.Join(dir, file), p.Code, 0o666); err != nil {
		t.Fatal(err)
	}
	for _, args := range judges[p.Target].calls(p) {
		cmd := exec.Command(tool, append(args, file)...)
		cmd.Dir = dir
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Errorf("%v, for the variant that requires %v: %v\n%s", args, p.Requires, err, out)
		}
	}
}
