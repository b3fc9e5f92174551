package cpu_test

import (
	"testing"

	"github.com/gokiln/kiln/internal/abi"
	"github.com/gokiln/kiln/internal/backend/cpu"
	"github.com/gokiln/kiln/internal/test/codejudge"
)

// TestListings compiles for each instruction set on any host, and has LLVM judge the instructions that are in no table.
func TestListings(t *testing.T) {
	for _, set := range []abi.InstructionSet{abi.AVX2, abi.AVX512, abi.Neon} {
		for seed := range uint64(3) {
			k, _, err := randomPattern(seed)
			if err != nil {
				t.Fatal(err)
			}
			p, listing, err := cpu.Assembly(k, abi.MachineOptions{Set: set, Lanes: 32})
			if err != nil {
				t.Fatal(err)
			}
			codejudge.Check(t, map[bool]string{false: "x86_64", true: "aarch64"}[set == abi.Neon], p.Code, listing)
		}
	}
}
