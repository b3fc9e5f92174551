// Package target compiles a kernel for the device that is about to run it.
// Generated launchers and package jit both come this way.
package target

import (
	"fmt"
	"os"

	"github.com/gokiln/kiln/internal/abi"
	"github.com/gokiln/kiln/internal/backend/cpu"
	"github.com/gokiln/kiln/ir"
)

// A BackEnd compiles a verified kernel for a GPU.
type BackEnd func(*ir.Kernel, abi.Target) (*abi.Program, error)

// gpus has the back end of each kind of GPU that this program's drivers open.
var gpus = map[string]BackEnd{}

// Register adds a back end. Only init functions may call it.
func Register(target string, backEnd BackEnd) { gpus[target] = backEnd }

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
	p.Straight = isStraight(k)
	return p, Dump(k.Name, device.Name, p.Code)
}

// isStraight reports whether a kernel has no loop. Operations on tiles become loops, but short ones.
func isStraight(k *ir.Kernel) bool {
	for v := range k.Body.All() {
		if v.Op == ir.OpLoop {
			return false
		}
	}
	return true
}

func forCPU(k *ir.Kernel, options abi.MachineOptions) (p *abi.Program, err error) {
	p = &abi.Program{Target: abi.TargetCPU}
	if os.Getenv("KILN_DUMP") == "" {
		p.Machine, err = cpu.Compile(k, options)
		return p, err
	}
	var listing string
	p.Machine, listing, err = cpu.Assembly(cpu.Host[options.Set], k, options)
	if err != nil {
		return nil, err
	}
	return p, Dump(k.Name, string(options.Set), []byte(listing))
}
