package abi

// Slots says how Metal takes an argument block. It binds each buffer to a numbered slot, and
// takes the rest as a block of its own, which has no addresses.
type Slots struct {
	Buffers []BufferSlot
	Status  int // the slot of the gate and the report, which are one buffer
	Block   int // the slot of Metal's block
	Size    int // of that block
	Fields  []BlockField
}

// A BufferSlot takes the buffer parameter at an offset in the argument block.
type BufferSlot struct{ Offset, Slot int }

// A BlockField is a run of bytes that goes from the argument block to Metal's.
type BlockField struct{ From, To, Size int }

// FeatureMetalMatrices is Metal's simdgroup_matrix, which the GPUs of Intel Macs and of virtual machines lack.
const FeatureMetalMatrices = "matrix-f32-8x8x8-lanes32"
