// Package cpu compiles a kernel to vector code for a processor.
//
// Package spmd maps the kernel to lanes, package mir allocates registers, and packages amd64 and
// arm64 select and encode instructions.
package cpu

import (
	"fmt"
	"strings"

	"github.com/gokiln/kiln/internal/abi"
	"github.com/gokiln/kiln/internal/backend/cpu/mir"
	"github.com/gokiln/kiln/internal/backend/cpu/spmd"
	"github.com/gokiln/kiln/internal/compiler/lower"
	"github.com/gokiln/kiln/ir"
)

// A Target is all that differs among instruction sets.
type Target interface {
	Machine() *mir.Machine
	Selector(*mir.Func) mir.Selector
	Assemble(f *mir.Func, listing *strings.Builder) *mir.Code
}

// Compile compiles a verified kernel, which it does not change, for one of the instruction sets of [Host].
func Compile(k *ir.Kernel, options abi.MachineOptions) (*abi.MachineProgram, error) {
	p, _, err := compile(Host[options.Set], k, options, nil)
	return p, err
}

// Assembly returns the code that Compile makes for any target, as LLVM's assembler reads it.
func Assembly(t Target, k *ir.Kernel, options abi.MachineOptions) (*abi.MachineProgram, string, error) {
	var listing strings.Builder
	p, _, err := compile(t, k, options, &listing)
	return p, listing.String(), err
}

// Explain says what Compile makes of a kernel.
func Explain(t Target, k *ir.Kernel, options abi.MachineOptions) (*spmd.Report, error) {
	_, report, err := compile(t, k, options, nil)
	return report, err
}

func compile(t Target, k *ir.Kernel, options abi.MachineOptions, listing *strings.Builder) (*abi.MachineProgram, *spmd.Report, error) {
	if t == nil {
		return nil, nil, fmt.Errorf("this program makes no code for the instruction set %q", options.Set)
	}
	m := t.Machine()
	f := mir.NewFunc(m, abi.FrameHeader)
	sel := t.Selector(f)
	native := func(_ *ir.Kernel, v *ir.Value) bool { return spmd.IsNative(v, sel.Abilities()) }
	lowered, err := lower.CPU(k, lower.Target{Name: string(options.Set), Native: native}, options)
	if err != nil {
		return nil, nil, err
	}
	p, report, err := spmd.Emit(f, m, sel, lowered, options)
	if err != nil {
		return nil, nil, err
	}
	t.Assemble(f, listing).Fill(p)
	p.FrameSize, p.Constants = f.Frame()
	return p, report, nil
}
