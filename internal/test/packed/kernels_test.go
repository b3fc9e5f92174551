package packed

import (
	"image"
	"strings"
	"sync/atomic"
)

//kiln:kernel
func trim(i int, words []string, hashes []uint32) {
	words[i] = strings.TrimLeft(words[i], " ")
	if words[i] == "drop" {
		words[i] = ""
	}
	for _, c := range []byte(words[i]) {
		hashes[i] = hashes[i]*31 + uint32(c)
	}
}

//kiln:kernel T=int32,float64
func prefixSums[T int32 | float64](i int, rows [][]T) {
	for j := 1; j < len(rows[i]); j++ {
		rows[i][j] += rows[i][j-1]
	}
	if len(rows[i]) > 0 {
		rows[i] = rows[i][1:]
	}
}

type record struct {
	Kind   uint8
	Name   string
	Parts  [2][]int16
	Total  int64
	Shared *atomic.Int32
	_      struct{}
}

// tally reaches a parameter's record and its own through one pointer, though their layouts differ.
//
//kiln:kernel
func tally(i int, records []record) {
	own := record{Name: "own", Parts: [2][]int16{{1, 2}, {int16(i)}}}
	r := &records[i]
	if r.Kind == 1 {
		r = &own
	}
	for _, part := range r.Parts {
		for _, n := range part {
			r.Total += int64(n)
		}
	}
	records[i].Total = r.Total + int64(len(r.Name))
	if r.Shared != nil {
		r.Shared.Add(1)
	}
}

//kiln:kernel
func invert(i int, dst, src *image.RGBA) {
	x, y := src.Rect.Min.X+i%src.Rect.Dx(), src.Rect.Min.Y+i/src.Rect.Dx()
	c := src.RGBAAt(x, y)
	c.R, c.G = 255-c.G, 255-c.R
	dst.SetRGBA(x, y, c)
}

type node struct {
	Value    int
	Parent   *node
	Children []node
}

func (n *node) sum() int {
	total := n.Value
	for i := range n.Children {
		if n.Children[i].Parent == n {
			total += n.Children[i].sum()
		}
	}
	return total
}

type forest struct {
	Trees []node
	Sums  []int
}

//kiln:kernel
func sumTrees(i int, f forest) { f.Sums[i] = f.Trees[i].sum() }
