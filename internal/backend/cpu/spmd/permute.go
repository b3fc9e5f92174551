package spmd

import (
	"slices"
	"sort"

	"github.com/gokiln/kiln/internal/backend/cpu/mir"
	"github.com/gokiln/kiln/ir"
)

// A processor that picks any words of two vectors in one instruction moves structs a whole vector at a time.

// maxPermuted is the most vectors of memory that one vector's lanes are picked from.
const maxPermuted = 8

// permuteAll returns vectors that have the words that are wanted. The registers are split in two
// halves, and what each half gives to several results is first gathered in one vector. So a
// transposition of n vectors takes about n*log2(n) instructions.
func (g *gang) permuteAll(wanted [][]source) []mir.Reg {
	var regs []mir.Reg
	for _, words := range wanted {
		for _, s := range words {
			if !slices.Contains(regs, s.reg) {
				regs = append(regs, s.reg)
			}
		}
	}
	sort.Slice(regs, func(i, j int) bool { return regs[i] < regs[j] })
	if len(regs) > 2 {
		half := (len(regs) + 1) / 2
		wanted = g.condense(g.condense(wanted, regs[:half]), regs[half:])
	}
	results := make([]mir.Reg, len(wanted))
	for i, words := range wanted {
		results[i] = g.permuteTwo(words)
	}
	return results
}

// condense returns the same words, with those that each result has from regs now in one register.
func (g *gang) condense(wanted [][]source, regs []mir.Reg) [][]source {
	if len(regs) == 1 {
		return wanted
	}
	var packs [][]source
	var moved [][]*source // for each pack, where its words were wanted
	wanted = slices.Clone(wanted)
	for i := range wanted {
		wanted[i] = slices.Clone(wanted[i])
		var own []*source
		for j, s := range wanted[i] {
			if slices.Contains(regs, s.reg) {
				own = append(own, &wanted[i][j])
			}
		}
		if len(own) > 0 && (len(packs) == 0 || len(packs[len(packs)-1])+len(own) > g.perVector) {
			packs, moved = append(packs, nil), append(moved, nil)
		}
		for _, s := range own {
			last := len(packs) - 1
			packs[last], moved[last] = append(packs[last], *s), append(moved[last], s)
		}
	}
	for i, pack := range g.permuteAll(packs) {
		for word, s := range moved[i] {
			*s = source{pack, word}
		}
	}
	return wanted
}

// permuteTwo returns a vector that starts with words from two registers at most.
func (g *gang) permuteTwo(words []source) mir.Reg {
	first, second, inPlace := words[0].reg, mir.None, true
	indices := make([]int64, g.perVector)
	for i, s := range words {
		indices[i], inPlace = int64(s.word), inPlace && s.word == i
		if s.reg != first {
			second, indices[i] = s.reg, int64(s.word+g.perVector)
		}
	}
	table := g.table(4, func(n int) int64 { return indices[n] })
	switch {
	case second != mir.None:
		return g.sel.PermuteTwo(first, second, table)
	case inPlace:
		return first
	}
	return g.sel.Permute(first, table)
}

// vectorStarts returns the offsets of whole vectors that hold the words of one vector's lanes, or nil if that is no gain.
func (g *gang) vectorStarts(words []int64, stride int64) []int64 {
	if words == nil || stride%4 != 0 {
		return nil
	}
	starts := cover(laneWords(words, stride, g.perVector), int64(g.vectorBytes))
	if len(starts) > either(g.can.PermutesTwo, maxPermuted, 1) {
		return nil
	}
	return starts
}

// loadPermuted loads fields whose lanes are a stride apart, through the vectors at starts.
func (g *gang) loadPermuted(a mir.Address, stride int64, fields []field, starts []int64) []value {
	values := make([]value, len(fields))
	for part := range g.vectors {
		regs := make([]mir.Reg, len(starts))
		for i, at := range starts {
			regs[i] = g.sel.LoadVector(ir.U32, a.Plus(part*g.perVector*int(stride)+int(at)), mir.None)
		}
		var wanted [][]source
		for _, f := range fields {
			var words []source
			for lane := range int64(g.perVector) {
				for at := lane*stride + f.offset; at < lane*stride+f.end(); at += 4 {
					i := slices.IndexFunc(starts, func(start int64) bool { return at < start+int64(g.vectorBytes) })
					words = append(words, source{regs[i], int(at-starts[i]) / 4})
				}
			}
			wanted = slices.AppendSeq(wanted, slices.Chunk(words, g.perVector))
		}
		results := g.permuteAll(wanted)
		for i, f := range fields {
			n := f.t.Size() / 4
			values[i], results = inParts(f.t, append(values[i].parts(), results[:n]...)), results[n:]
		}
	}
	return values
}

// fillsVectors reports whether fields that are a stride apart leave no gaps, and can be stored by storePermuted.
func (g *gang) fillsVectors(fields []field, stride int64) bool {
	start, end := extent(fields)
	size := max(stride, -stride)
	return end-start == size && int64(4*len(wordOffsets(fields))) == size && size/4 <= either[int64](g.can.PermutesTwo, maxPermuted, 1)
}

func (g *gang) storePermuted(a mir.Address, stride int64, fields []field) {
	start, _ := extent(fields)
	start += min(stride*int64(g.perVector-1), 0)
	for part := range g.vectors {
		words := make([]source, int(max(stride, -stride))/4*g.perVector)
		for _, f := range fields {
			parts, n := g.spread(f.value), f.t.Size()/4
			for word := range n * g.perVector {
				at := int64(word/n)*stride + f.offset + int64(4*(word%n))
				words[(at-start)/4] = source{parts[part*n+word/g.perVector], word % g.perVector}
			}
		}
		for i, x := range g.permuteAll(slices.Collect(slices.Chunk(words, g.perVector))) {
			g.sel.StoreVector(ir.U32, a.Plus(part*g.perVector*int(stride)+int(start)+i*g.vectorBytes), x, mir.None)
		}
	}
}
