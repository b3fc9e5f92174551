package objfile

import (
	"cmp"
	"debug/pe"
	"encoding/base64"
	"encoding/binary"
	"strconv"
	"strings"
)

// A bigCOFFHeader starts an object that may have more than 65,279 sections.
type bigCOFFHeader struct {
	Signature                    uint32
	Version, Machine             uint16
	Time                         uint32
	Class                        [16]byte
	_                            [4]uint32
	Sections, SymbolsAt, Symbols uint32
}

const bigCOFFClass = "\xc7\xa1\xba\xd1\xee\xba\xa9\x4b\xaf\x20\xfa\xf6\x6a\xa4\xdc\xb8"

func isBigCOFF(head []byte) bool {
	return len(head) >= 28 && string(head[:4]) == "\x00\x00\xff\xff" && string(head[12:28]) == bigCOFFClass
}

// isCOFF must do without a magic number: an object has a known machine and no optional header.
func isCOFF(head []byte) bool {
	const headerSize, optionalSizeAt = 20, 16
	le := binary.LittleEndian
	return isBigCOFF(head) || len(head) >= headerSize && coffMachines[le.Uint16(head)].bits != 0 && le.Uint16(head[optionalSizeAt:]) == 0
}

type coffFile struct {
	*Object
	sectionsAt, sectionCount uint64
	symbolsAt, symbolCount   uint64
	symbolSize               uint64
	names                    table
	imageBase                uint64
	exports                  pe.DataDirectory
}

func readCOFF(o *Object, r *reader) {
	f := &coffFile{Object: o, symbolSize: pe.COFFSymbolSize}
	f.readHeaders(r)
	switch {
	case f.symbolsAt != 0 && r.holds("the symbol table", f.symbolsAt, f.symbolCount, f.symbolSize):
		f.names.offset = f.symbolsAt + f.symbolCount*f.symbolSize
		if f.names.offset != r.size {
			f.names.size = uint64(record[uint32](r, "the string table", f.names.offset))
			r.holds("the string table", f.names.offset, f.names.size, 1)
		}
	default:
		f.symbolCount = 0
	}
	if f.symbolCount > 0 {
		o.symbols = f.readSymbols
	} else if f.exports.VirtualAddress != 0 {
		o.symbols = f.readExports
	}
	const what = "the table of sections"
	entrySize := sizeOf[pe.SectionHeader32]()
	r.holds(what, f.sectionsAt, f.sectionCount, entrySize)
	for i := uint64(0); i < f.sectionCount && r.err == nil; i++ {
		h := record[pe.SectionHeader32](r, what, f.sectionsAt+i*entrySize)
		s := &Section{Name: f.sectionName(r, fixedName(h.Name[:])), Address: f.imageBase + uint64(h.VirtualAddress),
			Size: uint64(h.SizeOfRawData), InFile: h.PointerToRawData != 0}
		if o.Format == PE {
			// An image pads each section in the file, and may extend it with zeros in memory.
			memorySize := uint64(cmp.Or(h.VirtualSize, h.SizeOfRawData))
			s.Size = min(s.Size, memorySize)
			o.Segments = append(o.Segments, Segment{s.Name, s.Address, memorySize, o.Offset + int64(h.PointerToRawData), s.Size})
		}
		o.addSection(r, s, uint64(h.PointerToRawData))
	}
}

func (f *coffFile) readHeaders(r *reader) {
	const what = "the COFF header"
	f.Type = "relocatable"
	if isBigCOFF(f.head(headSize)) {
		h := record[bigCOFFHeader](r, what, 0)
		f.setMachine(h.Machine)
		f.sectionsAt, f.sectionCount = sizeOf[bigCOFFHeader](), uint64(h.Sections)
		f.symbolsAt, f.symbolCount, f.symbolSize = uint64(h.SymbolsAt), uint64(h.Symbols), pe.COFFSymbolSize+2
		return
	}
	var at uint64
	if f.Format == PE {
		at = uint64(record[uint32](r, "the DOS header", 0x3c))
		if string(r.bytes("the PE header", at, 4)) != "PE\x00\x00" {
			r.fail(at, "the PE signature is missing")
		}
		at += 4
	}
	h := record[pe.FileHeader](r, what, at)
	at += sizeOf[pe.FileHeader]()
	f.setMachine(h.Machine)
	f.sectionsAt, f.sectionCount = at+uint64(h.SizeOfOptionalHeader), uint64(h.NumberOfSections)
	f.symbolsAt, f.symbolCount = uint64(h.PointerToSymbolTable), uint64(h.NumberOfSymbols)
	if f.Format == PE {
		f.Type = "executable"
		if h.Characteristics&pe.IMAGE_FILE_DLL != 0 {
			f.Type = "shared library"
		}
		f.readOptionalHeader(r, at, int(h.SizeOfOptionalHeader))
	}
}

func (f *coffFile) setMachine(machine uint16) {
	known := coffMachines[machine]
	f.CPU, f.Bits = CPU{Name: cmp.Or(known.name, unknownCPU), Type: uint32(machine)}, known.bits
}

func (f *coffFile) readOptionalHeader(r *reader, at uint64, size int) {
	// The header may stop short of the last data directories.
	data := append(r.bytes("the optional header", at, size), make([]byte, sizeOf[pe.OptionalHeader64]())...)
	var narrow pe.OptionalHeader32
	var wide pe.OptionalHeader64
	switch magic := r.order.Uint16(data); magic {
	case 0x10b:
		binary.Decode(data, r.order, &narrow)
		f.Bits, f.imageBase, f.exports = 32, uint64(narrow.ImageBase), narrow.DataDirectory[pe.IMAGE_DIRECTORY_ENTRY_EXPORT]
	case 0x20b:
		binary.Decode(data, r.order, &wide)
		f.Bits, f.imageBase, f.exports = 64, wide.ImageBase, wide.DataDirectory[pe.IMAGE_DIRECTORY_ENTRY_EXPORT]
	default:
		r.fail(at, "the optional header has the unknown magic number %#x", magic)
	}
}

// sectionName looks up a long name, whose index follows "/" in decimal or "//" in base 64.
func (f *coffFile) sectionName(r *reader, field string) string {
	if digits, ok := strings.CutPrefix(field, "//"); ok && len(digits) == 6 {
		if index, err := base64.StdEncoding.DecodeString("AA" + digits); err == nil && len(index) == 6 {
			return r.name(f.names, binary.BigEndian.Uint64(append([]byte{0, 0}, index...)))
		}
	}
	if digits, ok := strings.CutPrefix(field, "/"); ok && f.names.size > 0 {
		if index, err := strconv.ParseUint(digits, 10, 32); err == nil {
			return r.name(f.names, index)
		}
	}
	return field
}
