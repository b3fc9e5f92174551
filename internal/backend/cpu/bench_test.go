package cpu_test

import (
	"testing"

	"github.com/gokiln/kiln/internal/abi"
	"github.com/gokiln/kiln/internal/backend/cpu"
	"github.com/gokiln/kiln/internal/test/irtrial"
)

// BenchmarkCompile times the whole way from IR to machine code, over random kernels of some hundred instructions.
func BenchmarkCompile(b *testing.B) {
	for set := range cpu.Host {
		b.Run(string(set), func(b *testing.B) {
			for seed := uint64(0); b.Loop(); seed++ {
				k, _ := irtrial.Random(seed % 64)
				if _, err := cpu.Compile(k, abi.MachineOptions{Set: set, Lanes: 32}); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
