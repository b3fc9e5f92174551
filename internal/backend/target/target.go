// Package target compiles a kernel for the device that is about to run it.
// Generated launchers and package jit both come this way.
package target

import (
	"fmt"
	"os"

	"github.com/gokiln/kiln/internal/abi"
	"github.com/gokiln/kiln/internal/backend/cpu"
	"github.com/gokiln/kiln/internal/backend/ptx"
	writer "github.com/gokiln/kiln/internal/backend/spirv"
	"github.com/gokiln/kiln/ir"
)

// gpus has the back end of each kind of GPU that Kiln's drivers open.
var gpus = map[string]func(*ir.Kernel, abi.Target) (*abi.Program, error){
	abi.TargetSPIRV: writer.ForDevice,
	abi.TargetPTX:   ptx.ForDevice,
}

// Compile compiles a verified kernel, which it does not change.
func Compile(k *ir.Kernel, device abi.Target) (*abi.Program, error) {
	if device.Name == abi.TargetCPU {
		return forCPU(k, device.Machine)
	}
	backEnd := gpus[device.Name]
	if backEnd == nil {
		return nil, fmt.Errorf("unknown target %q", device.Name)
	}
	p, err := backEnd(k, device)
	if err != nil {
		return nil, err
	}
	return p, Dump(k.Name, device.Name, p.Code)
}

func forCPU(k *ir.Kernel, options abi.MachineOptions) (p *abi.Program, err error) {
	p = &abi.Program{Target: abi.TargetCPU}
	if os.Getenv("KILN_DUMP") == "" {
		p.Machine, err = cpu.Compile(k, options)
		return p, err
	}
	var listing string
	p.Machine, listing, err = cpu.Assembly(k, options)
	if err != nil {
		return nil, err
	}
	return p, Dump(k.Name, string(options.Set), []byte(listing))
}
