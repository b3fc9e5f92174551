package embedded

import (
	"bytes"
	"encoding/binary"
)

// SPIR-V numbers every result anew, so zlib finds few repeats in it. Stored, it is differencesMark, the header,
// and then varints: the first word of each instruction, and by how much each other word exceeds the one
// in the last instruction that began the same way.

const (
	spirvMagic      = "\x03\x02\x23\x07"
	differencesMark = "spv\x01"
	spirvHeader     = 20
)

// earlier holds the operands of the last instruction with each first word, which has their count.
type earlier map[uint32][]uint32

func (e earlier) like(first uint32) []uint32 {
	if e[first] == nil {
		e[first] = make([]uint32, max(first>>16, 1)-1)
	}
	return e[first]
}

// toDifferences returns anything but whole SPIR-V instructions as it is.
func toDifferences(code []byte) []byte {
	if len(code) < spirvHeader || len(code)%4 != 0 || !bytes.HasPrefix(code, []byte(spirvMagic)) {
		return code
	}
	stored, seen := append([]byte(differencesMark), code[:spirvHeader]...), earlier{}
	for rest := code[spirvHeader:]; len(rest) > 0; {
		first := binary.LittleEndian.Uint32(rest)
		operands := seen.like(first)
		if rest = rest[4:]; len(rest) < 4*len(operands) {
			return code
		}
		stored = binary.AppendVarint(stored, int64(first))
		for i, old := range operands {
			operands[i], rest = binary.LittleEndian.Uint32(rest), rest[4:]
			stored = binary.AppendVarint(stored, int64(int32(operands[i]-old)))
		}
	}
	return stored
}

func fromDifferences(stored []byte) (code []byte, ok bool) {
	rest, marked := bytes.CutPrefix(stored, []byte(differencesMark))
	if !marked || len(rest) < spirvHeader {
		return stored, !marked
	}
	code, rest, ok = bytes.Clone(rest[:spirvHeader]), rest[spirvHeader:], true
	next := func(old uint32) uint32 {
		n, size := binary.Varint(rest)
		word := old + uint32(n)
		code, rest, ok = binary.LittleEndian.AppendUint32(code, word), rest[max(size, 0):], ok && size > 0
		return word
	}
	for seen := (earlier{}); ok && len(rest) > 0; {
		operands := seen.like(next(0))
		for i, old := range operands {
			operands[i] = next(old)
		}
	}
	return code, ok
}
