package bitcode_test

import (
	"encoding/binary"
	"slices"

	"github.com/gokiln/kiln/llvm/internal/bitstream"
)

// A script is bitcode's blocks and records as a list of varints. A test can spell one out, and a fuzzer can change
// an operand of one without shifting all the bits that follow. Any bytes at all are a script.
type script []byte

// Each step of a script begins with one of these.
const (
	stepEnd    = iota
	stepEnter  // an id
	stepRecord // a code, a count and so many operands
	stepBlob   // the same, then a length and so many bytes
	stepKinds
)

func numbers(list ...uint64) (s script) {
	for _, n := range list {
		s = binary.AppendUvarint(s, n)
	}
	return s
}

func rec(code uint64, ops ...uint64) script {
	return append(numbers(stepRecord, code, uint64(len(ops))), numbers(ops...)...)
}

// chars is a record whose first operands are followed by text.
func chars(code uint64, text string, first ...uint64) script {
	for _, c := range []byte(text) {
		first = append(first, uint64(c))
	}
	return rec(code, first...)
}

func block(id uint64, contents ...script) script {
	return slices.Concat(numbers(stepEnter, id), slices.Concat(contents...), numbers(stepEnd))
}

func (s *script) next() uint64 {
	n, size := binary.Uvarint(*s)
	*s = (*s)[min(max(size, -size, 1), len(*s)):]
	return n
}

func (s script) bitcode() []byte {
	w := bitstream.NewWriter(2)
	w.Fixed(0xdec04342, 32)
	depth := 0
	for len(s) > 0 {
		switch step := s.next() % stepKinds; {
		case step == stepEnter:
			w.Enter(s.next(), 8)
			depth++
		case depth == 0:
		case step == stepEnd:
			w.End()
			depth--
		default:
			code, count := s.next(), s.next()
			var ops []uint64
			for ; count > 0 && len(s) > 0; count-- {
				ops = append(ops, s.next())
			}
			if step == stepRecord {
				w.Record(code, ops...)
				continue
			}
			size := s.next()
			size = min(size, uint64(len(s)))
			w.Blob(code, s[:size], ops...)
			s = s[size:]
		}
	}
	for range depth {
		w.End()
	}
	return w.Bytes()
}

// scriptOf returns the script of what is left in a block of valid bitcode.
func scriptOf(r *bitstream.Reader, outermost bool) (s script) {
	var e bitstream.Entry
	for (!outermost || r.Left() >= 64) && r.Next(&e) {
		switch {
		case e.Block != nil:
			s = append(s, block(e.Block.ID, scriptOf(e.Block, false))...)
		case e.Blob != nil:
			s = slices.Concat(s, numbers(stepBlob), rec(e.Code, e.Ops...)[1:], numbers(uint64(len(e.Blob))), e.Blob)
		default:
			s = append(s, rec(e.Code, e.Ops...)...)
		}
	}
	return s
}
