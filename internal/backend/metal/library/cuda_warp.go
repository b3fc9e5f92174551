package library

import "github.com/gokiln/kiln/llvm"

// What the threads of a warp do together, and atomic operations.

func findWarpFunction(name string) body {
	if match := nvvmShuffle.FindStringSubmatch(name); match != nil {
		return func(c call) value {
			a := c.args[len(c.args)-3:] // after the mask, if there is one
			moved, inRange := c.shuffleInSegment(match[1], a[0], a[1], a[2])
			if match[2] != "" {
				return c.Make(c.result, moved, inRange)
			}
			return moved
		}
	}
	if match := nvvmVote.FindStringSubmatch(name); match != nil {
		return func(c call) value {
			members := activeMask(c)
			if match[2] != "" {
				members = members.And(c.args[0])
			}
			return c.voteAmong(match[1], members, c.args[len(c.args)-1])
		}
	}
	if match := nvvmReduction.FindStringSubmatch(name); match != nil {
		return func(c call) value {
			return c.scanLanes(monoids[match[2]], c.args[0].Signed(match[1] == ""), activeMask(c).And(c.args[1])).total
		}
	}
	if match := nvvmAtomic.FindStringSubmatch(name); match != nil {
		return of(func(a []value) value { return cudaAtomic(match[1], a[0], a[1:], llvm.Monotonic) })
	}
	return nil
}

func cudaAtomic(name string, pointer value, operands []value, order llvm.Ordering) value {
	if name == "cas" {
		return compareAndSwap(pointer, operands[0], operands[1], order)
	}
	return atomicUpdate(atomicOperation(name, operands[0]), pointer, operands[0], order)
}

// shuffleInSegment is PTX's shfl. Control has the lane at which to stop in its low bits, and from bit 8 a mask that
// splits the warp into segments. A thread whose source is out of range keeps its own value.
func (c call) shuffleInSegment(mode string, x, n, control value) (moved, inRange value) {
	const lanes = simdWidth - 1
	own, segment := c.laneIndex().S(), control.Right(8).Mask(lanes)
	n = n.Mask(lanes)
	first := own.And(segment)
	limit := first.Or(control.Mask(lanes).And(segment.Not()))
	var source value
	switch mode {
	case "up":
		source = own.Sub(n)
	case "down":
		source = own.Add(n)
	case "bfly":
		source = own.Xor(n)
	default:
		source = first.Or(n.And(segment.Not()))
	}
	inRange = source.Le(limit)
	if mode == "up" {
		inRange = source.Ge(limit)
	}
	return c.shuffle(x, inRange.Pick(source, own)), inRange
}

func (c call) voteAmong(mode string, members, condition value) value {
	ayes := c.ballot(condition).And(members)
	switch mode {
	case "all":
		return ayes.Eq(members)
	case "any":
		return ayes.NonZero()
	case "uni":
		return ayes.Eq(members).Or(ayes.Is(0))
	}
	return ayes
}

// matchAny returns the lanes that have the same value as the thread's own.
func matchAny(c call) value {
	members, x := activeMask(c).And(c.args[0]), c.args[1]
	more := func(state []value) value { return state[0].NonZero() }
	return c.Loop([]value{members, members.Int(0)}, more, func(state []value) []value {
		rest, same := state[0], state[1]
		lowest := rest.And(rest.Neg())
		return []value{rest.Xor(lowest), c.shuffle(x, countZeros("cttz", rest)).Eq(x).Pick(same.Or(lowest), same)}
	})[1]
}

// matchAll returns the mask if all of its lanes have the same value, or else 0, and whether they do.
func matchAll(c call) value {
	same := matchAny(c).Eq(activeMask(c).And(c.args[0]))
	return c.Make(c.result, same.Pick(c.args[0], c.I32(0)), same)
}
