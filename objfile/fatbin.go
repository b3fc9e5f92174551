package objfile

import (
	"cmp"
	"encoding/binary"
	"fmt"
)

// NVIDIA does not document fat binaries. This layout agrees with what fatbinary writes and cuobjdump lists.

const fatBinaryMagic = "\x50\xed\x55\xba"

type fatBinaryHeader struct {
	Magic               uint32
	Version, HeaderSize uint16
	Size                uint64 // of the entries that follow
}

type fatBinaryEntry struct {
	Kind, Version    uint16
	HeaderSize       uint32
	PaddedSize       uint64
	CompressedSize   uint32
	_                [2]uint32 // where the compiler's options are, and the version of the code
	SM               uint32
	NameAt, NameSize uint32 // from the start of the entry
	Flags            uint64
	_                uint64
	UnpackedSize     uint64
}

// Flags of an entry.
const (
	entryCompression  = 0xf000
	entryLZ4          = 0x2000
	entryZstandard    = 0x8000
	entryScrambled    = 0x10000  // with a key, after any compression
	entryArchitecture = 0x100000 // for this very GPU, as in sm_90a
	entryFamily       = 0x200000 // for its family, as in sm_100f
)

const ltoIR Format = "NVIDIA LTO IR"

var fatBinaryKinds = map[uint16]Format{1: PTX, 2: ELF, 8: ltoIR}

func (c container) readFatBinary(start uint64) (end uint64) {
	const what = "a fat binary"
	header := record[fatBinaryHeader](c.reader, what, start)
	if header.Version != 1 || uint64(header.HeaderSize) < sizeOf[fatBinaryHeader]() {
		c.fail(start, "a fat binary has version %d and a header of %d bytes, where 1 and 16 are known", header.Version, header.HeaderSize)
	}
	at := start + uint64(header.HeaderSize)
	// The entries come first, so that those before the cut of a truncated file are listed.
	for read := uint64(0); read < header.Size && c.err == nil; {
		read += c.readFatBinaryEntry(at+read, header.Size-read)
	}
	return at + header.Size
}

// readFatBinaryEntry returns the entry's size, which may be no more than room.
func (c container) readFatBinaryEntry(at, room uint64) uint64 {
	e := record[fatBinaryEntry](c.reader, "an entry of a fat binary", at)
	headerSize := uint64(e.HeaderSize)
	switch {
	case headerSize < uint64(binary.Size(e)) || headerSize > room || e.PaddedSize > room-headerSize:
		c.fail(at, "an entry has a header of %d bytes and contents of %d, where the fat binary has room for %d", headerSize, e.PaddedSize, room)
	case uint64(e.CompressedSize) > e.PaddedSize:
		c.fail(at, "an entry of %d bytes is said to hold %d compressed ones", e.PaddedSize, e.CompressedSize)
	case e.NameSize > 0 && uint64(e.NameAt)+uint64(e.NameSize) > headerSize:
		c.fail(at, "an entry's name lies outside its header")
	}
	if !c.holds("an entry of a fat binary", at, headerSize+e.PaddedSize, 1) {
		return 0
	}
	m := &Member{Name: c.name(table{at + uint64(e.NameAt), uint64(e.NameSize)}, 0), Format: fatBinaryKinds[e.Kind], CPU: e.cpu(), InFile: true}
	size := e.PaddedSize
	switch method := e.Flags & entryCompression; {
	case e.Flags&entryScrambled != 0:
		if m.Format != ltoIR { // which always is
			m.Format = "scrambled " + cmp.Or(m.Format, "code")
		}
	case method == 0:
	case method == entryLZ4:
		m.Compression = LZ4
	case method == entryZstandard:
		m.Compression = Zstandard
	default:
		m.Err = errorAt(c.Object.source, c.Offset+int64(at), fmt.Errorf("the member is compressed by the unknown method %#x", method))
	}
	if m.Compression != "" {
		size, m.UnpackedSize = uint64(e.CompressedSize), int64(e.UnpackedSize)
	}
	c.add(m, at+headerSize, size)
	return headerSize + e.PaddedSize
}

func (e fatBinaryEntry) cpu() CPU {
	cpu := CPU{Name: cudaCPU, Model: fmt.Sprintf("sm_%d", e.SM)}
	switch {
	case e.Flags&entryArchitecture != 0:
		cpu.Model += "a"
	case e.Flags&entryFamily == 0:
	case fatBinaryKinds[e.Kind] == ELF:
		cpu.Features = familyFeature // the cubin itself, and so cuobjdump, gives the plain model
	default:
		cpu.Model += "f"
	}
	return cpu
}
