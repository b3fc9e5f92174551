package algo

import (
	"hash/maphash"
	"math"
	"sync/atomic"
)

// A productBlock is a part of the result that one launch computes, and how.
type productBlock struct {
	row, col, rows, cols int
	tiling               int  // an index of the sizes of tile
	width, parts         int  // the columns for one group, and the parts of the depth
	transposed           bool // it is computed as the product of the transposes
	cycles               float64
}

// A productSchedule is the launches of a product.
type productSchedule struct {
	copies bool // the factors that would be gathered are copied first
	blocks []productBlock
	cycles float64
}

// A productPlanner searches for the schedule that its model finds fastest.
type productPlanner struct {
	productModel
	sizes [mostTilings]tileSize // and then zeros
}

const mostTilings = 8

type plannedProduct struct {
	planner  productPlanner
	shape    productShape
	schedule productSchedule
}

// Programs repeat a few shapes, and a search takes longer than a small product.
var (
	plannedProducts [256]atomic.Pointer[plannedProduct]
	plannedSeed     = maphash.MakeSeed()
)

func (p *productPlanner) schedule(s productShape) productSchedule {
	slot := &plannedProducts[maphash.Comparable(plannedSeed, s)%uint64(len(plannedProducts))]
	known := slot.Load()
	if known == nil || known.shape != s || known.planner != *p {
		known = &plannedProduct{*p, s, p.search(s)}
		slot.Store(known)
	}
	return known.schedule
}

// search compares reading the factors where they lie with copying them first.
func (p *productPlanner) search(s productShape) productSchedule {
	direct := p.divide(s)
	if s.gathered == [2]bool{} || !p.splits {
		return direct
	}
	bytes := 0.0
	for i, side := range [2]int{s.rows, s.cols} {
		if s.gathered[i] {
			bytes += float64(s.batch*side) * float64(s.depth*s.elemSize)
		}
	}
	s.gathered = [2]bool{}
	copying := p.divide(s)
	copying.copies, copying.cycles = true, copying.cycles+p.streaming(2*bytes)
	if copying.cycles < direct.cycles {
		return copying
	}
	return direct
}

// divide cuts off the tiles that would leave most processors idle in the last round, as a strip
// at the bottom or at the right, and gives them a launch that suits them.
func (p *productPlanner) divide(s productShape) productSchedule {
	whole := p.block(s, 0, 0, s.rows, s.cols)
	best := productSchedule{blocks: []productBlock{whole}, cycles: whole.cycles}
	const worthwhile = 0.97 // the model is no more exact, and a graph can fuse only a single launch
	try := func(first, strip productBlock) {
		if cycles := first.cycles + p.launch + strip.cycles; cycles < min(best.cycles, worthwhile*whole.cycles) {
			best = productSchedule{blocks: []productBlock{first, strip}, cycles: cycles}
		}
	}
	for _, t := range p.sizes {
		if t.rows == 0 || !p.splits {
			break
		}
		full := s.tiles(t, t.cols) / p.processors * p.processors / s.batch // of each matrix, in rounds that keep all busy
		if rows := full / ceilDiv(s.cols, t.cols) * t.rows; 0 < rows && rows < s.rows {
			try(p.block(s, 0, 0, rows, s.cols), p.block(s, rows, 0, s.rows-rows, s.cols))
		}
		if cols := full / ceilDiv(s.rows, t.rows) * t.cols; 0 < cols && cols < s.cols {
			try(p.block(s, 0, 0, s.rows, cols), p.block(s, 0, cols, s.rows, s.cols-cols))
		}
	}
	return best
}

// block chooses how to compute a block of the result.
func (p *productPlanner) block(s productShape, row, col, rows, cols int) productBlock {
	s.rows, s.cols = rows, cols
	best := productBlock{cycles: math.Inf(1)}
	for i, t := range p.sizes {
		transposed, s := t == tallTiles, s
		if transposed {
			s = s.T()
		}
		if t.rows == 0 || t == largeTiles && !p.large || transposed && (s.cols > t.cols || !s.byColumns[1]) {
			continue
		}
		for _, width := range p.widths(s, t) {
			if parts, cycles := p.bestSplit(s, t, width); cycles < best.cycles {
				best = productBlock{row, col, rows, cols, i, width, parts, transposed, cycles}
			}
		}
	}
	return best
}

// widths returns the numbers of columns that are worth trying for a group.
func (p *productPlanner) widths(s productShape, t tileSize) []int {
	all := []int{t.cols}
	if p.narrows(s, t) {
		for width := t.cols - widthStep; width >= narrowestWidth; width -= widthStep {
			all = append(all, width)
		}
	}
	return all
}

// bestSplit returns the parts of the depth with which a product takes least time, and that time.
func (p *productPlanner) bestSplit(s productShape, t tileSize, width int) (parts int, cycles float64) {
	parts, cycles = 1, p.cycles(s, t, width, 1)
	// Each choice is the most parts that some number of rounds has room for.
	const mostRounds = 4
	for rounds := 1; rounds <= mostRounds && p.splits; rounds++ {
		n := min(rounds*p.processors/s.tiles(t, width), s.steps(t))
		if n <= 1 {
			continue
		}
		if split := p.cycles(s, t, width, n); split < cycles {
			parts, cycles = n, split
		}
	}
	return parts, cycles
}
