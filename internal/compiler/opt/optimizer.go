package opt

import (
	"github.com/gokiln/kiln/internal/compiler/edit"
	"github.com/gokiln/kiln/ir"
)

// Options says what the optimiser must allow for.
type Options struct {
	MayOverlap   bool // whatever buffers' addresses say
	AnyAlignment bool // serves as well as another, so a guard need not ask for one
	SlowStrides  bool // make it worth keeping what a[i*k+c] loads through a whole loop
	SlowArrays   bool // cost far more in a thread's memory than in registers
	Fences       bool // make ordered atomic operations slow

	// What is known of all launches.
	Apart   bool                // no buffer that is written overlaps another
	Aligned map[*ir.Memory]bool // for any access
}

// Variants names the arms of the conditionals that the optimiser has put around fast code.
// Later simplification may have dissolved any of them.
type Variants struct {
	// Fast is the whole kernel, for launches that pass a test at its start. The extents of an
	// element kernel are then below Small. It is nil if there is no such test.
	Fast      *ir.Block
	Fallbacks map[*ir.Block]bool // the code as it was written, for when a test fails
}

// An Optimizer holds what one pass finds for another.
type Optimizer struct {
	Options
	Variants
	// Selected says that SelectArrays has left arrays to promote.
	Selected bool
	// Copies of loops may still add so many instructions: by unrolling them fully, and in all other ways.
	unrollBudget, copyBudget budget

	fitting map[*ir.Value]width    // instructions whose operands a guard keeps within 32 bits
	assumed map[*ir.Value]interval // the ranges of guards' proxies
	carried map[*ir.Value]interval // the ranges of carried values, by induction
	inRange map[*ir.Value]bool     // loads that a guard keeps within their buffers, whatever the checks before them find
}

// NewOptimizer returns an optimizer for one kernel.
func NewOptimizer(options Options) *Optimizer {
	return &Optimizer{
		Options:  options,
		Variants: Variants{Fallbacks: map[*ir.Block]bool{}},
		// The time that a device's compiler takes grows faster than the code.
		unrollBudget: 20000,
		copyBudget:   3000,
		fitting:      map[*ir.Value]width{},
		assumed:      map[*ir.Value]interval{},
		inRange:      map[*ir.Value]bool{},
	}
}

// A budget is a number of instructions.
type budget int

// spend reports whether the kernel may grow by so many instructions, and counts them if so.
func (b *budget) spend(size int) bool {
	if budget(size) > *b {
		return false
	}
	*b -= budget(size)
	return true
}

// beforeLoops lets visit build code ahead of each loop outside the fallbacks, inner loops first.
func (o *Optimizer) beforeLoops(k *ir.Kernel, block *ir.Block, visit func(b *ir.Builder, loop *ir.Value)) {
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
