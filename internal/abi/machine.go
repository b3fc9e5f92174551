package abi

// An InstructionSet names the machine code that a CPU runs.
type InstructionSet string

// The instruction sets.
const (
	AVX2   InstructionSet = "avx2"   // with FMA, BMI1 and BMI2
	AVX512 InstructionSet = "avx512" // F, DQ, BW and VL
	Neon   InstructionSet = "neon"
)

// MachineOptions says what machine code is made for.
type MachineOptions struct {
	Set   InstructionSet
	Lanes int // in a subgroup
	// AnySize asks for code that takes buffers of all sizes. Other code needs each to be
	// below MaxSmallBuffer, and some to be empty or at least MinGathered.
	AnySize bool
	// OneLane asks for scalar code, for a launch of too few indices to fill a vector.
	OneLane bool
	// Confine adds a check to each access that is not sure to lie in its memory, for IR that may lack them.
	Confine bool
}

// Sizes of buffers, in bytes. Below the first, a position fits the 32 bits of a gather's index.
// From the second on, a word can be gathered in place of a byte.
const (
	MaxSmallBuffer = 1<<31 - 1<<24
	MinGathered    = 4
)

// A MachineProgram is a kernel compiled for a CPU.
//
// Its code runs gangs: neighbouring indices or threads, one in each lane of a few vectors. It has
// no stack, and keeps all that it needs in a [MachineState] and in a frame for each gang. The
// gangs of a group take turns from barrier to barrier. The code does not depend on its address.
type MachineProgram struct {
	Code []byte
	// Offsets in Code. The host calls Start or Resume with the address of a MachineState.
	// Before Start it sets each frame's FrameResume to the address of Body.
	Start, Resume, Body int

	Axes     int    // in the header of the argument block
	Size     int    // of the argument block; the code may read MinGathered bytes past it
	Width    int    // indices that the code takes at a time along the first axis; 1 for a group kernel
	Group    [3]int // zero for an element kernel
	Loops    bool   // an element kernel has some, so one index may take long
	Scatters bool   // it gathers or scatters
	Gangs    int
	Threads  int // in a gang of a group

	FrameSize int            // a multiple of FrameAlign, which is also the alignment of frames and shared memory
	Constants map[int]string // what each frame must hold, by offset
	Shared    int
	Tables    []byte
	Buffers   []MachineBuffer // those on whose sizes the code depends
	Events    []MachineEvent
}

// A MachineBuffer is a buffer parameter.
type MachineBuffer struct {
	Offset   int // in the argument block
	Stride   int64
	Gathered bool // it must be empty, or have MinGathered bytes
}

// A MachineEvent is a failed check or a print. The code leaves its operands in the frame.
type MachineEvent struct {
	Site
	Prints bool
	Thread int // is added to the frame's FrameThread, where one frame runs several gangs
	Values []LaneValues
}

// LaneValues says where an operand is: that of lane n has Size bytes at Offset + n*Step, plus n*Stride.
type LaneValues struct {
	Offset, Step, Size int
	Stride             int64
}

// Offsets of the words that the host sets in a frame.
const (
	FrameState  = 8
	FrameNext   = 16 // the frame of the next gang, in a ring
	FrameResume = 24 // where the gang goes on when its turn comes
	FrameThread = 32 // the number of the gang's first thread in its group
	FrameHeader = 64
	FrameAlign  = 64
)

// A MachineState is what one processor's code and the host tell each other.
type MachineState struct {
	Frame  uint64 // of the gang that runs
	Resume uint64 // where it paused

	Args, Shared, Tables uint64
	// The code runs the indices or groups from From up to To along two axes, at Z along the third.
	From, To [2]int64
	Z        int64

	// Event says why the code returned. The host sets it to EventPause before each call.
	// A positive one is 1 + an index in Events, and concerns the lanes with a bit in Lanes.
	Event int64
	Lanes uint64
	Left  int64    // of the budget: about how many instructions the code runs before it pauses
	At    [2]int64 // at a fault, the first lane's index or the group

	Saved [SavedBytes]byte // the registers, during a pause
}

// The events that every program has.
const (
	EventDone  = 0
	EventPause = -1 // the budget is used up
)

// SavedBytes is room for 32 integer registers, 8 masks and 32 vectors.
const SavedBytes = 40*8 + 32*64
