package objfile

import (
	"debug/pe"
	"slices"
)

func (f *coffFile) readSymbols(r *reader, yield func(Symbol) bool) {
	const external, static, file, weakExternal = 2, 3, 103, 105 // storage classes
	const undefined, absolute = 0, -1                           // section numbers; lower ones are for debuggers
	for i := uint64(0); i < f.symbolCount && r.err == nil; i++ {
		at := f.symbolsAt + i*f.symbolSize
		entry := r.bytes("a symbol", at, int(f.symbolSize))
		section, class, auxiliary := f.sectionNumber(r, entry[12:]), entry[len(entry)-2], entry[len(entry)-1]
		i += uint64(auxiliary)
		if section < absolute || class == file {
			continue
		}
		s := Symbol{Name: fixedName(entry[:8]), Value: uint64(r.order.Uint32(entry[8:])), Global: class == external || class == weakExternal}
		s.unlisted = class == static && auxiliary > 0 // most of these stand for a section
		if index := r.order.Uint32(entry[4:]); r.order.Uint32(entry) == 0 && index != 0 {
			s.Name = r.name(f.names, uint64(index))
		}
		switch {
		case section == absolute:
			s.Kind = Absolute
		case section == undefined && s.Value != 0:
			s.Kind = Common
		case section == undefined:
			s.Kind = Undefined
		default:
			s.define(f.Object, r, at, uint64(section))
			if s.Section != nil {
				s.position, s.Value = s.Value, s.Value+s.Section.Address
			}
		}
		if !yield(s) {
			return
		}
	}
}

func (f *coffFile) sectionNumber(r *reader, field []byte) int32 {
	if f.symbolSize > pe.COFFSymbolSize {
		return int32(r.order.Uint32(field))
	}
	const firstReserved = 0xff00
	n := r.order.Uint16(field)
	if n >= firstReserved {
		return int32(int16(n))
	}
	return int32(n)
}

type exportDirectory struct {
	_                                [5]uint32
	Addresses, Names                 uint32 // counts
	AddressesAt, NamesAt, OrdinalsAt uint32
}

func (f *coffFile) readExports(r *reader, yield func(Symbol) bool) {
	const what = "the table of exports"
	d := record[exportDirectory](r, what, f.mapped(r, f.exports.VirtualAddress).offset)
	if d.Names == 0 {
		return
	}
	addresses, names, ordinals := f.mapped(r, d.AddressesAt), f.mapped(r, d.NamesAt), f.mapped(r, d.OrdinalsAt)
	for i := uint64(0); i < uint64(d.Names) && r.err == nil; i++ {
		ordinal := uint64(record[uint16](r, what, ordinals.offset+2*i))
		address := record[uint32](r, what, addresses.offset+4*ordinal)
		s := Symbol{Name: r.name(f.mapped(r, record[uint32](r, what, names.offset+4*i)), 0), Kind: Undefined, Global: true}
		// An address within the directory names a function of another library.
		if n := f.sectionAt(address); n > 0 && address-f.exports.VirtualAddress >= f.exports.Size {
			s.Value = f.imageBase + uint64(address)
			s.define(f.Object, r, addresses.offset, uint64(n))
		}
		if !yield(s) {
			return
		}
	}
}

// sectionAt counts, from one, to the last section that starts at or before a relative address.
// An image's sections are in order of address.
func (f *coffFile) sectionAt(relative uint32) int {
	n, _ := slices.BinarySearchFunc(f.Sections, f.imageBase+uint64(relative), func(s *Section, address uint64) int {
		if s.Address <= address {
			return -1
		}
		return 1
	})
	return n
}

// mapped returns the bytes from a relative address to the end of its section.
func (f *coffFile) mapped(r *reader, relative uint32) table {
	if n := f.sectionAt(relative); n > 0 {
		s := f.Sections[n-1]
		if position := f.imageBase + uint64(relative) - s.Address; position < uint64(s.fileSize()) {
			return table{uint64(s.Offset-f.Offset) + position, s.Size - position}
		}
	}
	r.fail(f.sectionsAt, "the exports refer to address %#x, which is in no section", relative)
	return table{}
}
