package spirv

import (
	"testing"

	"github.com/gokiln/kiln/ir"
)

func TestOneByteDoesNotSplitPrivateWords(t *testing.T) {
	for _, c := range []struct {
		words, bytes int // stores of each
		want         ir.Type
	}{{3, 1, ir.U32}, {1, 3, ir.U8}} {
		m, s := &ir.Memory{Space: ir.Private, Elem: ir.U64, Stride: 8, Count: 25}, survey{uses: map[*ir.Memory]*usage{}}
		for stored, count := range map[ir.Type]int{ir.I64: c.words, ir.I8: c.bytes} {
			for range count {
				s.access(&ir.Value{Op: ir.OpStore, Mem: m, Args: []*ir.Value{{Type: ir.I32}, {Type: stored}}})
			}
		}
		if got := cellType(m, s.uses[m]); got != c.want {
			t.Errorf("%d stores of words and %d of bytes: cells of %v, want %v", c.words, c.bytes, got, c.want)
		}
	}
}
