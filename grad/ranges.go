package grad

import (
	"slices"

	"github.com/gokiln/kiln/internal/runtime/host"
)

// A span is some bytes of an allocation. An empty one has no allocation.
type span struct {
	alloc  *host.Allocation
	lo, hi int64
}

func spanOf(u host.Use) span {
	if u.Bytes == 0 {
		return span{}
	}
	return span{u.Allocation, u.Offset, u.Offset + u.Bytes}
}

func (s span) size() int64 { return s.hi - s.lo }

func (s span) overlaps(t span) bool { return s.alloc == t.alloc && s.lo < t.hi && t.lo < s.hi }

func (s span) contains(t span) bool { return s.alloc == t.alloc && s.lo <= t.lo && t.hi <= s.hi }

// union returns the least span that has both, which are of one allocation or empty.
func (s span) union(t span) span {
	if s.alloc == nil {
		return t
	}
	return span{s.alloc, min(s.lo, t.lo), max(s.hi, t.hi)}
}

// A segment is a span and what is known of it.
type segment[T comparable] struct {
	span
	about T
}

// segments says what is known of the parts of each allocation. Only those that say different things overlap.
type segments[T comparable] map[*host.Allocation][]segment[T]

func (m segments[T]) add(s span, about T) {
	if s.size() == 0 {
		return
	}
	joined := s
	m[s.alloc] = slices.DeleteFunc(m[s.alloc], func(old segment[T]) bool {
		joins := old.about == about && old.lo <= s.hi && s.lo <= old.hi
		if joins {
			joined = joined.union(old.span)
		}
		return joins
	})
	m[s.alloc] = append(m[s.alloc], segment[T]{joined, about})
}

// in returns the parts of segments that lie in a span.
func (m segments[T]) in(s span) (parts []segment[T]) {
	for _, seg := range m[s.alloc] {
		if seg.overlaps(s) {
			parts = append(parts, segment[T]{span{s.alloc, max(seg.lo, s.lo), min(seg.hi, s.hi)}, seg.about})
		}
	}
	return parts
}

func (m segments[T]) has(s span) bool {
	return slices.ContainsFunc(m[s.alloc], func(seg segment[T]) bool { return seg.overlaps(s) })
}

func (m segments[T]) remove(s span) {
	if !m.has(s) {
		return
	}
	var left []segment[T]
	for _, seg := range m[s.alloc] {
		for _, part := range []span{{s.alloc, seg.lo, min(seg.hi, s.lo)}, {s.alloc, max(seg.lo, s.hi), seg.hi}} {
			if part.size() > 0 {
				left = append(left, segment[T]{part, seg.about})
			}
		}
	}
	m[s.alloc] = left
}
