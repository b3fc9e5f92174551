package cpu_test

import (
	"errors"
	"flag"
	"fmt"
	"strings"
	"testing"

	"github.com/gokiln/kiln/internal/abi"
	"github.com/gokiln/kiln/internal/compiler/interp"
	"github.com/gokiln/kiln/internal/runtime/machine"
	"github.com/gokiln/kiln/internal/test/cpurun"
	"github.com/gokiln/kiln/internal/test/irtrial"
	"github.com/gokiln/kiln/internal/test/samples"
	"github.com/gokiln/kiln/ir"
)

var (
	seeds     = flag.Uint64("seeds", 150, "how many random kernels to try")
	firstSeed = flag.Uint64("seed", 0, "the first random kernel")
)

// eachSet runs a test for each instruction set that this processor has.
func eachSet(t *testing.T, test func(t *testing.T, set abi.InstructionSet)) {
	if err := machine.Usable(); err != nil {
		t.Skip(err)
	}
	for _, set := range machine.Sets() {
		t.Run(string(set), func(t *testing.T) { test(t, set) })
	}
}

func run(k *cpurun.Kernel, l interp.Launch, guardBefore bool) (irtrial.Outcome, error) {
	var out strings.Builder
	l = irtrial.Fresh(l)
	l.Output = &out
	err := k.Run(l, guardBefore)
	fault, faulted := errors.AsType[*abi.Fault](err)
	if faulted {
		err = nil
	}
	return irtrial.Outcome{Args: l.Args, Output: out.String(), Fault: fault}, err
}

// agree compares machine code with the interpreter, with guard pages on either side.
func agree(source *ir.Kernel, options abi.MachineOptions, launches ...interp.Launch) error {
	k := &cpurun.Kernel{Source: source, Options: options}
	for i, l := range launches {
		l.Lanes = options.Lanes
		want, err := irtrial.Run(source, l)
		if err != nil {
			return err
		}
		for _, before := range []bool{false, true} {
			got, err := run(k, l, before)
			if err == nil {
				err = got.Differs(want, false)
			}
			if err != nil {
				return fmt.Errorf("launch %d of %v, with %+v: %w", i, l.Extent, options, err)
			}
		}
	}
	return nil
}

func TestSamples(t *testing.T) {
	eachSet(t, func(t *testing.T, set abi.InstructionSet) {
		for _, s := range samples.All() {
			options := []abi.MachineOptions{{Lanes: 32}}
			if s.Kernel.Rank == 0 {
				options = append(options, abi.MachineOptions{Lanes: 1}, abi.MachineOptions{Lanes: 4, AnySize: true}, abi.MachineOptions{Lanes: 64, Confine: true})
			}
			for _, o := range options {
				t.Run(fmt.Sprint(s.Kernel.Name, "/", o.Lanes), func(t *testing.T) {
					o.Set = set
					got, err := run(&cpurun.Kernel{Source: s.Kernel, Options: o}, interp.Launch{Extent: s.Extent, Args: s.Args}, false)
					if err != nil {
						t.Fatal(err)
					}
					var buffers [][]byte
					for _, arg := range got.Args {
						buffers = append(buffers, arg.Bytes)
					}
					if err := s.Check(o.Lanes, buffers, got.Fault); err != nil {
						t.Error(err)
					}
				})
			}
		}
	})
}

func TestRandomKernels(t *testing.T) {
	eachSet(t, func(t *testing.T, set abi.InstructionSet) {
		for seed := *firstSeed; seed < *firstSeed+*seeds; seed++ {
			k, launches := irtrial.Random(seed)
			options := abi.MachineOptions{Set: set, Lanes: 32 >> (seed % 4), AnySize: seed%5 == 0, Confine: seed%7 == 0}
			if err := agree(k, options, launches...); err != nil {
				t.Errorf("seed %d: %v", seed, err)
			}
		}
	})
}

// TestEachIndexRunsOnce covers the ways in which a launch is cut into calls and gangs.
func TestEachIndexRunsOnce(t *testing.T) {
	b := ir.NewElementKernel("count", 3)
	counts, rounds := b.Output("counts", ir.U32), b.Scalar("rounds", ir.I64)
	at := b.MulAdd(b.MulAdd(b.Index(2), b.Extent(1), b.Index(1)), b.Extent(0), b.Index(0))
	b.For(b.Int(ir.I64, 0), rounds, func(*ir.Value) { b.Store(counts, at, b.Add(b.Load(counts, at), b.Int(ir.U32, 1))) })
	k, err := b.Finish()
	if err != nil {
		t.Fatal(err)
	}
	var launches []interp.Launch
	for _, e := range [][3]int{{1, 1, 1}, {3, 5, 3}, {65, 1, 3}, {300, 3, 3}, {2200, 3, 2}} {
		launches = append(launches, interp.Launch{Extent: e, Args: []interp.Arg{irtrial.Ramp(e[0] * e[1] * e[2]), irtrial.Int(2)}})
	}
	eachSet(t, func(t *testing.T, set abi.InstructionSet) {
		for _, oneLane := range []bool{false, true} {
			if err := agree(k, abi.MachineOptions{Set: set, OneLane: oneLane}, launches...); err != nil {
				t.Error(err)
			}
		}
	})
}
