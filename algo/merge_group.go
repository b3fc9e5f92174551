package algo

import "github.com/gokiln/kiln/gpu"

// A hand is the elements that one thread holds in registers. It uses the first tileItems of them.
type hand[E any] [maxTileItems]E

// sortGroup sorts a tile: each thread's own items first, and then runs of ever more threads.
//
//kiln:kernel group=256 ondemand
func sortGroup[E, T any](t gpu.Thread, count []int, dst, src []E, compare func(a, b T) int) {
	if sizeOf[E]() > maxTileElement {
		return
	}
	tile := sharedTile[E](t)
	src = chunkOrNone(countedInGroup(t, src, count), t.Group().X, len(tile))
	if len(src) == 0 {
		return
	}
	dst = upTo(after(dst, t.Group().X*len(tile)), len(src))
	fillTile(t, tile, len(src), func(at int) E { return src[at] })

	items, me, n := tileItems[E](), int32(t.Local().X), int32(len(src))
	var own hand[E]
	for i := range items {
		own[i] = tile[t.Local().X*items+i]
	}
	// Odd-even transposition swaps only neighbours, and so is stable.
	for round := range items {
		for i := range items - 1 {
			if i%2 == round%2 && me*int32(items)+int32(i+1) < n && overtakes(own[i+1], own[i], compare) {
				own[i], own[i+1] = own[i+1], own[i]
			}
		}
	}
	for i := range items {
		tile[t.Local().X*items+i] = own[i]
	}
	for team := int32(1); team < threads; team *= 2 {
		t.Barrier()
		lo, width := me&^(2*team-1)*int32(items), team*int32(items)
		mergeInTile(t, tile, min(lo, n), min(lo+width, n), min(lo+2*width, n), compare)
	}
	emptyTile(t, tile, len(dst), func(at int, v E) { dst[at] = v })
}

//kiln:kernel group=256 ondemand
func mergeGroup[E, T any](t gpu.Thread, pass mergePass, dst, src []E, splits []int, compare func(a, b T) int) {
	if sizeOf[E]() > maxTileElement {
		return
	}
	tile := sharedTile[E](t)
	src = countedInGroup(t, src, pass.count)
	dst = chunkOrNone(upTo(dst, len(src)), t.Group().X, len(tile))
	if len(dst) == 0 {
		return
	}
	left, leftEnd, right, _ := pass.sources(t.Group().X, len(src), splits)
	mid := leftEnd - left
	fillTile(t, tile, len(dst), func(at int) E {
		if at < mid {
			at += left
		} else {
			at += right - mid
		}
		return src[at]
	})
	mergeInTile(t, tile, 0, int32(mid), int32(len(dst)), compare)
	emptyTile(t, tile, len(dst), func(at int, v E) { dst[at] = v })
}

// mergeInTile merges tile[lo:mid] and tile[mid:hi] in place, together with the other threads whose items
// lie in there. Each finds where its own begin in the two runs, and merges just those.
func mergeInTile[E, T any](t gpu.Thread, tile []E, lo, mid, hi int32, compare func(a, b T) int) {
	items, me := tileItems[E](), t.Local().X
	at := func(i int32) E { return tile[min(uint32(i), uint32(len(tile)-1))] }
	first := min(int32(me*items), hi)
	left := lo + mergePath(first-lo, mid-lo, hi-mid, func(i int32) E { return at(lo + i) }, compare)
	right := mid + first - left
	starts := gpu.Shared[[threads + 1]int32](t)
	starts[me] = left

	var own hand[E]
	a, b := at(left), at(right)
	for i := range items {
		fromRight := right < hi && (left >= mid || overtakes(b, a, compare))
		var next int32
		if fromRight {
			right++
			own[i], next = b, right
		} else {
			left++
			own[i], next = a, left
		}
		if loaded := at(next); fromRight {
			b = loaded
		} else {
			a = loaded
		}
	}
	t.Barrier()
	if first+int32(items) < hi && left != starts[me+1] {
		panic(notAnOrdering)
	}
	for i := range items {
		tile[me*items+i] = own[i]
	}
}
