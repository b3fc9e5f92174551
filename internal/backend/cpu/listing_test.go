package cpu_test

import (
	"testing"

	"github.com/gokiln/kiln/internal/abi"
	"github.com/gokiln/kiln/internal/backend/cpu"
	"github.com/gokiln/kiln/internal/backend/cpu/amd64"
	"github.com/gokiln/kiln/internal/backend/cpu/arm64"
	"github.com/gokiln/kiln/internal/test/codejudge"
)

// TestListings compiles for each instruction set on any host, and has LLVM judge the instructions that are in no table.
func TestListings(t *testing.T) {
	for set, target := range map[abi.InstructionSet]cpu.Target{abi.AVX2: amd64.Target{}, abi.AVX512: amd64.Target{Wide: true}, abi.Neon: arm64.Target{}} {
		for seed := range uint64(3) {
			k, _, err := randomPattern(seed)
			if err != nil {
				t.Fatal(err)
			}
			p, listing, err := cpu.Assembly(target, k, abi.MachineOptions{Set: set, Lanes: 32})
			if err != nil {
				t.Fatal(err)
			}
			codejudge.Check(t, map[bool]string{false: "x86_64", true: "aarch64"}[set == abi.Neon], p.Code, listing)
		}
	}
}
