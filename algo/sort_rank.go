package algo

import (
	"github.com/gokiln/kiln"
	"github.com/gokiln/kiln/gpu"
)

// Few keys would make a single tile, which leaves most of the device idle for a pass for each digit.
// It takes less time to count, for each key, the keys that belong before it.

// rankPairs is how many pairs one processor compares in less time than those passes take.
// It is a variable so that tests can sort any keys in either way.
var rankPairs = 1 << 19

const rankTile = 8 * threads

// ranks reports whether so many keys are sorted by counting.
func (j *job) ranks(keys int) bool {
	return j.ok() && j.form != chunked && keys > 0 && keys <= rankPairs*processors(infoOf(j.q))/keys
}

func (s sorter[W]) rank(o order[W], keys *kiln.Buffer[W], values *kiln.Buffer[uint32]) {
	s.run(func() error {
		return launchRankKeys(s.q, kiln.Groups(ceilDiv(keys.Len(), teamSize)), values.Len()/keys.Len(), o, s.keys, keys, s.values, values)
	})
	s.run(func() error { return kiln.Copy(s.q, keys, s.keys) })
	if values.Len() > 0 {
		s.run(func() error { return kiln.Copy(s.q, values, s.values) })
	}
}

// rankKeys moves a run of keys, and so many words of a value with each, to their places.
// Each team compares that run with its share of all runs.
//
//kiln:kernel group=256 W=uint32,uint64
func rankKeys[W uint32 | uint64](t gpu.Thread, words int, o order[W], dst, src []W, dstValues, srcValues []uint32) {
	tile, ranks := gpu.Shared[[rankTile]W](t), gpu.Shared[[teamSize]uint32](t)
	team, member := t.Local().X/teamSize, t.Local().X%teamSize
	at := t.Group().X*teamSize + member
	var bits W
	if at < len(src) {
		bits = src[at]
	}
	key, before := o.key(bits), uint32(0)
	for first := 0; first < len(src); first += rankTile {
		rest := after(src, first)
		for i := range rankTile / threads {
			last, place := ^W(0), i*threads+t.Local().X // what pads the tile is before no key
			if place < len(rest) {
				last = o.key(rest[place])
			}
			tile[place] = last
		}
		t.Barrier()
		for i := range rankTile / threads {
			if start := i*threads + team*teamSize; start < len(rest) {
				before += countBefore((*[teamSize]W)(tile[start:]), key, (first+start)/teamSize-t.Group().X, member)
			}
		}
		t.Barrier()
	}
	gpu.AtomicAdd(&ranks[member], before)
	t.Barrier()
	if to := int(ranks[member]); team == 0 && at < len(src) {
		dst[to] = bits
		for w := range words {
			dstValues[to*words+w] = srcValues[at*words+w]
		}
	}
}

// countBefore counts the keys of a run that belong before a member's key. The run is so far after the member's own.
// Equal keys stay in their order.
func countBefore[W uint32 | uint64](run *[teamSize]W, key W, distance, member int) (n uint32) {
	count := func(isBefore func(i int) bool) {
		for i := range teamSize {
			if isBefore(i) {
				n++
			}
		}
	}
	switch {
	case distance < 0:
		count(func(i int) bool { return run[i] <= key })
	case distance > 0:
		count(func(i int) bool { return run[i] < key })
	default:
		count(func(i int) bool { return run[i] < key || run[i] == key && i < member })
	}
	return n
}
