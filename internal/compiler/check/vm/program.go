// Package vm finds races by rehearsing a launch on the host.
//
// It runs the part of a kernel that decides addresses and branches, one thread at a time, on a copy
// of the memory. What it runs is always the start of a schedule that a device could have chosen,
// so a race that it finds is real, however little of the launch it has time for.
//
// Every program that launches kernels links this package, so it knows nothing of the IR.
package vm

import "github.com/gokiln/kiln/internal/abi/embedded"

// Target is the name under which a Program travels among a kernel's compiled forms.
const Target = "check"

// A Program is a kernel as code for a register machine. Generated files hold it, so its fields
// and the numbers of its operations are part of [embedded.Format].
type Program struct {
	Rank      int
	Group     [3]int // 1, 1, 1 for an element kernel
	Registers int
	Constants []int64 // of the registers from FirstConstant on
	Scalars   []Scalar
	Memories  []Memory // the buffers come first, in the order of the parameters
	Accesses  []Access
	Places    []string // in the source
	Code      []Instruction
}

// The first registers say where the thread is. A register holds a number's bits, extended with zeros.
const (
	RegUnit       = 0 // three, for the index or the group
	RegExtent     = 3
	RegLocal      = 6
	RegLane       = 9
	RegLanes      = 10
	RegSubgroup   = 11
	RegSubgroups  = 12
	FirstConstant = 13
)

// A Scalar is a number in the argument block that a register starts with.
type Scalar struct{ Register, Offset, Size int }

// A Space is a kind of memory.
type Space int8

// The spaces.
const (
	Buffer Space = iota
	Argument
	Constant
	Shared
	Private
)

// A Memory is what an access names.
type Memory struct {
	Name   string
	Space  Space
	Offset int // in the argument block, or among the arrays of its space
	Stride int64
	Size   int64 // unless it is a buffer
	Data   []byte
}

// An Access reaches the byte index*Scale + Offset of a memory.
type Access struct {
	Memory, Place  int
	Scale, Offset  int64
	Size           int64
	IndexShift     int8 // extends a signed index
	Writes, Atomic bool
	Orders         bool // it is an atomic that acquires if it reads, and releases if it writes
	Polls          bool // it is an atomic whose result steers the thread
	ByGroup        bool // it is a tile's, so which of the group's threads makes it is not the kernel's affair
	Combine        Op   // for Update
}

// An Instruction reads the registers X, Y and Z, and writes To. Its operands have that many Bits.
type Instruction struct {
	Op          Op
	Bits        uint8
	To, X, Y, Z int32
}

// An Op is what an instruction does. New ones go at the end.
type Op int8

// The operations.
const (
	Move Op = iota
	Select
	Add
	Sub
	Mul
	And
	Or
	Xor
	Shl
	Shr
	ShrSigned
	Div
	DivSigned
	Eq
	Ne
	Lt
	LtSigned
	Le
	LeSigned
	Min
	MinSigned
	Max
	MaxSigned
	Extend // by the sign, to 64 bits

	// Bits is the size of the float, or of the result where there are two.
	AddFloat
	SubFloat
	MulFloat
	DivFloat
	SqrtFloat
	EqFloat
	LtFloat
	LeFloat
	MinFloat
	MaxFloat
	ResizeFloat
	FloatFromUnsigned // the integers in conversions have 64 bits
	FloatFromSigned
	UnsignedFromFloat
	SignedFromFloat
	Replace // gives Y

	// Z numbers an Access, and X is its index.
	Touch       // an access whose data does not matter
	TouchMatrix // the first thread touches a matrix: X and the next four are its first byte, size and strides
	Load
	Store
	Update
	CompareAndSwap // To starts as the expected value

	Jump       // to the instruction Z
	JumpUnless // X
	Check      // the launch faults unless X
	Return

	// The thread waits for its group.
	Barrier
	Uniform

	// The thread waits for its subgroup. Z is the Op of a Reduce or a Prefix.
	Reduce
	Prefix
	Shuffle
	Ballot
)

// stored is a Program in a form that compresses well: its code is in columns, with each register
// counted from the one that was written last.
type stored struct {
	Program Program
	Columns [6][]int32
}

// Encode returns the bytes that Decode reads.
func (p *Program) Encode() []byte {
	s := stored{Program: *p}
	s.Program.Code = nil
	var last Instruction
	for _, in := range p.Code {
		for i, n := range [...]int32{int32(in.Op), int32(in.Bits), distance(in.To, last.To), distance(in.X, last.To), distance(in.Y, last.To), in.Z} {
			s.Columns[i] = append(s.Columns[i], n)
		}
		if in.To != 0 {
			last = in
		}
	}
	return embedded.Marshal(&s)
}

// near is how far from the last result a register is still counted from it. Those further off
// are mostly constants and parameters, whose own numbers repeat.
const near = 32

func distance(register, from int32) int32 {
	if d := register - from; -near < d && d < near {
		return d
	}
	return register + near
}

func register(distance, from int32) int32 {
	if distance < near {
		return from + distance
	}
	return distance - near
}

// Decode reads what Encode wrote.
func Decode(data []byte) (*Program, error) {
	var s stored
	if err := embedded.Unmarshal(data, &s); err != nil {
		return nil, err
	}
	var last int32
	for i, op := range s.Columns[0] {
		c := &s.Columns
		in := Instruction{Op(op), uint8(c[1][i]), register(c[2][i], last), register(c[3][i], last), register(c[4][i], last), c[5][i]}
		if s.Program.Code = append(s.Program.Code, in); in.To != 0 {
			last = in.To
		}
	}
	return &s.Program, nil
}

// A Manner is how a kernel reaches a buffer.
type Manner uint8

// The manners.
const (
	Never      Manner = iota
	Atomically        // and in no other way
	Plainly
)

// Manner is that of a buffer, given by its number among them.
func (p *Program) Manner(buffer int) Manner {
	manner := Never
	for _, a := range p.Accesses {
		if a.Memory == buffer {
			if !a.Atomic {
				return Plainly
			}
			manner = Atomically
		}
	}
	return manner
}
