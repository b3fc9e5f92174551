package main

import (
	"cmp"
	"context"

	"github.com/gokiln/kiln"
	"github.com/gokiln/kiln/algo"
	"github.com/gokiln/kiln/gpu"
)

// maxScores is the most that are held at a time. Larger work goes in batches.
const maxScores = 1 << 24

// centres are those of some clusters, on the device.
type centres struct {
	algo.Matrix[float32]
}

// nearest sets each row of labels to the k centres that are nearest to that row of points, in order.
// A matrix product does nearly all the work, since |p-c|² = |p|² - 2(p·c - |c|²/2).
func (c centres) nearest(q kiln.Queue, labels *kiln.Buffer[int], points *kiln.Buffer[float32], k int) error {
	s := kiln.NewScope(q)
	n := points.Len() / c.Cols
	batch := min(n, max(maxScores/c.Rows, 1))
	halves, room := kiln.Temp[float32](s, c.Rows), kiln.Temp[float32](s, batch*c.Rows)
	launchHalfSquares(s, c.Rows, halves, c.Data, c.Cols)
	for lo := 0; lo < n; lo += batch {
		rows := min(batch, n-lo)
		scores := room.Slice(0, rows*c.Rows)
		algo.MatMul(s, algo.RowMajor(scores, rows, c.Rows), algo.RowMajor(points.Slice(lo*c.Cols, (lo+rows)*c.Cols), rows, c.Cols), c.T())
		launchSubtract(s, gpu.XY{X: c.Rows, Y: rows}, scores, halves)
		algo.TopK(s, nil, labels.Slice(lo*k, (lo+rows)*k), scores, c.Rows, k)
	}
	return s.Close()
}

//kiln:kernel
func halfSquares(row int, halves, centres []float32, dim int) {
	var sum float32
	for _, x := range centres[row*dim:][:dim] {
		sum += x * x
	}
	halves[row] = sum / 2
}

//kiln:kernel
func subtract(at gpu.XY, scores, halves []float32) { scores[at.Y*len(halves)+at.X] -= halves[at.X] }

// invert lists the points by their labels, which it sorts: those with label l are members[offsets[l]:offsets[l+1]].
func invert(s *kiln.Scope, members, offsets, labels *kiln.Buffer[int]) {
	all := kiln.Temp[int](s, offsets.Len())
	launchCountUp(s, members.Len(), members)
	launchCountUp(s, all.Len(), all)
	algo.SortPairs(s, labels, members)
	algo.LowerBound(s, offsets, labels, all, cmp.Compare)
}

//kiln:kernel
func countUp(i int, numbers []int) { numbers[i] = i }

// pointsPerCentre is enough to place it well.
const pointsPerCentre = 128

// cluster finds k centres by Lloyd's method, on a sample of the vectors. They belong to owner.
func cluster(owner *kiln.Scope, base vectors, k, rounds int, report func(done, all int)) (centres, error) {
	sample := base.sample(min(base.len(), pointsPerCentre*k))
	c := centres{algo.RowMajor(kiln.Put(owner, sample.slice(0, k).data), k, base.dim)}
	s := kiln.NewScope(owner)
	points, offsets := kiln.Put(s, sample.data), kiln.Make[int](s, k+1)
	labels, members := kiln.Make[int](s, sample.len()), kiln.Make[int](s, sample.len())
	for round := 0; round < rounds && s.Err() == nil; round++ {
		c.nearest(s, labels, points, 1)
		invert(s, members, offsets, labels)
		launchAverage(s, gpu.XY{X: base.dim, Y: k}, c.Data, points, members, offsets, base.dim)
		s.Sync(context.Background())
		report(round+1, rounds)
	}
	return c, s.Close()
}

// average moves each centre to the mean of its members. One that has none stays where it is.
//
//kiln:kernel
func average(at gpu.XY, centres, points []float32, members, offsets []int, dim int) {
	members = members[offsets[at.Y]:offsets[at.Y+1]]
	var sum float32
	for _, member := range members {
		sum += points[member*dim+at.X]
	}
	if len(members) > 0 {
		centres[at.Y*dim+at.X] = sum / float32(len(members))
	}
}
