// Package bitcode reads and writes LLVM bitcode, as in a .bc or .air file.
package bitcode

import (
	"bytes"
	"encoding/binary"
	"errors"
)

const (
	magic        = "BC\xc0\xde"
	wrapperMagic = "\xde\xc0\x17\x0b"
	wrapperSize  = 20
)

// Is reports whether data begins as bitcode does, bare or in Apple's wrapper.
func Is(data []byte) bool {
	return bytes.HasPrefix(data, []byte(magic)) || bytes.HasPrefix(data, []byte(wrapperMagic))
}

// Wrap returns bare bitcode in the wrapper that AIR modules have, padded to 16 bytes.
func Wrap(bare []byte) []byte {
	const version, anyCPU = 0, 0xffffffff
	out := []byte(wrapperMagic)
	for _, field := range []uint32{version, wrapperSize, uint32(len(bare)), anyCPU} {
		out = binary.LittleEndian.AppendUint32(out, field)
	}
	out = append(out, bare...)
	return append(out, make([]byte, -len(out)&15)...)
}

// unwrap returns the bare bitcode in data, and where it starts.
func unwrap(data []byte) (bare []byte, start int, err error) {
	if bytes.HasPrefix(data, []byte(wrapperMagic)) {
		if len(data) < wrapperSize {
			return nil, 0, errors.New("the bitcode wrapper is cut short")
		}
		offset, size := uint64(binary.LittleEndian.Uint32(data[8:])), uint64(binary.LittleEndian.Uint32(data[12:]))
		if offset+size > uint64(len(data)) {
			return nil, 0, errors.New("the file is shorter than its bitcode wrapper says")
		}
		data, start = data[offset:offset+size], int(offset)
	}
	if !bytes.HasPrefix(data, []byte(magic)) {
		return nil, 0, errors.New("not LLVM bitcode")
	}
	return data, start, nil
}
