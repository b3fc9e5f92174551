package frontend_test

import (
	"slices"
	"testing"

	"github.com/gokiln/kiln/internal/compiler/interp"
	"github.com/gokiln/kiln/ir"
)

func TestTheTextOfAnErrorWithoutOperandsNeedsNoHeap(t *testing.T) {
	p := loadRunning(t, `//kiln:kernel
func K(i int, text *[37]byte) {
	defer func() { copy(text[:], recover().(error).Error()) }()
	text[0] = byte(1 / i)
}`)
	if len(p.Errors) > 0 {
		t.Fatal(p.Errors)
	}
	k, text := p.Kernels[0].Instances[0].IR, make([]byte, 37)
	err := interp.Run(k, interp.Launch{Extent: [3]int{1, 1, 1}, Args: []interp.Arg{{Bytes: text}}})
	if err != nil || string(text) != "runtime error: integer divide by zero" {
		t.Errorf("got %q and %v", text, err)
	}
	if slices.ContainsFunc(k.Arrays, func(m *ir.Memory) bool { return m.Name == "heap" }) {
		t.Error("the kernel has a heap")
	}
}
