package rehearsal

import (
	"slices"

	"github.com/gokiln/kiln/internal/compiler/edit"
	"github.com/gokiln/kiln/ir"
)

// Filled implements abi.Inspection. It knows one form: a kernel of rank 1 in which
// every index i stores all of element i, whichever way it goes.
func (p *Program) Filled(buffer int, extent [3]int) int64 {
	m := p.memories[buffer]
	reads := slices.ContainsFunc(p.accesses, func(a access) bool { return a.memory == buffer && a.reads })
	if reads || p.kernel.Rank != 1 || m.Stride == 0 || m.Stride > 64 {
		return 0
	}
	if stored(p.kernel.Body, m, new(edit.Contents)) != byteSet(0, m.Stride) {
		return 0
	}
	return int64(extent[0]) * m.Stride
}

// byteSet has a bit for each of size bytes of an element, from offset on.
func byteSet(offset, size int64) uint64 { return (1<<size - 1) << offset }

// stored returns the bytes of its own element that an index is sure to store in a block, unless it faults.
func stored(block *ir.Block, m *ir.Memory, contents *edit.Contents) (bytes uint64) {
	for _, v := range block.Values {
		switch {
		case v.Op == ir.OpStore && v.Mem == m && v.Args[0].Op == ir.OpIndex && v.Scale == m.Stride && v.Offset >= 0:
			bytes |= byteSet(v.Offset, int64(edit.Accessed(v).Size()))
		case v.Op == ir.OpIf:
			bytes |= stored(v.Blocks[0], m, contents) & stored(v.Blocks[1], m, contents)
		}
		if contents.Of(v).Has(edit.Escapes) {
			break
		}
	}
	return bytes
}
