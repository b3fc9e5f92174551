package objfile

import (
	"debug/elf"
	"fmt"
	"iter"
	"strings"
)

// A cubin is ELF with NVIDIA's own sections. What is read here agrees with "cuobjdump -elf -res-usage".

// Attributes, of the sections .nv.info and .nv.compat.
const (
	cubinStackSize     = 0x12 // a symbol's index, and bytes
	cubinRegisterCount = 0x2f // a symbol's index, and registers
	cubinAccelerators  = 0x09 // in .nv.compat: whether the model ends in "a"
)

// cubinAttributes yields the kind and the value of each attribute in a section.
func (f *elfFile) cubinAttributes(r *reader, section string) iter.Seq2[byte, table] {
	return func(yield func(byte, table) bool) {
		s, err := f.Section(section)
		if err != nil {
			return
		}
		all := f.contents(s)
		for at, end := all.offset, all.offset+all.size; at+4 <= end && r.err == nil; {
			// A format and a kind come first. Two bytes follow: the value itself, or the size of a longer one.
			const sized = 4
			header := r.view("an attribute", at, 4)
			kind, value := header[1], table{at + 2, 2}
			if header[0] == sized {
				value = table{at + 4, uint64(r.order.Uint16(header[2:]))}
			}
			at = value.offset + value.size
			if at > end {
				r.fail(value.offset, "an attribute runs past the end of section %s", section)
				return
			}
			if !yield(kind, value) {
				return
			}
		}
	}
}

func (f *elfFile) cubinModel(r *reader) string {
	const firstNewABI = 8 // it moved the fields of e_flags
	number, accelerated := f.header.Flags&0xff, f.header.Flags&0x800 != 0
	if f.header.Ident[elf.EI_ABIVERSION] >= firstNewABI {
		number, accelerated = f.header.Flags>>8&0xff, f.header.Flags&0x8 != 0
	}
	for kind, value := range f.cubinAttributes(r, ".nv.compat") {
		if kind == cubinAccelerators && value.size > 0 {
			accelerated = r.view("an attribute", value.offset, 1)[0] != 0
		}
	}
	switch {
	case number == 0:
		return ""
	case accelerated:
		return fmt.Sprintf("sm_%da", number)
	}
	return fmt.Sprintf("sm_%d", number)
}

func (f *elfFile) cubinEntryPoints(r *reader) []EntryPoint {
	const isEntry = 0x10 // in st_other
	var entries []EntryPoint
	bySymbol, byName := map[uint32]*Resources{}, map[string]*Resources{}
	for i, e := range f.rawSymbols(r) {
		if elf.ST_TYPE(e.Info) != elf.STT_FUNC || e.Other&isEntry == 0 || elf.SectionIndex(e.Shndx) == elf.SHN_UNDEF {
			continue
		}
		entry := EntryPoint{r.name(f.symbolNames, uint64(e.Name)), &Resources{Stack: -1}}
		if int(e.Shndx) <= len(f.Sections) {
			// Before there was an attribute for it, the count was only in the header of the kernel's section.
			entry.Resources.Registers = int(f.section(r, uint64(e.Shndx)).Info >> 24)
		}
		entries = append(entries, entry)
		bySymbol[uint32(i)], byName[entry.Name] = entry.Resources, entry.Resources
	}
	for kind, value := range f.cubinAttributes(r, ".nv.info") {
		if value.size != 8 {
			continue
		}
		pair := r.view("an attribute", value.offset, 8)
		resources, number := bySymbol[r.order.Uint32(pair)], int32(r.order.Uint32(pair[4:]))
		switch {
		case resources == nil:
		case kind == cubinRegisterCount:
			resources.Registers = int(number)
		case kind == cubinStackSize:
			resources.Stack = max(int64(number), -1)
		}
	}
	for _, s := range f.Sections {
		if name, ok := strings.CutPrefix(s.Name, ".nv.shared."); ok && byName[name] != nil {
			byName[name].SharedMemory = int64(s.Size)
		}
	}
	return entries
}
