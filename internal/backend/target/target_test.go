package target_test

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gokiln/kiln/internal/abi"
	"github.com/gokiln/kiln/internal/backend/target"
	"github.com/gokiln/kiln/internal/test/judge"
	"github.com/gokiln/kiln/internal/test/models"
	"github.com/gokiln/kiln/internal/test/samples"
	"github.com/gokiln/kiln/ir"
)

func compile(t *testing.T, k *ir.Kernel, name string) []*abi.Program {
	t.Helper()
	if err := ir.Verify(k); err != nil {
		t.Fatal(err)
	}
	programs, err := models.Programs(k, name)
	if err != nil {
		t.Fatal(err)
	}
	return programs
}

// accept gives every variant to the target's judge.
func accept(t *testing.T, k *ir.Kernel, name string) {
	t.Helper()
	for _, p := range compile(t, k, name) {
		path := filepath.Join(t.TempDir(), "code")
		if err := os.WriteFile(path, p.Code, 0o666); err != nil {
			t.Fatal(err)
		}
		calls := [][]string{{"spirv-val", "--target-env", "vulkan1.2"}}
		if name == abi.TargetPTX {
			calls = nil
			for _, arch := range models.Architectures(p) {
				calls = append(calls, []string{"ptxas", "-arch=" + arch, "-o", path + ".cubin"})
			}
		}
		for _, call := range calls {
			if out, err := exec.Command(judge.Tool(t, call[0]), append(call[1:], path)...).CombinedOutput(); err != nil || len(out) > 0 {
				t.Fatalf("%v, requiring %v: %v\n%.1000s", call, p.Requires, err, out)
			}
		}
	}
}

func TestJudgesAcceptSamples(t *testing.T) {
	for _, name := range models.Targets {
		for _, s := range samples.All() {
			t.Run(name+"/"+s.Kernel.Name, func(t *testing.T) { accept(t, s.Kernel, name) })
		}
	}
}

// inexact applies the operators whose results the samples cannot pin down.
func inexact(fastMath bool, types ...ir.Type) *ir.Kernel {
	b := ir.NewElementKernel("inexact", 1)
	b.Kernel.FastMath = fastMath
	for _, t := range types {
		m := b.Output(t.String(), t)
		x := b.Load(m, b.Index(0))
		y := b.Op(ir.OpFMA, x, x, b.Op(ir.OpMaybeFMA, x, x, x))
		for _, op := range []ir.Op{ir.OpRecip, ir.OpSqrt, ir.OpRsqrt, ir.OpExp, ir.OpExp2, ir.OpLog, ir.OpLog2, ir.OpSin, ir.OpCos, ir.OpTanh} {
			y = b.Op(op, y)
		}
		for _, op := range []ir.Op{ir.OpAdd, ir.OpDiv, ir.OpRem, ir.OpPow, ir.OpMin, ir.OpMax} {
			y = b.Op(op, y, x)
		}
		b.Store(m, b.Index(0), y)
	}
	b.Return()
	return b.Kernel
}

func TestJudgesAcceptInexactOperators(t *testing.T) {
	for _, name := range models.Targets {
		accept(t, inexact(false, ir.F32, ir.F64), name)
		accept(t, inexact(true, ir.F16, ir.F32), name)
	}
}

func TestNamesFromUsersStayText(t *testing.T) {
	for _, kernel := range []string{"add", "WARP_SZ", "A7", "_", "Größe[float32]", "9\x00\"\n}"} {
		b := ir.NewGroupKernel(kernel, 1, 1, 1)
		b.Pos = &ir.Pos{File: "a\\\"\n\x00é\xff.go", Line: 3}
		m := b.Shared(kernel, ir.U32, 2)
		b.Store(b.Output(kernel, ir.U32), b.Local(0), b.Atomic(ir.OpAtomicAdd, m, b.Group(0), b.Group(1)))
		b.Return()
		for _, name := range models.Targets {
			accept(t, b.Kernel, name)
		}
	}
}

func TestOutputIsRepeatable(t *testing.T) {
	for _, name := range models.Targets {
		k := inexact(false, ir.F16, ir.F32)
		before := k.String()
		same := func(a, b *abi.Program) bool { return bytes.Equal(a.Code, b.Code) }
		if !slices.EqualFunc(compile(t, k, name), compile(t, k, name), same) || k.String() != before {
			t.Errorf("%s: compiling twice gave other code, or changed the kernel", name)
		}
	}
}

func TestUnknownTarget(t *testing.T) {
	if _, err := target.Compile(inexact(false), abi.Target{Name: "wasm"}); err == nil || !strings.Contains(err.Error(), `unknown target "wasm"`) {
		t.Errorf("got %v", err)
	}
}
