package objfile

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"math"
	"strings"
)

const (
	pageSize = 2048
	maxName  = 1 << 20
	// Names may share bytes, so a small file could otherwise spell out a vast amount of text.
	nameAllowance, nameRatio = 64 << 10, 32
)

// A reader reads one object, at offsets from the object's start. It keeps its first error,
// after which every read gives zeros.
type reader struct {
	source     io.ReaderAt
	base       int64
	size       uint64
	order      binary.ByteOrder
	err        error
	extent     uint64 // the end of the furthest part that was checked
	nameBudget int64
	memory     []byte   // the object's bytes, if they are in memory already
	pages      [32]page // tables and their names are read in small pieces, by turns
}

type page struct {
	start uint64
	data  []byte
}

// A table is a run of bytes within an object.
type table struct{ offset, size uint64 }

func (o *Object) reader() *reader {
	r := &reader{source: o.source, base: o.Offset, size: uint64(o.Size), order: binary.LittleEndian}
	r.nameBudget = nameAllowance + nameRatio*o.Size
	if u, ok := o.source.(*unpacked); ok {
		r.memory = u.data[o.Offset:][:o.Size]
	}
	if o.BigEndian {
		r.order = binary.BigEndian
	}
	return r
}

// fail blames an offset, or the object's end if the offset is past it.
func (r *reader) fail(offset uint64, format string, args ...any) {
	if r.err == nil {
		r.err = errorAt(r.source, r.base+int64(min(offset, r.size)), fmt.Errorf(format, args...))
	}
}

// holds reports whether count items of the given size lie at offset, and fails if they do not.
func (r *reader) holds(what string, offset, count, itemSize uint64) bool {
	if count == 0 || r.err != nil {
		return r.err == nil
	}
	if offset > r.size || count > (r.size-offset)/itemSize {
		r.fail(offset, "%s runs past the end, at %d", what, r.base+int64(r.size))
		return false
	}
	r.extent = max(r.extent, offset+count*itemSize)
	return true
}

// from returns the bytes from offset, which must be in range, to the end of its page.
func (r *reader) from(offset uint64) []byte {
	if r.memory != nil {
		return r.memory[offset:]
	}
	start := offset &^ (pageSize - 1)
	p := &r.pages[offset/pageSize%uint64(len(r.pages))]
	if p.data == nil || p.start != start {
		if p.data == nil {
			p.data = make([]byte, min(pageSize, r.size))
		}
		p.start, p.data = start, p.data[:min(pageSize, r.size-start)]
		if n, err := r.source.ReadAt(p.data, r.base+int64(start)); n < len(p.data) {
			r.fail(start+uint64(n), "%w", err)
		}
	}
	return p.data[offset-start:]
}

func (r *reader) bytes(what string, offset uint64, n int) []byte {
	data := make([]byte, n)
	if r.holds(what, offset, uint64(n), 1) {
		for done := 0; done < n; {
			done += copy(data[done:], r.from(offset+uint64(done)))
		}
	}
	if r.err != nil {
		clear(data)
	}
	return data
}

// view is bytes without the copy where none is needed. The result is valid until the next read.
func (r *reader) view(what string, offset uint64, n int) []byte {
	if n > 0 && r.holds(what, offset, uint64(n), 1) {
		if rest := r.from(offset); len(rest) >= n && r.err == nil {
			return rest[:n]
		}
	}
	return r.bytes(what, offset, n)
}

// peek returns up to n bytes, as many as the object has, and does not count them towards the extent.
func (r *reader) peek(offset uint64, n int) []byte {
	if offset >= r.size {
		return nil
	}
	extent := r.extent
	data := r.bytes("the object", offset, int(min(uint64(n), r.size-offset)))
	r.extent = extent
	return data
}

// skipZeros returns the offset after the padding that starts at one.
func (r *reader) skipZeros(offset uint64) uint64 {
	const maxPadding = 64 << 10
	end := min(r.size, offset+maxPadding)
	for offset < end && r.from(offset)[0] == 0 {
		offset++
	}
	return offset
}

// record reads a value whose size in the file is that of its fields, with no padding.
func record[T any](r *reader, what string, offset uint64) (v T) {
	if _, err := binary.Decode(r.view(what, offset, binary.Size(&v)), r.order, &v); err != nil {
		r.fail(offset, "%s: %w", what, err)
	}
	return v
}

func sizeOf[T any]() uint64 { return uint64(binary.Size(new(T))) }

// name reads the string at index in a table that holds has checked. The table's end may stand for the NUL.
func (r *reader) name(names table, index uint64) string { return r.nameUpTo(names, index, "\x00") }

// nameUpTo is name for a table whose strings end at any of the given bytes.
func (r *reader) nameUpTo(names table, index uint64, ends string) string {
	if index > names.size {
		r.fail(names.offset, "a name is said to be %d bytes into a string table of %d", index, names.size)
	}
	var name strings.Builder
	for ended := false; !ended && index < names.size && r.err == nil; {
		part := r.from(names.offset + index)
		part = part[:min(uint64(len(part)), names.size-index, maxName+1)]
		if end := bytes.IndexAny(part, ends); end >= 0 {
			part, ended = part[:end], true
		}
		name.Write(part)
		index += uint64(len(part))
		if name.Len() > maxName {
			r.fail(names.offset+index, "a name is longer than the limit of 1 MiB")
		}
	}
	r.nameBudget -= int64(name.Len())
	if r.nameBudget < 0 {
		r.fail(names.offset+index, "the names add up to more than the limit of %d times the object's size", nameRatio)
	}
	return name.String()
}

// fixedName reads a field that has no NUL when the name fills it.
func fixedName(field []byte) string {
	name, _, _ := bytes.Cut(field, []byte{0})
	return string(name)
}

// addSection checks that the section's contents lie in the object.
func (o *Object) addSection(r *reader, s *Section, offset uint64) {
	s.source = o.source
	what := "a section"
	if s.InFile && (offset > r.size || s.Size > r.size-offset) {
		what = fmt.Sprintf("section %q", s.FullName()) // which is too slow to do for every section
	}
	if s.InFile && r.holds(what, offset, s.Size, 1) {
		s.Offset = o.Offset + int64(min(offset, r.size))
	}
	o.Sections = append(o.Sections, s)
}

// contents returns where in the object one of its sections lies.
func (o *Object) contents(s *Section) table {
	if !s.InFile {
		return table{}
	}
	return table{uint64(s.Offset - o.Offset), s.Size}
}

func readAll(r *io.SectionReader) ([]byte, error) {
	_, offset, size := r.Outer()
	if size > math.MaxInt {
		return nil, &FormatError{offset, fmt.Errorf("%d bytes are too many for this machine", size)}
	}
	data := make([]byte, size)
	if n, err := io.ReadFull(r, data); err != nil {
		return nil, &FormatError{offset + int64(n), err}
	}
	return data, nil
}

// reach counts a part that is not read, and so is not required to be there, towards the extent.
func (r *reader) reach(offset, size uint64) {
	if size > 0 && offset < r.size {
		r.extent = max(r.extent, offset+min(size, r.size-offset))
	}
}
