package tiles

import (
	"maps"
	"slices"

	"github.com/gokiln/kiln/internal/abi/intrinsic"
	"github.com/gokiln/kiln/internal/compiler/edit"
	"github.com/gokiln/kiln/ir"
)

// wgmma takes any multiple of 8 columns, and its time is in proportion to them. So a loop that streams leaves out
// the columns of its sum that no store will write. A tile of 256 that is stored to 160 columns then costs what
// one of 160 would, and a kernel can cut a matrix into as many tiles as fill the device.
//
// A store's matrix is only known after the loop. So expansion leaves a question before the loop and a note at
// each store, and once variables have become values, FindWidths repeats the notes' arithmetic at the question.

// WidthStep is what a narrowed product's columns are a multiple of. Each width takes code of its own, so only the
// widest sums are narrowed, and by less than half. Narrower products wait for their loads in any case.
const WidthStep = 16

// A narrowing is what is known of a sum whose last columns may be left out.
type narrowing struct {
	number  int
	reached []*tile   // the sum, and the tiles that maps compute from it
	width   *ir.Value // a u32, inside the loop: the columns that matter
}

// planNarrowing finds the sums whose columns reach nothing but the same columns of stores.
func (e *expander) planNarrowing() {
	var ofElements *edit.Spread
	for number, sum := range e.tiles {
		if !e.asynchronous || !sum.sum || sum.Cols < ir.MaxTileSide {
			continue
		}
		reached := e.computedFrom(sum)
		if slices.ContainsFunc(reached, func(t *tile) bool { return t.factor }) {
			continue
		}
		if ofElements == nil {
			ofElements = dependents(e.Kernel, func(v *ir.Value) bool { return v.Op == ir.OpTileElement })
			defer ofElements.Release()
		}
		if !has(e.Kernel, func(v *ir.Value) bool { return e.mixesColumns(v, reached, ofElements) }) {
			sum.narrowing = &narrowing{number: number, reached: reached}
		}
	}
}

// computedFrom returns t, and the tiles that maps compute from it.
func (e *expander) computedFrom(t *tile) []*tile {
	reached := []*tile{t}
	for i := 0; i < len(reached); i++ {
		for v := range e.Kernel.Body.All() {
			if v.Op != ir.OpTileMap || !e.touches(v, reached[i]) {
				continue
			}
			if dst := e.view(v.Args[0]).tile; !slices.Contains(reached, dst) {
				reached = append(reached, dst)
			}
		}
	}
	return reached
}

// mixesColumns reports whether v may let a column of some tiles decide anything but that column of another.
func (e *expander) mixesColumns(v *ir.Value, tiles []*tile, ofElements *edit.Spread) bool {
	if !slices.ContainsFunc(tiles, func(t *tile) bool { return e.names(v, t) }) {
		return false
	}
	switch v.Op {
	case ir.OpTileStore, ir.OpTileClear, ir.OpTileLoad, ir.OpTileMulAdd, ir.OpTileTranspose:
		return false
	case ir.OpTileElement, ir.OpTileMap:
		return e.view(v.Args[0]).transposed || holds(v, func(inner *ir.Value) bool {
			mayFault := inner.Op == ir.OpCheck || edit.Accesses(inner) && inner.Mem.Space != ir.Private
			return mayFault && ofElements.Marked(inner)
		})
	}
	return true
}

// askWidth comes before a loop that streams into a sum. In an outer loop a store's matrix could be that of a later round.
func (e *expander) askWidth(sum *tile) {
	n := sum.narrowing
	if n == nil {
		return
	}
	n.width = nil
	if e.loops == 0 {
		cols := e.target(intrinsic.AskWidth, ir.I64, e.arrays[0], e.u32(n.number), e.i64(sum.Cols))
		n.width = e.uniformly(e.Convert(ir.U32, cols))
	}
}

// noteWidth comes before a store of t.
func (e *expander) noteWidth(t *tile, m matrix) {
	for _, sum := range e.tiles {
		if n := sum.narrowing; n != nil && slices.Contains(n.reached, t) {
			e.signal(intrinsic.NoteWidth, e.arrays[0], e.u32(n.number), m.size[1])
		}
	}
}

// atWidth emits a product once for each number of columns that it may be narrowed to.
func (e *expander) atWidth(sum *tile, emit func(cols int)) {
	if sum.narrowing == nil || sum.narrowing.width == nil {
		emit(sum.Cols)
		return
	}
	var between func(least, most int)
	between = func(least, most int) {
		if least == most {
			emit(least)
			return
		}
		middle := (least + most) / 2 / WidthStep * WidthStep
		e.If(e.Le(sum.narrowing.width, e.u32(middle)), func() { between(least, middle) }, func() { between(middle+WidthStep, most) })
	}
	between(sum.Cols/2+WidthStep, sum.Cols)
}

// FindWidths completes the expansion of a kernel, once it has been simplified.
func FindWidths(k *ir.Kernel) { linked().findWidths(k) }

func (compiler) findWidths(k *ir.Kernel) {
	notes := map[uint64][]*ir.Value{}
	for v := range k.Body.All() {
		if v.Intrinsic == intrinsic.NoteWidth {
			notes[v.Args[0].Imm] = append(notes[v.Args[0].Imm], v.Args[1])
		}
	}
	if len(notes) == 0 && !has(k, asksWidth) {
		return
	}
	known := map[*ir.Value]edit.Copier{}
	findKnown(k.Body, edit.Copier{}, known)
	edit.Rewrite(k, k.Body, func(b *ir.Builder, v *ir.Value) *ir.Value {
		switch v.Intrinsic {
		case intrinsic.NoteWidth:
			return nil
		case intrinsic.AskWidth:
			all, widest := v.Args[1], b.Int(ir.I64, 0)
			for _, cols := range notes[v.Args[0].Imm] {
				if !repeat(b, known[v], cols) {
					return all
				}
				widest = b.Op(ir.OpMax, widest, known[v].Get(cols))
			}
			return b.Op(ir.OpMin, widest, all)
		}
		return v
	})
}

func asksWidth(v *ir.Value) bool { return v.Intrinsic == intrinsic.AskWidth }

// findKnown gives each question the values that it may use, as their own copies.
func findKnown(block *ir.Block, before edit.Copier, known map[*ir.Value]edit.Copier) {
	for _, v := range block.Values {
		if asksWidth(v) {
			known[v] = maps.Clone(before)
		}
		if len(v.Blocks) > 0 && holds(v, asksWidth) {
			for _, inner := range v.Blocks {
				findKnown(inner, maps.Clone(before), known)
			}
		}
		before[v] = v
		for _, result := range v.Results {
			before[result] = result
		}
	}
}

// repeat emits v, and what it needs that is not known yet. It reports whether all that depends only on the launch and the group.
func repeat(b *ir.Builder, known edit.Copier, v *ir.Value) bool {
	if known[v] != nil || v.Op == ir.OpConst || v.Op == ir.OpParam {
		return true
	}
	fixedArgument := v.Op == ir.OpLoad && v.Mem.Space == ir.Argument && v.Args[0].Op == ir.OpConst
	if v.Owner != nil || !v.Op.Pure() && !fixedArgument {
		return false
	}
	for _, arg := range v.Args {
		if !repeat(b, known, arg) {
			return false
		}
	}
	known.Copy(b, v)
	return true
}
