// Package target compiles a kernel for each of the targets that Kiln's drivers load.
package target

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/gokiln/kiln/internal/abi"
	"github.com/gokiln/kiln/internal/backend/ptx"
	writer "github.com/gokiln/kiln/internal/backend/spirv"
	"github.com/gokiln/kiln/ir"
)

var backEnds = map[string]func(*ir.Kernel) ([]*abi.Program, error){
	abi.TargetSPIRV: writer.Variants,
	abi.TargetPTX:   ptx.Variants,
}

// Names lists the targets, in alphabetical order.
func Names() []string { return slices.Sorted(maps.Keys(backEnds)) }

// Programs compiles a kernel, which it does not change. The best variant comes first,
// and the last requires only what the kernel cannot do without.
func Programs(k *ir.Kernel, name string) ([]*abi.Program, error) {
	compile := backEnds[name]
	if compile == nil {
		return nil, fmt.Errorf("unknown target %q: the targets are %s", name, strings.Join(Names(), " and "))
	}
	programs, err := compile(k)
	for i := 0; i < len(programs) && err == nil; i++ {
		err = Dump(k.Name, name, i, programs[i].Code)
	}
	return programs, err
}
