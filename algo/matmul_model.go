package algo

import (
	"math"
	"slices"

	"github.com/gokiln/kiln"
)

// A productModel estimates the time of a tiled product, in cycles. It knows the device's size and the kind of
// its matrix unit, and nothing of any one card. Nothing is timed, so each run makes the same choices.
type productModel struct {
	processors int
	// products is how many bytes of depth a processor multiplies into one sum in a cycle, with tiles that keep it busy.
	products float64
	// loadRate and storeRate are the bytes that a processor moves in a cycle, from and to the cache that all share.
	loadRate, storeRate float64
	wait                float64 // the cycles that a step waits for its loads, if no other group has work
	large               bool    // there is room for the large tiles
	copyEngine          bool    // it reads rows of any length, and 16-bit columns
	cooperative         bool    // the unit is Vulkan's, and there is room for long steps
	turns               bool    // it pays to have kernels for a 16-bit b with dense columns
	splits              bool
}

// A productShape is the size of a product. Its depth is in bytes.
type productShape struct{ batch, rows, cols, depth int }

var never = math.Inf(1)

// What holds, roughly, for each processor of any GPU.
const (
	plainProducts = 512  // with no matrix unit
	groupCycles   = 1000 // to start a group and to end it
	launchCycles  = 4000
	partRate      = 24 // bytes a cycle of the sums of parts, which are stored and loaded again
)

func modelOf(device kiln.DeviceInfo, elemSize int) productModel {
	const largeShared, longShared = 99 << 10, 48 << 10
	has := func(feature string) bool { return slices.Contains(device.Features, feature) }
	m := productModel{processors: processors(device), products: plainProducts, loadRate: 40, storeRate: 16, splits: device.Driver != "cpu"}
	m.large = has("mma") && device.MaxSharedBytes >= largeShared
	switch {
	case elemSize > 2:
	case has("wgmma"):
		m.products, m.loadRate, m.storeRate, m.copyEngine = 4096, 50, 32, true
	case has("mma"):
		m.products, m.turns = 2048, m.large
	case has("matrix-f16-16x16x16-lanes32"): // its tiles pass through registers, one at a time
		m.products, m.loadRate, m.storeRate, m.wait = 2048, 26, 8, 550
		m.cooperative = device.MaxSharedBytes >= longShared
		m.turns = m.cooperative
	}
	return m
}

// A productBlock is a part of the result that one launch computes, and how.
type productBlock struct {
	row, col, rows, cols int
	tiling, parts        int // an index of the sizes of tile, and the parts of the depth
	cycles               float64
}

// divide returns the launches that take least time. Tiles that would leave most processors idle in the
// last round are cut off, as a strip at the bottom or at the right, and get a launch that suits them.
func (m productModel) divide(s productShape, sizes []tileSize) []productBlock {
	whole := m.block(s, sizes, 0, 0, s.rows, s.cols)
	best, least := []productBlock{whole}, whole.cycles
	try := func(first, strip productBlock) {
		if cycles := first.cycles + launchCycles + strip.cycles; cycles < least {
			best, least = []productBlock{first, strip}, cycles
		}
	}
	for _, t := range sizes {
		full := s.tiles(t) / m.processors * m.processors / s.batch // of each matrix, in rounds that keep all busy
		if rows := full / ceilDiv(s.cols, t.cols) * t.rows; m.splits && 0 < rows && rows < s.rows {
			try(m.block(s, sizes, 0, 0, rows, s.cols), m.block(s, sizes, rows, 0, s.rows-rows, s.cols))
		}
		if cols := full / ceilDiv(s.rows, t.rows) * t.cols; m.splits && 0 < cols && cols < s.cols {
			try(m.block(s, sizes, 0, 0, s.rows, cols), m.block(s, sizes, 0, cols, s.rows, s.cols-cols))
		}
	}
	return best
}

// block chooses the tiles and the parts for a block of the result.
func (m productModel) block(s productShape, sizes []tileSize, row, col, rows, cols int) productBlock {
	s.rows, s.cols = rows, cols
	best := productBlock{row, col, rows, cols, 0, 1, never}
	for i, t := range sizes {
		if parts, cycles := m.bestSplit(s, t); cycles < best.cycles {
			best.tiling, best.parts, best.cycles = i, parts, cycles
		}
	}
	return best
}

// bestSplit returns the parts of the depth with which a product takes least time in tiles of one size, and that time.
func (m productModel) bestSplit(s productShape, t tileSize) (parts int, cycles float64) {
	if t == largeTiles && !m.large {
		return 1, never
	}
	parts, cycles = 1, m.cycles(s, t, 1)
	// Each choice is the most parts that some number of rounds has room for.
	const mostRounds = 4
	for rounds := 1; rounds <= mostRounds && m.splits; rounds++ {
		n := min(rounds*m.processors/s.tiles(t), ceilDiv(s.depth, t.step))
		if n > 1 && m.cycles(s, t, n) < cycles {
			parts, cycles = n, m.cycles(s, t, n)
		}
	}
	return parts, cycles
}

func (s productShape) tiles(t tileSize) int {
	return s.batch * ceilDiv(s.rows, t.rows) * ceilDiv(s.cols, t.cols)
}

// cycles estimates a product's time. A step takes as long as its products or its loads do, whichever is slower.
// Groups that share a processor fill each other's waits.
func (m productModel) cycles(s productShape, t tileSize, parts int) float64 {
	const resultBytes, sumBytes = 2, 4
	groups, steps := s.tiles(t)*parts, float64(ceilDiv(ceilDiv(s.depth, t.step), parts))
	each := ceilDiv(groups, m.processors) // for the busiest processor
	rounds := ceilDiv(each, t.resident)
	if m.copyEngine && 2*groups > m.processors { // persistent groups stay where they started, beside each other
		each = rounds * t.resident
	}
	products, loads := float64(t.step*t.rows*t.cols)/m.products, float64(t.step*(t.rows+t.cols))/m.loadRate
	step, wait := max(products, loads), m.wait
	if m.products == plainProducts { // the same threads do both, and a group that leaves room for others has too few to stay busy
		step, wait = products+loads, float64(groupCycles*(t.resident-1))
	}
	group := steps*step + float64(t.rows*t.cols*resultBytes)/m.storeRate
	cycles := max(float64(each)*group, float64(rounds)*(group+steps*wait+groupCycles))
	if parts > 1 {
		cycles += 2*launchCycles + 2*sumBytes*float64(parts*s.batch)*float64(s.rows*s.cols)/float64(partRate*m.processors)
	}
	return cycles
}

// copyPays reports whether a copy of a factor takes less time than to gather it an element at a time.
func (m productModel) copyPays(s productShape, t tileSize) bool {
	const gatherRate = 4 // bytes a cycle
	rounds := ceilDiv(s.tiles(t), m.processors)
	return float64(rounds)*float64(s.depth*t.rows)/gatherRate > launchCycles
}
