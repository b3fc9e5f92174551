package objtest

import (
	"encoding/binary"
	"fmt"
	"slices"
)

// A Member is a part of an archive or of an offload bundle.
type Member struct {
	Name string
	Data []byte
}

// Archive returns an archive in GNU's form, with every name in its table of long names.
func Archive(members ...Member) []byte {
	withHeader := func(name string, data []byte) []byte {
		return slices.Concat(fmt.Appendf(nil, "%-48s%-10d`\n", name, len(data)), data, []byte("\n")[:len(data)%2])
	}
	var names, contents []byte
	for _, m := range members {
		contents = append(contents, withHeader(fmt.Sprint("/", len(names)), m.Data)...)
		names = append(names, m.Name+"/\n"...)
	}
	return slices.Concat([]byte("!<arch>\n"), withHeader("//", names), contents)
}

// Bundle returns an offload bundle in the binary form.
func Bundle(members ...Member) []byte {
	le := binary.LittleEndian
	table := le.AppendUint64([]byte("__CLANG_OFFLOAD_BUNDLE__"), uint64(len(members)))
	start := len(table)
	for _, m := range members {
		start += 24 + len(m.Name)
	}
	var contents []byte
	for _, m := range members {
		table = append(put(table, le, [3]uint64{uint64(start + len(contents)), uint64(len(m.Data)), uint64(len(m.Name))}), m.Name...)
		contents = append(contents, m.Data...)
	}
	return append(table, contents...)
}

// Methods of a compressed bundle.
const (
	BundleZlib = iota
	BundleZstandard
)

// CompressedBundle puts the header of version 3 before data that is compressed already.
func CompressedBundle(method uint16, packed []byte, unpackedSize uint64) []byte {
	le := binary.LittleEndian
	header := put([]byte("CCOB"), le, [2]uint16{3, method})
	return append(put(header, le, [3]uint64{uint64(32 + len(packed)), unpackedSize, 0}), packed...)
}

// Kinds and flags of an Image.
const (
	ImagePTX, ImageELF       = 1, 2
	ImageLZ4, ImageZstandard = 0x2000, 0x8000
)

// An Image is an entry of a CUDA fat binary.
type Image struct {
	Kind         uint16
	SM           uint32
	Flags        uint64
	Data         []byte // as it is stored
	UnpackedSize uint64
}

// FatBinary returns a CUDA fat binary.
func FatBinary(images ...Image) []byte {
	le := binary.LittleEndian
	var entries []byte
	for _, image := range images {
		padding := make([]byte, -len(image.Data)&7)
		header := make([]byte, 64)
		le.PutUint16(header, image.Kind)
		le.PutUint32(header[4:], uint32(len(header)))
		le.PutUint64(header[8:], uint64(len(image.Data)+len(padding)))
		le.PutUint32(header[16:], uint32(len(image.Data)))
		le.PutUint32(header[28:], image.SM)
		le.PutUint64(header[40:], image.Flags)
		le.PutUint64(header[56:], image.UnpackedSize)
		entries = slices.Concat(entries, header, image.Data, padding)
	}
	return append(le.AppendUint64([]byte("\x50\xed\x55\xba\x01\x00\x10\x00"), uint64(len(entries))), entries...)
}

// PTX has the kernels "tile", with 1,200 bytes of shared memory, and "spill", with 80 of stack.
const PTX = `// .entry in_a_comment
.version 8.8
.target sm_75
.address_size 64
.file 1 "a .entry in_a_string"
/* .entry in_another */
.visible .entry tile(.param .u64 p) {
	.shared .align 4 .b8 s[1200];
	.reg .b64 %p;
	.reg .b32 %i;
	ld.param.u64 %p, [p];
	ld.volatile.shared.u32 %i, [s];
	st.global.u32 [%p], %i;
	ret;
}
.visible .func helper() { ret; }
.entry
spill(.param .u64 p) {
	.local .align 4 .b8 l[80];
	.reg .b64 %p, %l;
	.reg .b32 %i;
	ld.param.u64 %p, [p];
	mov.u64 %l, l;
	add.u64 %l, %l, %p;
	st.local.u32 [l], 1;
	ld.local.u32 %i, [%l];
	st.global.u32 [%p], %i;
	ret;
}
`
