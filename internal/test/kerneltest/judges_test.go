package kerneltest

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"github.com/gokiln/kiln/internal/abi"
	"github.com/gokiln/kiln/internal/test/judge"
	"github.com/gokiln/kiln/internal/test/models"
)

// judges has, for each target, the outside program that must accept its code, and the ways to call it.
var judges = map[string]struct {
	tool  string
	calls [][]string
}{
	abi.TargetSPIRV: {"spirv-val", [][]string{{"--target-env", "vulkan1.2"}}},
	abi.TargetPTX:   {"ptxas", [][]string{{"-arch=sm_75", "-O0", "-o", "out"}, {"-arch=sm_90", "-O0", "-o", "out"}}},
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
	for _, args := range judges[p.Target].calls {
		if args[0] == "-arch=sm_75" && slices.Contains(p.Requires, abi.FeatureMMA) {
			args = append([]string{"-arch=sm_80"}, args[1:]...)
		}
		cmd := exec.Command(tool, append(args, file)...)
		cmd.Dir = dir
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Errorf("%v, for the variant that requires %v: %v\n%s", args, p.Requires, err, out)
		}
	}
}
