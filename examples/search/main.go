// Search finds the nearest neighbours of a batch of queries among float16 embeddings, with a matrix
// product and top-k. It times the best device, and then the CPU.
//
//	go run ./examples/search [-n 1048576] [-dim 128] [-queries 128] [-k 10]
package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"os"
	"time"

	"github.com/gokiln/kiln"
	"github.com/gokiln/kiln/algo"
	"github.com/gokiln/kiln/gpu"
)

//go:generate go run github.com/gokiln/kiln/cmd/kiln gen

const side, depth = 64, 32

// score sets a tile of scores to the dot products of some queries with some embeddings.
// It is algo.MatMul with a transposed factor and float32 results, which keep close neighbours apart.
//
//kiln:kernel group=128
func score(t gpu.Thread, scores []float32, queries, embeddings []gpu.Float16, dim int) {
	q, e := gpu.RowMajor(queries, len(queries)/dim, dim), gpu.RowMajor(embeddings, len(embeddings)/dim, dim)
	row, col := t.Group().X*side, t.Group().Y*side
	sum := gpu.NewTile[float32](t, side, side)
	qs, es := gpu.Across(t, q.From(row, 0), side, depth), gpu.Across(t, e.From(col, 0), side, depth)
	for k := 0; k < dim; k += depth {
		gpu.MulAdd(sum, qs.Next(), es.Next().T())
	}
	sum.Store(gpu.RowMajor(scores, q.Rows, e.Rows).From(row, col))
}

// A problem is unit vectors of dim elements, of which each query wants the k nearest.
type problem struct {
	embeddings, queries []gpu.Float16
	dim, k              int
}

// invent makes random embeddings. Query i is a noisy copy of embedding source(i, n).
func invent(n, dim, queries, k int) problem {
	p, r, v := problem{dim: dim, k: k}, rand.New(rand.NewPCG(1, 2)), make([]float64, dim)
	for range n {
		for d := range v {
			v[d] = r.NormFloat64()
		}
		p.embeddings = appendUnit(p.embeddings, v)
	}
	for i := range queries {
		for d, x := range p.embeddings[source(i, n)*dim:][:dim] {
			v[d] = float64(x.Float32()) + 0.3*r.NormFloat64()/math.Sqrt(float64(dim))
		}
		p.queries = appendUnit(p.queries, v)
	}
	return p
}

func source(query, n int) int { return query * 7919 % n }

func appendUnit(to []gpu.Float16, v []float64) []gpu.Float16 {
	var squares float64
	for _, x := range v {
		squares += x * x
	}
	for _, x := range v {
		to = append(to, gpu.NewFloat16(float32(x/math.Sqrt(squares))))
	}
	return to
}

// search returns k neighbours for each query, the nearest first. The time leaves out the upload,
// and on a GPU also a first run, in which the driver compiles the kernels.
func (p problem) search(dev *kiln.Device) (nearest []int, took time.Duration, err error) {
	n, count := len(p.embeddings)/p.dim, len(p.queries)/p.dim
	embeddings, err1 := kiln.Upload(dev, p.embeddings)
	queries, err2 := kiln.Upload(dev, p.queries)
	scores, err3 := kiln.Alloc[float32](dev, count*n)
	indices, err4 := kiln.Alloc[int](dev, count*p.k)
	defer embeddings.Close()
	defer queries.Close()
	defer scores.Close()
	defer indices.Close()
	runs := 2
	if dev.Info().Driver == "cpu" {
		runs = 1
	}
	for err = errors.Join(err1, err2, err3, err4); err == nil && runs > 0; runs-- {
		start, grid := time.Now(), kiln.Groups((count+side-1)/side, (n+side-1)/side)
		if err = errors.Join(launchScore(dev, grid, scores, queries, embeddings, p.dim), algo.TopK(dev, nil, indices, scores, n, p.k)); err == nil {
			nearest, err = indices.Download()
		}
		took = time.Since(start)
	}
	return nearest, took, err
}

func (p problem) report(w io.Writer, open func() (*kiln.Device, error)) (onCPU bool, err error) {
	dev, err := open()
	if err != nil {
		return false, err
	}
	defer dev.Close()
	nearest, took, err := p.search(dev)
	if err != nil {
		return false, err
	}
	found, count := 0, len(nearest)/p.k
	for i := range count {
		if nearest[i*p.k] == source(i, len(p.embeddings)/p.dim) {
			found++
		}
	}
	fmt.Fprintf(w, "%v: %v; %d of %d queries found their source; the first is near %v\n", dev.Info(), took.Round(time.Microsecond), found, count, nearest[:p.k])
	return dev.Info().Driver == "cpu", nil
}

func main() {
	n, dim := flag.Int("n", 1<<20, "embeddings"), flag.Int("dim", 128, "elements in each")
	queries, k := flag.Int("queries", 128, "queries in the batch"), flag.Int("k", 10, "neighbours for each")
	flag.Parse()
	if flag.NArg() > 0 || min(*dim, *queries, *k) < 1 || *k > *n || float64(max(*n, *dim))*(float64(*dim)+float64(*queries)) > 1<<32 {
		fmt.Fprintln(os.Stderr, "search: takes only flags, with positive sizes, k at most n, and at most 2^32 numbers in all")
		os.Exit(2)
	}
	p := invent(*n, *dim, *queries, *k)
	onCPU, err := p.report(os.Stdout, kiln.Open)
	if err == nil && !onCPU {
		_, err = p.report(os.Stdout, func() (*kiln.Device, error) { return kiln.OpenDevice("cpu") })
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "search:", err)
		os.Exit(1)
	}
}
