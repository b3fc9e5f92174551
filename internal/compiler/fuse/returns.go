package fuse

import (
	"github.com/gokiln/kiln/internal/compiler/edit"
	"github.com/gokiln/kiln/ir"
)

// appendWithoutReturns emits a kernel's body so that each of its returns leads to the code that follows.
func appendWithoutReturns(b *ir.Builder, body *ir.Block) {
	e := &escape{kernel: b.Kernel, returned: b.Var(b.Bool(false))}
	e.block(body, nil, nil)
	edit.Append(b, edit.Body(body)...)
}

// An escape turns a return into the setting of a variable, which the code after it tests.
type escape struct {
	kernel   *ir.Kernel
	returned *ir.Memory
	contents edit.Contents
}

// block rewrites one that lies in loop, which may be nil, and whose yield gives results.
func (e *escape) block(block *ir.Block, loop *ir.Value, results []*ir.Value) {
	b := &ir.Builder{Kernel: e.kernel, Block: block}
	leave := func() {
		if loop != nil {
			edit.End(b, ir.OpBreak, edit.Zeros(e.kernel, loop.Results)...)
		} else {
			edit.End(b, ir.OpYield, edit.Zeros(e.kernel, results)...)
		}
	}
	values := edit.Take(block)
	for i, v := range values {
		if v.Op == ir.OpReturn {
			b.Set(e.returned, b.Bool(true))
			leave()
			return
		}
		edit.Append(b, v)
		if !e.contents.Of(v).Has(edit.Returns) {
			continue
		}
		for _, inner := range v.Blocks {
			e.block(inner, edit.Innermost(v, loop), v.Results)
		}
		if loop != nil {
			if v.Op == ir.OpLoop {
				b.If(b.Get(e.returned), leave, nil)
			}
			continue
		}
		b.If(b.Get(e.returned), leave, nil)
		guard := edit.Last(b)
		guard.Blocks[1].Values = values[i+1:]
		e.block(guard.Blocks[1], nil, results)
		for _, result := range results {
			edit.AddResult(e.kernel, guard, result.Type)
		}
		edit.End(b, ir.OpYield, guard.Results...)
		return
	}
}
