// Package vm finds races by rehearsing a launch on the host.
//
// It runs the part of a kernel that decides addresses and branches, one thread at a time, on a copy
// of the memory. What it runs is always the start of a schedule that a device could have chosen,
// so a race that it finds is real, however little of the launch it has time for.
//
// Every program that launches kernels links this package, so it knows nothing of the IR.
package vm

import (
	"bytes"
	"encoding/gob"
)

// Target is the name under which a Program travels among a kernel's compiled forms.
const Target = "check"

// A Program is a kernel as code for a register machine.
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

// Encode returns the bytes that Decode reads.
func (p *Program) Encode() []byte {
	var data bytes.Buffer
	gob.NewEncoder(&data).Encode(p) // plain data always encodes
	return data.Bytes()
}

// Decode reads what Encode wrote.
func Decode(data []byte) (*Program, error) {
	p := &Program{}
	return p, gob.NewDecoder(bytes.NewReader(data)).Decode(p)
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
