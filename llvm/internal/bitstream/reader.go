// Package bitstream reads and writes LLVM's container of nested blocks and records.
package bitstream

import (
	"bytes"
	"encoding/binary"
	"fmt"
)

// The abbreviation ids that every block has.
const (
	endBlock = iota
	enterBlock
	defineAbbrev
	unabbreviated
	firstAbbrev
)

// The encodings of an abbreviation's operands.
const (
	literal = iota
	fixed
	variable
	array
	char6
	blob
)

const (
	topWidth     = 2
	blockInfoID  = 0
	char6Letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._"
)

// An Error is a flaw in the stream. A Reader's methods panic with one, for its user to recover.
type Error struct {
	Offset  int // in bytes
	Message string
}

type operand struct {
	encoding uint8
	value    uint64
}

type abbrev []operand

type stream struct {
	data   []byte
	info   map[uint64][]abbrev
	budget int64
	ops    []uint64
}

// A Reader is a position in one block. A copy of it can read the same entries again.
type Reader struct {
	*stream
	ID        uint64 // of the block
	at, end   uint64 // in bits
	width     uint
	inherited []abbrev
	own       []abbrev
}

// An Entry is a record, or a block if Block is not nil. Ops lasts until the next entry is read.
type Entry struct {
	Block *Reader
	Code  uint64
	Ops   []uint64
	Blob  []byte
}

// NewReader returns a reader of the top level of data, which starts after the magic number.
func NewReader(data []byte) *Reader {
	bits := uint64(len(data)) * 8
	s := &stream{data: data, info: map[uint64][]abbrev{}, budget: 4*int64(bits) + 1<<16}
	return &Reader{stream: s, at: 32, end: bits, width: topWidth}
}

// Failf panics with an [*Error] at the reader's position.
func (r *Reader) Failf(format string, args ...any) {
	panic(&Error{int(r.at / 8), fmt.Sprintf(format, args...)})
}

// Spend counts n units of work. A few bits can stand for any amount of it, so the total is held
// to a multiple of the stream's length.
func (r *Reader) Spend(n uint64) {
	if n > uint64(r.budget) {
		r.Failf("the contents expand beyond any reasonable size")
	}
	r.budget -= int64(n)
}

// Left returns the number of bits that remain in the block.
func (r *Reader) Left() uint64 { return r.end - r.at }

// Fixed reads a number of up to 32 bits.
func (r *Reader) Fixed(width uint) uint64 {
	if uint64(width) > r.Left() {
		r.Failf("the data ends too soon")
	}
	rest := r.data[r.at/8:]
	if len(rest) < 8 {
		rest = append(rest[:len(rest):len(rest)], make([]byte, 8)...)
	}
	v := binary.LittleEndian.Uint64(rest) >> (r.at % 8) & (1<<width - 1)
	r.at += uint64(width)
	return v
}

// VBR reads a number in chunks of the given width.
func (r *Reader) VBR(width uint) (v uint64) {
	more := uint64(1) << (width - 1)
	for shift := uint(0); shift < 64; shift += width - 1 {
		chunk := r.Fixed(width)
		v |= chunk & (more - 1) << shift
		if chunk&more == 0 {
			return v
		}
	}
	r.Failf("a number is too long")
	return 0
}

// Bits returns a reader of the bare numbers in data.
func Bits(data []byte) *Reader {
	return &Reader{stream: &stream{data: data}, end: 8 * uint64(len(data))}
}

func (r *Reader) align() { r.at = min((r.at+31)&^31, r.end) }

// SkipToNextFile steps over the start of another stream, and any zeros before it, if that is what comes next at the top level.
// A linker joins its inputs' bitcode so.
func (r *Reader) SkipToNextFile() {
	if r.at%8 != 0 {
		return
	}
	const magicSize = 4
	rest := bytes.TrimLeft(r.data[r.at/8:r.end/8], "\x00")
	if bytes.HasPrefix(rest, r.data[:magicSize]) {
		r.at = r.end - 8*uint64(len(rest)-magicSize)
	}
}

// Next reads an entry, and reports false at the end of the block. It steps over a block, whose
// own reader may be used at any time or never.
func (r *Reader) Next(e *Entry) bool {
	for {
		switch id := r.Fixed(r.width); id {
		case endBlock:
			return false
		case enterBlock:
			*e = (Entry{Block: r.enter()})
			if e.Block.ID != blockInfoID {
				return true
			}
			e.Block.readBlockInfo()
		case defineAbbrev:
			r.own = append(r.own, r.abbrev())
		default:
			r.record(id, e)
			return true
		}
	}
}

func (r *Reader) enter() *Reader {
	b := &Reader{stream: r.stream, ID: r.VBR(8)}
	width := r.VBR(4)
	r.align()
	length := r.Fixed(32) * 32
	if width < 2 || width > 32 {
		r.Failf("a block has abbreviations of %d bits", width)
	}
	if length > r.Left() {
		r.Failf("the data ends too soon")
	}
	b.at, b.end, b.width, b.inherited = r.at, r.at+length, uint(width), r.info[b.ID]
	r.at = b.end
	return b
}

func (r *Reader) readBlockInfo() {
	const setBlock = 1
	var e Entry
	block := uint64(blockInfoID)
	clear(r.info)
	for {
		switch id := r.Fixed(r.width); id {
		case endBlock:
			return
		case enterBlock:
			r.enter()
		case defineAbbrev:
			r.info[block] = append(r.info[block], r.abbrev())
		default:
			r.record(id, &e)
			if e.Code == setBlock && len(e.Ops) > 0 {
				block = e.Ops[0]
			}
		}
	}
}

func (r *Reader) abbrev() (a abbrev) {
	for range r.VBR(5) {
		var op operand
		isLiteral := r.Fixed(1) == 1
		if !isLiteral {
			op.encoding = uint8(r.Fixed(3))
		}
		if isLiteral {
			op.value = r.VBR(8)
		} else if op.encoding == fixed || op.encoding == variable {
			op.value = r.VBR(5)
			if op.value > 32 || op.encoding == variable && op.value == 1 {
				r.Failf("an abbreviation has an operand of %d bits", op.value)
			} else if op.value == 0 {
				op.encoding = literal
			}
		} else if op.encoding == literal || op.encoding > blob {
			r.Failf("an abbreviation has an unknown encoding")
		}
		a = append(a, op)
	}
	return a
}

func (r *Reader) scalar(op operand) uint64 {
	switch op.encoding {
	case literal:
		return op.value
	case fixed:
		return r.Fixed(uint(op.value))
	case variable:
		return r.VBR(uint(op.value))
	case char6:
		return uint64(char6Letters[r.Fixed(6)])
	}
	r.Failf("an abbreviation has an array or blob in the wrong place")
	return 0
}

var plainRecord = abbrev{{variable, 6}, {array, 0}, {variable, 6}}

func (r *Reader) lookup(id uint64) abbrev {
	if id == unabbreviated {
		return plainRecord
	}
	id -= firstAbbrev
	if id < uint64(len(r.inherited)) {
		return r.inherited[id]
	}
	id -= uint64(len(r.inherited))
	if id >= uint64(len(r.own)) {
		r.Failf("a record uses an unknown abbreviation")
	}
	return r.own[id]
}

func (r *Reader) record(id uint64, e *Entry) {
	a := r.lookup(id)
	r.Spend(uint64(len(a)))
	if len(a) == 0 {
		r.Failf("an abbreviation is empty")
	}
	*e = Entry{Code: r.scalar(a[0])}
	ops := r.ops[:0]
	for i := 1; i < len(a); i++ {
		switch op := a[i]; {
		case op.encoding == array && i == len(a)-2:
			n := r.VBR(6)
			r.Spend(n)
			for i++; n > 0; n-- {
				ops = append(ops, r.scalar(a[i]))
			}
		case op.encoding == blob:
			n := r.VBR(6)
			r.align()
			if n > r.Left()/8 {
				r.Failf("the data ends too soon")
			}
			e.Blob = r.data[r.at/8:][:n]
			r.at += 8 * n
			r.align()
		default:
			ops = append(ops, r.scalar(op))
		}
	}
	r.ops, e.Ops = ops, ops
}
