package opt

import (
	"github.com/gokiln/kiln/internal/opt/edit"
	"github.com/gokiln/kiln/ir"
)

// Variants names the arms of the conditionals that the optimiser has put round fast code.
// Later simplification may have dissolved any of them.
type Variants struct {
	// Fast is the whole kernel, for launches that pass a test at its start. The extents of an
	// element kernel are then below Small. It is nil if there is no such test.
	Fast      *ir.Block
	Fallbacks map[*ir.Block]bool // the code as it was written, for when a test fails
}

// An optimizer holds what one pass finds for another.
type optimizer struct {
	Variants
	fitting map[*ir.Value]width // instructions whose operands a guard keeps within 32 bits
	assumed map[*ir.Value]span  // the ranges of guards' stand-ins
	inRange map[*ir.Value]bool  // loads that a guard keeps within their buffers, whatever the checks before them find
}

// unrollRounds is how often unrolling is tried: each round can make the bounds of more loops known.
const unrollRounds = 4

// Optimize makes a simplified kernel fast.
func (p *Pipeline) Optimize() Variants {
	o := &optimizer{Variants{Fallbacks: map[*ir.Block]bool{}}, map[*ir.Value]width{}, map[*ir.Value]span{}, map[*ir.Value]bool{}}
	loops := func() bool { return p.err == nil && new(edit.Contents).Of(p.kernel.Body.Values...).Has(edit.Loops) }
	for round := 0; round < unrollRounds && loops(); round++ {
		before := measure(p.kernel)
		p.Run(Pass{"hoist", hoist}, Pass{"unroll", unroll}, Pass{"rebase", rebase})
		if round > 0 && measure(p.kernel) == before {
			break
		}
		p.Simplify()
	}
	// Nothing may fold from here to narrow: what the guards establish is noted beside the instructions.
	p.Run(Pass{"atomics", relaxAtomics}, Pass{"version", o.versionKernel})
	if loops() {
		p.Run(Pass{"loops", o.versionLoops}, Pass{"stretch", o.stretch})
	}
	p.Run(Pass{"narrow", o.narrow}, Pass{"fold", fold}, Pass{"dead", removeDead})
	if loops() {
		p.Run(Pass{"hoist", hoist})
	}
	p.Run(Pass{"divide", o.divide}, Pass{"vectorize", vectorize})
	return o.Variants
}
