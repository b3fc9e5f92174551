package algo

import (
	"reflect"

	"github.com/gokiln/kiln"
	"github.com/gokiln/kiln/gpu"
)

// Transpose writes the columns of src, which has cols of them, as the rows of dst.
func Transpose[T any](q kiln.Queue, dst, src *kiln.Buffer[T], cols int) error {
	q = kiln.Named(q, "algo.Transpose", dst, src, cols)
	j := start("Transpose", q)
	j.needLength("dst", dst.Len(), src.Len())
	shape := gpu.XY{X: cols, Y: j.rows(src.Len(), cols)}
	j.admit(as(output, "dst", dst), as(input, "src", src))
	switch wordSize[T]() {
	case 1:
		transpose(j, shape, view[uint8](j, dst), view[uint8](j, src))
	case 2:
		transpose(j, shape, view[uint16](j, dst), view[uint16](j, src))
	case 4:
		transpose(j, shape, view[uint32](j, dst), view[uint32](j, src))
	case 8:
		transpose(j, shape, view[uint64](j, dst), view[uint64](j, src))
	default:
		if reflect.TypeFor[T]().Align() >= 4 {
			transposeInPieces(j, shape, view[uint32](j, dst), view[uint32](j, src), sizeOf[T]()/4)
		} else {
			transposeInPieces(j, shape, view[uint8](j, dst), view[uint8](j, src), sizeOf[T]())
		}
	}
	return j.finish()
}

const (
	tileSide  = 64
	blockSide = 16 // of a chunked tile
)

func transpose[W word](j *job, shape gpu.XY, dst, src *kiln.Buffer[W]) {
	switch side := itemsOf[W](tileSide); {
	case !j.ok():
	case min(shape.X, shape.Y) == 1:
		j.note(kiln.Copy(j.q, dst, src))
	case j.sweeps(min(shape.X, shape.Y)):
		j.note(launchTransposeRuns(j.q, gpu.XY{X: shape.Y, Y: ceilDiv(shape.X, blockSide)}, shape, dst, src))
	case j.form == chunked:
		j.note(launchTransposeChunk(j.q, gpu.XY{X: ceilDiv(shape.Y, blockSide), Y: ceilDiv(shape.X, blockSide)}, shape, dst, src))
	default:
		j.note(launchTransposeGroup(j.q, kiln.Groups(ceilDiv(shape.Y, side), ceilDiv(shape.X, side)), shape, dst, src))
	}
}

// transposeGroup turns a tile in shared memory, whose rows are one cell longer than they need
// be, so that a column lies in different banks.
//
// It has no floats, so fastmath only keeps it from being compiled again for one shape. More groups of that code fit a processor, and crowd an H100's memory by 1 to 2%.
//
//kiln:kernel group=256 fastmath W=uint8,uint16,uint32,uint64
func transposeGroup[W word](t gpu.Thread, shape gpu.XY, dst, src []W) {
	if sizeOf[W]() == 8 {
		turnTile(t, shape, gpu.Shared[[tileSide / 2 * (tileSide/2 + 1)]uint64](t)[:], dst, src)
	} else {
		turnTile(t, shape, gpu.Shared[[tileSide * (tileSide + 1)]uint32](t)[:], dst, src)
	}
}

func turnTile[W, Cell word](t gpu.Thread, shape gpu.XY, tile []Cell, dst, src []W) {
	side := itemsOf[W](tileSide)
	top, left := t.Group().X*side, t.Group().Y*side // so that groups which run together write neighbours
	x, y, step := t.Local().X%side, t.Local().X/side, threads/side
	rows, cols := min(shape.Y-top, side), min(shape.X-left, side)
	from, to := (top+y)*shape.X+left+x, (left+y)*shape.Y+top+x
	if rows < side || cols < side {
		for i := 0; x < cols && y+i < rows; i += step {
			tile[(y+i)*(side+1)+x] = Cell(src[from+i*shape.X])
		}
		t.Barrier()
		for i := 0; x < rows && y+i < cols; i += step {
			dst[to+i*shape.Y] = W(tile[x*(side+1)+y+i])
		}
		return
	}
	var loaded [tileSide * tileSide / threads]W
	for i := range side / step {
		loaded[i] = src[from+i*step*shape.X]
	}
	for i := range side / step {
		tile[(y+i*step)*(side+1)+x] = Cell(loaded[i])
	}
	t.Barrier()
	for i := range side / step {
		dst[to+i*step*shape.Y] = W(tile[x*(side+1)+y+i*step])
	}
}

//kiln:kernel W=uint8,uint16,uint32,uint64
func transposeChunk[W word](block, shape gpu.XY, dst, src []W) {
	top, left := block.X*blockSide, block.Y*blockSide
	for col := left; col < min(left+blockSide, shape.X); col++ {
		line, from := dst[col*shape.Y+top:col*shape.Y+min(top+blockSide, shape.Y)], top*shape.X+col
		for i := range line {
			line[i] = src[from+i*shape.X]
		}
	}
}

// transposeRuns is for vector code, which loads each lane's run whole and turns them in registers.
//
//kiln:kernel W=uint8,uint16,uint32,uint64
func transposeRuns[W word](at, shape gpu.XY, dst, src []W) {
	left := at.Y * blockSide
	if left+blockSide > shape.X {
		for col := left; col < shape.X; col++ {
			dst[col*shape.Y+at.X] = src[at.X*shape.X+col]
		}
		return
	}
	for i, v := range [blockSide]W(src[at.X*shape.X+left:]) {
		dst[(left+i)*shape.Y+at.X] = v
	}
}

// transposeInPieces is for elements that are size pieces each.
func transposeInPieces[W uint8 | uint32](j *job, shape gpu.XY, dst, src *kiln.Buffer[W], size int) {
	if j.ok() {
		j.note(launchTransposePieces(j.q, shape, shape, size, dst, src))
	}
}

//kiln:kernel W=uint8,uint32
func transposePieces[W uint8 | uint32](p, shape gpu.XY, size int, dst, src []W) {
	copy(dst[(p.X*shape.Y+p.Y)*size:][:size], src[(p.Y*shape.X+p.X)*size:][:size])
}
