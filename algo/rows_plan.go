package algo

import (
	"math"
	"math/bits"

	"github.com/gokiln/kiln"
	"github.com/gokiln/kiln/gpu"
)

// On a GPU a team of threads holds a row in its registers, so that the row is read once. A team is
// a power of two of a group's threads. A row that is too long for a whole group is split into parts,
// and takes three launches: one measures each part, one joins a row's measures, and one finishes each part.
// If such rows are many, softmax keeps each one's head out of that. A group holds the head, and reads it only once.

// A rowStage is what a launch does with its parts.
type rowStage uint8

const (
	wholeRows rowStage = iota // each part is a row, which is measured and then finished
	measureParts
	finishParts
	finishHeads // like wholeRows, but it joins the measure of the rest of the row, and leaves that of all
)

// A rowPlan says how the threads of a launch share out rows.
type rowPlan struct {
	rows, cols int
	parts      uint32 // in a row
	teamBits   uint8  // the logarithm of a team's threads
	stage      rowStage
	inPlace    bool
	pastHead   bool // the parts begin after the head
}

// part returns that of a group. Those that were measured last are finished first, while they are still in the cache.
func (p *rowPlan) part(group int) int {
	if p.stage == finishParts {
		return int(p.parts - 1 - uint32(group))
	}
	return group
}

// leaveMeasure has the group's first thread store the measure of its part, in the stages that are for that.
func leaveMeasure[M any](t gpu.Thread, p *rowPlan, measures []M, m M) {
	if at := uint(t.Group().X*int(p.parts) + t.Group().Y); (p.stage == measureParts || p.stage == finishHeads) && t.Local().X == 0 && at < uint(len(measures)) {
		measures[at] = m
	}
}

const (
	packBytes = 16 // in a pack of neighbours, which a thread moves at once
	squad     = 32 // threads that work as one on most GPUs
)

// A rowClass is one of the kernels that each function has.
type rowClass struct {
	threads, holds int // a group's threads, and the elements that each has room for
}

func (c rowClass) room() int { return c.threads * c.holds }

// rowClasses are in the order of each function's launchers: those for rows of whole packs, those for ragged rows,
// and singleClass. Each set is in order of preference. An empty place costs as many instructions as a full one,
// so the sizes lie close together.
var rowClasses = [...]rowClass{
	{threads, 32}, {threads, 40}, {threads, 48}, {threads, 64}, {512, 48}, {512, 64}, {threads, 16},
	{threads, 32}, {threads, 40}, {threads, 48}, {threads, 64}, {512, 48}, {512, 64}, {threads, 24},
	{threads, 16},
}

const (
	longestWhole = 512 * 64
	largestInSet = 5 // which holds so many
	classesInSet = 7
	singleClass  = 2 * classesInSet // moves an element at a time. It is for short ragged rows
)

// inPacks returns the most elements of a row that can lie in whole packs.
func inPacks(cols, elemSize int) int { return cols &^ (packBytes/elemSize - 1) }

// teamBits returns the logarithm of the threads that hold a row, or a part of it.
func teamBits(class, cols, elemSize int) int {
	c, pack := rowClasses[class], packBytes/elemSize
	least := min(cols/pack/4, 4) // so that each load of a short row's team takes a run of neighbours
	if class == singleClass {
		least = min(cols/8, 8)
	} else if class >= classesInSet {
		least, cols = pack, inPacks(cols, elemSize) // a member for each element at an end of the fringe
	}
	return bits.Len(uint(min(max(ceilDiv(cols, c.holds), least), c.threads) - 1))
}

// classFor returns the class that holds a row with the fewest empty places, in parts if none can hold it whole.
func classFor(device *kiln.DeviceInfo, rows, cols, elemSize int) int {
	const (
		longestSingle = 256          // in bytes
		few           = threads * 16 // elements for each processor, up to which the time is that of one thread
	)
	body, first := inPacks(cols, elemSize), firstClass(cols, elemSize)
	switch lightest := first + classesInSet - 1; {
	case body != cols && cols*elemSize <= longestSingle:
		return singleClass
	case !hasEveryClass(device):
		return first
	case rows*cols <= few*device.Processors && body <= rowClasses[lightest].room():
		return lightest
	case body > longestWhole:
		return fullestClass(cols, elemSize, true)
	}
	return fullestClass(cols, elemSize, false)
}

// hasEveryClass reports whether a device is known to have the registers for more than the first of a set.
func hasEveryClass(device *kiln.DeviceInfo) bool {
	return device.SubgroupSize >= squad && device.Processors > 0 && device.MaxGroupThreads >= 1024
}

// firstClass returns that of the set that suits a length.
func firstClass(cols, elemSize int) int {
	if inPacks(cols, elemSize) != cols {
		return classesInSet
	}
	return 0
}

func fullestClass(cols, elemSize int, inParts bool) int {
	body, first, count := inPacks(cols, elemSize), firstClass(cols, elemSize), classesInSet
	if inParts {
		count = 3 // only these leave a processor room for several groups
	}
	best, fewest := first, math.MaxInt
	for class := first; class < first+count; class++ {
		c := rowClasses[class]
		places := ceilDiv(body, c.room()) * c.room()
		if !inParts {
			places = c.holds << teamBits(class, cols, elemSize)
		}
		if body <= places && places < fewest {
			best, fewest = class, places
		}
	}
	return best
}

// A rowLauncher launches a class of a function's kernel. Its measures are of type M.
type rowLauncher[M any] func(class int, grid kiln.Grid, p rowPlan, measures *kiln.Buffer[M]) error

// holdsHeads reports whether rows too long to hold are so many, and their heads so much of them, that a launch for those pays.
func holdsHeads(device *kiln.DeviceInfo, rows, body int) bool {
	return hasEveryClass(device) && rows >= 3*device.Processors && longestWhole < body && body <= 3*longestWhole
}

// runRows queues the launches that turn the rows of src into those of dst. Heads says whether the kernel has the
// stage finishHeads. join leaves in rows the measure of each row, from those of its parts.
func runRows[T Real, M any](j *job, dst, src *kiln.Buffer[T], cols int, heads bool, launch rowLauncher[M], join func(q kiln.Queue, grid kiln.Grid, rows, parts *kiln.Buffer[M]) error) {
	device, size := infoOf(j.q), sizeOf[T]()
	p, body := rowPlan{rows: src.Len() / cols, cols: cols, parts: 1}, inPacks(cols, size)
	p.inPlace, _ = kiln.Overlap(dst, src)
	class := classFor(&device, p.rows, cols, size)
	if c := rowClasses[class]; body <= c.room() {
		p.teamBits = uint8(teamBits(class, cols, size))
		j.note(launch(class, kiln.Groups(ceilDiv(p.rows, c.threads>>p.teamBits)), p, nil))
		return
	}
	first := 0 // of the columns that go in parts
	if heads && holdsHeads(&device, p.rows, body) {
		first, class = longestWhole, fullestClass(cols-longestWhole, size, true)
	}
	parts := ceilDiv(body-first, rowClasses[class].room())
	ofParts, ofRows := temp[M](j, p.rows*parts), temp[M](j, p.rows)
	run := func(stage rowStage, class, parts int, measures *kiln.Buffer[M]) {
		p.stage, p.parts, p.teamBits = stage, uint32(parts), uint8(teamBits(class, cols, size))
		p.pastHead = first > 0 && stage != finishHeads
		j.run(func() error { return launch(class, kiln.Groups(p.rows, parts), p, measures) })
	}
	run(measureParts, class, parts, ofParts)
	j.run(func() error { return join(j.q, kiln.Groups(p.rows), ofRows, ofParts) })
	if first > 0 {
		run(finishHeads, firstClass(cols, size)+largestInSet, 1, ofRows)
	}
	run(finishParts, class, parts, ofRows)
}

// ofClass picks a launcher.
func ofClass[F any](class int, launchers ...F) F { return launchers[class] }
