package algo

import (
	"math"
	"math/bits"
	"slices"

	"github.com/gokiln/kiln"
	"github.com/gokiln/kiln/gpu"
)

// On a GPU a team of threads holds a row in its registers, so that the row is read once. A team is
// a power of two of a group's threads. A row that is too long for a whole group is split into parts,
// and takes three launches: one measures each part, one joins a row's measures, and one finishes each part.

// A rowStage is what a launch does with its parts.
type rowStage uint8

const (
	wholeRows rowStage = iota // each part is a row, which is measured and then finished
	measureParts
	finishParts
)

// A rowPlan says how the threads of a launch share out rows.
type rowPlan struct {
	rows, packs int    // a row has so many packs of neighbours, each of which moves as one
	parts       uint32 // in a row
	teamBits    uint8  // the logarithm of a team's threads
	stage       rowStage
	inPlace     bool
}

// part returns that of a group. Those that were measured last are finished first, while they are still in the cache.
func (p *rowPlan) part(group int) int {
	if p.stage == finishParts {
		return int(p.parts - 1 - uint32(group))
	}
	return group
}

// leaveMeasure has the group's first thread store the measure of its part, in the stage that is for that.
func leaveMeasure[M any](t gpu.Thread, p *rowPlan, measures []M, m M) {
	if at := uint(t.Group().X*int(p.parts) + t.Group().Y); p.stage == measureParts && t.Local().X == 0 && at < uint(len(measures)) {
		measures[at] = m
	}
}

const (
	packBytes = 16 // the most that a thread moves at once
	squad     = 32 // threads that work as one on most GPUs
)

// A rowClass is one of the kernels that each function has.
type rowClass struct {
	packed         bool // it needs rows that are whole packs of packBytes. Otherwise a pack is one element
	threads, holds int  // a group's threads, and the elements that each has room for
}

// rowClasses are in order of preference, which is also the order of each function's launchers.
// An empty place costs as many instructions as a full one, so the sizes lie close together.
var rowClasses = [...]rowClass{
	{true, threads, 32}, {true, threads, 40}, {true, threads, 48}, {true, threads, 64},
	{true, 512, 48}, {true, 512, 64},
	{false, threads, 32}, {false, threads, 24}, {false, threads, 16},
	{false, 512, 32}, {false, 1024, 32},
}

// packs returns how many there are in a row.
func (c rowClass) packs(cols, elemSize int) int {
	if c.packed {
		return cols * elemSize / packBytes
	}
	return cols
}

// teamBits returns the logarithm of the threads that hold a row, or a part of it.
// A short row has more than it needs, so that each load of theirs takes a run of neighbours.
func (c rowClass) teamBits(cols, elemSize int) int {
	least := min(cols/8, 8)
	if c.packed {
		least = min(c.packs(cols, elemSize)/4, 4)
	}
	return bits.Len(uint(min(max(ceilDiv(cols, c.holds), least), c.threads) - 1))
}

// classFor returns the class that holds a row with the fewest empty places, or else the first that can take it in parts.
func classFor(device kiln.DeviceInfo, cols, elemSize int) int {
	suits := func(c rowClass) bool { return c.packed == (cols*elemSize%packBytes == 0) }
	best, fewest := slices.IndexFunc(rowClasses[:], suits), math.MaxInt
	if device.SubgroupSize < squad || device.Processors == 0 || device.MaxGroupThreads < 1024 {
		return best // it is not known to have the registers for the others
	}
	for class, c := range rowClasses {
		if places := c.holds << c.teamBits(cols, elemSize); suits(c) && cols <= places && places < fewest {
			best, fewest = class, places
		}
	}
	return best
}

// A rowLauncher launches a class of a function's kernel. Its measures are of type M.
type rowLauncher[M any] func(class int, grid kiln.Grid, p rowPlan, measures *kiln.Buffer[M]) error

// runRows queues the launches that turn the rows of src into those of dst.
// join leaves in rows the measure of each row, from those of its parts.
func runRows[T Real, M any](j *job, dst, src *kiln.Buffer[T], cols int, launch rowLauncher[M], join func(q kiln.Queue, grid kiln.Grid, rows, parts *kiln.Buffer[M]) error) {
	class := classFor(infoOf(j.q), cols, sizeOf[T]())
	c := rowClasses[class]
	p := rowPlan{
		rows: src.Len() / cols, packs: c.packs(cols, sizeOf[T]()),
		parts: uint32(ceilDiv(cols, c.threads*c.holds)), teamBits: uint8(c.teamBits(cols, sizeOf[T]())),
	}
	p.inPlace, _ = kiln.Overlap(dst, src)
	if p.parts == 1 {
		j.note(launch(class, kiln.Groups(ceilDiv(p.rows, c.threads>>p.teamBits)), p, nil))
		return
	}
	grid := kiln.Groups(p.rows, int(p.parts))
	ofParts, ofRows := temp[M](j, p.rows*int(p.parts)), temp[M](j, p.rows)
	if j.ok() {
		p.stage = measureParts
		j.note(launch(class, grid, p, ofParts))
	}
	if j.ok() {
		j.note(join(j.q, kiln.Groups(p.rows), ofRows, ofParts))
	}
	if j.ok() {
		p.stage = finishParts
		j.note(launch(class, grid, p, ofRows))
	}
}

// ofClass picks a launcher.
func ofClass[F any](class int, launchers ...F) F { return launchers[class] }
