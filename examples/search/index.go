package main

import (
	"context"
	"math"
	"slices"

	"github.com/gokiln/kiln"
	"github.com/gokiln/kiln/algo"
	"github.com/gokiln/kiln/gpu"
)

// An index is the vectors, filed under their nearest centres.
type index struct {
	centres centres
	lists   listsArg
	sizes   []int // of the lists, the longest first
}

// lists has, for list l, the vectors whose numbers are ids[offsets[l]:offsets[l+1]].
type lists struct {
	offsets, ids []int
	// data has each list's vectors as the columns of a matrix, so that neighbouring threads,
	// which take neighbouring vectors, read neighbouring numbers.
	data []float32
	dim  int
}

// matrix returns the part of data that belongs to a list, and the number of its vectors.
func (l lists) matrix(list int) (data []float32, size int) {
	lo, hi := l.offsets[list], l.offsets[list+1]
	return l.data[lo*l.dim : hi*l.dim], hi - lo
}

// buildIndex returns an index whose buffers belong to owner.
func buildIndex(owner *kiln.Scope, base vectors, count, rounds int, report *progress) (*index, error) {
	c, err := cluster(owner, base, count, rounds, report.stage("k-means"))
	if err != nil {
		return nil, err
	}
	n := base.len()
	l := listsArg{kiln.Make[int](owner, count+1), kiln.Make[int](owner, n), kiln.Make[float32](owner, len(base.data)), base.dim}
	s := kiln.NewScope(owner)
	defer s.Close()
	points, labels, filed := kiln.Put(s, base.data), kiln.Make[int](s, n), report.stage("filing")
	const step = 1 << 16
	for lo := 0; lo < n && s.Err() == nil; lo += step {
		hi := min(lo+step, n)
		c.nearest(s, labels.Slice(lo, hi), points.Slice(lo*base.dim, hi*base.dim), 1)
		s.Sync(context.Background())
		filed(hi, n)
	}
	invert(s, l.ids, l.offsets, labels)
	launchFile(s, n, l, points, labels)
	offsets, err := l.offsets.Download()
	if err != nil {
		return nil, err
	}
	sizes := make([]int, count)
	for i := range sizes {
		sizes[i] = offsets[i+1] - offsets[i]
	}
	slices.Sort(sizes)
	slices.Reverse(sizes)
	return &index{c, l, sizes}, nil
}

//kiln:kernel
func file(i int, l lists, points []float32, labels []int) {
	data, size := l.matrix(labels[i])
	column := i - l.offsets[labels[i]]
	for d, x := range points[l.ids[i]*l.dim:][:l.dim] {
		data[d*size+column] = x
	}
}

// neighbours are a query's results, the nearest first. There are fewer than it asked for if its lists had no more.
type neighbours struct {
	ids    []int
	scores []float32 // minus the squares of the distances
}

// A visit is the lists that a batch of queries look through: probe of them for each query.
type visit struct {
	chosen []int
	starts []int // where each list begins in its query's row of scores
	probe  int
	width  int // of those rows
}

// search returns the k nearest vectors in each query's probe nearest lists. With all lists, it is exact.
func (x *index) search(q kiln.Queue, queries vectors, k, probe int, report func(done, all int)) (found []neighbours, err error) {
	width := 0
	for _, size := range x.sizes[:probe] {
		width += size
	}
	width = max(width, k)
	batch := max(maxScores/width, 1)
	for lo := 0; lo < queries.len(); lo += batch {
		hi := min(lo+batch, queries.len())
		ids, scores, err := x.searchBatch(q, queries.slice(lo, hi), k, probe, width)
		if err != nil {
			return nil, err
		}
		for ; len(ids) > 0; ids, scores = ids[k:], scores[k:] {
			n := len(slices.DeleteFunc(ids[:k], func(id int) bool { return id < 0 }))
			found = append(found, neighbours{ids[:n], scores[:n]})
		}
		report(hi, queries.len())
	}
	return found, nil
}

func (x *index) searchBatch(q kiln.Queue, batch vectors, k, probe, width int) ([]int, []float32, error) {
	s := kiln.NewScope(q)
	defer s.Close()
	n := batch.len()
	queries, scores := kiln.Temp[float32](s, len(batch.data)), kiln.Temp[float32](s, n*width)
	best, ids := kiln.Temp[float32](s, n*k), kiln.Temp[int](s, n*k)
	v := visitArg{kiln.Temp[int](s, n*probe), kiln.Temp[int](s, n*probe), probe, width}
	kiln.Write(s, queries, batch.data)
	x.centres.nearest(s, v.chosen, queries, probe)
	launchLayOut(s, n, v, x.lists.offsets)
	algo.Fill(s, scores, float32(math.Inf(-1)))
	launchCompare(s, gpu.XY{X: x.sizes[0], Y: n * probe}, scores, queries, v, x.lists)
	algo.TopK(s, best, ids, scores, width, k)
	launchIdentify(s, gpu.XY{X: k, Y: n}, ids, k, v, x.lists)

	numbers, nearness := make([]int, n*k), make([]float32, n*k)
	kiln.Read(context.Background(), s, numbers, ids)
	kiln.Read(context.Background(), s, nearness, best)
	return numbers, nearness, s.Err()
}

//kiln:kernel
func layOut(query int, v visit, offsets []int) {
	start := 0
	for i := query * v.probe; i < (query+1)*v.probe; i++ {
		v.starts[i] = start
		start += offsets[v.chosen[i]+1] - offsets[v.chosen[i]]
	}
}

// compare scores vector X of the list that is chosen in place Y.
//
//kiln:kernel
func compare(at gpu.XY, scores, queries []float32, v visit, l lists) {
	data, size := l.matrix(v.chosen[at.Y])
	if at.X >= size {
		return
	}
	query := at.Y / v.probe
	var squares float32
	for d, x := range queries[query*l.dim:][:l.dim] {
		difference := x - data[d*size+at.X]
		squares += difference * difference
	}
	scores[query*v.width+v.starts[at.Y]+at.X] = -squares
}

// identify turns a place in a row of scores into the number of its vector, or into -1 if it has none.
//
//kiln:kernel
func identify(at gpu.XY, places []int, k int, v visit, l lists) {
	place, id := places[at.Y*k+at.X], -1
	for i := at.Y * v.probe; i < (at.Y+1)*v.probe && v.starts[i] <= place; i++ {
		if member := l.offsets[v.chosen[i]] + place - v.starts[i]; member < l.offsets[v.chosen[i]+1] {
			id = l.ids[member]
		}
	}
	places[at.Y*k+at.X] = id
}
