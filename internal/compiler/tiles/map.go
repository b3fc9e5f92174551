package tiles

import (
	"slices"

	"github.com/gokiln/kiln/internal/compiler/edit"
	"github.com/gokiln/kiln/ir"
)

// takeInputs removes from a map's block the instructions that stand for an element or its place.
func takeInputs(k *ir.Kernel, block *ir.Block) (inputs []*ir.Value) {
	edit.Rewrite(k, block, func(_ *ir.Builder, v *ir.Value) *ir.Value {
		if !v.Op.OnTiles() {
			return v
		}
		inputs = append(inputs, v)
		return nil
	})
	return inputs
}

// mapElements repeats a map's block for each of the thread's elements.
func (e *expander) mapElements(dst view, block *ir.Block) {
	inputs, s := takeInputs(e.Kernel, block), e.locate(dst.tile)
	var shared []*tile
	for _, v := range inputs {
		if v.Op != ir.OpTileElement {
			continue
		}
		if x := e.view(v.Args[0]); x.transposed != dst.transposed && !slices.Contains(shared, x.tile) {
			e.share(x.tile)
			shared = append(shared, x.tile)
		}
	}
	for i, at := range s.slots() {
		c := edit.Copier{}
		for _, v := range inputs {
			if v.Op == ir.OpTileIndex {
				c[v] = e.Convert(ir.I64, e.whole(swapped(s.place(at), dst.transposed)[v.Imm]))
			} else {
				c[v] = e.elementAt(e.view(v.Args[0]).flipped(dst.transposed), s, at)
			}
		}
		c.Copy(e.Builder, edit.Body(block)...)
		e.Set(dst.slots[i], c.Get(block.Terminator().Args[0]))
	}
}

// elementAt returns the element of x that lies at a slot of s. A transposed tile has been shared.
func (e *expander) elementAt(x view, s *spread, at slot) *ir.Value {
	if !x.transposed {
		return e.Get(x.slots[e.spread(x.tile).index(at)])
	}
	there := swapped(s.place(at), true)
	for axis, n := range x.size() {
		if n == 1 {
			there[axis] = place{base: e.u32(0)}
		}
	}
	return e.read(x.Elem, e.find(x.store, e.u32(0), there))
}
