package lower

import (
	"slices"

	"github.com/gokiln/kiln/internal/compiler/edit"
	"github.com/gokiln/kiln/ir"
)

// maxMerged limits the checks behind one branch, whose operands all need registers until it.
// The code that needs most registers sets the number for all of a kernel, so a fallback gets fewer.
const maxMerged, maxMergedInFallback = 8, 2

// A checker lowers the checks in code that has no barrier or subgroup operation.
type checker struct {
	*lowering
	contents *edit.Contents
	// failed is a variable that a thread sets before it breaks out of every loop in the code.
	// If it is nil the thread returns.
	failed *ir.Memory
	batch  int
	held   edit.Table[int] // the batch that a value waits for
}

// emit appends instructions that lie in loop, with branches in place of their checks.
//
// Loads and stores wait for the checks after them, so that a run of checks costs one branch and a
// run of loads can be in flight together.
func (c *checker) emit(b *ir.Builder, values []*ir.Value, loop *ir.Value) {
	var checks, waiting []*ir.Value
	flush := func() {
		if len(checks) > 0 {
			c.branch(b, checks, loop)
		}
		edit.Append(b, waiting...)
		checks, waiting = checks[:0], waiting[:0]
		c.batch++
	}
	c.batch++
	for _, v := range values {
		waits := slices.ContainsFunc(v.Args, func(arg *ir.Value) bool { return c.held.Get(arg) == c.batch })
		switch {
		case v.Op == ir.OpCheck:
			if waits || len(checks) == maxMerged || len(checks) >= maxMergedInFallback && v.Flags.Has(ir.Cold) || c.polls[v] {
				flush()
			}
			checks = append(checks, v)
			if c.polls[v] {
				flush()
			}
		case v.Op.Pure() && !waits:
			edit.Append(b, v)
		case len(checks) > 0 && (v.Op.Pure() || v.Op == ir.OpLoad || v.Op == ir.OpStore):
			c.held.Set(v, c.batch)
			waiting = append(waiting, v)
		default:
			flush()
			edit.Append(b, v)
			if len(v.Blocks) > 0 && c.contents.Of(v).Has(edit.Checks) {
				c.control(b, v, loop)
			}
		}
	}
	flush()
}

func (c *checker) control(b *ir.Builder, v, loop *ir.Value) {
	inner := loop
	if v.Op == ir.OpLoop {
		inner = v
	}
	for _, block := range v.Blocks {
		c.emit(&ir.Builder{Kernel: b.Kernel, Block: block}, edit.Take(block), inner)
	}
	if v.Op == ir.OpLoop && c.failed != nil {
		b.If(b.Get(c.failed), func() { abandon(b, loop) }, nil)
	}
}

func (c *checker) branch(b *ir.Builder, checks []*ir.Value, loop *ir.Value) {
	b.Pos = checks[0].Pos
	ok := checks[0].Args[0]
	for _, check := range checks[1:] {
		ok = b.And(ok, check.Args[0])
	}
	b.If(ok, nil, func() {
		c.report(b, checks)
		if c.failed == nil {
			b.Return()
			return
		}
		b.Set(c.failed, b.Bool(true))
		abandon(b, loop)
	})
}

// abandon leaves a loop whose results no longer matter.
func abandon(b *ir.Builder, loop *ir.Value) {
	edit.End(b, ir.OpBreak, edit.Zeros(b.Kernel, loop.Results)...)
}
