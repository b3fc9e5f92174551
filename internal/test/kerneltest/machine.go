package kerneltest

import (
	"strings"

	"github.com/gokiln/kiln/internal/abi"
	"github.com/gokiln/kiln/internal/compiler/interp"
	"github.com/gokiln/kiln/internal/runtime/machine"
	"github.com/gokiln/kiln/internal/test/cpurun"
	"github.com/gokiln/kiln/internal/test/kerneltest/trial"
	"github.com/gokiln/kiln/ir"
)

// MachineCode returns an executor for each instruction set that this processor can run.
func MachineCode(lanes int) (executors []Executor) {
	if machine.Usable() != nil {
		return nil
	}
	for _, set := range machine.Sets() {
		executors = append(executors, Executor{string(set), "the CPU's back end", lanes, func(k *ir.Kernel, l *trial.Launch) (*trial.Outcome, error) {
			memory := trial.Aligned(l.Memory)
			var output strings.Builder
			code := cpurun.Kernel{Source: k, Options: abi.MachineOptions{Set: set, Lanes: lanes}}
			err := code.Run(interp.Launch{Extent: l.Extent, Args: bind(l, memory), Output: &output}, false)
			return withFault(&trial.Outcome{Memory: memory, Output: output.String()}, err)
		}})
	}
	return executors
}
