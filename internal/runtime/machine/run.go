package machine

import (
	"encoding/binary"
	"io"
	"math/bits"
	"runtime"
	"unsafe"

	"github.com/gokiln/kiln/internal/abi"
)

// A Job is one launch of some code. It falls into units, of which ranges may run at the same time.
// Whoever runs it keeps its buffers alive.
type Job struct {
	Code   *Code
	Args   []byte // the argument block, whose header need not be filled
	Extent [3]int
	Output io.Writer // for prints
	// Grain is how many indices along the first axis a unit has, or 1 for groups.
	Grain int
}

func (j *Job) unitsInRow() int {
	if j.Extent[0] <= j.Grain {
		return 1
	}
	return (j.Extent[0]-1)/j.Grain + 1
}

// Units returns how many units the job has.
func (j *Job) Units() int { return j.unitsInRow() * j.Extent[1] * j.Extent[2] }

// A Run is one processor's work on a job, and the memory that the code needs for it.
type Run struct {
	Job
	lo, hi int // the units that are yet to be started
	paused bool
	spent  int64

	state  *abi.MachineState
	frames []byte
	shared []byte
	room   *Room // that has the memory, or nil
}

// Begin returns a run that has no units yet. It has its own copy of the arguments.
func (j *Job) Begin() *Run {
	r, _ := j.Code.runs.Get().(*Run)
	if r == nil {
		r = new(Run)
		j.Code.layOut(r, new(abi.MachineState), make([]byte, j.Code.runSize()))
	}
	return j.begin(r)
}

func (j *Job) begin(r *Run) *Run {
	copy(r.Args, j.Args)
	for axis := range j.Code.Axes {
		binary.LittleEndian.PutUint64(r.Args[abi.ExtentOffset(axis):], uint64(j.Extent[axis]))
	}
	r.Code, r.Extent, r.Output, r.Grain = j.Code, j.Extent, j.Output, j.Grain
	r.Take(0, 0)
	r.spent = 0
	return r
}

// End gives the run's memory back, finished or not.
func (r *Run) End() {
	code := r.Code
	r.Code = nil // or the pool would keep its own code mapped
	if r.room != nil {
		r.room.taken.Store(false)
	} else {
		code.runs.Put(r)
	}
}

func addressOf(memory []byte) uint64 {
	return uint64(uintptr(unsafe.Pointer(unsafe.SliceData(memory))))
}

// runSize returns the bytes that a run needs, with enough to spare that its parts share no cache line with anything.
func (c *Code) runSize() int {
	return c.Gangs*c.FrameSize + c.Shared + c.Size + abi.MinGathered + 4*abi.FrameAlign
}

// layOut gives a run its memory, from a block of zeros.
func (c *Code) layOut(r *Run, state *abi.MachineState, block []byte) {
	cut := func(size int) (part []byte) {
		block = block[-addressOf(block)%abi.FrameAlign:]
		part, block = block[:size], block[size:]
		return part
	}
	r.state, r.frames, r.shared, r.Args = state, cut(c.Gangs*c.FrameSize), cut(c.Shared), cut(c.Size+abi.MinGathered)
	r.state.Args, r.state.Shared, r.state.Tables = addressOf(r.Args), addressOf(r.shared), addressOf(c.Tables)
	for gang := range c.Gangs {
		frame := r.frames[gang*c.FrameSize:]
		for offset, data := range c.Constants {
			copy(frame[offset:], data)
		}
		binary.LittleEndian.PutUint64(frame[abi.FrameState:], uint64(uintptr(unsafe.Pointer(r.state))))
		binary.LittleEndian.PutUint64(frame[abi.FrameNext:], addressOf(r.frames[(gang+1)%c.Gangs*c.FrameSize:]))
		binary.LittleEndian.PutUint64(frame[abi.FrameThread:], uint64(gang*c.Threads))
	}
}

// Take gives the run the units from lo up to hi, in place of any that it had.
func (r *Run) Take(lo, hi int) { r.lo, r.hi, r.paused = lo, hi, false }

// Done reports whether all its units have run.
func (r *Run) Done() bool { return r.lo == r.hi && !r.paused }

// Paused reports whether the last step stopped in the middle of a unit.
func (r *Run) Paused() bool { return r.paused }

// Spent returns about how many instructions the run has taken since it began.
func (r *Run) Spent() int64 { return r.spent }

// Step runs about so many instructions at most, during which Go cannot stop the goroutine.
// After a fault, which lacks only the kernel's name, the run is done.
func (r *Run) Step(budget int64) *abi.Fault { return r.step(enter, budget) }

func (r *Run) step(enter func(uintptr, *abi.MachineState), budget int64) *abi.Fault {
	entry := r.Code.Resume
	if !r.paused {
		entry = r.Code.Start
		r.nextBox()
	}
	r.state.Event, r.state.Left = abi.EventPause, budget
	enter(r.Code.address+uintptr(entry), r.state)
	runtime.KeepAlive(r)
	r.spent += budget - r.state.Left
	r.paused = r.state.Event != abi.EventDone
	if r.state.Event > 0 {
		return r.event(&r.Code.Events[r.state.Event-1])
	}
	return nil
}

// stripIndices is the width of the strips in which a plane is walked, where an index may read rows
// above or below its own. Those are then still in the cache, however wide the plane is.
const stripIndices = 512

// stripWidth returns how many of the units in a row are in one strip.
func (j *Job) stripWidth(all int) int {
	if j.Extent[1] > 1 && j.Extent[0] >= 4*stripIndices && j.Code.Group == [3]int{} && (j.Code.Loops || j.Code.Scatters) {
		return stripIndices / j.Grain
	}
	return all
}

// nextBox starts as many units as one call can run: a part of a strip's row, or whole rows of it.
func (r *Run) nextBox() {
	all, height := r.unitsInRow(), r.Extent[1]
	across := r.stripWidth(all)
	var left, x, y, z int
	if r.lo > 0 {
		inPlane := r.lo % (all * height)
		left, z = inPlane/(across*height)*across, r.lo/(all*height)
		inStrip := inPlane - left*height
		across = min(across, all-left)
		x, y = inStrip%across, inStrip/across
	}
	width, rows := min(across-x, r.hi-r.lo), 1
	if width == across && height > 1 {
		rows = min((r.hi-r.lo)/across, height-y)
	}
	r.lo += width * rows
	end := r.Extent[0]
	if x += left; x+width < all {
		end = (x + width) * r.Grain
	}
	s := r.state
	s.From, s.To, s.Z = [2]int64{int64(x * r.Grain), int64(y)}, [2]int64{int64(end), int64(y + rows)}, int64(z)
	s.Frame = addressOf(r.frames)
	for at := 0; at < len(r.frames); at += r.Code.FrameSize {
		binary.LittleEndian.PutUint64(r.frames[at+abi.FrameResume:], uint64(r.Code.address)+uint64(r.Code.Body))
	}
}

func (r *Run) event(e *abi.MachineEvent) *abi.Fault {
	frame := r.frames[r.state.Frame-addressOf(r.frames):]
	for lanes := r.state.Lanes; lanes != 0; lanes &= lanes - 1 {
		lane := bits.TrailingZeros64(lanes)
		operands := make([]uint64, len(e.Values))
		for i, v := range e.Values {
			var word [8]byte
			copy(word[:v.Size], frame[v.Offset+lane*v.Step:])
			operands[i] = (binary.LittleEndian.Uint64(word[:]) + uint64(int64(lane)*v.Stride)) & (1<<(8*v.Size) - 1)
		}
		if !e.Prints {
			r.Take(0, 0)
			fault := e.Fault("", operands)
			fault.Place = r.place(lane, e.Thread+int(binary.LittleEndian.Uint64(frame[abi.FrameThread:])))
			return fault
		}
		io.WriteString(r.Output, e.Format(operands))
	}
	return nil
}

func (r *Run) place(lane, firstThread int) abi.Place {
	at, size := [3]int{int(r.state.At[0]), int(r.state.At[1]), int(r.state.Z)}, r.Code.Group
	if size == [3]int{} {
		at[0] += lane
		return abi.AtIndex(at[:r.Code.Axes]...)
	}
	thread := firstThread + lane
	return abi.AtThread(at, [3]int{thread % size[0], thread / size[0] % size[1], thread / size[0] / size[1]})
}
