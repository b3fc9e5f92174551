package metallib

import (
	"bytes"
	"crypto/sha256"
	"math"
	"slices"
)

const (
	bitcodeMagic = "BC\xc0\xde"
	wrapperMagic = 0x0B17C0DE
	wrapperSize  = 20
)

// NewModule returns bitcode as a library stores it: inside LLVM's wrapper, and padded to 16 bytes.
// Bitcode that has the wrapper already keeps it.
func NewModule(bitcode []byte) *Blob {
	var stored []byte
	if !bytes.HasPrefix(bitcode, le.AppendUint32(nil, wrapperMagic)) {
		for _, field := range []uint32{wrapperMagic, 0, wrapperSize, uint32(len(bitcode)), math.MaxUint32} {
			stored = le.AppendUint32(stored, field)
		}
	}
	size := int64(len(stored) + len(bitcode))
	return NewBlob(slices.Concat(stored, bitcode, make([]byte, padded(size)-size)))
}

func padded(size int64) int64 { return (size + 15) &^ 15 }

// readWrapper returns where the bitcode lies, counting from the start of the module.
func readWrapper(c *cursor) (bitcode span, ok bool) {
	magic, _ := c.u32(), c.u32()
	bitcode = span{offset: int64(c.u32()), size: int64(c.u32())}
	return bitcode, magic == wrapperMagic && c.err == nil
}

func checkModule(module *Blob) error {
	bitcode, wrapped := readWrapper(module.cursor("a module"))
	if !wrapped {
		bitcode = span{size: module.size}
	}
	if !bitcode.within(span{size: module.size}) {
		return errorAt(module.offset, "the wrapper states %d bytes of bitcode at %d, in a module of %d", bitcode.size, bitcode.offset, module.size)
	}
	c := module.cursor("a module")
	c.skip(bitcode.offset)
	if string(c.bytes(min(4, bitcode.size))) != bitcodeMagic {
		c.fail(module.offset+bitcode.offset, "the module is not LLVM bitcode")
	}
	return c.err
}

// A hashCache holds the SHA-256 of modules, which many functions may share.
type hashCache map[*Blob][]byte

func (h hashCache) of(module *Blob) ([]byte, error) {
	if h[module] == nil {
		sum := sha256.New()
		if err := module.writeTo(sum); err != nil {
			return nil, err
		}
		h[module] = sum.Sum(nil)
	}
	return h[module], nil
}

// stated returns the hash to write: the one read, as long as the module is the one read.
func (h hashCache) stated(f *Function) ([]byte, error) {
	switch {
	case f.layout != nil && f.layout.module == f.Module:
		return f.layout.hash, nil
	case f.Module == nil:
		return nil, nil
	}
	return h.of(f.Module)
}
