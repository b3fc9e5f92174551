package randkernel

import (
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/gokiln/kiln/internal/test/judge"
	"github.com/gokiln/kiln/internal/test/kerneltest"
	"github.com/gokiln/kiln/internal/test/kerneltest/trial"
	"github.com/gokiln/kiln/internal/test/metalrun"
	"github.com/gokiln/kiln/ir"
)

var quickBatch = sync.OnceValues(func() ([]Kernel, error) { return Build(Generate(1, 200)) })

// firstFailure tries every nth kernel of the quick batch.
func firstFailure(t *testing.T, nth int, executors ...kerneltest.Executor) *Failure {
	kernels, err := quickBatch()
	if err != nil {
		t.Fatal(err)
	}
	var tally Tally
	for i := 0; i < len(kernels); i += nth {
		if f := tally.Try(&kernels[i], executors); f != nil {
			return f
		}
	}
	if nth == 1 && tally.Refused == 0 {
		t.Error("no kernel had to be refused")
	}
	t.Logf("%d kernels, of which %d fault: %v", tally.Kernels, tally.Faulting, tally.Agreed)
	if tally.Faulting == 0 || tally.Faulting > tally.Kernels/3 {
		t.Errorf("%d of %d kernels fault, so faults or results go untested", tally.Faulting, tally.Kernels)
	}
	return nil
}

func TestQuickRun(t *testing.T) {
	devices, closeAll, err := kerneltest.Devices()
	if err != nil {
		t.Fatal(err)
	}
	defer closeAll()
	f := firstFailure(t, 1, append(Stages(), kerneltest.MachineCode(32)...)...)
	if f == nil && len(devices) > 0 {
		f = firstFailure(t, 4, devices...) // a driver takes ten times as long to compile
	}
	if f != nil {
		t.Fatalf("%v\nto shrink it: go run ./internal/test/randkernel/randrun -n 1 -seed %d", f, f.Seed)
	}
}

func TestQuickRunOnMetal(t *testing.T) {
	if err := metalrun.Available(); err != nil {
		judge.Missing(t, err.Error())
	}
	kernels, err := quickBatch()
	if err != nil {
		t.Fatal(err)
	}
	var m kerneltest.Metal
	defer m.Close()
	kernels = kernels[:60]
	if err := PrepareMetal(&m, kernels); err != nil {
		t.Fatal(err)
	}
	var tally Tally
	for _, k := range kernels {
		if f := tally.Try(&k, []kerneltest.Executor{m.Executor()}); f != nil {
			t.Fatalf("%v\nto shrink it: go run ./internal/test/randkernel/randrun -metal -n 1 -seed %d", f, f.Seed)
		}
	}
	if ran := tally.Agreed["metal"]; ran+tally.Refused < len(kernels) {
		t.Errorf("only %d of %d kernels ran", ran, len(kernels))
	}
}

// planted is lowering behind one more pass, which rewrites each instruction.
func planted(rewrite func(*ir.Kernel, *ir.Value)) kerneltest.Executor {
	e := kerneltest.Lowered(8)
	run := e.Run
	e.Run = func(k *ir.Kernel, l *trial.Launch) (*trial.Outcome, error) {
		k = k.Clone()
		for v := range k.Body.All() {
			rewrite(k, v)
		}
		return run(k, l)
	}
	return e
}

func divisionAsShift(k *ir.Kernel, v *ir.Value) {
	if v.Op == ir.OpDiv && v.Type.IsSigned() && v.Args[1] == k.Const(v.Type, 2) {
		v.Op, v.Args[1] = ir.OpShr, k.Const(v.Type, 1)
	}
}

func TestPlantedBugsAreCaught(t *testing.T) {
	for name, bug := range map[string]func(*ir.Kernel, *ir.Value){
		"signed division becomes a shift": divisionAsShift,
		"index checks are dropped": func(k *ir.Kernel, v *ir.Value) {
			if v.Op == ir.OpCheck && strings.HasPrefix(v.Text, "index") {
				v.Args[0] = k.Const(ir.Bool, 1)
			}
		},
		"a float's <= becomes <": func(_ *ir.Kernel, v *ir.Value) {
			if v.Op == ir.OpLe && v.Args[0].Type.IsFloat() {
				v.Op = ir.OpLt
			}
		},
		"an atomic maximum becomes a swap": func(_ *ir.Kernel, v *ir.Value) {
			if v.Op == ir.OpAtomicMax {
				v.Op = ir.OpAtomicSwap
			}
		},
	} {
		if firstFailure(t, 1, planted(bug)) == nil {
			t.Errorf("the quick run misses that %s", name)
		}
	}
}

func TestAFailureIsPinnedAndShrunk(t *testing.T) {
	if testing.Short() {
		t.Skip("shrinking runs both compilers many times")
	}
	f := firstFailure(t, 1, Stages()[0], planted(divisionAsShift))
	if f == nil || !strings.Contains(f.Error(), "lowering is at fault") {
		t.Fatalf("the failure is %v", f)
	}
	p, _, err := Shrink(f)
	if err != nil {
		t.Fatal(err)
	}
	source := p.Source("")
	t.Log(source)
	if strings.Count(source, "\n") > 20 || !strings.Contains(source, " / ") {
		t.Errorf("seed %d shrinks to:\n%s", f.Seed, source)
	}
}

func TestASavedBatchReplays(t *testing.T) {
	kernels, err := quickBatch()
	path := filepath.Join(t.TempDir(), "saved.batch")
	if err == nil {
		err = Save(path, kernels[:20])
	}
	if err == nil {
		kernels, err = Load(path)
	}
	var tally Tally
	for _, k := range kernels {
		tally.Try(&k, Stages()[:1])
	}
	if err != nil || tally.Agreed["interpreter"]+tally.Refused != 20 {
		t.Errorf("%v agreed: %v", tally.Agreed, err)
	}
}

func TestProgramsAreValidAndRepeatable(t *testing.T) {
	imports, err := loadImports()
	if err != nil {
		t.Fatal(err)
	}
	again := Generate(1000, 150)
	for i, p := range Generate(1000, 150) {
		if err := imports.check(p); err != nil {
			t.Errorf("seed %d: %v", p.Seed, err)
		}
		if p.File("") != again[i].File("") {
			t.Errorf("seed %d gives two programs", p.Seed)
		}
	}
}
