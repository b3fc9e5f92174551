package compat

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gokiln/kiln"
	"github.com/gokiln/kiln/ir"
	"github.com/gokiln/kiln/jit"
	"github.com/gokiln/kiln/kilntest"
)

func stored(t *testing.T, name string) []byte {
	text, err := os.ReadFile(filepath.Join("testdata", "format1", name))
	if err != nil {
		t.Fatal(err)
	}
	return text
}

func storedKernel(t *testing.T, name string) *ir.Kernel {
	kernels, err := ir.Parse(name, stored(t, name))
	if err != nil {
		t.Fatal(err)
	}
	return kernels[0]
}

func TestStoredIRRuns(t *testing.T) {
	saxpy, errSaxpy := jit.Compile(storedKernel(t, "Saxpy.kir"))
	reverse, errReverse := jit.Compile(storedKernel(t, "Reverse.kir"))
	if errSaxpy != nil || errReverse != nil {
		t.Fatal(errSaxpy, errReverse)
	}
	kilntest.Run(t, func(t *testing.T, dev *kiln.Device) {
		x, y := kilntest.Upload(t, dev, []float32{1, 2, 3}), kilntest.Upload(t, dev, []float32{10, 20, 30})
		kilntest.Must(t, saxpy.Launch(dev, []int{3}, 2.0, x, y))
		kilntest.Equal(t, kilntest.Download(t, y), []float32{12, 24, 36})

		row := kilntest.Upload(t, dev, (&[128]int32{1: 5, 64: 7})[:])
		kilntest.Must(t, reverse.Launch(dev, []int{2}, row))
		kilntest.Equal(t, kilntest.Download(t, row), (&[128]int32{62: 5, 127: 7})[:])
	})
}

func TestStoredIRLosesNothing(t *testing.T) {
	for _, name := range []string{"Saxpy.kir", "Reverse.kir", "Count.kir", "Square.kir"} {
		if got := storedKernel(t, name).String(); got != string(stored(t, name)) {
			t.Errorf("%s reads back as\n%s", name, got)
		}
	}
}

// The samples use only some operations, so the names of all are stored too, in the order of their numbers.
func TestOperationsKeepTheirNames(t *testing.T) {
	for i, name := range strings.Fields(string(stored(t, "operations.txt"))) {
		if op := ir.OpIndex + ir.Op(i); op.String() != name {
			t.Errorf("operation %d was %s, and is %s", op, name, op)
		}
	}
}
