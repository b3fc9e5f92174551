package fuse

import (
	"errors"
	"slices"

	"github.com/gokiln/kiln/internal/abi"
	"github.com/gokiln/kiln/ir"
)

// Limit returns a copy of an element kernel of rank 1 that leaves out the indices from a count up,
// which is the element of one more buffer. A count past the launch's extent is a fault.
func Limit(source *ir.Kernel) (*ir.Kernel, error) {
	if source.Rank != 1 {
		return nil, errors.New("only an element kernel of rank 1 can take its extent from a buffer")
	}
	k := source.Clone()
	name := "count"
	for slices.ContainsFunc(k.Params, func(p ir.Param) bool { return p.Name == name }) {
		name += "_"
	}
	start := &ir.Builder{Kernel: k, Block: &ir.Block{}}
	emitLimit(start, start.Input(name, ir.I64))
	k.Body.Values = append(start.Block.Values, k.Body.Values...)
	return k, ir.Verify(k)
}

func emitLimit(b *ir.Builder, buffer *ir.Memory) {
	count, most := b.Load(buffer, b.Int(ir.I32, 0)), b.Extent(0)
	b.Check(b.Le(b.Convert(ir.U64, count), b.Convert(ir.U64, most)), abi.CountOutOfRange, count, most)
	b.If(b.Lt(b.Index(0), count), nil, b.Return)
}
