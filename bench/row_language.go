package main

import (
	"cmp"
	"math/bits"
	"slices"
)

// The row "language" is Go of the kind that libraries hold: strings, and recursion.

func init() { register("language", timeLanguage) }

func timeLanguage(t *trial) error {
	for _, k := range []ordinaryKernel{{name: "xxhash", setUp: setUpHashes}, {name: "search", setUp: setUpSearch}} {
		w := &workload{trial: t}
		p := k.setUp(w)
		if w.besideTwin(line{key: k.name, title: k.name}, p, twin{"language_library.cu", k.name, "CUDA C++"}); w.err != nil {
			return w.err
		}
	}
	return nil
}

const (
	prime1 uint64 = 11400714785074694791
	prime2 uint64 = 14029467366897019727
	prime3 uint64 = 1609587929392839161
	prime4 uint64 = 9650029242287828579
	prime5 uint64 = 2870177450012600261
)

func read32(s string) uint64 {
	return uint64(uint32(s[0]) | uint32(s[1])<<8 | uint32(s[2])<<16 | uint32(s[3])<<24)
}

func read64(s string) uint64 { return read32(s) | read32(s[4:])<<32 }

func absorb(state, word uint64) uint64 { return bits.RotateLeft64(state+word*prime2, 31) * prime1 }

// xxh64 is XXH64 with the seed 0.
func xxh64(s string) uint64 {
	h, length := prime5, uint64(len(s))
	if len(s) >= 32 {
		lanes := [4]uint64{prime1, prime2, 0, 0}
		lanes[0] += prime2
		lanes[3] -= prime1
		for ; len(s) >= 32; s = s[32:] {
			for i := range lanes {
				lanes[i] = absorb(lanes[i], read64(s[8*i:]))
			}
		}
		h = bits.RotateLeft64(lanes[0], 1) + bits.RotateLeft64(lanes[1], 7) + bits.RotateLeft64(lanes[2], 12) + bits.RotateLeft64(lanes[3], 18)
		for _, lane := range lanes {
			h = (h^absorb(0, lane))*prime1 + prime4
		}
	}
	h += length
	for ; len(s) >= 8; s = s[8:] {
		h = bits.RotateLeft64(h^absorb(0, read64(s)), 27)*prime1 + prime4
	}
	if len(s) >= 4 {
		h, s = bits.RotateLeft64(h^read32(s)*prime1, 23)*prime2+prime3, s[4:]
	}
	for i := range len(s) {
		h = bits.RotateLeft64(h^uint64(s[i])*prime5, 11) * prime1
	}
	h = (h ^ h>>33) * prime2
	h = (h ^ h>>29) * prime3
	return h ^ h>>32
}

//kiln:kernel
func xxhash(i int, words []string, hashes []uint64) { hashes[i] = xxh64(words[i]) }

// setUpHashes makes strings of 1 to 40 bytes. The twin has them as a start and a length in one array of bytes.
func setUpHashes(w *workload) problem {
	n := w.size(10_000_000, 50_000)
	spans, end := make([][2]int, n), 0
	for i := range spans {
		spans[i] = [2]int{end, 1 + mix(i)%40}
		end += spans[i][1]
	}
	letters := tabulate(end, func(i int) byte { return byte('a' + mix(i)%26) })
	text := string(letters)
	all := tabulate(n, func(i int) string { return text[spans[i][0]:][:spans[i][1]] })
	words, hashes := input(w, all), zeros[uint64](w, n)
	return problem{
		func() error { return launchXxhash(w.dev, n, words, hashes) },
		[]any{n, input(w, spans), input(w, letters), hashes},
		sampled(w, hashes, equal, func(i int, want []uint64) { xxhash(i, all, want) }),
	}
}

// A kdNode is a point that splits a k-d tree. Its children are indices, or -1.
type kdNode struct {
	X, Y        float32
	Left, Right int32
}

// countNear counts the points of a subtree that lie in a square. The tree splits along x and y in turn.
func countNear(tree []kdNode, at int32, alongX bool, x, y, reach float32) int32 {
	node := tree[at]
	dx, dy := x-node.X, y-node.Y
	var count int32
	if -reach <= dx && dx <= reach && -reach <= dy && dy <= reach {
		count = 1
	}
	past := dy
	if alongX {
		past = dx
	}
	if node.Left >= 0 && past <= reach {
		count += countNear(tree, node.Left, !alongX, x, y, reach)
	}
	if node.Right >= 0 && past >= -reach {
		count += countNear(tree, node.Right, !alongX, x, y, reach)
	}
	return count
}

//kiln:kernel
func search(i int, reach float32, tree []kdNode, queries [][2]float32, counts []int32) {
	counts[i] = countNear(tree, 0, true, queries[i][0], queries[i][1], reach)
}

// plantTree adds the subtree of some points, and returns the index of its root.
func plantTree(tree *[]kdNode, points [][2]float32, axis int) int32 {
	if len(points) == 0 {
		return -1
	}
	slices.SortFunc(points, func(a, b [2]float32) int { return cmp.Compare(a[axis], b[axis]) })
	at, middle := len(*tree), len(points)/2
	*tree = append(*tree, kdNode{})
	left, right := plantTree(tree, points[:middle], 1-axis), plantTree(tree, points[middle+1:], 1-axis)
	(*tree)[at] = kdNode{points[middle][0], points[middle][1], left, right}
	return int32(at)
}

// setUpSearch makes squares that hold 16 points on average.
func setUpSearch(w *workload) problem {
	n, reach := w.size(1<<20, 1<<12), float32(2)/256
	point := func(i int) [2]float32 { return [2]float32{fraction(2 * i), fraction(2*i + 1)} }
	var nodes []kdNode
	plantTree(&nodes, tabulate(1<<16, point), 0)
	centres := tabulate(n, func(i int) [2]float32 { return point(i + 1<<24) })
	tree, queries, counts := input(w, nodes), input(w, centres), zeros[int32](w, n)
	return problem{
		func() error { return launchSearch(w.dev, n, reach, tree, queries, counts) },
		[]any{n, reach, tree, queries, counts},
		sampled(w, counts, equal, func(i int, want []int32) { search(i, reach, nodes, centres, want) }),
	}
}
