package algo

import (
	"math/rand/v2"
	"testing"

	"github.com/gokiln/kiln"
	"github.com/gokiln/kiln/gpu"
)

var (
	hopperFeatures      = []string{"mma", "wgmma"}
	cooperativeFeatures = []string{"matrix-f16-16x16x16-lanes32"}
)

func plannerFor[T Real](processors int, features []string) *productPlanner {
	device := modelOf(kiln.DeviceInfo{Processors: processors, Features: features, MaxSharedBytes: 227 << 10}, sizeOf[T]())
	return plannerOf(device, realTilings[T](device, false))
}

func halfShape(batch, rows, cols, depth int) productShape {
	return productShape{batch: batch, rows: rows, cols: cols, depth: depth, elemSize: 2}
}

// Whatever the device's size, a product that has the work for it keeps most processors busy.
func TestProductsFillTheDevice(t *testing.T) {
	shapes := []productShape{
		halfShape(1, 1024, 1024, 1024), halfShape(1, 16, 4096, 14336), halfShape(1, 64, 64, 1<<20),
		halfShape(256, 128, 128, 128), halfShape(1, 4097, 4097, 4097),
	}
	for _, processors := range []int{20, 58, 132} {
		for _, features := range [][]string{hopperFeatures, {"mma"}, cooperativeFeatures, nil} {
			p := plannerFor[gpu.Float16](processors, features)
			for _, s := range shapes {
				first := p.schedule(s).blocks[0]
				if s.rows, s.cols = first.rows, first.cols; first.transposed {
					s = s.T()
				}
				groups := s.tiles(p.sizes[first.tiling], first.width) * first.parts
				if busy := float64(groups) / float64(ceilDiv(groups, processors)*processors); busy <= 0.5 || first.width > max(s.cols, smallSide) {
					t.Errorf("%v on %d of %v: %d groups of %v", s, processors, features, groups, first)
				}
			}
		}
	}
}

// Without a matrix unit, small tiles spend far more of their time on loads.
func TestLargeFloatProductsGetLargeTiles(t *testing.T) {
	p := plannerFor[float32](132, hopperFeatures)
	for n, want := range map[int]tileSize{1024: smallTiles, 2048: largeTiles, 4096: largeTiles, 8192: largeTiles} {
		blocks := p.schedule(productShape{batch: 1, rows: n, cols: n, depth: n, elemSize: 4}).blocks
		if got := p.sizes[blocks[0].tiling]; got != want {
			t.Errorf("a product of %d gets %v, want %v", n, got, want)
		}
	}
}

// A factor with an odd stride is read where it lies, unless so many groups read it that a copy saves time.
func TestOddFactorsAreCopiedOnlyIfThatPays(t *testing.T) {
	for _, features := range [][]string{hopperFeatures, cooperativeFeatures} {
		for s, want := range map[productShape]bool{halfShape(1, 8, 50257, 769): false, halfShape(1, 4097, 4097, 4097): true} {
			s.gathered = [2]bool{true, true}
			if got := plannerFor[gpu.Float16](132, features).schedule(s).copies; got != want {
				t.Errorf("%v on %v: copies is %v", s, features, got)
			}
		}
	}
}

func TestSquaresOfPowersOfTwoTakeOneLaunch(t *testing.T) {
	for _, features := range [][]string{hopperFeatures, cooperativeFeatures} {
		for n := 512; n <= 8192; n *= 2 {
			if blocks := plannerFor[gpu.Float16](132, features).schedule(halfShape(1, n, n, n)).blocks; len(blocks) > 1 || blocks[0].parts > 1 {
				t.Errorf("%d on %v: %v", n, features, blocks)
			}
		}
	}
}

// The launches of a product cover its result once, also when a strip is cut off.
func TestBlocksCoverTheResult(t *testing.T) {
	random, cuts := rand.New(rand.NewPCG(1, 2)), 0
	for range 500 {
		p := plannerFor[gpu.Float16](1+random.IntN(150), hopperFeatures)
		s := halfShape(1+random.IntN(3), 1+random.IntN(5000), 1+random.IntN(5000), random.IntN(5000))
		blocks := p.schedule(s).blocks
		first, last, area := blocks[0], blocks[len(blocks)-1], 0
		for _, x := range blocks {
			area += x.rows * x.cols
		}
		apart := len(blocks) == 1 || last.row == first.rows || last.col == first.cols
		if !apart || area != s.rows*s.cols || first.row+first.col != 0 || last.row+last.rows != s.rows || last.col+last.cols != s.cols {
			t.Errorf("%v on %d: %v", s, p.processors, blocks)
		}
		cuts += len(blocks) - 1
	}
	if cuts == 0 {
		t.Error("no product was cut")
	}
}
