package opt

import (
	"github.com/gokiln/kiln/internal/compiler/edit"
	"github.com/gokiln/kiln/ir"
)

// pass notes what a yield or a break gives to the results that it goes to.
func (r *ranges) pass(terminator *ir.Value, results []*ir.Value) {
	for i, result := range results {
		s := r.of(terminator.Args[i])
		if e := r.entries.Get(result); e.passed {
			s = s.union(e.interval)
		}
		r.entries.Set(result, rangeEntry{interval: s, passed: true})
	}
}

// finish defines the results of a conditional or loop that the walk is leaving.
func (r *ranges) finish(v *ir.Value) {
	for _, result := range v.Results {
		s := intervalOf(result.Type)
		if e := r.entries.Get(result); e.passed {
			s = e.interval
		}
		r.set(result, s)
	}
}

// A visitor is told of each instruction before a scan takes it in. If it returns instructions they
// take its place, and are visited in turn. They may include the instruction itself.
type visitor func(v *ir.Value) (instead []*ir.Value)

// scan walks a block that belongs to owner and lies in loop.
func (r *ranges) scan(block *ir.Block, owner, loop *ir.Value, visit visitor) {
	var step func(values []*ir.Value)
	step = func(values []*ir.Value) {
		for _, v := range values {
			if instead := visit(v); instead != nil {
				step(instead)
				continue
			}
			block.Values = append(block.Values, v)
			r.take(v, owner, loop, visit)
		}
	}
	step(edit.Take(block))
}

func (r *ranges) take(v, owner, loop *ir.Value, visit visitor) {
	switch v.Op {
	case ir.OpCheck:
		r.assume(v.Args[0], true)
	case ir.OpYield, ir.OpBreak:
		r.pass(v, edit.Receivers(v, owner, loop))
	case ir.OpIf:
		for i, arm := range v.Blocks {
			mark := r.mark()
			r.assume(v.Args[0], i == 0)
			r.scan(arm, v, loop, visit)
			r.restore(mark)
		}
		r.finish(v)
		if first := edit.Yields(v.Blocks[0]); first != edit.Yields(v.Blocks[1]) {
			r.assume(v.Args[0], first)
		}
	case ir.OpLoop:
		mark := r.mark()
		r.enter(v)
		r.scan(v.Blocks[0], v, v, visit)
		r.restore(mark)
		r.finish(v)
	default:
		r.define(v)
	}
}
