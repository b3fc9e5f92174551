package algo

import (
	"github.com/gokiln/kiln"
	"github.com/gokiln/kiln/gpu"
)

// InclusiveScanFunc sets dst[i] to the combination of src[:i+1]. dst must be as long as src, and may
// be src. identity and combine are as for [Reduce]. It needs "kiln gen".
func InclusiveScanFunc[T any](q kiln.Queue, dst, src *kiln.Buffer[T], identity T, combine func(a, b T) T) error {
	j := startScan("InclusiveScanFunc", q, dst, src)
	prefixes(j, true, dst, src, j.count, marksArg{}, identity, combine)
	return j.finish()
}

// ExclusiveScanFunc is like [InclusiveScanFunc], but sets dst[i] to the combination of src[:i].
func ExclusiveScanFunc[T any](q kiln.Queue, dst, src *kiln.Buffer[T], identity T, combine func(a, b T) T) error {
	j := startScan("ExclusiveScanFunc", q, dst, src)
	prefixes(j, false, dst, src, j.count, marksArg{}, identity, combine)
	return j.finish()
}

func startScan[T any](name string, q kiln.Queue, dst, src *kiln.Buffer[T], others ...argument) *job {
	j := start(name, q)
	j.admitUpTo(src.Len(), scanArguments(j, dst, src, others...)...)
	return j
}

func scanArguments[T any](j *job, dst, src *kiln.Buffer[T], others ...argument) []argument {
	j.needLength("dst", dst.Len(), src.Len())
	return append([]argument{as(output, "dst", dst), as(replaceable, "src", src)}, others...)
}

// A prefixPass is one launch of a scan, over parts of one span each. It has totals if it only sums
// each part up. Otherwise it writes the results, with what the parts before have come to.
type prefixPass[T any] struct {
	span      int
	inclusive bool
	dst, src  []T
	count     []int // that src is cut at
	heads     marks // where the scan starts afresh; if they have ranks, dst gets only each segment's last result
	carries   []T   // the scanned totals
	totals    []T   // of each part, from its last head on
	restarts  []bool
	identity  T
}

// prefixes scans src, and starts afresh at each head. It sums up the parts, scans those totals in the
// same way, and then scans each part.
func prefixes[T any](j *job, inclusive bool, dst, src *kiln.Buffer[T], count *kiln.Buffer[int], heads marksArg, identity T, combine func(a, b T) T) {
	pass := prefixPassArg[T]{span: j.loopSpan(chunkSize), inclusive: inclusive, src: src, count: count, heads: heads, identity: identity}
	if inGroups[T](j) {
		pass.span = threads * tileItems[T]()
	}
	parts := ceilDiv(src.Len(), pass.span)
	launch := func() error {
		if inGroups[T](j) {
			return launchPrefixGroup(j.q, kiln.Groups(parts), pass, combine)
		}
		return launchPrefixChunk(j.q, parts, pass, combine)
	}
	if parts > 1 {
		pass.totals, pass.restarts = temp[T](j, parts), temp[bool](j, parts)
		j.run(launch)
		var restarts marksArg
		if heads.masks != nil {
			restarts = j.pack(pass.restarts, false)
		}
		prefixes(j, true, pass.totals, pass.totals, nil, restarts, identity, combine)
		pass.carries, pass.totals, pass.restarts = pass.totals, nil, nil
	}
	pass.dst = dst
	j.run(launch)
}

// A partial is the combination of some neighbours, from the last head among them if there is one.
type partial[T any] struct {
	value    T
	restarts bool
}

// sumUp combines s, whose first element has the place first.
func (p *prefixPass[T]) sumUp(s []T, first int, combine func(a, b T) T) partial[T] {
	sum := partial[T]{value: p.identity}
	for i, v := range s {
		if p.heads.has(first + i) {
			sum = partial[T]{v, true}
		} else {
			sum.value = combine(sum.value, v)
		}
	}
	return sum
}

// scan hands each result for s to emit, going on from sum.
func (p *prefixPass[T]) scan(s []T, first int, sum T, combine func(a, b T) T, emit func(i int, v T)) {
	for i, v := range s {
		if p.heads.has(first + i) {
			sum = p.identity
		}
		result := sum
		sum = combine(sum, v)
		if p.inclusive {
			result = sum
		}
		emit(i, result)
	}
}

func (p *prefixPass[T]) carry(part int) T {
	if part == 0 || len(p.carries) == 0 {
		return p.identity
	}
	return p.carries[part-1]
}

func (p *prefixPass[T]) store(at int, v T) {
	switch {
	case len(p.heads.ranks) == 0:
		p.dst[at] = v
	case p.heads.has(at+1) || at+1 == len(p.src):
		p.dst[p.heads.before(at+1)-1] = v
	}
}

//kiln:kernel ondemand
func prefixChunk[T any](part int, p prefixPass[T], combine func(a, b T) T) {
	p.src = counted(p.src, p.count)
	own, first := chunkOrNone(p.src, part, p.span), part*p.span
	if len(p.totals) > 0 {
		sum := p.sumUp(own, first, combine)
		p.totals[part], p.restarts[part] = sum.value, sum.restarts
		return
	}
	p.scan(own, first, p.carry(part), combine, func(i int, v T) { p.store(first+i, v) })
}

//kiln:kernel group=256 ondemand
func prefixGroup[T any](t gpu.Thread, p prefixPass[T], combine func(a, b T) T) {
	if sizeOf[T]() > maxTileElement {
		return
	}
	tile, part := sharedTile[T](t), t.Group().X
	p.src = counted(p.src, p.count)
	src, first := chunkOrNone(p.src, part, len(tile)), part*len(tile)
	fillTile(t, tile, len(src), func(at int) T { return src[at] })

	skipped := t.Local().X * tileItems[T]()
	own := upTo(after(upTo(tile, len(src)), skipped), tileItems[T]())
	before, total := GroupScan(t, partial[T]{value: p.carry(part)}, p.sumUp(own, first+skipped, combine), func(a, b partial[T]) partial[T] {
		if b.restarts {
			return b
		}
		return partial[T]{combine(a.value, b.value), a.restarts}
	})
	if len(p.totals) > 0 {
		if t.Local().X == 0 {
			p.totals[part], p.restarts[part] = total.value, total.restarts
		}
		return
	}
	p.scan(own, first+skipped, before.value, combine, func(i int, v T) { own[i] = v })
	emptyTile(t, tile, len(src), func(at int, v T) { p.store(first+at, v) })
}
