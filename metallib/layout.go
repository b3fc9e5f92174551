package metallib

import (
	"cmp"
	"math"
	"slices"
)

// A library is a head (header, function list, header extension) and then parts that offsets point at.
// Three of those parts, the regions, are in turn made of one piece for each function. Writers differ
// in the order of the pieces and in what they leave between them. The reader notes both, and the
// writer lays the pieces out afresh in that order, which is what makes a rewritten file identical.

const headerSize = 88

// The regions, in the order of the header and of the OFFT tag.
const (
	publicRegion = iota
	privateRegion
	moduleRegion
	regionCount
)

var regionNames = [regionCount]string{"the public metadata", "the private metadata", "the module section"}

type fileLayout struct {
	read           bool
	listBias       int64 // the stated size of the function list, less the true one
	extension      bool
	extensionOrder []string
	regions        [regionCount]span
	regionGaps     [regionCount][]*Blob
	gaps           []*Blob
	padding        *Blob // what follows the stated end of the file
}

type functionLayout struct {
	offset     int64
	order      []string
	bias       uint32
	offsets    [regionCount]int64 // as OFFT states them
	groups     [moduleRegion]*storedGroup
	module     *Blob // the one that hash belongs to
	hash       []byte
	moduleSize int64 // as MDSZ states it
}

type storedGroup struct {
	span
	tags []Tag
	bias uint32
}

// A span is a place in a file.
type span struct {
	offset, size int64
	loose        bool // empty, and not at the edge of any piece
}

func (s span) end() int64 { return s.offset + s.size }

// within reports whether s, which may hold any values, lies in outer.
func (s span) within(outer span) bool {
	return s.offset >= outer.offset && s.size >= 0 && s.offset <= outer.end() && s.size <= outer.end()-s.offset
}

func compareSpans(a, b *span) int {
	return cmp.Or(cmp.Compare(a.offset, b.offset), cmp.Compare(a.size, b.size))
}

// gapsIn returns the bytes of whole that no piece covers, and refuses pieces that overlap.
func gapsIn(whole *Blob, pieces []*span) ([]*Blob, error) {
	slices.SortFunc(pieces, compareSpans)
	var gaps []*Blob
	c := whole.cursor("the library")
	for _, p := range append(pieces, &span{offset: whole.end()}) {
		if p.offset < c.at || p.offset > c.end {
			if p.size > 0 {
				return nil, errorAt(p.offset, "two parts of the library overlap")
			}
			p.loose = true
			continue
		}
		if p.offset > c.at {
			gaps = append(gaps, c.blob(p.offset-c.at))
		}
		c.skip(p.size)
	}
	return gaps, c.err
}

// A piece is something to be written at an offset of the writer's choosing.
type piece struct {
	origin  span // where it was read, which decides the order
	aligned bool // its offset must stay the same modulo 16
	content []*Blob
	offset  int64 // set by arrange
}

var nowhere = span{offset: math.MaxInt64}

func blobPiece(b *Blob) *piece {
	p := &piece{origin: nowhere, content: []*Blob{b}}
	if b.inFile {
		p.origin = b.span
	}
	return p
}

func totalSize(content []*Blob) (size int64) {
	for _, b := range content {
		size += b.size
	}
	return size
}

// arrange gives each piece its offset, counting from start, and returns everything in order.
func arrange(start int64, pieces []*piece, gaps []*Blob) []*Blob {
	pieces = slices.Clone(pieces)
	for _, gap := range gaps {
		pieces = append(pieces, blobPiece(gap))
	}
	slices.SortStableFunc(pieces, func(a, b *piece) int { return compareSpans(&a.origin, &b.origin) })
	var content []*Blob
	at := start
	for _, p := range pieces {
		size := totalSize(p.content)
		if p.origin.loose && size == 0 {
			p.offset = p.origin.offset
			continue
		}
		if shift := (p.origin.offset - at) & 15; p.aligned && shift != 0 {
			content = append(content, NewBlob(make([]byte, shift)))
			at += shift
		}
		p.offset = at
		content = append(content, p.content...)
		at += size
	}
	return content
}
