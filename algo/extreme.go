package algo

import (
	"github.com/gokiln/kiln"
	"github.com/gokiln/kiln/gpu"
)

// Min sets least, of length 1, to what Go's min gives for the elements of src: NaN if there is
// one, and negative zero before zero. src must not be empty.
func Min[T gpu.Scalar](q kiln.Queue, least, src *kiln.Buffer[T]) error {
	j := start("Min", q)
	j.needLength("least", least.Len(), 1)
	j.admitUpTo(src.Len(), as(output, "least", least), as(input, "src", src))
	return extreme(j, true, least, nil, src)
}

// Max is like [Min], for Go's max.
func Max[T gpu.Scalar](q kiln.Queue, greatest, src *kiln.Buffer[T]) error {
	j := start("Max", q)
	j.needLength("greatest", greatest.Len(), 1)
	j.admitUpTo(src.Len(), as(output, "greatest", greatest), as(input, "src", src))
	return extreme(j, false, greatest, nil, src)
}

// ArgMin sets index, of length 1, to the first place in src of what [Min] finds.
func ArgMin[T gpu.Scalar](q kiln.Queue, index *kiln.Buffer[int], src *kiln.Buffer[T]) error {
	j := start("ArgMin", q)
	j.needLength("index", index.Len(), 1)
	j.admitUpTo(src.Len(), as(output, "index", index), as(input, "src", src))
	return extreme(j, true, nil, index, src)
}

// ArgMax sets index, of length 1, to the first place in src of what [Max] finds.
func ArgMax[T gpu.Scalar](q kiln.Queue, index *kiln.Buffer[int], src *kiln.Buffer[T]) error {
	j := start("ArgMax", q)
	j.needLength("index", index.Len(), 1)
	j.admitUpTo(src.Len(), as(output, "index", index), as(input, "src", src))
	return extreme(j, false, nil, index, src)
}

func extreme[T gpu.Scalar](j *job, least bool, value *kiln.Buffer[T], index *kiln.Buffer[int], src *kiln.Buffer[T]) error {
	if src.Len() == 0 {
		j.fail("src is empty")
	}
	j.needSome()
	byWidth[T](extremeAs[uint32, T], extremeAs[uint64, T])(j, least, value, index, padded(j, src, nil))
	return j.finish()
}

func extremeAs[W uint32 | uint64, T gpu.Scalar](j *job, least bool, value *kiln.Buffer[T], index *kiln.Buffer[int], src *kiln.Buffer[T]) {
	o := ascending[W, T]()
	if least {
		o = o.reversed()
	}
	o = o.asMinAndMax()
	from := picksArg[W]{operand[W](j, src), nil}
	result := picksArg[W]{outcome[W](j, value), index}
	for done := false; !done; {
		span, parts := j.reduction(from.values.Len())
		to := result
		if done = parts == 1; !done {
			to = picksArg[W]{temp[W](j, parts), temp[int](j, parts)}
		}
		switch {
		case !j.ok():
			return
		case j.sweeps(from.values.Len()):
			j.note(launchBestSwept(j.q, kiln.Groups(parts), span, o, to.values, to.indices, from.values, from.indices))
		case j.form == chunked:
			j.note(launchBestChunk(j.q, parts, span, o, to.values, to.indices, from.values, from.indices))
		default:
			j.note(launchBestGroup(j.q, kiln.Groups(parts), span, o, to.values, to.indices, from.values, from.indices))
		}
		from = to
	}
}

// picksArg holds some of the input's elements, and where they stood. Without indices, it is the input.
type picksArg[W uint32 | uint64] struct {
	values  *kiln.Buffer[W]
	indices *kiln.Buffer[int]
}

// A candidate is an element's key, and its place in a span.
type candidate[W uint32 | uint64] struct {
	key W
	at  uint32
}

func (c candidate[W]) beats(other candidate[W]) bool {
	return c.key > other.key || c.key == other.key && c.at < other.at
}

func better[W uint32 | uint64](a, b candidate[W]) candidate[W] {
	if b.beats(a) {
		return b
	}
	return a
}

// ownBest returns the best of the thread's part of s. If no key is above zero, it names the first element of s.
func ownBest[W uint32 | uint64](t gpu.Thread, o order[W], s []W) (best candidate[W]) {
	for at, v := range streamed(t, reduceItems, s) {
		if key := o.key(v); key > best.key {
			best = candidate[W]{key, at}
		}
	}
	return best
}

//kiln:kernel group=256 W=uint32,uint64
func bestGroup[W uint32 | uint64](t gpu.Thread, span int, o order[W], values []W, indices []int, src []W, origins []int) {
	part, me := t.Group().X, t.Local().X
	if best := GroupReduce(t, ownBest(t, o, chunk(src, part, span)), better[W]); me == 0 {
		pick(part, part*span+int(best.at), values, indices, src, origins)
	}
}

//kiln:kernel W=uint32,uint64
func bestChunk[W uint32 | uint64](part, span int, o order[W], values []W, indices []int, src []W, origins []int) {
	own := chunk(src, part, span)
	at := 0
	for next := 0; next < len(own); next += firstAbove(o, own[next:], o.key(own[at])) {
		at = next
	}
	pick(part, part*span+at, values, indices, src, origins)
}

// firstAbove returns the place of the first element whose key is above limit, itself a key, or else len(s).
func firstAbove[W uint32 | uint64](o order[W], s []W, limit W) int {
	if !o.float {
		return firstIntegerAbove(s, o.flip, limit)
	}
	if limit == ^W(0) {
		return len(s)
	}
	// The raw key rules most elements out quickly. Those of NaN lie beyond both infinities, and pass.
	least := min(o.raw(infinity[W]()), o.raw(infinity[W]()|signBit[W]()))
	margin := max(limit+1, least) - least
	for i, v := range s {
		if o.raw(v)-least >= margin && o.key(v) > limit {
			return i
		}
	}
	return len(s)
}

func firstIntegerAbove[W uint32 | uint64](s []W, flip, limit W) int {
	for i, v := range s {
		if v^flip > limit {
			return i
		}
	}
	return len(s)
}

// pick writes src[from] and its place in the input, to whichever of the outputs are wanted.
func pick[W uint32 | uint64](to, from int, values []W, indices []int, src []W, origins []int) {
	if len(values) > 0 {
		values[to] = src[from]
	}
	if len(origins) > 0 {
		from = origins[from]
	}
	if len(indices) > 0 {
		indices[to] = from
	}
}
