package gpu

// TileElement is any type that a [Tile] holds.
type TileElement interface {
	float32 | float64 | int32 | int8 | Float16 | BFloat16 | Float8E4M3 | Float8E5M2
}

// A Tile names a small matrix that the threads of a group hold together, in registers or shared
// memory. Like a slice, a copy of it names the same elements.
//
// All threads of the group must reach each operation on a tile, with the same arguments.
// A function that is passed to one runs for each element, in any thread and perhaps in several.
// So it may write only its own variables, and neither its result nor its faults may depend on the thread.
type Tile[T TileElement] struct{ held *tile[T] }

// NewTile returns a tile of zeros. Its sides are powers of two up to 256, known at compile time.
// One that is made in a loop cannot be used in a later iteration.
func NewTile[T TileElement](t Thread, rows, cols int) Tile[T] {
	x := tileDeclare[T](t, rows, cols)
	tileClear(x)
	return Tile[T]{x}
}

// T returns the transpose of x, which is a view of the same elements.
func (x Tile[T]) T() Tile[T] { return Tile[T]{tileTranspose(x.held)} }

// Load sets x to the top left corner of m, and to zero past the edges of m, whose data is in a
// buffer or in shared memory. It acts as a barrier, both before and after it reads.
func (x Tile[T]) Load(m Matrix[T]) {
	m.check()
	tileLoad(x.held, m.Data, m.Rows, m.Cols, m.RowStride, m.ColStride)
}

// Store writes as much of x as fits to the top left corner of m. It acts as a barrier, both
// before and after it writes. Where the strides of m make elements coincide, any of them may win.
func (x Tile[T]) Store(m Matrix[T]) {
	m.check()
	tileStore(x.held, m.Data, m.Rows, m.Cols, m.RowStride, m.ColStride)
}

// Fill sets every element to v.
func (x Tile[T]) Fill(v T) { x.Update(func(_, _ int, _ T) T { return v }) }

// Update replaces each element by what f gives for its place and its value.
func (x Tile[T]) Update(f func(row, col int, v T) T) {
	tileMap(x.held, x.held, x.held, func(row, col int, v, _ T) T { return f(row, col, v) })
}

// Map sets each element of dst to f of that element of x. If x has one row or one column, that is
// repeated to fill the shape of dst.
func Map[D, X TileElement](dst Tile[D], x Tile[X], f func(X) D) {
	tileMap(dst.held, x.held, x.held, func(_, _ int, v, _ X) D { return f(v) })
}

// Map2 is [Map] with two sources, either of which may be repeated.
func Map2[D, X, Y TileElement](dst Tile[D], x Tile[X], y Tile[Y], f func(X, Y) D) {
	tileMap(dst.held, x.held, y.held, func(_, _ int, v X, w Y) D { return f(v, w) })
}

// Assign is [Map] with [Convert]: it copies, converts, broadcasts or, given x.T(), transposes.
func Assign[D, X TileElement](dst Tile[D], x Tile[X]) { Map(dst, x, Convert[D, X]) }

// MulAdd adds the matrix product of a and b to sum, which is neither of them, in an order of the device's
// choosing. int8 goes into int32, float64 into float64, and the other floats into float32.
// Matrix units multiply the small floats, and may round the sums towards zero. Those for 8-bit floats
// keep about 14 bits within one MulAdd, whose result is then added to sum in float32.
func MulAdd[S float32 | float64 | int32, T TileElement](sum Tile[S], a, b Tile[T]) {
	tileMulAdd(sum.held, a.held, b.held)
}

// ReduceSum sets dst to the sum of each row of x, if dst is one column, or else to the sum of each
// column. Floats are added in an order of the device's choosing.
func ReduceSum[T float32 | int32](dst, x Tile[T]) { tileSum(dst.held, x.held) }

// ReduceMin is like [ReduceSum] for the least element, as Go's min finds it.
func ReduceMin[T float32 | int32](dst, x Tile[T]) { tileMin(dst.held, x.held) }

// ReduceMax is like [ReduceSum] for the greatest element, as Go's max finds it.
func ReduceMax[T float32 | int32](dst, x Tile[T]) { tileMax(dst.held, x.held) }

// A Walk loads the tiles along one edge of a matrix in turn. It reads ahead while the kernel
// computes, so nothing may write the matrix until a barrier has followed the walk's last step.
type Walk[T TileElement] struct{ held *tile[T] }

// Down starts a walk at the top left corner of m, which moves down by rows at each step.
func Down[T TileElement](t Thread, m Matrix[T], rows, cols int) Walk[T] {
	return walk(t, m, rows, cols, 0)
}

// Across starts a walk at the top left corner of m, which moves right by cols at each step.
func Across[T TileElement](t Thread, m Matrix[T], rows, cols int) Walk[T] {
	return walk(t, m, rows, cols, 1)
}

func walk[T TileElement](t Thread, m Matrix[T], rows, cols, axis int) Walk[T] {
	m.check()
	x := tileDeclare[T](t, rows, cols)
	tileWalk(x, m.Data, m.Rows, m.Cols, m.RowStride, m.ColStride, axis)
	return Walk[T]{x}
}

// Next takes a step, with zeros past the edges of the matrix. Every step returns the same tile,
// with new contents. Walks that step one straight after another share the cost of waiting.
func (w Walk[T]) Next() Tile[T] {
	tileNext(w.held)
	return Tile[T](w)
}
