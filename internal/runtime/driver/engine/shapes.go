package engine

import (
	"math/bits"

	"github.com/gokiln/kiln/internal/abi"
)

// A signature is the shape of one launch, as words that are quick to compare.
type signature [firstInteger + abi.MaxShapeIntegers]uint64

// The words of a signature. The first three are the extent.
const (
	alignedWord  = 3 // a bit for each buffer
	apartWord    = 4
	firstInteger = 5
)

func (s *signature) read(shapes *abi.Shapes, extent *[3]int, args []byte) {
	s[0], s[1], s[2], s[apartWord] = uint64(extent[0]), uint64(extent[1]), uint64(extent[2]), 1
	for i, f := range shapes.Integers {
		s[firstInteger+i] = f.Read(args)
	}
	var starts, ends [abi.MaxShapeBuffers]uint64
	for i, b := range shapes.Buffers {
		starts[i], ends[i] = b.Span(args)
		if starts[i]%abi.VectorAlign == 0 {
			s[alignedWord] |= 1 << i
		}
		for j, other := range shapes.Buffers[:i] {
			if (b.Written || other.Written) && starts[i] < ends[j] && starts[j] < ends[i] {
				s[apartWord] = 0
			}
		}
	}
}

// A pattern is the words that some signatures have in common.
type pattern struct {
	words signature
	fixed uint64 // a bit for each of the words that count
}

func patternOf(s *signature, shapes *abi.Shapes) pattern {
	return pattern{*s, 1<<(firstInteger+len(shapes.Integers)) - 1}
}

// differences returns a bit for each word in which s departs from the pattern.
func (p *pattern) differences(s *signature) (different uint64) {
	for left := p.fixed; left != 0; left &= left - 1 {
		if i := bits.TrailingZeros64(left); p.words[i] != s[i] {
			different |= 1 << i
		}
	}
	return different
}

func (p *pattern) matches(s *signature) bool { return p.differences(s) == 0 }

// widen makes the pattern match s too.
func (p *pattern) widen(s *signature) { p.fixed &^= p.differences(s) }

// shape says to the compiler what the pattern says.
func (p *pattern) shape(shapes *abi.Shapes, maxGroups [3]int) abi.Shape {
	word := func(i int) uint64 { return p.words[i] * (p.fixed >> i & 1) }
	shape := abi.Shape{Extent: [3]int{int(word(0)), int(word(1)), int(word(2))}, Apart: word(apartWord) != 0, MaxGroups: maxGroups}
	for i, f := range shapes.Integers {
		if p.fixed>>(firstInteger+i)&1 != 0 {
			shape.Integers = append(shape.Integers, abi.Fixed{Offset: f.Offset, Bits: p.words[firstInteger+i]})
		}
	}
	for i, b := range shapes.Buffers {
		if word(alignedWord)>>i&1 != 0 {
			shape.Aligned = append(shape.Aligned, b.Offset)
		}
	}
	return shape
}
