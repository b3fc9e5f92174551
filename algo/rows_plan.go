package algo

import (
	"math/bits"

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
	rows, cols int
	parts      uint32 // in a row
	teamBits   uint8  // the logarithm of a team's threads
	stage      rowStage
	inPlace    bool
}

// part returns the group's. Those that were measured last are finished first, while they are still in the cache.
func (p *rowPlan) part(t gpu.Thread) uint32 {
	if p.stage == finishParts {
		return p.parts - 1 - uint32(t.Group().Y)
	}
	return uint32(t.Group().Y)
}

// place returns where the group leaves the measure of its part.
func (p *rowPlan) place(t gpu.Thread) int { return t.Group().X*int(p.parts) + t.Group().Y }

const (
	quadSize   = 4  // neighbours that move as one
	leastQuads = 4  // that a thread has room for. Each class of kernel has twice the room of the last
	squad      = 32 // threads that work as one on most GPUs
	looseTeam  = 8  // threads that have room for the elements on either side of a row's quads
)

// A rowLauncher launches one class of a function's kernel. Its measures are of type M.
type rowLauncher[M any] func(grid kiln.Grid, p rowPlan, measures *kiln.Buffer[M]) error

// planRows returns a plan, and the class of kernel that it needs.
func planRows(device kiln.DeviceInfo, rows, cols, elemSize int) (p rowPlan, class int) {
	// A thread should have 64 bytes on their way from memory, if that leaves a team a squad.
	// It may have more where registers are known to be many.
	usual, most := 4/elemSize-1, 1
	if device.SubgroupSize >= squad && device.Processors > 0 && device.Driver != "cpu" {
		most = 3
	}
	split := usual
	quads := ceilDiv(cols, quadSize)
	team := func() int { return ceilDiv(quads, leastQuads<<class) }
	for class < usual && team() > squad/2 || class < most && team() > threads {
		class++
	}
	if team() > threads {
		class = split
	}
	members := min(team(), threads)
	if cols%quadSize != 0 {
		members = max(members, min(cols, looseTeam))
	}
	return rowPlan{rows: rows, cols: cols, parts: uint32(ceilDiv(team(), threads)), teamBits: uint8(bits.Len(uint(members - 1)))}, class
}

// runRows queues a plan's launches. join leaves in rows the measure of each row, from those of its parts.
func runRows[M any](j *job, p rowPlan, launch rowLauncher[M], join func(q kiln.Queue, grid kiln.Grid, rows, parts *kiln.Buffer[M]) error) {
	if p.parts == 1 {
		j.note(launch(kiln.Groups(ceilDiv(p.rows, threads>>p.teamBits)), p, nil))
		return
	}
	grid := kiln.Groups(p.rows, int(p.parts))
	ofParts, ofRows := temp[M](j, p.rows*int(p.parts)), temp[M](j, p.rows)
	if j.ok() {
		p.stage = measureParts
		j.note(launch(grid, p, ofParts))
	}
	if j.ok() {
		j.note(join(j.q, kiln.Groups(p.rows), ofRows, ofParts))
	}
	if j.ok() {
		p.stage = finishParts
		j.note(launch(grid, p, ofRows))
	}
}

// ofClass picks a launcher.
func ofClass[F any](class int, launchers ...F) F { return launchers[class] }
