package algo

import (
	"math"

	"github.com/gokiln/kiln"
	"github.com/gokiln/kiln/gpu"
)

// An attentionPlan is all of a call but its buffers. It is short, so that on Vulkan all of a launch's
// arguments fit in push constants.
type attentionPlan struct {
	key, value, query, out strides
	keys                   int // that there is room for
	queries                uint32
	sharing                uint32 // heads of queries for each of keys
	sequence               uint32 // heads of queries for each length
	scale                  float32
	dim, valueDim          uint16
	splits                 uint16 // partial results for each row, or 0 if results go straight out
	causal                 bool
	abreast                uint8 // heads whose groups start in turns
}

type strides struct {
	head     int
	row, col uint32
}

func (s *strides) at(head, row, col int) int { return head*s.head + row*int(s.row) + col*int(s.col) }

// matrixOf returns one head.
func matrixOf[T any](data []T, s *strides, head, rows, cols int) gpu.Matrix[T] {
	return gpu.Matrix[T]{Data: after(data, head*s.head), Rows: rows, Cols: cols, RowStride: int(s.row), ColStride: int(s.col)}
}

func planAttention[T Real](j *job, out, query, key, value Matrix[T], options AttentionOptions) attentionPlan {
	short := func(n int) uint32 {
		if n > math.MaxUint32 {
			j.fail("%d queries, heads or elements in a stride are %w: the limit is 2^32-1", n, kiln.ErrUnsupported)
		}
		return uint32(n)
	}
	of := func(m Matrix[T]) strides {
		s := strides{head: m.layout().batchStride, col: 1}
		if m.Rows > 1 {
			s.row = short(m.RowStride)
		}
		if m.Cols > 1 {
			s.col = short(m.ColStride)
		}
		return s
	}
	heads := short(query.count())
	return attentionPlan{
		key: of(key), value: of(value), query: of(query), out: of(out), keys: key.Rows, queries: short(query.Rows),
		sharing: heads / uint32(key.count()), sequence: heads / uint32(max(options.Lengths.Len(), 1)),
		scale: options.Scale, dim: uint16(query.Cols), valueDim: uint16(value.Cols), causal: options.Causal,
	}
}

// block returns the group's head, and its number among that head's blocks of rows. Under a causal mask the last rows
// take longest, so they start first, for several heads abreast. The device then ends on short work.
func (p *attentionPlan) block(t gpu.Thread) (head, number int) {
	blocks, heads, y := uint32(t.Groups().X), uint32(t.Groups().Y), uint32(t.Group().Y)
	first := y - y%max(uint32(p.abreast), 1)
	abreast, turn := max(min(uint32(p.abreast), heads-first), 1), (y-first)*blocks+uint32(t.Group().X)
	return int(first + turn%abreast), int(blocks - 1 - turn/abreast)
}

// headsAbreast returns enough heads to fill a device a few times. With more, fewer groups would find
// their keys in the cache.
func headsAbreast(atOnce, blocks, heads int) uint8 {
	const waves = 3
	runs := max(heads/ceilDiv(waves*atOnce, blocks), 1)
	return uint8(min(ceilDiv(heads, runs), math.MaxUint8))
}

// keyHead returns the head of keys and values that serves a head of queries.
func (p *attentionPlan) keyHead(head int) int { return int(uint32(head) / max(p.sharing, 1)) }

// length returns how many keys a head is said to have, which may be out of range.
func (p *attentionPlan) length(lengths []int, head int) int {
	if sequence := uint(uint32(head) / max(p.sequence, 1)); sequence < uint(len(lengths)) {
		return lengths[sequence]
	}
	return p.keys
}

// seen returns how many of a head's keys a row sees. Under a causal mask, that may be less than none.
func (p *attentionPlan) seen(keys, row int) int {
	if p.causal {
		return keys + min(row+1-int(p.queries), 0)
	}
	return keys
}

// span returns the group's run of the keys that a row sees. It starts at a multiple of step, a power of two.
func (p *attentionPlan) span(t gpu.Thread, keys, row, step int) (from, to int) {
	to = max(p.seen(keys, row), 0)
	if p.splits <= 1 {
		return 0, to
	}
	// A quotient in float32 is quick. It need not be exact, since the last split takes all that is left.
	steps := float32(to) / float32(int32(step)*int32(p.splits))
	each := (int(steps*(1-0x1p-20)) + 1) * step
	from = min(t.Group().Z*each, to)
	if t.Group().Z+1 < int(p.splits) {
		to = min(from+each, to)
	}
	return from, to
}

// A piece is some neighbours in a row, which one thread takes.
type piece[T Real] [pieceLength]T

// record returns the pieces in one partial result. The first has a [weighted]'s peak and total, and the rest its sums.
func (p *attentionPlan) record() int { return 1 + int((p.valueDim+pieceLength-1)/pieceLength) }

// recordAt returns where a partial result starts, in pieces.
func (p *attentionPlan) recordAt(head, row, split int) int {
	return ((head*int(p.queries)+row)*int(p.splits) + split) * p.record()
}

const (
	// The greatest score is rounded once it is scaled, but the one that it is taken from is not.
	// Below trustedScore they differ by less than 1, so the best key's weight is near 1.
	trustedScore = 1 << 22
	// Past trustedScale either way, scores that overflow or underflow before scaling would matter.
	trustedScale = 0x1p80
)

// trusts reports whether float32 serves a row whose greatest scaled score is peak.
func (p *attentionPlan) trusts(peak float32) bool {
	return gpu.Abs(peak) < trustedScore && 1/trustedScale < p.scale && p.scale < trustedScale
}

func finite(x float32) bool { return gpu.Abs(x) <= math.MaxFloat32 }

// normalExp2 gives zero in place of a denormal. On CUDA that is one instruction, and gpu.Exp2 is four.
func normalExp2(x float32) float32 {
	power := gpu.Exp2(x)
	if x < -126 {
		return 0
	}
	return power
}
