package gpu

// SubgroupSum returns the sum of v over the subgroup. Floats are added in an order of the device's choosing.
func SubgroupSum[T Number](t Thread, v T) T {
	return reduce(t, v, func(a, b T) T { return a + b })
}

// SubgroupMin returns the least v in the subgroup, as Go's min finds it.
func SubgroupMin[T Number](t Thread, v T) T {
	return reduce(t, v, func(a, b T) T { return min(a, b) })
}

// SubgroupMax returns the greatest v in the subgroup, as Go's max finds it.
func SubgroupMax[T Number](t Thread, v T) T {
	return reduce(t, v, func(a, b T) T { return max(a, b) })
}

func reduce[T Number](t Thread, v T, combine func(T, T) T) T {
	all := t.host().Gather(toWord(v))
	v = fromWord[T](all.At(0))
	for lane := 1; lane < all.Len(); lane++ {
		v = combine(v, fromWord[T](all.At(lane)))
	}
	return v
}

// SubgroupPrefixSum returns the sum of v over the lower lanes, which is zero for lane 0.
func SubgroupPrefixSum[T Number](t Thread, v T) (sum T) {
	all := t.host().Gather(toWord(v))
	for lane := range t.Lane() {
		sum += fromWord[T](all.At(lane))
	}
	return sum
}

// SubgroupShuffle returns the v of another lane, which each caller chooses, modulo t.Lanes().
// The result is unspecified if a subgroup that is not full lacks that lane. T must hold no pointers.
func SubgroupShuffle[T any](t Thread, v T, lane int) T {
	lane &= t.Lanes() - 1
	return mapWords(v, func(word uint64) uint64 {
		if all := t.host().Gather(word); lane < all.Len() {
			return all.At(lane)
		}
		return word
	})
}

// SubgroupBroadcast is [SubgroupShuffle] where all callers choose the same lane.
func SubgroupBroadcast[T any](t Thread, v T, lane int) T { return SubgroupShuffle(t, v, lane) }

// SubgroupShuffleXor returns the v of lane t.Lane()^mask, or the caller's own if there is no such lane.
func SubgroupShuffleXor[T any](t Thread, v T, mask int) T {
	return shuffleOrKeep(t, v, int32(t.Lane())^narrow(mask))
}

// SubgroupShuffleUp returns the v of lane t.Lane()-delta, or the caller's own if there is no such lane.
func SubgroupShuffleUp[T any](t Thread, v T, delta int) T {
	return shuffleOrKeep(t, v, int32(t.Lane())-narrow(delta))
}

// SubgroupShuffleDown returns the v of lane t.Lane()+delta, or the caller's own if there is no such lane.
func SubgroupShuffleDown[T any](t Thread, v T, delta int) T {
	return shuffleOrKeep(t, v, int32(t.Lane())+narrow(delta))
}

// narrow keeps arithmetic on lanes in 32 bits, which GPUs are quick at. What it changes is out of range anyway.
func narrow(distance int) int32 { return int32(min(max(distance, -64), 64)) }

func shuffleOrKeep[T any](t Thread, v T, lane int32) T {
	lanes := int32(t.Lanes())
	if present := min(lanes, int32(t.threads())-int32(t.Subgroup())*lanes); uint32(lane) >= uint32(present) {
		lane = int32(t.Lane())
	}
	return SubgroupShuffle(t, v, int(lane))
}

// SubgroupBallot returns a mask whose bit n is lane n's condition.
func SubgroupBallot(t Thread, condition bool) (mask uint64) {
	var vote uint64
	if condition {
		vote = 1
	}
	all := t.host().Gather(vote)
	for lane := range all.Len() {
		mask |= all.At(lane) << lane
	}
	return mask
}

// SubgroupAny reports whether the condition holds in some lane of the subgroup.
func SubgroupAny(t Thread, condition bool) bool { return SubgroupBallot(t, condition) != 0 }

// SubgroupAll reports whether the condition holds in every lane of the subgroup.
func SubgroupAll(t Thread, condition bool) bool { return SubgroupBallot(t, !condition) == 0 }
