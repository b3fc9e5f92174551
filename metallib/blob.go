package metallib

import (
	"bytes"
	"encoding/binary"
	"io"
	"math"
)

var le = binary.LittleEndian

// A Blob is a run of bytes that is read only when asked for, so that a large library can be listed cheaply.
type Blob struct {
	source io.ReaderAt
	span
	inFile bool // the span is a place in a library that was read
}

// NewBlob returns a Blob of data, which must not change afterwards.
func NewBlob(data []byte) *Blob {
	return &Blob{source: bytes.NewReader(data), span: span{size: int64(len(data))}}
}

// Size returns the number of bytes.
func (b *Blob) Size() int64 { return b.size }

// Offset returns where the bytes lie in the library that they were read from, or else zero.
func (b *Blob) Offset() int64 { return b.offset }

// Open returns a new reader of the bytes.
func (b *Blob) Open() *io.SectionReader { return io.NewSectionReader(b.source, b.offset, b.size) }

// Bytes returns a copy of the bytes.
func (b *Blob) Bytes() ([]byte, error) {
	c := b.cursor("the data")
	return c.bytes(b.size), c.err
}

func (b *Blob) writeTo(w io.Writer) error {
	_, err := io.CopyN(w, b.Open(), b.size)
	if err == io.EOF {
		return errorAt(b.offset, "the file ends within these %d bytes", b.size)
	}
	return err
}

func (b *Blob) cursor(what string) *cursor {
	return &cursor{source: b.source, at: b.offset, end: b.end(), what: what}
}

// A cursor reads fields in turn. After an error, which it keeps, every read gives zeros.
type cursor struct {
	source  io.ReaderAt
	at, end int64
	what    string // the part being read, for messages
	err     error

	window   []byte // saves a system call for each field
	windowAt int64
}

const windowSize = 4096

func (c *cursor) fail(offset int64, format string, args ...any) {
	if c.err == nil {
		c.err = errorAt(offset, format, args...)
	}
}

// skip passes over n bytes and reports whether they are there.
func (c *cursor) skip(n int64) bool {
	if n < 0 || n > c.end-c.at {
		c.fail(c.at, "%s is cut short: %d bytes are needed and %d remain", c.what, uint64(n), max(c.end-c.at, 0))
	}
	if c.err != nil {
		return false
	}
	c.at += n
	return true
}

func (c *cursor) blob(n int64) *Blob {
	start := c.at
	c.skip(n)
	return &Blob{c.source, span{offset: start, size: c.at - start}, true}
}

func (c *cursor) bytes(n int64) []byte {
	start := c.at
	if n > math.MaxInt {
		c.fail(start, "%s is too large for this machine", c.what)
	}
	if !c.skip(n) {
		return nil
	}
	data := make([]byte, n)
	c.fill(data, start)
	return data
}

func (c *cursor) fill(data []byte, offset int64) {
	if len(data) > windowSize {
		c.readAt(data, offset)
		return
	}
	if offset < c.windowAt || offset+int64(len(data)) > c.windowAt+int64(len(c.window)) {
		c.window, c.windowAt = make([]byte, min(windowSize, c.end-offset)), offset
		c.readAt(c.window, offset)
	}
	copy(data, c.window[offset-c.windowAt:])
}

func (c *cursor) readAt(data []byte, offset int64) {
	if n, err := c.source.ReadAt(data, offset); n < len(data) {
		c.fail(offset+int64(n), "reading %s: %v", c.what, err)
	}
}

func (c *cursor) uint(size int64) uint64 {
	var field [8]byte
	copy(field[:], c.bytes(size))
	return le.Uint64(field[:])
}

func (c *cursor) u8() uint8   { return uint8(c.uint(1)) }
func (c *cursor) u16() uint16 { return uint16(c.uint(2)) }
func (c *cursor) u32() uint32 { return uint32(c.uint(4)) }
func (c *cursor) i64() int64  { return int64(c.uint(8)) }

// text reads up to a NUL.
func (c *cursor) text() string {
	var text []byte
	for b := c.u8(); b != 0; b = c.u8() {
		text = append(text, b)
	}
	return string(text)
}
