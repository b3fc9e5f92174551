// Package scan reads a SPIR-V module of either byte order one instruction at a time, and sums up its interface.
package scan

import (
	"bufio"
	"encoding/binary"
	"fmt"
	"io"
	"iter"
	"slices"

	"github.com/gokiln/kiln/internal/binary/spirv/spec"
)

// A Header is the start of a module.
type Header struct {
	BigEndian                         bool
	Version, Generator, Bound, Schema uint32
}

// VersionName gives the version as in "1.6".
func (h Header) VersionName() string { return fmt.Sprintf("%d.%d", h.Version>>16, h.Version>>8&0xff) }

// An Instruction is an opcode and its undecoded operands.
type Instruction struct {
	Op       spec.Op
	Operands []uint32 // overwritten by the next instruction
}

// Word returns an operand, or zero if the instruction is too short to have it.
func (in Instruction) Word(i int) uint32 {
	if i >= len(in.Operands) {
		return 0
	}
	return in.Operands[i]
}

// Text returns the string that starts at an operand, or as much as there is of it.
func (in Instruction) Text(i int) string {
	text, _, _ := String(in.Operands[min(i, len(in.Operands)):])
	return text
}

// String decodes the string at the start of words, and says how many of them it takes
// and whether it ends properly, in a NUL and zeros.
func String(words []uint32) (text string, length int, ended bool) {
	var out []byte
	for i, word := range words {
		for range 4 {
			if byte(word) == 0 {
				return string(out), i + 1, word == 0
			}
			out, word = append(out, byte(word)), word>>8
		}
	}
	return string(out), len(words), false
}

// A Scanner reads one module.
type Scanner struct {
	Header Header

	in     *bufio.Reader
	order  binary.ByteOrder
	offset int64
	err    error
}

// Match reports whether data begins like a module.
func Match(data []byte) bool {
	return len(data) >= 4 && (binary.LittleEndian.Uint32(data) == spec.Magic || binary.BigEndian.Uint32(data) == spec.Magic)
}

// New reads the header of the module in r.
func New(r io.Reader) (*Scanner, error) {
	s := &Scanner{in: bufio.NewReader(r), order: binary.LittleEndian}
	magic, err := s.in.Peek(4)
	if err != nil && err != io.EOF {
		return nil, fmt.Errorf("offset 0: %w", err)
	}
	if !Match(magic) {
		return nil, fmt.Errorf("offset 0: not a SPIR-V module")
	}
	bigEndian := binary.BigEndian.Uint32(magic) == spec.Magic
	if bigEndian {
		s.order = binary.BigEndian
	}
	var words [spec.HeaderWords]uint32
	if !s.read(words[:], 0, "the header") {
		return nil, s.err
	}
	s.Header = Header{bigEndian, words[1], words[2], words[3], words[4]}
	return s, nil
}

func (s *Scanner) read(words []uint32, start int64, what string) bool {
	for i := range words {
		data, err := s.in.Peek(4)
		if err == io.EOF {
			err = fmt.Errorf("%s is cut short: the module ends at %d", what, s.offset+int64(len(data)))
		}
		if err != nil {
			s.err = fmt.Errorf("offset %d: %w", start, err)
			return false
		}
		words[i] = s.order.Uint32(data)
		s.in.Discard(4)
		s.offset += 4
	}
	return true
}

// Instructions yields each whole instruction. Afterwards [Scanner.Err] says whether the module ended well.
func (s *Scanner) Instructions() iter.Seq[Instruction] {
	return func(yield func(Instruction) bool) {
		var operands []uint32
		for {
			var first [1]uint32
			start := s.offset
			if _, err := s.in.Peek(1); err == io.EOF || !s.read(first[:], start, "an instruction") {
				return
			}
			op, count := spec.Op(first[0]), int(first[0]>>16)
			if count == 0 {
				s.err = fmt.Errorf("offset %d: %v has a word count of zero", start, op)
				return
			}
			operands = slices.Grow(operands[:0], count)[:count-1]
			if !s.read(operands, start, "an instruction") || !yield(Instruction{op, operands}) {
				return
			}
		}
	}
}

// Err returns what stopped the scan, with its offset in bytes, or nil.
func (s *Scanner) Err() error { return s.err }
