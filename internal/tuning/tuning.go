// Package tuning lets bench/tiletable and tests overrule a choice that package algo makes from a table.
package tuning

// A Tiling is the size of the part of a matrix product that one group computes.
type Tiling int

// The tilings. Small tiles keep a device busy on small products, and large ones read less memory.
const (
	BestTiles  Tiling = iota // as measured for the device and the size
	SmallTiles               // 128 by 128
	LargeTiles               // 128 by 256, only on CUDA
)

// Tiles is what algo.MatMul uses. It may change only while no product is being queued.
var Tiles Tiling
