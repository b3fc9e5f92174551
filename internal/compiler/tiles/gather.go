package tiles

import (
	"slices"

	"github.com/gokiln/kiln/ir"
)

// A window that cannot be copied in whole chunks is gathered. If its rows have no gaps, as with an odd stride,
// a thread loads the three aligned words around each of its chunks, and shifts them into place.

const (
	wordBytes = 8
	// gatherBatch is how many chunks a thread loads before it waits for any.
	gatherBatch = 4
)

// gather fills a stage from any window.
func (e *expander) gather(t *tile, w window, stage *ir.Value) {
	if !e.shifts(t, w) {
		e.gatherElements(t, w, stage, func(*ir.Value) *ir.Value { return e.Bool(true) })
		return
	}
	first, end := e.shiftedRows(w)
	shifted := func(row *ir.Value) *ir.Value {
		row = e.Convert(ir.I32, row)
		return e.And(e.Le(first, row), e.Lt(row, end))
	}
	some := e.Lt(first, end)
	e.If(some, func() { e.gatherWords(t, w, stage, shifted) }, nil)
	e.If(e.And(some, e.Eq(e.Sub(end, first), w.limit[0])), nil, func() {
		e.gatherElements(t, w, stage, func(row *ir.Value) *ir.Value { return e.Not(shifted(row)) })
	})
}

// shifts reports whether it pays to have code that shifts words: the unit is fast, and there are registers to spare.
func (e *expander) shifts(t *tile, w window) bool {
	return w.mem.Space == ir.Buffer && t.Elem.Size() <= 2 && e.team >= warpLanes && e.Kind != Simd && !e.crowded()
}

// shiftedRows returns, as i32s, the range of rows that have no gaps, and whose words all lie in the buffer.
func (e *expander) shiftedRows(w window) (first, end *ir.Value) {
	size, one := w.elem.Size(), func(holds *ir.Value) *ir.Value { return e.Select(holds, e.Int(ir.I32, 1), e.Int(ir.I32, 0)) }
	rows, cols, rowBytes := e.Convert(ir.I64, w.limit[0]), e.Convert(ir.I64, w.limit[1]), e.times(w.stride[0], size)
	after := e.Add(e.Add(w.start, e.Mul(e.Sub(rows, e.i64(1)), rowBytes)), e.times(cols, size))
	early := e.Lt(w.start, e.modulo(e.Add(e.address(w.mem), w.start), wordBytes))
	late := e.Lt(e.Sub(e.times(e.Len(w.mem), int(w.mem.Stride)), after), e.i64(wordBytes))
	suits := e.And(e.Eq(w.stride[1], e.i64(1)), e.Le(e.i64(wordBytes), rowBytes)) // so only the outer rows can be near the ends
	return one(early), e.Select(suits, e.Sub(w.limit[0], one(late)), e.Int(ir.I32, 0))
}

// overChunks is a loop over a tile's elements, so many chunks for each thread at a time.
func (e *expander) overChunks(t *tile, chunks int, body func(n *ir.Value)) {
	all, loop := t.Rows*t.Cols, e.rolled
	if e.layout.Shared == 0 {
		loop = e.uncounted
	}
	loop(all, min(all, chunks*e.threads*chunkBytes/t.Elem.Size()), body)
}

// gatherElements fills some rows of a stage, an element at a time.
func (e *expander) gatherElements(t *tile, w window, stage *ir.Value, wanted func(row *ir.Value) *ir.Value) {
	size, word := t.Elem.Size(), ir.U32
	if size > word.Size() {
		word = ir.U64
	}
	e.overChunks(t, 1, func(n *ir.Value) {
		at, part := e.chunkAt(t, n), e.Private("", t.Elem.Unsigned(), 1)
		e.If(wanted(at[0].base), func() {
			words := slices.Repeat([]*ir.Value{e.Int(word, 0)}, chunkBytes/word.Size())
			for i := range chunkBytes / size {
				e.readInto(part, w, [2]place{at[0], {at[1].base, i}}, false)
				into, shift := &words[i*size/word.Size()], 8*(i*size%word.Size())
				*into = e.Or(*into, e.Op(ir.OpShl, e.Convert(word, e.Get(part)), e.Int(word, int64(shift))))
			}
			e.put(e.find(t.store, stage, at), e.Vector(words...))
		}, nil)
	})
}

// gatherWords fills a stage with some rows of a window that has no gaps in them, and otherwise with zeros.
func (e *expander) gatherWords(t *tile, w window, stage *ir.Value, wanted func(row *ir.Value) *ir.Value) {
	size := t.Elem.Size()
	round := e.threads * chunkBytes / size
	e.overChunks(t, gatherBatch, func(n *ir.Value) {
		corner := e.chunkAt(t, n)
		var stores []func()
		for i := 0; i < min(gatherBatch*round, t.Rows*t.Cols); i += round {
			at := [2]place{{corner[0].base, i / t.Cols}, {corner[1].base, i % t.Cols}}
			left := e.times(e.Sub(w.limit[1], e.Convert(ir.I32, e.whole(at[1]))), size) // bytes, to the row's end
			from := e.element(w, at, true)
			low := e.Add(e.address(w.mem), from.index)
			if at[0].offset*size%wordBytes == 0 { // the same remainder, which the chunks then share
				low = e.Add(e.address(w.mem), e.element(w, corner, true).index)
			}
			skew := e.modulo(e.Convert(ir.U32, low), wordBytes)
			halves := e.readWords(from, skew, left, wanted(e.whole(at[0])))
			stores = append(stores, func() { e.put(e.find(t.store, stage, at), e.shiftedChunk(halves, skew, left)) })
		}
		for _, store := range stores {
			store()
		}
	})
}

// readWords loads the words around a chunk that starts skew bytes into the first, and returns their halves.
// One that has none of the bytes that are left counts as zeros.
func (e *expander) readWords(from position, skew, left, wanted *ir.Value) (halves []*ir.Value) {
	from.index = e.Sub(from.index, e.Convert(ir.I64, skew))
	reach := e.Add(e.Op(ir.OpMin, left, e.Int(ir.I32, chunkBytes)), e.Convert(ir.I32, skew))
	wanted = e.And(wanted, e.Lt(e.Int(ir.I32, 0), left))
	for offset := 0; offset <= chunkBytes; offset += wordBytes {
		word := e.Private("", ir.U32.Vector(2), 1)
		e.readIf(e.And(wanted, e.Lt(e.Int(ir.I32, int64(offset)), reach)), word, from)
		halves = append(halves, e.lanes(e.Get(word))...)
		from.offset += wordBytes
	}
	return halves
}

// shiftedChunk returns the chunk that starts skew bytes into some u32s, with zeros after the bytes that are left.
func (e *expander) shiftedChunk(halves []*ir.Value, skew, left *ir.Value) *ir.Value {
	const halfBytes = wordBytes / 2
	near, bits := e.Lt(skew, e.u32(halfBytes)), e.Convert(ir.U64, e.times(e.modulo(skew, halfBytes), 8))
	half := func(i int) *ir.Value { return e.Select(near, halves[i], halves[i+1]) }
	var chunk []*ir.Value
	for i := range chunkType.Lanes() {
		shifted := e.Op(ir.OpShr, e.Bitcast(ir.U64, e.Vector(half(i), half(i+1))), bits)
		kept := e.Op(ir.OpMin, e.Op(ir.OpMax, e.Sub(left, e.Int(ir.I32, int64(i*halfBytes))), e.Int(ir.I32, 0)), e.Int(ir.I32, halfBytes))
		mask := e.Sub(e.Op(ir.OpShl, e.Int(ir.U64, 1), e.Convert(ir.U64, e.times(kept, 8))), e.Int(ir.U64, 1))
		chunk = append(chunk, e.And(e.Convert(ir.U32, shifted), e.Convert(ir.U32, mask)))
	}
	return e.Vector(chunk...)
}
