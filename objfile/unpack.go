package objfile

import (
	"bytes"
	"compress/zlib"
	"errors"
	"fmt"
	"io"
	"math"
	"sync"

	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
)

// A Compression is a way to store a member.
type Compression string

// The kinds of compression.
const (
	LZ4       Compression = "LZ4"
	Zlib      Compression = "zlib"
	Zstandard Compression = "Zstandard"
)

const (
	// MaxUnpackedSize is the size of the largest member that is unpacked.
	MaxUnpackedSize = 1 << 30

	// A member, and all of a file's members together, may grow by this ratio beyond the allowance.
	// Real code shrinks to between a third and a fiftieth, and a small table of zeros much further.
	unpackAllowance, unpackRatio = 64 << 20, 1000
	maxLZ4Ratio                  = 255 // which the format itself cannot exceed

	// unpackSlack lets a decoder write past the end of its output, and shows if there is more than was claimed.
	unpackSlack = 2 * bytes.MinRead
)

func mostUnpacked(stored int64) int64 { return unpackAllowance + unpackRatio*stored }

// allowUnpacking checks the size that a member claims, before any memory is set aside for it.
func (p *opener) allowUnpacking(m *Member) error {
	_, nested := p.source.(*unpacked)
	switch size := m.UnpackedSize; {
	case nested:
		return errors.New("a compressed member within another is not read")
	case size < 0 || size > MaxUnpackedSize || m.Size > MaxUnpackedSize:
		return fmt.Errorf("the member claims to unpack to %d bytes, and the limit is 1 GiB", uint64(size))
	case m.Compression == LZ4 && size > maxLZ4Ratio*m.Size:
		return fmt.Errorf("the member claims to unpack to %d bytes, which %d of LZ4 cannot hold", size, m.Size)
	case size > mostUnpacked(m.Size):
		return fmt.Errorf("the member claims to unpack from %d bytes to %d, and the limit is 64 MiB plus %d times its size", m.Size, size, unpackRatio)
	case size > p.unpackBudget:
		return fmt.Errorf("the members claim to unpack to more than the limit of 64 MiB plus %d times the file's size", unpackRatio)
	}
	if m.Compression == Zstandard {
		var frame zstd.Header
		if err := frame.Decode(p.newObject(m.Offset, m.Size).head(zstd.HeaderMaxSize)); err != nil {
			return fmt.Errorf("the member is not Zstandard: %w", err)
		}
		if frame.HasFCS && frame.FrameContentSize != uint64(m.UnpackedSize) {
			return fmt.Errorf("the member claims to unpack to %d bytes, and its Zstandard frame to %d", m.UnpackedSize, frame.FrameContentSize)
		}
	}
	p.unpackBudget -= m.UnpackedSize
	return nil
}

// BufferSize returns how much memory [Member.LoadInto] needs to unpack the member.
func (m *Member) BufferSize() int {
	if m.Compression == "" || m.Err != nil {
		return 0
	}
	return int(min(m.UnpackedSize+unpackSlack+m.Size, math.MaxInt))
}

// zstdDecoder serves all goroutines, and never writes more than fits the buffer that it is given.
var zstdDecoder = sync.OnceValues(func() (*zstd.Decoder, error) {
	return zstd.NewReader(nil, zstd.WithDecoderConcurrency(0), zstd.WithDecodeAllCapLimit(true), zstd.WithDecoderMaxWindow(2*MaxUnpackedSize))
})

func (m *Member) unpack(buffer []byte) ([]byte, error) {
	if len(buffer) < m.BufferSize() {
		buffer = make([]byte, m.BufferSize())
	}
	stored, room := buffer[:m.Size], buffer[m.Size:m.BufferSize():m.BufferSize()]
	if _, err := io.ReadFull(io.NewSectionReader(m.source, m.Offset, m.Size), stored); err != nil {
		return nil, err
	}
	data, err := m.Compression.decode(room, stored)
	if err != nil {
		return nil, fmt.Errorf("the member's %s data is damaged: %w", m.Compression, err)
	}
	if int64(len(data)) != m.UnpackedSize {
		return nil, fmt.Errorf("the member does not unpack to the %d bytes that it claims", m.UnpackedSize)
	}
	return data, nil
}

// decode returns the part of room that it filled.
func (c Compression) decode(room, stored []byte) ([]byte, error) {
	switch c {
	case LZ4:
		n, err := lz4.UncompressBlock(stored, room)
		return room[:n], err
	case Zlib:
		stream, err := zlib.NewReader(bytes.NewReader(stored))
		if err != nil {
			return nil, err
		}
		data := bytes.NewBuffer(room[:0])
		_, err = data.ReadFrom(io.LimitReader(stream, int64(len(room)-bytes.MinRead)))
		return data.Bytes(), err
	}
	decoder, err := zstdDecoder()
	if err != nil {
		return nil, err
	}
	return decoder.DecodeAll(stored, room[:0])
}

// unpacked is the source of the objects in a compressed member.
type unpacked struct {
	*bytes.Reader
	data     []byte
	storedAt int64
}

func newUnpacked(data []byte, storedAt int64) *unpacked {
	return &unpacked{bytes.NewReader(data), data, storedAt}
}

// errorAt gives an error its place, which is always an offset in the file. It returns nil for nil.
func errorAt(source io.ReaderAt, offset int64, err error) error {
	if err == nil {
		return nil
	}
	if u, ok := source.(*unpacked); ok {
		return &FormatError{u.storedAt, fmt.Errorf("once unpacked, at %d: %w", offset, err)}
	}
	return &FormatError{offset, err}
}
