package main

import (
	"cmp"
	"encoding/binary"
	"errors"
	"math/bits"
	"sync/atomic"

	"github.com/gokiln/kiln"
	"github.com/gokiln/kiln/gpu"
)

// Ordinary kernels on records, strings and graphs.

func init() {
	registerOrdinary("kmeans", setUpKMeans)
	registerOrdinary("bfs", setUpBFS)
	registerOrdinary("filter", setUpFilter)
	registerOrdinary("insert", setUpInsert)
	registerOrdinary("murmur", setUpMurmur)
	registerOrdinary("distance", setUpDistance)
}

// kmeans finds the centre that is nearest to each of n points, which are stored feature by feature.
//
//kiln:kernel
func kmeans(i int, n, features, clusters int, points, centres []float32, nearest []int32) {
	best, least := 0, float32(1e30)
	for c := range clusters {
		var distance float32
		for f := range features {
			d := points[f*n+i] - centres[c*features+f]
			distance += d * d
		}
		if distance < least {
			best, least = c, distance
		}
	}
	nearest[i] = int32(best)
}

func setUpKMeans(w *workload) problem {
	n, features, clusters := w.size(494_020, 8000), 34, 20
	whole := func(i int) float32 { return float32(mix(i) % 256) } // so that distances are exact
	ps, cs := tabulate(n*features, whole), tabulate(clusters*features, func(i int) float32 { return whole(i + 1<<28) })
	points, centres, nearest := input(w, ps), input(w, cs), zeros[int32](w, n)
	return problem{
		func() error { return launchKmeans(w.dev, n, n, features, clusters, points, centres, nearest) },
		[]any{n, features, clusters, points, centres, nearest},
		sampled(w, nearest, equal, func(i int, want []int32) { kmeans(i, n, features, clusters, ps, cs, want) }),
	}
}

// bfs is one level of a breadth-first search. It lists the frontier's neighbours that nobody has seen.
//
//kiln:kernel
func bfs(i int, frontier, starts, edges, seen, next, count []int32) {
	node := frontier[i]
	for _, neighbour := range edges[starts[node]:starts[node+1]] {
		if atomic.CompareAndSwapInt32(&seen[neighbour], 0, 1) {
			next[atomic.AddInt32(&count[0], 1)-1] = neighbour
		}
	}
}

func setUpBFS(w *workload) problem {
	nodes := w.size(2_000_000, 30_000)
	firsts := make([]int32, nodes+1)
	for node := range nodes {
		firsts[node+1] = firsts[node] + int32(2+mix(node)%9)
	}
	ends := tabulate(int(firsts[nodes]), func(k int) int32 { return int32(mix(k) % nodes) })
	level := tabulate(nodes/4, func(i int) int32 { return int32(4*i + mix(i)%4) })
	marks, want, found := make([]int32, nodes), make([]int32, nodes), []int32{0}
	for i := range level {
		bfs(i, level, firsts, ends, marks, want, found)
	}
	frontier, starts, edges := input(w, level), input(w, firsts), input(w, ends)
	seen, next, count := zeros[int32](w, nodes), zeros[int32](w, nodes), zeros[int32](w, 1)
	return problem{
		func() error {
			return cmp.Or(kiln.Clear(w.dev, seen), kiln.Clear(w.dev, count), launchBfs(w.dev, len(level), frontier, starts, edges, seen, next, count))
		},
		[]any{len(level), frontier, starts, edges, seen, next, count, nodes},
		func() error { return cmp.Or(expectAll(w, count, found), expectInAnyOrder(w, next, want[:found[0]])) },
	}
}

// expectInAnyOrder checks that a buffer starts with the wanted elements, and clears it.
func expectInAnyOrder[T int32 | uint32](w *workload, b *kiln.Buffer[T], want []T) error {
	got, err := b.Slice(0, len(want)).Download()
	if err == nil && fingerprint(got) != fingerprint(want) {
		return errors.New("WRONG RESULT: the list has other elements")
	}
	return cmp.Or(err, kiln.Clear(w.dev, b))
}

// filter lists the rows whose values are in a range.
//
//kiln:kernel
func filter(i int, lo, hi float32, values []float32, rows, count []int32) {
	if v := values[i]; v >= lo && v < hi {
		rows[gpu.AtomicAdd(&count[0], 1)] = int32(i)
	}
}

func setUpFilter(w *workload) problem {
	n, lo, hi := w.size(20_000_000, 300_000), float32(0.25), float32(0.5)
	column := fractions(n, 0)
	var want []int32
	for i, v := range column {
		if v >= lo && v < hi {
			want = append(want, int32(i))
		}
	}
	values, rows, count := input(w, column), zeros[int32](w, n), zeros[int32](w, 1)
	return problem{
		func() error {
			return cmp.Or(kiln.Clear(w.dev, count), launchFilter(w.dev, n, lo, hi, values, rows, count))
		},
		[]any{n, lo, hi, values, rows, count},
		func() error {
			return cmp.Or(expectAll(w, count, []int32{int32(len(want))}), expectInAnyOrder(w, rows, want))
		},
	}
}

func homeSlot(key uint32, slots int) int { return int(key * 2654435761 % uint32(slots)) }

// insert counts keys, none of which is zero, in a hash table with linear probing.
//
//kiln:kernel
func insert(i int, keys, table, counts []uint32) {
	key := keys[i]
	for slot := homeSlot(key, len(table)); ; slot = (slot + 1) % len(table) {
		if atomic.CompareAndSwapUint32(&table[slot], 0, key) || atomic.LoadUint32(&table[slot]) == key {
			atomic.AddUint32(&counts[slot], 1)
			return
		}
	}
}

func setUpInsert(w *workload) problem {
	n, slots := w.size(4_000_000, 60_000), w.size(3_000_017, 45_007)
	column := tabulate(n, func(i int) uint32 { return noise(mix(i)%(n/2)) | 1 })
	keys, table, counts := input(w, column), zeros[uint32](w, slots), zeros[uint32](w, slots)
	check := func() error {
		held, err := table.Download()
		times, countsErr := counts.Download()
		var counted []uint32
		for slot, key := range held {
			for range min(int(times[slot]), n) {
				counted = append(counted, key)
			}
			for s := homeSlot(key, slots); key != 0 && s != slot; s = (s + 1) % slots {
				if held[s] == 0 || held[s] == key {
					return errors.New("WRONG RESULT: a search does not end at its key's slot")
				}
			}
		}
		if err == nil && fingerprint(counted) != fingerprint(column) {
			return errors.New("WRONG RESULT: the table has other keys or counts")
		}
		return cmp.Or(err, countsErr)
	}
	return problem{
		func() error {
			return cmp.Or(kiln.Clear(w.dev, table), kiln.Clear(w.dev, counts), launchInsert(w.dev, n, keys, table, counts))
		},
		[]any{n, slots, keys, table, counts},
		check,
	}
}

// murmur hashes keys of one length with MurmurHash3.
//
//kiln:kernel
func murmur(i int, length int, text []byte, hashes []uint32) {
	scramble := func(k uint32) uint32 { return bits.RotateLeft32(k*0xcc9e2d51, 15) * 0x1b873593 }
	key := text[i*length : (i+1)*length]
	var h, tail uint32
	for ; len(key) >= 4; key = key[4:] {
		h = bits.RotateLeft32(h^scramble(binary.LittleEndian.Uint32(key)), 13)*5 + 0xe6546b64
	}
	for k, b := range key {
		tail |= uint32(b) << (8 * k)
	}
	h ^= scramble(tail) ^ uint32(length)
	h = (h ^ h>>16) * 0x85ebca6b
	h = (h ^ h>>13) * 0xc2b2ae35
	hashes[i] = h ^ h>>16
}

func setUpMurmur(w *workload) problem {
	n, length := w.size(2_000_000, 30_000), 36
	letters := tabulate(n*length, func(i int) byte { return byte(mix(i)) })
	text, hashes := input(w, letters), zeros[uint32](w, n)
	return problem{
		func() error { return launchMurmur(w.dev, n, length, text, hashes) },
		[]any{n, length, text, hashes},
		sampled(w, hashes, equal, func(i int, want []uint32) { murmur(i, length, letters, want) }),
	}
}

const longestQuery = 32

// distance is the edit distance from a query to each of many words of one length.
//
//kiln:kernel
func distance(i int, length int, query, words []byte, distances []int32) {
	var row [longestQuery + 1]int
	for j := range len(query) + 1 {
		row[j] = j
	}
	for k, letter := range words[i*length : (i+1)*length] {
		diagonal := row[0]
		row[0] = k + 1
		for j, wanted := range query {
			if letter != wanted {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	distances[i] = int32(row[len(query)])
}

func setUpDistance(w *workload) problem {
	n, length, sought := w.size(1_000_000, 10_000), 30, []byte("GATTACACATTAGGACCAGTTGCA")
	letters := tabulate(n*length, func(i int) byte { return "ACGT"[mix(i)%4] })
	query, words, distances := input(w, sought), input(w, letters), zeros[int32](w, n)
	return problem{
		func() error { return launchDistance(w.dev, n, length, query, words, distances) },
		[]any{n, length, len(sought), query, words, distances},
		sampled(w, distances, equal, func(i int, want []int32) { distance(i, length, sought, letters, want) }),
	}
}
