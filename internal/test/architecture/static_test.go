package architecture

import (
	"debug/elf"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
)

// The program is static even where cgo is on, and starts with no other file in sight.
func TestNoGPUProgramRunsInAnEmptyRoot(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux has static programs and containers")
	}
	root := t.TempDir()
	program := filepath.Join(root, "reduce")
	goCommand(t, "build", "-buildvcs=false", "-tags", "kiln_nogpu", "-o", program, "./examples/reduce")
	file, err := elf.Open(program)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	if slices.ContainsFunc(file.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_INTERP }) {
		t.Error("the program is dynamically linked")
	}
	t.Setenv("CGO_ENABLED", "1")
	for dependency := range strings.FieldsSeq(goCommand(t, "list", "-deps", "-tags", "kiln_nogpu", ".", "./algo", "./jit")) {
		if within(dependency, "runtime/cgo", purego, module+"/internal/backend/spirv", module+"/internal/backend/ptx") {
			t.Errorf("with the tag and cgo, a program links %s", dependency)
		}
	}
	chroot, err := exec.LookPath("chroot")
	if err != nil || os.Getuid() != 0 {
		t.Skip("the rest needs chroot, and so root")
	}
	run := func(environment ...string) (string, error) {
		cmd := exec.Command(chroot, root, "/reduce")
		cmd.Env = append([]string{}, environment...)
		out, err := cmd.CombinedOutput()
		return string(out), err
	}
	if out, err := run(); err != nil || !strings.Contains(out, "cpu") {
		t.Errorf("%v: %s", err, out)
	}
	out, err := run("KILN_DEVICE=cuda")
	if _, failed := errors.AsType[*exec.ExitError](err); !failed || !strings.Contains(out, "kiln_nogpu") {
		t.Errorf("asking for a GPU gave %v: %s", err, out)
	}
	// The compiler dumps only what it is about to run.
	_, err = run("KILN_DUMP=/")
	if dumped, _ := filepath.Glob(filepath.Join(root, "*.code.*")); err != nil || len(dumped) == 0 {
		t.Errorf("the program made no vector code: %v", err)
	}
}
