package main

import (
	"math"
	"slices"

	"github.com/gokiln/kiln"
	"github.com/gokiln/kiln/gpu"
)

// Ordinary kernels whose threads share memory.

func init() {
	registerOrdinary("pathfinder", setUpPathfinder)
	registerOrdinary("lud", setUpLUD)
	registerOrdinary("lava", setUpLava)
	registerOrdinary("bitonic", setUpBitonic)
}

const groupThreads = 256

// pathfinder extends the cheapest paths down a wall by some rows. Groups overlap by that many columns on each side.
//
//kiln:kernel group=256
func pathfinder(t gpu.Thread, cols, steps int, wall, src, dst []int32) {
	costs := gpu.Shared[[groupThreads]int32](t)
	own := t.Local().X
	x := t.Group().X*(groupThreads-2*steps) - steps + own
	inside := x >= 0 && x < cols
	cost := int32(math.MaxInt32)
	if inside {
		cost = src[x]
	}
	for step := range steps {
		costs[own] = cost
		t.Barrier()
		if inside && own > step && own < groupThreads-1-step {
			cost = min(costs[own-1], cost, costs[own+1]) + wall[step*cols+x]
		}
		t.Barrier()
	}
	if inside && own >= steps && own < groupThreads-steps {
		dst[x] = cost
	}
}

func setUpPathfinder(w *workload) problem {
	cols, steps := w.size(1_000_000, 20_000), 20
	bricks := tabulate((steps+1)*cols, func(i int) int32 { return int32(mix(i) % 10) })
	want := bricks[steps*cols:]
	wall, src, dst := input(w, bricks[:steps*cols]), input(w, want), zeros[int32](w, cols)
	for step := range steps {
		above := want
		want = tabulate(cols, func(x int) int32 { return slices.Min(above[max(x-1, 0):min(x+2, cols)]) + bricks[step*cols+x] })
	}
	groups := (cols-1)/(groupThreads-2*steps) + 1
	return problem{
		func() error { return launchPathfinder(w.dev, kiln.Groups(groups), cols, steps, wall, src, dst) },
		[]any{cols, steps, wall, src, dst},
		func() error { return expectAll(w, dst, want) },
	}
}

const block = 16

// lud subtracts the product of a matrix's first block of columns and first block of rows from the rest, as a step of LU decomposition does.
//
//kiln:kernel group=16x16
func lud(t gpu.Thread, n int, src, dst []float32) {
	top, left := gpu.Shared[[block][block]float32](t), gpu.Shared[[block][block]float32](t)
	x, y := t.Local().X, t.Local().Y
	row, col := block+t.Global().Y, block+t.Global().X
	top[y][x] = src[y*n+col]
	left[y][x] = src[row*n+x]
	t.Barrier()
	var sum float32
	for k := range block {
		sum += left[y][k] * top[k][x]
	}
	dst[row*n+col] = src[row*n+col] - sum
}

func setUpLUD(w *workload) problem {
	n := w.size(4096, 512)
	matrix := fractions(n*n, 0)
	src, dst := input(w, matrix), zeros[float32](w, n*n)
	return problem{
		func() error { return launchLud(w.dev, kiln.Groups(n/block-1, n/block-1), n, src, dst) },
		[]any{n, src, dst},
		sampled(w, dst, near, func(i int, want []float32) {
			if row, col := i/n, i%n; row >= block && col >= block {
				want[i] = matrix[i]
				for k := range block {
					want[i] -= matrix[row*n+k] * matrix[k*n+col]
				}
			}
		}),
	}
}

// An atom is a position and a charge, or a force and a potential.
type atom struct{ X, Y, Z, Q float64 }

const atomsInBox, boxesAround = 100, 27

// attract adds what other does to own.
func (sum *atom) attract(own, other atom, alpha float64) {
	dx, dy, dz := own.X-other.X, own.Y-other.Y, own.Z-other.Z
	potential := other.Q * math.Exp(-alpha*(dx*dx+dy*dy+dz*dz))
	sum.X += 2 * potential * dx
	sum.Y += 2 * potential * dy
	sum.Z += 2 * potential * dz
	sum.Q += potential
}

// lava sums the forces on the atoms of each box from those of the boxes around it, as LavaMD does.
//
//kiln:kernel group=128
func lava(t gpu.Thread, alpha float64, around []int32, atoms, forces []atom) {
	others := gpu.Shared[[atomsInBox]atom](t)
	box, i := t.Group().X, t.Local().X
	var own, sum atom
	if i < atomsInBox {
		own = atoms[box*atomsInBox+i]
	}
	for k := range boxesAround {
		if i < atomsInBox {
			others[i] = atoms[int(around[box*boxesAround+k])*atomsInBox+i]
		}
		t.Barrier()
		if i < atomsInBox {
			for j := range others {
				sum.attract(own, others[j], alpha)
			}
		}
		t.Barrier()
	}
	if i < atomsInBox {
		forces[box*atomsInBox+i] = sum
	}
}

func setUpLava(w *workload) problem {
	side, alpha := w.size(16, 3), 0.5
	boxes := side * side * side
	nearby := tabulate(boxes*boxesAround, func(i int) int32 {
		box, k := i/boxesAround, i%boxesAround
		return int32((box + boxes + k%3 - 1 + (k/3%3-1)*side + (k/9-1)*side*side) % boxes)
	})
	value := func(i int) float64 { return float64(fraction(i)) }
	all := tabulate(boxes*atomsInBox, func(i int) atom { return atom{value(4 * i), value(4*i + 1), value(4*i + 2), value(4*i + 3)} })
	around, atoms, forces := input(w, nearby), input(w, all), zeros[atom](w, len(all))
	same := func(a, b atom) bool { return near(a.X, b.X) && near(a.Y, b.Y) && near(a.Z, b.Z) && near(a.Q, b.Q) }
	return problem{
		func() error { return launchLava(w.dev, kiln.Groups(boxes), alpha, around, atoms, forces) },
		[]any{boxes, alpha, around, atoms, forces},
		sampled(w, forces, same, func(i int, want []atom) {
			want[i] = atom{}
			for _, box := range nearby[i/atomsInBox*boxesAround:][:boxesAround] {
				for _, other := range all[box*atomsInBox:][:atomsInBox] {
					want[i].attract(all[i], other, alpha)
				}
			}
		}),
	}
}

const runLength = 2 * groupThreads

// bitonic sorts each run of keys in shared memory.
//
//kiln:kernel group=256
func bitonic(t gpu.Thread, src, dst []uint32) {
	keys := gpu.Shared[[runLength]uint32](t)
	i, first := t.Local().X, t.Group().X*runLength
	keys[i], keys[i+groupThreads] = src[first+i], src[first+i+groupThreads]
	for size := 2; size <= runLength; size *= 2 {
		ascending := i&(size/2) == 0
		for stride := size / 2; stride > 0; stride /= 2 {
			t.Barrier()
			at := 2*i - i&(stride-1)
			if a, b := keys[at], keys[at+stride]; a > b == ascending {
				keys[at], keys[at+stride] = b, a
			}
		}
	}
	t.Barrier()
	dst[first+i], dst[first+i+groupThreads] = keys[i], keys[i+groupThreads]
}

func setUpBitonic(w *workload) problem {
	runs := w.size(1<<14, 1<<8)
	keys := tabulate(runs*runLength, noise)
	src, dst := input(w, keys), zeros[uint32](w, len(keys))
	return problem{
		func() error { return launchBitonic(w.dev, kiln.Groups(runs), src, dst) },
		[]any{runs, src, dst},
		sampled(w, dst, equal, func(i int, want []uint32) {
			first := i / runLength * runLength
			copy(want[first:], slices.Sorted(slices.Values(keys[first:][:runLength])))
		}),
	}
}
