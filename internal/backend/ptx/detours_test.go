package ptx

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/gokiln/kiln/internal/abi"
	"github.com/gokiln/kiln/internal/test/judge"
	"github.com/gokiln/kiln/ir"
)

// machineCode returns the listing of what NVIDIA's assembler makes of a program, for Hopper.
func machineCode(t *testing.T, p *abi.Program) string {
	source, binary := filepath.Join(t.TempDir(), "k.ptx"), filepath.Join(t.TempDir(), "k.cubin")
	if err := os.WriteFile(source, p.Code, 0o666); err != nil {
		t.Fatal(err)
	}
	if out, err := exec.Command(judge.Tool(t, "ptxas"), "-arch=sm_90", "-o", binary, source).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	listing, err := exec.Command(judge.Tool(t, "nvdisasm"), "-c", binary).Output()
	if err != nil {
		t.Fatal(err)
	}
	return string(listing)
}

// A formula computes a result from x, which is half of a 64-bit integer, and y.
type formula func(b *ir.Builder, x, y *ir.Value) *ir.Value

func (f formula) machineCode(t *testing.T) string {
	b := ir.NewElementKernel("k", 1)
	long, out, i := b.Input("long", ir.I64), b.Output("out", ir.I32), b.Index(0)
	whole := b.Load(long, i)
	b.Store(b.Output("copy", ir.I64), i, whole)
	b.Store(out, i, f(b, b.Convert(ir.I32, whole), b.Load(out, i)))
	return machineCode(t, compiled(t, b))
}

func TestTheAssemblerShiftsAfterItNegates(t *testing.T) {
	negatesLast := regexp.MustCompile(`LEA\.HI\S* U?R\d+, -.*`)
	for name, negate := range map[string]formula{
		"negation":   func(b *ir.Builder, x, _ *ir.Value) *ir.Value { return b.Op(ir.OpNeg, x) },
		"product":    func(b *ir.Builder, x, _ *ir.Value) *ir.Value { return b.Mul(x, b.Int(ir.I32, -1)) },
		"difference": func(b *ir.Builder, x, y *ir.Value) *ir.Value { return b.Sub(y, b.Add(x, y)) },
	} {
		shifted := formula(func(b *ir.Builder, x, y *ir.Value) *ir.Value {
			return b.Add(b.Op(ir.OpShr, negate(b, x, y), b.Int(ir.I32, 11)), y)
		})
		if wrong := negatesLast.FindString(shifted.machineCode(t)); wrong != "" {
			t.Errorf("%s: the machine code has %s", name, wrong)
		}
	}
}

func TestTheAssemblerComparesAClampItself(t *testing.T) {
	setsPredicate := regexp.MustCompile(`MNMX\S* R\w+, P.*`)
	for name, notNegative := range map[string]formula{
		"max": func(b *ir.Builder, x, zero *ir.Value) *ir.Value { return b.Op(ir.OpMax, x, zero) },
		"if":  func(b *ir.Builder, x, zero *ir.Value) *ir.Value { return b.Select(b.Lt(x, zero), zero, x) },
	} {
		compared := formula(func(b *ir.Builder, x, y *ir.Value) *ir.Value {
			clamp := notNegative(b, b.Op(ir.OpMin, x, y), b.Int(ir.I32, 0))
			return b.Select(b.Op(ir.OpEq, clamp, x), y, b.Int(ir.I32, 99))
		})
		if wrong := setsPredicate.FindString(compared.machineCode(t)); wrong != "" {
			t.Errorf("%s: the machine code has %s", name, wrong)
		}
	}
}

func TestTheAssemblerKeepsAShiftBy31(t *testing.T) {
	twice := formula(func(b *ir.Builder, x, y *ir.Value) *ir.Value {
		n, kept := b.Scalar("n", ir.I64), b.Output("kept", ir.I32)
		for i, condition := range []*ir.Value{x, y} {
			b.If(b.Lt(condition, b.Int(ir.I32, 7)), func() {
				field := b.Op(ir.OpShr, b.Op(ir.OpShl, n, b.Int(ir.I64, 31)), b.Int(ir.I64, 61))
				b.Store(kept, b.Int(ir.I64, int64(i)), b.Mul(b.Add(b.Convert(ir.I32, field), condition), b.Int(ir.I32, 12345)))
			}, nil)
		}
		return x
	})
	if wrong := regexp.MustCompile(`IMAD\S* U?R\d+, \S+ -?0x80000000.*`).FindString(twice.machineCode(t)); wrong != "" {
		t.Errorf("the machine code has %s", wrong)
	}
}
