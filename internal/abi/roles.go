package abi

// Roles is what a launch must add for PTX whose groups have a producer beside the kernel's own threads.
// Its parameters go on, at a multiple of MapAlign, with MapBytes for each map, and then with the
// dispatch's number of groups along each axis as three u32s.
type Roles struct {
	Maps []TensorMap
	// Resident, unless it is 0, is how many groups to start for each processor, along X alone.
	// They share the dispatch's groups between them.
	Resident int
}

// MapsOffset returns where the maps start among a program's parameters.
func (p *Program) MapsOffset() int { return Align(p.Passed(), MapAlign) }

// GroupsOffset returns where the numbers of groups are, among those of a program with roles.
func (p *Program) GroupsOffset() int { return p.MapsOffset() + len(p.Roles.Maps)*MapBytes }

// GroupsBytes is the size of those numbers.
const GroupsBytes = 12

// A TensorMap describes to the copy engine the matrices of one walk or store.
//
// Only the host can make a map, and only the kernel knows where its matrix lies and how large it is.
// So a map has four axes of TensorSide, and fits every matrix with its row stride:
//
//	axis 0: columns    axis 1: rows    axes 2 and 3: steps of 16 bytes, and of 16*TensorSide
//
// The kernel starts as far before the end of the first two as its matrix is large, which puts the
// tensor's edges on the matrix's. It chooses the other two so that the address, which wraps around, is right.
// A box must start at a multiple of 16 bytes, so axis 0 is longer by the matrix's spare columns.
//
// The host works the strides and sizes out from the arguments. The kernel compares those with its
// own, and does without the engine if they differ: a wrong guess costs only time.
type TensorMap struct {
	ElemSize     int
	Box          [2]int // the rows and columns of one copy
	TurnedBox    [2]int // those for the transpose of a matrix that is stored by columns, or zeros if the kernel has no use for that
	Ragged       bool   // rows may end within 16 bytes
	Size, Stride [2]Formula
}

// TensorSide is the length of each axis of a map's tensor.
const TensorSide = 1 << 30

// The layout of one map among the parameters. The driver's own description comes first, and then some i64s.
const (
	MapAlign       = 64
	MapDescription = 128
	MapStride      = MapDescription      // of a row, in elements; negative if there is no map
	MapSpare       = MapDescription + 8  // columns past a multiple of 16 bytes
	MapTurned      = MapDescription + 16 // 1 if the map is for the transpose
	MapOrigin      = MapDescription + 24 // the address of the tensor's first element
	MapBytes       = MapDescription + MapAlign
)

// A Formula is a sum of terms.
type Formula []Term

// A Term is a constant times some signed integers of the argument block.
type Term struct {
	Scale  int64
	Fields []Field
}

// Of returns the formula's value for an argument block.
func (f Formula) Of(args []byte) (sum int64) {
	for _, term := range f {
		product := term.Scale
		for _, field := range term.Fields {
			unused := 64 - 8*field.Size
			product *= int64(field.Read(args)) << unused >> unused
		}
		sum += product
	}
	return sum
}
