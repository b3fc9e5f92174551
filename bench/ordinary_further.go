package main

import (
	"cmp"
	"math"

	"github.com/gokiln/kiln"
	"github.com/gokiln/kiln/gpu"
)

// Ordinary kernels that were written after the first twenty, and are summed up apart from them.

func init() {
	registerFurther("lattice", setUpLattice)
	registerFurther("align", setUpAlign)
	registerFurther("haversine", setUpHaversine)
	registerFurther("median", setUpMedian)
	registerFurther("floyd", setUpFloyd)
}

const directions = 9

var (
	latticeX       = [directions]int{0, 1, 0, -1, 0, 1, -1, -1, 1}
	latticeY       = [directions]int{0, 0, 1, 0, -1, 1, 1, -1, -1}
	latticeWeights = [directions]float32{4. / 9, 1. / 9, 1. / 9, 1. / 9, 1. / 9, 1. / 36, 1. / 36, 1. / 36, 1. / 36}
)

// lattice is one step of a lattice Boltzmann fluid on a torus, with a plane for each of nine directions.
//
//kiln:kernel
func lattice(at gpu.XY, width, height int, omega float32, src, dst []float32) {
	var f [directions]float32
	var density, u, v float32
	for d := range f {
		x, y := (at.X-latticeX[d]+width)%width, (at.Y-latticeY[d]+height)%height
		f[d] = src[(d*height+y)*width+x]
		density += f[d]
		u += float32(latticeX[d]) * f[d]
		v += float32(latticeY[d]) * f[d]
	}
	u, v = u/density, v/density
	for d := range f {
		along := float32(latticeX[d])*u + float32(latticeY[d])*v
		balance := latticeWeights[d] * density * (1 + 3*along + 4.5*along*along - 1.5*(u*u+v*v))
		dst[(d*height+at.Y)*width+at.X] = f[d] + omega*(balance-f[d])
	}
}

func setUpLattice(w *workload) problem {
	width, height, omega := w.size(2000, 250), w.size(1500, 200), float32(1.7)
	fluid := tabulate(directions*width*height, func(i int) float32 { return 0.1 + 0.02*fraction(i) })
	src, dst := input(w, fluid), zeros[float32](w, len(fluid))
	return problem{
		func() error { return launchLattice(w.dev, gpu.XY{X: width, Y: height}, width, height, omega, src, dst) },
		[]any{width, height, omega, src, dst},
		sampled(w, dst, near, func(i int, want []float32) {
			lattice(gpu.XY{X: i % width, Y: i / width % height}, width, height, omega, fluid, want)
		}),
	}
}

const readLength = 64

func matchScore(a, b byte) int32 {
	if a == b {
		return 2
	}
	return -1
}

// align scores the best alignment of each pair of reads as Needleman and Wunsch do, one diagonal at a time.
//
//kiln:kernel group=64
func align(t gpu.Thread, gap int32, first, second []byte, scores []int32) {
	table := gpu.Shared[[readLength + 1][readLength + 1]int32](t)
	pair, row := t.Group().X, t.Local().X+1
	a, b := first[pair*readLength:][:readLength], second[pair*readLength:][:readLength]
	table[row][0], table[0][row] = -gap*int32(row), -gap*int32(row)
	t.Barrier()
	for diagonal := 2; diagonal <= 2*readLength; diagonal++ {
		if col := diagonal - row; col >= 1 && col <= readLength {
			table[row][col] = max(table[row-1][col-1]+matchScore(a[row-1], b[col-1]), table[row-1][col]-gap, table[row][col-1]-gap)
		}
		t.Barrier()
	}
	if row == readLength {
		scores[pair] = table[readLength][readLength]
	}
}

func setUpAlign(w *workload) problem {
	pairs, gap := w.size(40_000, 100), int32(2)
	letters := tabulate(2*pairs*readLength, func(i int) byte { return "ACGT"[mix(i)%4] })
	as, bs := letters[:pairs*readLength], letters[pairs*readLength:]
	first, second, scores := input(w, as), input(w, bs), zeros[int32](w, pairs)
	return problem{
		func() error { return launchAlign(w.dev, kiln.Groups(pairs), gap, first, second, scores) },
		[]any{pairs, int(gap), first, second, scores},
		sampled(w, scores, equal, func(pair int, want []int32) {
			var row [readLength + 1]int32
			for col := range row {
				row[col] = -gap * int32(col)
			}
			for _, a := range as[pair*readLength:][:readLength] {
				above := row
				row[0] -= gap
				for col, b := range bs[pair*readLength:][:readLength] {
					row[col+1] = max(above[col]+matchScore(a, b), above[col+1]-gap, row[col]-gap)
				}
			}
			want[pair] = row[readLength]
		}),
	}
}

type location struct{ Latitude, Longitude float64 }

// haversine gives the kilometres from one place to each of many, along great circles.
//
//kiln:kernel
func haversine(i int, latitude, longitude float64, places []location, distances []float64) {
	const radians, earth = math.Pi / 180, 6371
	p := places[i]
	north, east := math.Sin((p.Latitude-latitude)*radians/2), math.Sin((p.Longitude-longitude)*radians/2)
	h := north*north + math.Cos(latitude*radians)*math.Cos(p.Latitude*radians)*east*east
	distances[i] = 2 * earth * math.Asin(math.Sqrt(h))
}

func setUpHaversine(w *workload) problem {
	n, latitude, longitude := w.size(8_000_000, 100_000), 48.85, 2.35
	cities := tabulate(n, func(i int) location {
		return location{100*float64(fraction(2*i)) - 30, 300*float64(fraction(2*i+1)) - 150}
	})
	places, distances := input(w, cities), zeros[float64](w, n)
	return problem{
		func() error { return launchHaversine(w.dev, n, latitude, longitude, places, distances) },
		[]any{n, latitude, longitude, places, distances},
		sampled(w, distances, near, func(i int, want []float64) { haversine(i, latitude, longitude, cities, want) }),
	}
}

// median replaces each pixel by the middle one of the nine around it, which it sorts by insertion.
//
//kiln:kernel
func median(at gpu.XY, width, height int, src, dst []uint8) {
	var window [9]uint8
	for k := range window {
		x, y := min(max(at.X+k%3-1, 0), width-1), min(max(at.Y+k/3-1, 0), height-1)
		v, j := src[y*width+x], k
		for ; j > 0 && window[j-1] > v; j-- {
			window[j] = window[j-1]
		}
		window[j] = v
	}
	dst[at.Y*width+at.X] = window[4]
}

func setUpMedian(w *workload) problem {
	width, height := w.size(3840, 480), w.size(2160, 270)
	pixels := tabulate(width*height, func(i int) uint8 { return uint8(mix(i)) })
	src, dst := input(w, pixels), zeros[uint8](w, len(pixels))
	return problem{
		func() error { return launchMedian(w.dev, gpu.XY{X: width, Y: height}, width, height, src, dst) },
		[]any{width, height, src, dst},
		sampled(w, dst, equal, func(i int, want []uint8) { median(gpu.XY{X: i % width, Y: i / width}, width, height, pixels, want) }),
	}
}

// floyd is one step of Floyd and Warshall's shortest paths: it tries the way through one node, and notes where that is shorter.
//
//kiln:kernel
func floyd(at gpu.XY, n, via int, lengths, shorter, through []int32) {
	cell := at.Y*n + at.X
	best := lengths[cell]
	if detour := lengths[at.Y*n+via] + lengths[via*n+at.X]; detour < best {
		best, through[cell] = detour, int32(via)
	}
	shorter[cell] = best
}

func setUpFloyd(w *workload) problem {
	n, via := w.size(4000, 400), 123
	roads := tabulate(n*n, func(i int) int32 { return int32(1 + mix(i)%1000) })
	lengths, shorter, through, unused := input(w, roads), zeros[int32](w, n*n), zeros[int32](w, n*n), make([]int32, n*n)
	checkLengths := sampled(w, shorter, equal, func(i int, want []int32) { floyd(gpu.XY{X: i % n, Y: i / n}, n, via, roads, want, unused) })
	checkNodes := sampled(w, through, equal, func(i int, want []int32) { floyd(gpu.XY{X: i % n, Y: i / n}, n, via, roads, unused, want) })
	return problem{
		func() error { return launchFloyd(w.dev, gpu.XY{X: n, Y: n}, n, via, lengths, shorter, through) },
		[]any{n, via, lengths, shorter, through},
		func() error { return cmp.Or(checkLengths(), checkNodes()) },
	}
}
