package main

import (
	"fmt"
	"iter"
	"math"
	"math/rand/v2"
	"slices"
)

// vectors are the rows of a matrix.
type vectors struct {
	data []float32
	dim  int
}

func (v vectors) len() int { return len(v.data) / v.dim }

func (v vectors) slice(lo, hi int) vectors { return vectors{v.data[lo*v.dim : hi*v.dim], v.dim} }

func (v vectors) rows() iter.Seq[[]float32] { return slices.Chunk(v.data, v.dim) }

// sample copies n different rows, chosen at random, but alike in every run.
func (v vectors) sample(n int) vectors {
	chosen := vectors{make([]float32, 0, n*v.dim), v.dim}
	for _, row := range rand.New(rand.NewPCG(3, 4)).Perm(v.len())[:n] {
		chosen.data = append(chosen.data, v.slice(row, row+1).data...)
	}
	return chosen
}

// invent scatters n vectors round some topics, since an index can do nothing for data with no structure.
func invent(n, dim int) vectors {
	r := rand.New(rand.NewPCG(1, 2))
	topics, v := vectors{make([]float32, (n/100+1)*dim), dim}, vectors{make([]float32, n*dim), dim}
	for i := range topics.data {
		topics.data[i] = float32(r.NormFloat64())
	}
	for row := range v.rows() {
		topic := r.IntN(topics.len())
		for d, centre := range topics.slice(topic, topic+1).data {
			row[d] = centre + 1.25*float32(r.NormFloat64())
		}
	}
	return v
}

// normalise gives each row the length 1, so that the nearest are those at the least angle.
func (v vectors) normalise(what string) error {
	for i := range v.len() {
		row, squares := v.slice(i, i+1).data, 0.0
		for _, x := range row {
			squares += float64(x) * float64(x)
		}
		if squares == 0 {
			return fmt.Errorf("%s %d is all zeros, and so has no angle for -cosine", what, i)
		}
		for d, x := range row {
			row[d] = float32(float64(x) / math.Sqrt(squares))
		}
	}
	return nil
}

// standardise moves and scales both sets, exactly, which changes no one's neighbours. Squares of huge or
// tiny numbers then fit float32, and a common offset does not drown the differences in the products that
// rank the centres.
func standardise(base, queries vectors) error {
	rows := slices.AppendSeq(slices.Collect(base.rows()), queries.rows())
	least, most := slices.Clone(rows[0]), slices.Clone(rows[0])
	for _, row := range rows {
		for d, x := range row {
			least[d], most[d] = min(least[d], x), max(most[d], x)
		}
	}
	// An offset matters only where all numbers are within a factor of two, and then their differences are exact.
	offset := make([]float32, base.dim)
	for d := range offset {
		if least[d] >= most[d]/2 || most[d] <= least[d]/2 {
			offset[d] = least[d]
		}
	}
	var sizes []float64 // of the rows that are not zero
	for _, row := range rows {
		var size float32
		for d := range row {
			row[d] -= offset[d]
			size = max(size, row[d], -row[d])
		}
		if size > 0 {
			sizes = append(sizes, float64(size))
		}
	}
	if len(sizes) == 0 {
		return nil
	}
	slices.Sort(sizes)
	usual, largest := sizes[len(sizes)/2], sizes[len(sizes)-1]
	if largest > usual*0x1p70 {
		return fmt.Errorf("most vectors have numbers up to %.3g, and one has %.3g: float32 cannot hold the squares of both; remove the outliers", usual, largest)
	}
	// Numbers up to 2^40 leave room for the sum of their squares.
	_, exponent := math.Frexp(largest)
	scale := math.Ldexp(1, 40-exponent)
	for _, row := range rows {
		for d, x := range row {
			row[d] = float32(float64(x) * scale)
		}
	}
	return nil
}
