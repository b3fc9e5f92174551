// Package opt is the optimiser. Its passes keep what a kernel writes and prints, and which fault
// each thread meets first. They may change what a launch that faults leaves in its buffers.
package opt

import "github.com/gokiln/kiln/ir"

// Simplifying turns variables into values.
var Simplifying = []Pass{
	{"promote", promote},
}

// Simplify runs the passes of [Simplifying] on a valid kernel.
func Simplify(k *ir.Kernel) {
	for _, pass := range Simplifying {
		pass.Run(k)
	}
}
