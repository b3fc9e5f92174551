// Package opt is the optimiser. Its passes keep what a kernel writes and prints, and which fault
// each thread meets first. They may change what a launch that faults leaves in its buffers.
package opt

import (
	"github.com/gokiln/kiln/internal/compiler/edit"
	"github.com/gokiln/kiln/ir"
)

// simplifying is one round of simplification. Each pass makes work for the others: a promoted
// pointer gives constant positions, and a threaded flag gives dead results.
var simplifying = []Pass{{"promote", promote}, {"copies", removeCopies}, {"fold", fold}, {"dead", edit.RemoveDead}, {"reshape", reshape}}

// Folding is the part of a round that code without flags needs.
var Folding = []Pass{{"promote", promote}, {"fold", fold}, {"dead", edit.RemoveDead}}

// Tidying turns variables into values and drops dead code. Unlike folding, it brings in no operation
// that the kernel did not have, if each variable is used with one type.
var Tidying = []Pass{{"promote", promote}, {"dead", edit.RemoveDead}}

// maxRounds keeps the time in proportion to the kernel.
const maxRounds = 10

// Simplify turns a valid kernel's variables into values, folds what it can, and drops dead code.
func Simplify(k *ir.Kernel) error {
	p := NewPipeline(k, "")
	p.Simplify()
	return p.Err()
}

// Simplify does what the function of that name does.
func (p *Pipeline) Simplify() {
	before := measure(p.kernel)
	for range maxRounds {
		if before.branches == 0 {
			p.Run(Folding...)
		} else {
			p.Run(simplifying...)
		}
		after := measure(p.kernel)
		if after == before || after.branches+after.variables == 0 {
			return
		}
		before = after
	}
}

// A measurement changes with nearly any change to a kernel.
type measurement struct{ instructions, operands, branches, variables int }

func measure(k *ir.Kernel) (m measurement) {
	for v := range k.Body.All() {
		m.instructions++
		m.branches += len(v.Blocks)
		for _, arg := range v.Args {
			m.operands += arg.ID
		}
	}
	for _, array := range k.Arrays {
		if array.Space == ir.Private {
			m.variables++
		}
	}
	return m
}
