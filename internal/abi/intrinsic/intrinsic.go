// Package intrinsic lists the instructions that belong to one target. Package tiles makes them,
// the IR carries each as an OpTarget, and the target's back end translates them.
package intrinsic

import "slices"

// An ID names an instruction.
type ID uint8

// The instructions, with their operands. Positions are u32 bytes in the instruction's memory, and "element" is
// an IR type as a constant. Unless a result is given, it is a u32 that only these instructions use.
const (
	None ID = iota

	Copy       // (position, u64 address, bool, constant n): starts to copy n bytes, or zeros if false
	CopyCommit // closes a batch of copies
	CopyWait   // (constant n): waits for all batches but the last n

	WarpLoad   // (position, constant transposed) u32x4: ldmatrix
	WarpMulAdd // (element, 4 words of a, 2 words of b, 4 sums): the 4 sums
	Permute    // (two words, constant): the bytes of those that its four hexadecimal digits number

	GroupAddress // u32: where Mem starts
	GroupPublish // lets the unit see what this thread wrote to shared memory
	GroupHold    // (constant once, sums): hands them to the unit, for one product if once is set
	GroupBegin
	GroupMulAdd // (held, element, constants a transposed and b transposed, u64 b, u64 a or 4 words)
	GroupCommit
	GroupWait // (constant n): waits for all products but the last n
	GroupTake // (held, constant n) f32x8: the sums from n on

	SimdMulAdd // (2 f32 of a, 2 of b, 2 sums) f32x2

	// Sums stay in numbered accumulators, since drivers are slow to take a fragment apart.
	FragmentA      // (element, position in pieces, constant further bytes, constant stride in bytes, constant transposed)
	FragmentB      // likewise
	FragmentSum    // likewise, but gives the thread's part as a vector
	FragmentMulAdd // (constant accumulator, a, b)
	FragmentSet    // (constant accumulator, the thread's part, or nothing for zeros)
	FragmentGet    // (constant accumulator): gives the thread's part

	// These need an extended unit.
	FragmentKeep   // (constant factor, element, the thread's part as f32): sets a numbered left factor
	FragmentKept   // (constant factor, element)
	FragmentReduce // (constant ir.Op, constant axis to combine along, some f32 for each part in turn): the thread's part, repeated along that axis

	// These stand in for code that a rehearsal under KILN_CHECK leaves out.
	KeepArray   // stops its memory from being dropped
	ReadMatrix  // (matrix, size of an element): a tile's load
	WriteMatrix // likewise, its store
)

var names = [...]string{
	Copy:           "copy",
	CopyCommit:     "copy.commit",
	CopyWait:       "copy.wait",
	WarpLoad:       "warp.load",
	WarpMulAdd:     "warp.muladd",
	Permute:        "permute",
	GroupAddress:   "group.address",
	GroupPublish:   "group.publish",
	GroupHold:      "group.hold",
	GroupBegin:     "group.begin",
	GroupMulAdd:    "group.muladd",
	GroupCommit:    "group.commit",
	GroupWait:      "group.wait",
	GroupTake:      "group.take",
	SimdMulAdd:     "simd.muladd",
	FragmentA:      "fragment.a",
	FragmentB:      "fragment.b",
	FragmentSum:    "fragment.sum",
	FragmentMulAdd: "fragment.muladd",
	FragmentSet:    "fragment.set",
	FragmentGet:    "fragment.get",
	FragmentKeep:   "fragment.keep",
	FragmentKept:   "fragment.kept",
	FragmentReduce: "fragment.reduce",
	KeepArray:      "keep",
	ReadMatrix:     "matrix.read",
	WriteMatrix:    "matrix.write",
}

// String returns the name in IR text.
func (id ID) String() string {
	if int(id) >= len(names) {
		return ""
	}
	return names[id]
}

// Named returns the instruction with a name, or None.
func Named(name string) ID { return ID(max(slices.Index(names[:], name), 0)) }
