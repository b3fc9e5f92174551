package algo

import (
	"github.com/gokiln/kiln"
	"github.com/gokiln/kiln/gpu"
)

// A tiling is one of the kernels that call multiply.
type tiling[S productSum, T tileFactor] struct {
	tileSize
	launch func(q kiln.Queue, grid kiln.Grid, c *kiln.Buffer[T], sums *kiln.Buffer[S], a, b *kiln.Buffer[T], p productPlan) error
}

// A tileSize is the rows and columns of a group's sum, and the bytes of depth in one step.
type tileSize struct {
	rows, cols, step int
	resident         int // groups that a processor is likely to run at once
}

var (
	largeTiles     = tileSize{mediumSide, largeSide, longStep, 1}
	squareTiles    = tileSize{mediumSide, mediumSide, longStep, 1}
	wideTiles      = tileSize{smallSide, largeSide, longStep, 1}
	deepTiles      = tileSize{smallSide, mediumSide, longestStep, 1}
	mediumTiles    = tileSize{mediumSide, mediumSide, shortStep, 2}
	longTiles      = tileSize{mediumSide, mediumSide, longStep, 2}
	flatTiles      = tileSize{smallSide, mediumSide, longStep, 2}
	smallTiles     = tileSize{smallSide, smallSide, longStep, 2}
	smallDeepTiles = tileSize{smallSide, smallSide, longestStep, 2}
	tallTiles      = tileSize{smallSide, thinSide, longestStep, 2}
	thinTiles      = tileSize{thinSide, smallSide, longestStep, 3}
	slimTiles      = tileSize{smallSide, smallSide, longStep, 3} // the small ones, where they have a single stage
)

// realTilings returns those that suit a device. If turned is set, they read b by columns.
func realTilings[T Real](device productModel, turned bool) []tiling[float32, T] {
	switch any(*new(T)).(type) {
	case gpu.Float16:
		return any(halfTilings[gpu.Float16](device, turned)).([]tiling[float32, T])
	case gpu.BFloat16:
		return any(halfTilings[gpu.BFloat16](device, turned)).([]tiling[float32, T])
	}
	return commonTilings[T]()
}

func commonTilings[T Real]() []tiling[float32, T] {
	return []tiling[float32, T]{
		{largeTiles, launchMultiplyLarge[float32, T]},
		{mediumTiles, launchMultiplyMedium[float32, T]},
		{flatTiles, launchMultiplyFlat[T]},
		{smallTiles, launchMultiplySmall[float32, T]},
	}
}

func halfTilings[T Half](device productModel, turned bool) []tiling[float32, T] {
	type tilings = []tiling[float32, T]
	switch {
	case device.copyEngine:
		return tilings{
			{largeTiles, launchMultiplyLarge[float32, T]},
			{squareTiles, launchMultiplySquare[T]},
			{wideTiles, launchMultiplyWide[T]},
			{deepTiles, launchMultiplyDeep[T]},
			{mediumTiles, launchMultiplyMedium[float32, T]},
			{smallTiles, launchMultiplySmall[float32, T]},
			{smallDeepTiles, launchMultiplySmallDeep[T]},
			{tallTiles, launchMultiplyTall[T]},
		}
	case device.cooperative && turned:
		return tilings{{longTiles, launchMultiplyLongTurned[T]}, {slimTiles, launchMultiplySmallTurned[T]}, {thinTiles, launchMultiplyThinTurned[T]}}
	case device.cooperative:
		return tilings{{longTiles, launchMultiplyLong[T]}, {slimTiles, launchMultiplySmall[float32, T]}, {thinTiles, launchMultiplyThin[T]}}
	case turned:
		return tilings{{longTiles, launchMultiplyLongTurned[T]}, {smallTiles, launchMultiplySmallTurned[T]}}
	}
	return commonTilings[T]()
}

func byteTilings[S float32 | int32, T Float8 | int8](productModel, bool) []tiling[S, T] {
	all := []tiling[S, T]{{largeTiles, launchMultiplyLarge[S, T]}, {smallTiles, launchMultiplySmall[S, T]}}
	if medium, ok := any(tiling[int32, int8]{mediumTiles, launchMultiplyMedium[int32, int8]}).(tiling[S, T]); ok {
		all = append(all, medium)
	}
	return all
}

func doubleTilings(productModel, bool) []tiling[float64, float64] {
	return []tiling[float64, float64]{{smallTiles, launchMultiplySmall[float64, float64]}}
}
