package objfile

import (
	"debug/elf"
	"encoding/binary"
	"fmt"
	"iter"
	"slices"
	"strings"
)

var elfTypes = map[elf.Type]string{
	elf.ET_REL: "relocatable", elf.ET_EXEC: "executable", elf.ET_DYN: "shared object", elf.ET_CORE: "core dump",
}

// An elfFile reads records of either class as the 64-bit ones.
type elfFile struct {
	*Object
	header      elf.Header64
	threadLocal uint64 // the address that thread-local symbols count from

	symbolTable, symbolNames table
}

func readELF(o *Object, r *reader) {
	f := &elfFile{Object: o}
	f.readHeader(r)
	if r.err != nil {
		return
	}
	o.CPU, o.Type = elfCPU(elf.Machine(f.header.Machine), o.Bits), typeName(elfTypes, elf.Type(f.header.Type))
	segments, sections, namesIndex := uint64(f.header.Phnum), uint64(f.header.Shnum), uint64(f.header.Shstrndx)
	if f.header.Shoff == 0 {
		sections = 0
	} else {
		// Counts that do not fit the header are kept in section 0.
		first := f.section(r, 0)
		if sections == 0 {
			sections = first.Size
		}
		if namesIndex == uint64(elf.SHN_XINDEX) {
			namesIndex = uint64(first.Link)
		}
		if segments == 0xffff {
			segments = uint64(first.Info)
		}
	}
	f.readSegments(r, segments)
	f.readSections(r, sections, namesIndex)
	switch elf.Machine(f.header.Machine) {
	case elf.EM_CUDA:
		o.CPU.Model, o.entryPoints = f.cubinModel(r), f.cubinEntryPoints
	case elf.EM_AMDGPU:
		o.CPU.Model, o.CPU.Features, o.entryPoints = amdModels[f.header.Flags&0xff], f.amdFeatures(), f.amdEntryPoints
	}
}

func (f *elfFile) readHeader(r *reader) {
	const what = "the ELF header"
	ident := r.bytes(what, 0, elf.EI_NIDENT)
	class, data := elf.Class(ident[elf.EI_CLASS]), elf.Data(ident[elf.EI_DATA])
	if class != elf.ELFCLASS32 && class != elf.ELFCLASS64 || data != elf.ELFDATA2LSB && data != elf.ELFDATA2MSB {
		r.fail(elf.EI_CLASS, "unknown ELF class %d or byte order %d", class, data)
	}
	if data == elf.ELFDATA2MSB {
		f.BigEndian, r.order = true, binary.BigEndian
	}
	if class == elf.ELFCLASS64 {
		f.Bits, f.header = 64, record[elf.Header64](r, what, 0)
		return
	}
	n := record[elf.Header32](r, what, 0)
	f.Bits, f.header = 32, elf.Header64{Ident: n.Ident, Type: n.Type, Machine: n.Machine, Flags: n.Flags, Phoff: uint64(n.Phoff), Shoff: uint64(n.Shoff),
		Phentsize: n.Phentsize, Phnum: n.Phnum, Shentsize: n.Shentsize, Shnum: n.Shnum, Shstrndx: n.Shstrndx}
}

// byClass chooses between the sizes of a 32-bit and a 64-bit record.
func byClass[Narrow, Wide any](f *elfFile) uint64 {
	if f.Bits == 32 {
		return sizeOf[Narrow]()
	}
	return sizeOf[Wide]()
}

func holdsELFTable(r *reader, what string, offset, count uint64, entrySize uint16, least uint64) bool {
	if count > 0 && uint64(entrySize) < least {
		r.fail(offset, "%s has entries of %d bytes, and they need %d", what, entrySize, least)
	}
	return r.holds(what, offset, count, uint64(entrySize))
}

func (f *elfFile) readSegments(r *reader, count uint64) {
	const what = "the table of segments"
	if !holdsELFTable(r, what, f.header.Phoff, count, f.header.Phentsize, byClass[elf.Prog32, elf.Prog64](f)) {
		return
	}
	for i := range count {
		var p elf.Prog64
		at := f.header.Phoff + i*uint64(f.header.Phentsize)
		if f.Bits == 64 {
			p = record[elf.Prog64](r, what, at)
		} else {
			n := record[elf.Prog32](r, what, at)
			p = elf.Prog64{Type: n.Type, Off: uint64(n.Off), Vaddr: uint64(n.Vaddr), Filesz: uint64(n.Filesz), Memsz: uint64(n.Memsz)}
		}
		name, known := strings.CutPrefix(elf.ProgType(p.Type).String(), "PT_")
		if !known || strings.Contains(name, "+") {
			name = fmt.Sprintf("%#x", p.Type)
		}
		if elf.ProgType(p.Type) == elf.PT_TLS {
			f.threadLocal = p.Vaddr
		}
		f.Segments = append(f.Segments, Segment{name, p.Vaddr, p.Memsz, f.Offset + int64(p.Off), p.Filesz})
	}
}

func (f *elfFile) section(r *reader, index uint64) elf.Section64 {
	const what = "the table of sections"
	at := f.header.Shoff + index*uint64(f.header.Shentsize)
	if f.Bits == 64 {
		// This is record, less the reflection: the cubins of one library have millions of sections and symbols.
		b, order := r.view(what, at, 64), r.order
		return elf.Section64{Name: order.Uint32(b), Type: order.Uint32(b[4:]), Addr: order.Uint64(b[16:]), Off: order.Uint64(b[24:]),
			Size: order.Uint64(b[32:]), Link: order.Uint32(b[40:]), Info: order.Uint32(b[44:])}
	}
	n := record[elf.Section32](r, what, at)
	return elf.Section64{Name: n.Name, Type: n.Type, Addr: uint64(n.Addr), Off: uint64(n.Off), Size: uint64(n.Size), Link: n.Link, Info: n.Info}
}

func (f *elfFile) stringTable(r *reader, index, count uint64) table {
	if index >= count {
		r.fail(f.header.Shoff, "a string table is said to be section %d, and there are %d", index, count)
	}
	h := f.section(r, index)
	if !r.holds("a string table", h.Off, h.Size, 1) {
		return table{}
	}
	return table{h.Off, h.Size}
}

// readSections leaves out section 0, which stands for no section.
func (f *elfFile) readSections(r *reader, count, namesIndex uint64) {
	if count == 0 || !holdsELFTable(r, "the table of sections", f.header.Shoff, count, f.header.Shentsize, byClass[elf.Section32, elf.Section64](f)) {
		return
	}
	names := f.stringTable(r, namesIndex, count)
	var symbols elf.Section64
	var largeIndices table
	for i := uint64(1); i < count && r.err == nil; i++ {
		h := f.section(r, i)
		kind := elf.SectionType(h.Type)
		s := &Section{Address: h.Addr, Size: h.Size, InFile: f.hasContents(kind)}
		if namesIndex != 0 {
			s.Name = r.name(names, uint64(h.Name))
		}
		f.addSection(r, s, h.Off)
		if kind == elf.SHT_SYMTAB || kind == elf.SHT_DYNSYM && symbols.Type == 0 {
			symbols = h
		} else if kind == elf.SHT_SYMTAB_SHNDX {
			largeIndices = table{h.Off, h.Size}
		}
	}
	if symbols.Type != 0 {
		f.symbolTable, f.symbolNames = table{symbols.Off, symbols.Size}, f.stringTable(r, uint64(symbols.Link), count)
		f.setSymbols(largeIndices)
	}
}

func (f *elfFile) hasContents(kind elf.SectionType) bool {
	// A cubin that is yet to be linked has types of its own for memory that starts empty.
	const global, local, shared, reservedShared = elf.SHT_LOPROC + 0x7, elf.SHT_LOPROC + 0x9, elf.SHT_LOPROC + 0xa, elf.SHT_LOPROC + 0x15
	switch kind {
	case elf.SHT_NOBITS, elf.SHT_NULL:
		return false
	case global, local, shared, reservedShared:
		return elf.Machine(f.header.Machine) != elf.EM_CUDA
	}
	return true
}

// rawSymbols yields each entry of the symbol table with its index, but for entry 0, which stands for none.
func (f *elfFile) rawSymbols(r *reader) iter.Seq2[uint64, elf.Sym64] {
	return func(yield func(uint64, elf.Sym64) bool) {
		entrySize := byClass[elf.Sym32, elf.Sym64](f)
		for i := uint64(1); i < f.symbolTable.size/entrySize && r.err == nil; i++ {
			if !yield(i, f.symbol(r, f.symbolTable.offset+i*entrySize)) {
				return
			}
		}
	}
}

func (f *elfFile) setSymbols(largeIndices table) {
	entrySize := byClass[elf.Sym32, elf.Sym64](f)
	f.symbols = func(r *reader, yield func(Symbol) bool) {
		for i, e := range f.rawSymbols(r) {
			at := f.symbolTable.offset + i*entrySize
			s := Symbol{Name: r.name(f.symbolNames, uint64(e.Name)), Value: e.Value, Global: elf.ST_BIND(e.Info) != elf.STB_LOCAL}
			if f.isMarker(e, s) {
				continue
			}
			switch section := elf.SectionIndex(e.Shndx); {
			case section == elf.SHN_UNDEF:
				s.Kind = Undefined
			case section == elf.SHN_COMMON:
				s.Kind, s.Value = Common, e.Size
			case section == elf.SHN_XINDEX && i < largeIndices.size/4:
				f.place(r, &s, e, at, uint64(record[uint32](r, "a symbol's section", largeIndices.offset+4*i)))
			case section >= elf.SHN_LORESERVE || int(section) > len(f.Sections): // the section may have been stripped
				s.Kind = Absolute
			default:
				f.place(r, &s, e, at, uint64(section))
			}
			if !yield(s) {
				return
			}
		}
	}
}

func (f *elfFile) symbol(r *reader, at uint64) elf.Sym64 {
	if f.Bits == 64 {
		b, order := r.view("a symbol", at, elf.Sym64Size), r.order
		return elf.Sym64{Name: order.Uint32(b), Info: b[4], Other: b[5], Shndx: order.Uint16(b[6:]), Value: order.Uint64(b[8:]), Size: order.Uint64(b[16:])}
	}
	n := record[elf.Sym32](r, "a symbol", at)
	return elf.Sym64{Name: n.Name, Info: n.Info, Other: n.Other, Shndx: n.Shndx, Value: uint64(n.Value), Size: uint64(n.Size)}
}

// isMarker reports whether a symbol only names a file or a section, or marks where code and data change places.
func (f *elfFile) isMarker(e elf.Sym64, s Symbol) bool {
	kind := elf.ST_TYPE(e.Info)
	marksCode := slices.Contains([]elf.Machine{elf.EM_ARM, elf.EM_AARCH64, elf.EM_RISCV}, elf.Machine(f.header.Machine))
	const scratchLabel = ".L0 " // RISC-V assemblers leave these in the middle of functions
	isMark := s.Name == scratchLabel || len(s.Name) >= 2 && s.Name[0] == '$' && strings.Contains("adtx", s.Name[1:2])
	return kind == elf.STT_FILE || kind == elf.STT_SECTION || marksCode && kind == elf.STT_NOTYPE && !s.Global && isMark
}

func (f *elfFile) place(r *reader, s *Symbol, e elf.Sym64, at, section uint64) {
	kind, machine := elf.ST_TYPE(e.Info), elf.Machine(f.header.Machine)
	if kind == elf.STT_FUNC && (machine == elf.EM_ARM || machine == elf.EM_MIPS) {
		s.Value &^= 1 // the bit only selects the compact instruction set
	}
	s.define(f.Object, r, at, section)
	switch {
	case s.Section == nil:
	case elf.Type(f.header.Type) == elf.ET_REL:
		s.position, s.Value = s.Value, s.Value+s.Section.Address
	case kind == elf.STT_TLS:
		s.position += f.threadLocal
	}
}
