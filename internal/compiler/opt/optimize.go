package opt

import (
	"github.com/gokiln/kiln/internal/compiler/edit"
	"github.com/gokiln/kiln/ir"
)

// Options says what the optimiser must allow for.
type Options struct {
	OneVersion bool // the kernel must not be copied whole
	MayOverlap bool // whatever buffers' addresses say
}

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
	Options
	Variants
	room    int                 // instructions that copies of loops may still add
	fitting map[*ir.Value]width // instructions whose operands a guard keeps within 32 bits
	assumed map[*ir.Value]span  // the ranges of guards' stand-ins
	carried map[*ir.Value]span  // the ranges of carried values, by induction
	inRange map[*ir.Value]bool  // loads that a guard keeps within their buffers, whatever the checks before them find
}

// Copies of loops may add this many instructions by unrolling, and again this many after that.
// The time that a device's compiler takes grows faster than the code.
const (
	unrollRoom = 12000
	copyRoom   = 3000
)

// afford reports whether the kernel may grow by so many instructions, and counts them if so.
func (o *optimizer) afford(size int) bool {
	if size > o.room {
		return false
	}
	o.room -= size
	return true
}

// unrollRounds is how often unrolling is tried: each round can make the bounds of more loops known.
const unrollRounds = 4

// Optimize makes a simplified kernel fast.
func (p *Pipeline) Optimize(options Options) Variants {
	o := &optimizer{Options: options, Variants: Variants{Fallbacks: map[*ir.Block]bool{}},
		fitting: map[*ir.Value]width{}, assumed: map[*ir.Value]span{}, inRange: map[*ir.Value]bool{}}
	loops := func() bool { return p.err == nil && new(edit.Contents).Of(p.kernel.Body.Values...).Has(edit.Loops) }
	o.room = unrollRoom
	for round := 0; round < unrollRounds && loops(); round++ {
		before := measure(p.kernel)
		p.Run(Pass{"hoist", hoist}, Pass{"unroll", o.unroll}, Pass{"rebase", rebase})
		if round > 0 && measure(p.kernel) == before {
			break
		}
		p.Simplify()
	}
	o.room = copyRoom
	// Nothing may fold from here to narrow: what the guards establish is noted beside the instructions.
	if p.Run(Pass{"atomics", relaxAtomics}); !options.OneVersion {
		p.Run(Pass{"version", o.versionKernel})
	}
	if loops() {
		p.Run(Pass{"loops", o.versionLoops}, Pass{"clip", o.clip}, Pass{"stretch", o.stretch})
	}
	p.Run(Pass{"induct", o.induct}, Pass{"narrow", o.narrow}, Pass{"fold", fold}, Pass{"dead", edit.RemoveDead}, Pass{"lift", o.liftIndices})
	if loops() {
		p.Run(Pass{"hoist", hoist}, Pass{"stores", dropOverwritten}, Pass{"wrapping", markWrapping})
	}
	p.Run(Pass{"divide", divide}, Pass{"vectorize", vectorize})
	return o.Variants
}

// beforeLoops lets visit build code ahead of each loop outside the fallbacks, inner loops first.
func (o *optimizer) beforeLoops(k *ir.Kernel, block *ir.Block, visit func(b *ir.Builder, loop *ir.Value)) {
	if o.Fallbacks[block] {
		return
	}
	b := &ir.Builder{Kernel: k, Block: block}
	for _, v := range edit.Take(block) {
		for _, inner := range v.Blocks {
			o.beforeLoops(k, inner, visit)
		}
		if v.Op == ir.OpLoop {
			b.Pos = v.Pos
			visit(b, v)
		}
		edit.Append(b, v)
	}
}
