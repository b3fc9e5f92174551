package kerneltest

import (
	"flag"
	"testing"

	"github.com/gokiln/kiln/internal/test/judge"
	"github.com/gokiln/kiln/internal/test/metalrun"
	"github.com/gokiln/kiln/ir"
	"github.com/gokiln/kiln/metal"
)

var (
	macOS    = flag.String("macos", "15", "the `release` that TestMetal compiles for")
	optimize = flag.Bool("optimize", false, "have TestMetal run LLVM's optimiser on the libraries")
)

func TestMetal(t *testing.T) {
	if err := metalrun.Available(); err != nil {
		judge.Missing(t, err.Error())
	}
	release, err := metal.ParseMacOS(*macOS)
	if err != nil {
		t.Fatal(err)
	}
	m := Metal{Options: metal.Options{MacOS: release}, Optimize: *optimize}
	defer m.Close()
	var all []*ir.Kernel
	for _, c := range cases() {
		all = append(all, kernelFor(t, &c))
	}
	if err := m.Prepare(all...); err != nil {
		t.Fatal(err)
	}
	tryAll(t, m.Executor(), false)
}
