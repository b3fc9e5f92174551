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
	WarpStore  // (position, 4 words): stmatrix
	WarpMulAdd // (element, 4 words of a, 2 words of b, 4 sums): the 4 sums
	Permute    // (two words, constant): the bytes of those that its four hexadecimal digits number

	GroupAddress // u32: where Mem starts
	GroupPublish // lets the unit see what this thread wrote to shared memory
	GroupHold    // (constant once, sums): hands them to the unit, for one product if once is set
	GroupBegin
	GroupMulAdd // (held, constant most columns, element, constants a transposed and b transposed, u64 b, u64 a or 4 words)
	GroupCommit
	GroupWait // (constant n): waits for all products but the last n
	GroupTake // (held, constant n): 8 sums from n on
	AskWidth  // (constant sum, constant columns) i64: how many of those its stores write. No back end sees this or the next
	NoteWidth // (constant sum, i64 columns of a store)

	// These join a consumer and a producer. A ring is a constant, and also numbers its tensor map.
	RingAcquire        // (ring) u32: the ring's warp of the producer waits until the next stage is free, and gets its number
	RingFill           // (ring, bytes): it makes that stage full, once so many bytes have been loaded
	RingPass           // another warp lets the step pass
	RingMeet           // (nothing, or ring and u32) u32: the producer's warps wait for each other, and get the number that the ring's warp gave
	RingAwait          // (ring) u32: the consumer waits until the next stage is full, and gets its number
	RingRelease        // (ring): its warp hands that stage back
	RingReleaseEarlier // (ring): or the one before, if there was one
	RingReleaseHeld    // (ring): or the latest, if it has one, which then counts as none
	TurnWait           // waits until the other warp group, if there is one, has passed the turn
	TurnPass
	Divide        // does nothing, but the assembler moves no instruction past it
	AwaitLaunches // the producer is about to read its first tile, which an earlier launch may still be writing
	NextGroup     // starts the role again, for the next group that falls to this one

	MapMatrix   // (constant map, rows, columns, their strides): tells the back end what the driver must work out
	MapField    // (constant map, constant offset) i64: what the driver says of the map
	TensorLoad  // (constant map, position, 4 coordinates, ring): the warp starts to copy a box into the stage being filled
	TensorStore // (constant map, position, 4 coordinates): or out of shared memory
	TensorWait  // (constant n): waits until all of the warp's stores but the last n have read their boxes
	TensorFence // waits until they have been written too, and orders them with the thread's own accesses
	WarpPublish // lets the warp, the unit and the copy engine see what the warp wrote to shared memory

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
	Copy:               "copy",
	CopyCommit:         "copy.commit",
	CopyWait:           "copy.wait",
	WarpLoad:           "warp.load",
	WarpStore:          "warp.store",
	WarpMulAdd:         "warp.muladd",
	Permute:            "permute",
	GroupAddress:       "group.address",
	GroupPublish:       "group.publish",
	GroupHold:          "group.hold",
	GroupBegin:         "group.begin",
	GroupMulAdd:        "group.muladd",
	GroupCommit:        "group.commit",
	GroupWait:          "group.wait",
	GroupTake:          "group.take",
	AskWidth:           "width.ask",
	NoteWidth:          "width.note",
	RingAcquire:        "ring.acquire",
	RingFill:           "ring.fill",
	RingPass:           "ring.pass",
	RingMeet:           "ring.meet",
	RingAwait:          "ring.await",
	RingRelease:        "ring.release",
	RingReleaseEarlier: "ring.release.earlier",
	RingReleaseHeld:    "ring.release.held",
	TurnWait:           "turn.wait",
	TurnPass:           "turn.pass",
	Divide:             "divide",
	TensorFence:        "tensor.fence",
	AwaitLaunches:      "await.launches",
	NextGroup:          "next.group",
	MapMatrix:          "map.matrix",
	MapField:           "map.field",
	TensorLoad:         "tensor.load",
	TensorStore:        "tensor.store",
	TensorWait:         "tensor.wait",
	WarpPublish:        "warp.publish",
	SimdMulAdd:         "simd.muladd",
	FragmentA:          "fragment.a",
	FragmentB:          "fragment.b",
	FragmentSum:        "fragment.sum",
	FragmentMulAdd:     "fragment.muladd",
	FragmentSet:        "fragment.set",
	FragmentGet:        "fragment.get",
	FragmentKeep:       "fragment.keep",
	FragmentKept:       "fragment.kept",
	FragmentReduce:     "fragment.reduce",
	KeepArray:          "keep",
	ReadMatrix:         "matrix.read",
	WriteMatrix:        "matrix.write",
}

// String returns the name in IR text.
func (id ID) String() string {
	if int(id) >= len(names) {
		return ""
	}
	return names[id]
}

// Uniform reports whether the instruction gives all threads of a group the same value.
func (id ID) Uniform() bool { return id == MapField }

// Named returns the instruction with a name, or None.
func Named(name string) ID { return ID(max(slices.Index(names[:], name), 0)) }
