package bitstream

import "encoding/binary"

// A Writer builds a stream in memory.
type Writer struct {
	data    []byte
	pending uint64
	bits    uint
	width   uint
	open    []openBlock
}

type openBlock struct {
	start      int
	outerWidth uint
	abbrevs    uint64
}

// NewWriter returns a writer for entries of a block whose abbreviation ids have the given width.
// The top level has width 2.
func NewWriter(width uint) *Writer { return &Writer{width: width} }

// Fixed writes a number of up to 32 bits.
func (w *Writer) Fixed(v uint64, width uint) {
	w.pending |= v << w.bits
	w.bits += width
	if w.bits >= 32 {
		w.data = binary.LittleEndian.AppendUint32(w.data, uint32(w.pending))
		w.pending >>= 32
		w.bits -= 32
	}
}

// VBR writes a number in chunks of the given width.
func (w *Writer) VBR(v uint64, width uint) {
	more := uint64(1) << (width - 1)
	for ; v >= more; v >>= width - 1 {
		w.Fixed(v&(more-1)|more, width)
	}
	w.Fixed(v, width)
}

// Bytes pads the stream to a multiple of 32 bits and returns it.
func (w *Writer) Bytes() []byte {
	w.Fixed(0, -w.bits%32)
	return w.data
}

// Splice appends what part holds. Both streams must have just ended a block, or be empty.
func (w *Writer) Splice(part *Writer) { w.data = append(w.data, part.data...) }

// Enter begins a block.
func (w *Writer) Enter(id uint64, width uint) {
	w.Fixed(enterBlock, w.width)
	w.VBR(id, 8)
	w.VBR(uint64(width), 4)
	w.data = append(w.Bytes(), 0, 0, 0, 0)
	w.open, w.width = append(w.open, openBlock{start: len(w.data), outerWidth: w.width}), width
}

// End ends the innermost block.
func (w *Writer) End() {
	b := w.open[len(w.open)-1]
	w.Fixed(endBlock, w.width)
	data := w.Bytes()
	binary.LittleEndian.PutUint32(data[b.start-4:], uint32(len(data)-b.start)/4)
	w.open, w.width = w.open[:len(w.open)-1], b.outerWidth
}

// Record writes a record.
func (w *Writer) Record(code uint64, ops ...uint64) {
	w.Fixed(unabbreviated, w.width)
	w.VBR(code, 6)
	w.VBR(uint64(len(ops)), 6)
	for _, op := range ops {
		w.VBR(op, 6)
	}
}

// Blob writes a record that ends in raw bytes, after the abbreviation that this needs.
func (w *Writer) Blob(code uint64, data []byte, ops ...uint64) {
	w.Fixed(defineAbbrev, w.width)
	w.VBR(uint64(len(ops))+2, 5)
	w.Fixed(1, 1)
	w.VBR(code, 8)
	for range ops {
		w.Fixed(variable<<1, 4)
		w.VBR(6, 5)
	}
	w.Fixed(blob<<1, 4)

	b := &w.open[len(w.open)-1]
	w.Fixed(firstAbbrev+b.abbrevs, w.width)
	b.abbrevs++
	for _, op := range ops {
		w.VBR(op, 6)
	}
	w.VBR(uint64(len(data)), 6)
	w.data = append(append(w.Bytes(), data...), make([]byte, -len(data)&3)...)
}
