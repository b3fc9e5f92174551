package algo

import (
	"math"
	"slices"

	"github.com/gokiln/kiln"
)

// A productModel estimates the time of a tiled product, in cycles. It knows the device's size and the kind of
// its matrix unit, and nothing of any one card. Nothing is timed, so each run makes the same choices.
type productModel struct {
	productRates
	processors  int
	large       bool // there is room for the large tiles
	copyEngine  bool // it reads rows of any length, and 16-bit columns; products take only the columns that are stored
	cooperative bool // the unit is Vulkan's, and there is room for long steps
	turns       bool // it pays to have kernels for a 16-bit b with dense columns
	splits      bool
}

// productRates describe one processor with some kind of matrix unit.
type productRates struct {
	// products is how many bytes of depth it multiplies into one sum in a cycle, with tiles that keep it busy.
	products float64

	// These are bytes in a cycle.
	load, cache    float64 // of factors, if it loads alone and if all processors do
	gather         float64 // for each group, of factors whose rows start anywhere
	store, scatter float64 // of a result with dense rows, and with dense columns
	stream         float64 // that a launch copies, or adds up from parts

	// These are cycles.
	wait       float64 // for the loads of a step, if no other group has work
	gatherWait float64 // the same, for each factor that is gathered
	group      float64 // to start a group and to end it
	sum        float64 // the same, for each element of its tile
	launch     float64
	part       float64 // for each part of the depth, to add them up
}

// The rates of wgmma and of cooperative matrices were fitted to timings. The others hold, roughly, for any GPU.
var (
	plainRates = productRates{products: 512, load: 40, gather: 4, store: 16, scatter: 4, stream: 12, group: 1000, launch: 5000}
	warpRates  = productRates{products: 2048, load: 50, cache: 40, gather: 6, store: 16, scatter: 4, stream: 12, group: 1000, launch: 5000}

	warpGroupRates = productRates{
		products: 4200, load: 77, cache: 60, gather: 9.6, store: 58, scatter: 8, stream: 9,
		wait: 105, gatherWait: 1570, group: 1200, sum: 0.033, launch: 4050, part: 95,
	}
	cooperativeRates = productRates{
		products: 1650, load: 59, cache: 24, gather: 7.6, store: 17, scatter: 4, stream: 12,
		wait: 780, gatherWait: 210, group: 1200, sum: 0.4, launch: 6300, part: 40,
	}
)

func modelOf(device kiln.DeviceInfo, elemSize int) productModel {
	const largeShared, longShared = 99 << 10, 48 << 10
	has := func(feature string) bool { return slices.Contains(device.Features, feature) }
	m := productModel{productRates: plainRates, processors: processors(device), splits: device.Driver != "cpu"}
	m.large = has("mma") && device.MaxSharedBytes >= largeShared
	switch {
	case elemSize > 2:
	case has("wgmma"):
		m.productRates, m.copyEngine = warpGroupRates, true
	case has("mma"):
		m.productRates, m.turns = warpRates, m.large
	case has("matrix-f16-16x16x16-lanes32"):
		m.productRates, m.cooperative = cooperativeRates, device.MaxSharedBytes >= longShared
		m.turns = m.cooperative
	}
	return m
}

// A productShape is all that the time of a product depends on.
type productShape struct {
	batch, rows, cols, depth int
	elemSize                 int
	gathered                 [2]bool // walks cannot read the factor at full speed
	byColumns                [2]bool // the factor has dense columns
	scattered                bool    // the result has
}

// T returns the shape of the product of the transposes.
func (s productShape) T() productShape {
	s.rows, s.cols, s.scattered = s.cols, s.rows, !s.scattered
	s.gathered, s.byColumns = [2]bool{s.gathered[1], s.gathered[0]}, [2]bool{!s.byColumns[1], !s.byColumns[0]}
	return s
}

// tiles returns how many there are, if each is width columns of the result.
func (s productShape) tiles(t tileSize, width int) int {
	return s.batch * ceilDiv(s.rows, t.rows) * ceilDiv(s.cols, width)
}

func (s productShape) steps(t tileSize) int { return ceilDiv(s.depth*s.elemSize, t.step) }

// cycles estimates the time of one launch, and of adding up its parts. Groups that share a processor fill each other's waits.
func (m *productModel) cycles(s productShape, t tileSize, width, parts int) float64 {
	const resultBytes, sumBytes = 2, 4
	groups, steps := s.tiles(t, width)*parts, float64(ceilDiv(s.steps(t), parts))
	each := ceilDiv(groups, m.processors) // for the busiest processor
	rounds := ceilDiv(each, t.resident)
	step, wait := m.step(s, t, width, float64(groups)/float64(each*m.processors))

	stored, rate := float64(min(t.rows, s.rows)*min(width, s.cols)*resultBytes), m.store
	if s.scattered {
		rate = m.scatter
	}
	if parts > 1 {
		stored *= sumBytes / resultBytes
	}
	group, ends := steps*step+stored/rate, m.group+m.sum*float64(t.rows*t.cols)
	cycles := max(float64(each)*group+ends, float64(rounds)*(group+steps*wait+ends))
	if parts > 1 {
		cycles += m.streaming(sumBytes*float64(parts*s.batch)*float64(s.rows*s.cols)) + m.part*float64(parts)
	}
	return cycles
}

// step returns the cycles for which one step keeps a processor busy, and those that its group waits besides.
// Busy is the share of the device that has work.
func (m *productModel) step(s productShape, t tileSize, width int, busy float64) (cycles, wait float64) {
	multiplied, read := t.cols, [2]int{min(t.rows, s.rows), min(width, s.cols)}
	if m.narrows(s, t) {
		multiplied = max(ceilDiv(read[1], widthStep)*widthStep, narrowestWidth)
	}
	if !s.byColumns[1] {
		line := cacheLine / s.elemSize
		read[1] = min(ceilDiv(read[1], line)*line, t.cols)
		if width%line != 0 && width < s.cols { // each row straddles lines
			read[1] *= 2
		}
	}
	wait = m.wait
	for i, side := range [2]int{t.rows, t.cols} {
		if s.gathered[i] {
			wait += float64(t.step*side)/m.gather + m.gatherWait
		}
	}
	products, bytes := float64(t.step*t.rows*multiplied)/m.products, 0.0
	for i, side := range read {
		if alongDepth := s.byColumns[i] == (i == 1); alongDepth && m.copyEngine { // part of a line takes as long as all of it
			bytes += float64(max(t.step, cacheLine) * side)
		} else {
			bytes += float64(t.step * side)
		}
	}
	if m.products == plainRates.products { // the same threads do both, and a group that leaves room for others has too few to stay busy
		return products + bytes/m.load, wait + m.group*float64(t.resident-1)
	}
	return overlapped(products, overlapped(bytes/m.load, bytes*busy/m.cache)), wait
}

// narrowestWidth is the fewest columns that a product which narrows takes time for.
const narrowestWidth = mediumSide + widthStep

// narrows reports whether a tile's products take time only for the columns that are stored.
func (m *productModel) narrows(s productShape, t tileSize) bool {
	return m.copyEngine && t.cols == largeSide && s.elemSize == 2
}

// overlapped returns the time of two things that run side by side. They hinder each other most if they take as long.
func overlapped(x, y float64) float64 { return math.Sqrt(math.Sqrt(x*x*x*x + y*y*y*y)) }

// streaming returns the time of a further launch that goes through so many bytes.
func (m *productModel) streaming(bytes float64) float64 {
	return m.launch + bytes/(m.stream*float64(m.processors))
}
