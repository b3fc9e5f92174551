package algo

import (
	"fmt"
	"math/bits"

	"github.com/gokiln/kiln"
	"github.com/gokiln/kiln/gpu"
)

// marks is a set of places: the elements to keep, or those that begin a segment. It has room for one
// place more than there are elements. The zero value is the empty set.
type marks struct {
	masks []uint32
	ranks []int // if they are needed: the marks before each mask
}

func (m marks) has(i int) bool {
	word := uint(i) / maskBits
	return word < uint(len(m.masks)) && m.masks[word]>>(uint(i)%maskBits)&1 != 0
}

// before returns the number of marks below i.
func (m marks) before(i int) int {
	word := uint(i) / maskBits
	return m.ranks[word] + bits.OnesCount32(m.masks[word]&(1<<(uint(i)%maskBits)-1))
}

// markWhere returns the places below n that a launch flags. It is given the flags, of which it must set each.
func (j *job) markWhere(n int, ranked bool, launch func(flags *kiln.Buffer[bool]) error) marksArg {
	flags := tempForEach[bool](j, n)
	j.run(func() error { return launch(flags) })
	return j.pack(flags, ranked)
}

// pack returns the places of the flags that are true. Those must be a temporary buffer, which is aligned.
func (j *job) pack(flags *kiln.Buffer[bool], ranked bool) marksArg {
	words := flags.Len()/maskBits + 1
	m := marksArg{masks: temp[uint32](j, words)}
	if ranked {
		m.ranks = temp[int](j, words)
	}
	j.run(func() error { return launchPackFlags(j.q, words, m, flags) })
	if ranked {
		j.run(func() error { return ExclusiveScan(j.q, m.ranks, m.ranks) })
	}
	return m
}

//kiln:kernel
func packFlags(word int, m marks, flags []bool) {
	mask := maskOf(gpu.View[uint8](flags), word)
	m.masks[word] = mask
	if len(m.ranks) > 0 {
		m.ranks[word] = bits.OnesCount32(mask)
	}
}

// total sets count to the last of starts, and the bits of the last of masks if there are any. It faults
// if an output has less room than that, so that the steps which would fill it are skipped.
func (j *job) total(count *kiln.Buffer[int], room int, starts *kiln.Buffer[int], masks *kiln.Buffer[uint32]) {
	j.run(func() error { return launchCountOutput(j.q, 1, count, room, starts, masks) })
}

//kiln:kernel
func countOutput(_ int, count *int, room int, starts []int, masks []uint32) {
	*count = starts[len(starts)-1]
	if len(masks) > 0 {
		*count += bits.OnesCount32(masks[len(masks)-1])
	}
	if *count > room || *count < 0 {
		panic(fmt.Sprintf("the output is full: it has room for %d elements, and needs %d", room, *count))
	}
}

// copyMarked copies the marked elements to the start of dst, which must have room for them.
func copyMarked[T any](j *job, dst, src *kiln.Buffer[T], m marksArg) {
	j.run(func() error { return launchKeepMarked(j.each, src.Len(), dst, src, m) })
}

//kiln:kernel ondemand
func keepMarked[T any](i int, dst, src []T, m marks) {
	if m.has(i) {
		dst[m.before(i)] = src[i]
	}
}
