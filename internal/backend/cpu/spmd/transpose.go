package spmd

import (
	"slices"
	"sort"

	"github.com/gokiln/kiln/internal/backend/cpu/mir"
	"github.com/gokiln/kiln/ir"
)

// The fields of small structs are moved 16 bytes at a time, and transposed in registers. Each
// quad of a vector holds four lanes, and all quads are treated alike.

// A window is 16 bytes that are moved at once, at an offset from the place of one of a quad's lanes.
type window struct {
	lane   int
	offset int64
}

// A windowing says which windows hold the words of a quad.
type windowing struct {
	windows []window
	// stride is the bytes between lanes if all windows are relative to the first, and otherwise 0.
	stride int64
}

// find returns the window that holds the word at an offset in a lane, and its place there.
func (w *windowing) find(lane int, offset int64) (index, word int) {
	if w.stride != 0 {
		lane, offset = 0, offset+int64(lane)*w.stride
	}
	index = slices.IndexFunc(w.windows, func(win window) bool { return win.lane == lane && win.offset <= offset && offset < win.offset+16 })
	return index, int(offset-w.windows[index].offset) / 4
}

// wordOffsets returns where the words of fields are, in order. It returns nil if they are not whole words apart.
func wordOffsets(fields []field) (offsets []int64) {
	for _, f := range fields {
		if f.t.Bits() < 32 || (f.offset-fields[0].offset)%4 != 0 {
			return nil
		}
		for at := f.offset; at < f.end(); at += 4 {
			offsets = append(offsets, at)
		}
	}
	sort.Slice(offsets, func(i, j int) bool { return offsets[i] < offsets[j] })
	return slices.Compact(offsets)
}

// cover returns the offsets of windows of a size that hold the words, and nothing outside the first and the last.
func cover(words []int64, size int64) (starts []int64) {
	last := words[len(words)-1] + 4 - size
	if last < words[0] {
		return nil
	}
	for _, at := range words {
		if len(starts) == 0 || at >= starts[len(starts)-1]+size {
			starts = append(starts, min(at, last))
		}
	}
	return starts
}

// laneWords returns the offsets of the words of some lanes, in order.
func laneWords(words []int64, stride int64, lanes int) (all []int64) {
	for lane := range int64(lanes) {
		for _, at := range words {
			all = append(all, lane*stride+at)
		}
	}
	sort.Slice(all, func(i, j int) bool { return all[i] < all[j] })
	return slices.Compact(all)
}

// stridedWindows is for lanes that are a constant stride apart. It returns nil if they cannot be had.
func stridedWindows(words []int64, stride int64) *windowing {
	if words == nil || stride%4 != 0 {
		return nil
	}
	w := &windowing{stride: stride}
	for _, at := range cover(laneWords(words, stride, 4), 16) {
		w.windows = append(w.windows, window{0, at})
	}
	return w
}

// laneWindows is for lanes that lie anywhere. It returns nil unless windows are mostly full.
func laneWindows(words []int64) *windowing {
	if words == nil {
		return nil
	}
	starts, w := cover(words, 16), new(windowing)
	if len(starts) == 0 || 2*len(starts) > len(words) {
		return nil
	}
	for lane := range 4 {
		for _, at := range starts {
			w.windows = append(w.windows, window{lane, at})
		}
	}
	return w
}

// strided returns the address of each lane's place.
func (g *gang) strided(a mir.Address, stride int64) func(lane int) mir.Address {
	a = g.flat(a)
	return func(lane int) mir.Address { return a.Plus(lane * int(stride)) }
}

// A source is one word of a register, or of each of its quads.
type source struct {
	reg  mir.Reg
	word int
}

// pick returns the vector whose quads have four given words. The steps are chosen so that a whole transposition shares them.
func (g *gang) pick(words [4]source) mir.Reg {
	var regs [2]mir.Reg
	var at [4]int
	for i := range regs {
		x, y := words[2*i], words[2*i+1]
		regs[i], at[2*i], at[2*i+1] = x.reg, x.word, y.word
		if x.reg != y.reg {
			regs[i] = g.sel.Shuffle(x.reg, y.reg, [4]int{x.word &^ 1, x.word | 1, y.word &^ 1, y.word | 1})
			at[2*i], at[2*i+1] = x.word&1, 2+y.word&1
		}
	}
	if regs[0] == regs[1] && at == [4]int{0, 1, 2, 3} {
		return regs[0]
	}
	return g.sel.Shuffle(regs[0], regs[1], at)
}

func (g *gang) loadWindows(fields []field, w *windowing, address func(lane int) mir.Address) (values []value) {
	words := map[int64][]mir.Reg{}
	offsets := wordOffsets(fields)
	for part := range g.vectors {
		regs := make([]mir.Reg, len(w.windows))
		for i, win := range w.windows {
			for quad := range g.quads() {
				regs[i] = g.sel.LoadQuad(address(part*g.perVector+4*quad+win.lane).Plus(int(win.offset)), regs[i], quad)
			}
		}
		for _, offset := range offsets {
			var sources [4]source
			for lane := range sources {
				i, word := w.find(lane, offset)
				sources[lane] = source{regs[i], word}
			}
			words[offset] = append(words[offset], g.pick(sources))
		}
	}
	for _, f := range fields {
		x := inParts(ir.U32, words[f.offset])
		if f.t.Bits() == 64 {
			x = g.op(ir.OpOr, g.convert(ir.U64, x), g.shl(g.convert(ir.U64, inParts(ir.U32, words[f.offset+4])), 32))
		}
		values = append(values, x.as(f.t))
	}
	return values
}

// storeWindows returns the windows of a strided store, or nil unless the fields fill them and no two lanes overlap.
func storeWindows(fields []field, stride int64) *windowing {
	words := wordOffsets(fields)
	if words == nil || stride%4 != 0 {
		return nil
	}
	all, w := laneWords(words, stride, 4), &windowing{stride: stride}
	if len(all) != 4*len(words) {
		return nil
	}
	for i := 0; i < len(all); i += 4 {
		// A run that is not a whole number of windows ends in one that overlaps the one before it.
		back := 0
		for back < 4 && (i-back < 0 || i-back+3 >= len(all) || all[i-back+3] != all[i-back]+12) {
			back++
		}
		if back == 4 {
			return nil
		}
		i -= back
		w.windows = append(w.windows, window{0, all[i]})
	}
	return w
}

func (g *gang) storeTransposed(fields []field, w *windowing, address func(lane int) mir.Address) {
	words := map[int64][]mir.Reg{}
	for _, f := range fields {
		x := g.vector(f.t.Unsigned(), f.value)
		words[f.offset] = g.convert(ir.U32, x).parts()
		if f.t.Bits() == 64 {
			words[f.offset+4] = g.convert(ir.U32, g.shr(x, 32)).parts()
		}
	}
	for part := range g.vectors {
		regs := make([]mir.Reg, len(w.windows))
		for i, win := range w.windows {
			var sources [4]source
			for word := range sources {
				for lane := range 4 {
					if parts := words[win.offset+int64(4*word)-int64(lane)*w.stride]; parts != nil {
						sources[word] = source{parts[part], lane}
					}
				}
			}
			regs[i] = g.pick(sources)
		}
		for quad := range g.quads() {
			for i, win := range w.windows {
				g.sel.StoreQuad(address(part*g.perVector+4*quad).Plus(int(win.offset)), regs[i], quad)
			}
		}
	}
}
