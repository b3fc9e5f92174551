package objfile

import (
	"debug/elf"
	"strings"

	"github.com/tinylib/msgp/msgp"
)

// LLVM's AMDGPUUsage.rst describes AMD's code objects.

// amdModels has each model by its number in the low byte of e_flags.
var amdModels = map[uint32]string{
	0x20: "gfx600", 0x21: "gfx601", 0x3a: "gfx602",
	0x22: "gfx700", 0x23: "gfx701", 0x24: "gfx702", 0x25: "gfx703", 0x26: "gfx704", 0x3b: "gfx705",
	0x28: "gfx801", 0x29: "gfx802", 0x2a: "gfx803", 0x3c: "gfx805", 0x2b: "gfx810",
	0x2c: "gfx900", 0x2d: "gfx902", 0x2e: "gfx904", 0x2f: "gfx906", 0x30: "gfx908", 0x31: "gfx909",
	0x3f: "gfx90a", 0x32: "gfx90c", 0x40: "gfx940", 0x4b: "gfx941", 0x4c: "gfx942", 0x4f: "gfx950",
	0x33: "gfx1010", 0x34: "gfx1011", 0x35: "gfx1012", 0x42: "gfx1013", 0x36: "gfx1030", 0x37: "gfx1031",
	0x38: "gfx1032", 0x39: "gfx1033", 0x3e: "gfx1034", 0x3d: "gfx1035", 0x45: "gfx1036",
	0x41: "gfx1100", 0x46: "gfx1101", 0x47: "gfx1102", 0x44: "gfx1103", 0x43: "gfx1150", 0x4a: "gfx1151",
	0x55: "gfx1152", 0x58: "gfx1153",
	0x48: "gfx1200", 0x4e: "gfx1201", 0x49: "gfx1250", 0x5a: "gfx1251",
	0x52: "gfx10-1-generic", 0x53: "gfx10-3-generic", 0x54: "gfx11-generic",
	0x59: "gfx12-generic", 0x5f: "gfx9-4-generic", 0x51: "gfx9-generic",
}

// amdFeatures returns the settings that the code depends on, as a target ID spells them.
func (f *elfFile) amdFeatures() string {
	const firstABIWithSettings, off, on = 2, 2, 3 // 0 and 1 stand for "unsupported" and "either"
	if f.header.Ident[elf.EI_ABIVERSION] < firstABIWithSettings {
		return ""
	}
	var features []string
	for _, feature := range []struct {
		name  string
		shift int
	}{{"sramecc", 10}, {"xnack", 8}} {
		switch f.header.Flags >> feature.shift & 3 {
		case off:
			features = append(features, feature.name+"-")
		case on:
			features = append(features, feature.name+"+")
		}
	}
	return strings.Join(features, ":")
}

// amdEntryPoints reads the notes of metadata. Code objects before version 3 have none in this form, and give only names.
func (f *elfFile) amdEntryPoints(r *reader) []EntryPoint {
	var entries []EntryPoint
	if s, err := f.Section(".note"); err == nil {
		entries = amdNotes(r, f.contents(s))
	}
	if entries != nil {
		return entries
	}
	const oldKernel = elf.STT_LOOS
	for _, e := range f.rawSymbols(r) {
		name := r.name(f.symbolNames, uint64(e.Name))
		name, isDescriptor := strings.CutSuffix(name, ".kd")
		if (isDescriptor || elf.ST_TYPE(e.Info) == oldKernel) && elf.SectionIndex(e.Shndx) != elf.SHN_UNDEF {
			entries = append(entries, EntryPoint{Name: name})
		}
	}
	return entries
}

func amdNotes(r *reader, notes table) (entries []EntryPoint) {
	const what, metadata, maxSize = "a note", 32, 256 << 20
	type header struct{ NameSize, Size, Type uint32 }
	padded := func(size uint32) uint64 { return (uint64(size) + 3) &^ 3 }
	for at, end := notes.offset, notes.offset+notes.size; at < end && r.err == nil; {
		h := record[header](r, what, at)
		owner := table{at + sizeOf[header](), uint64(h.NameSize)}
		start := owner.offset + padded(h.NameSize)
		if start+uint64(h.Size) > end || h.Size > maxSize {
			r.fail(at, "a note of %d bytes runs past the end of its section, or the limit of 256 MiB", h.Size)
			break
		}
		if h.Type == metadata && r.name(owner, 0) == "AMDGPU" {
			m := messagePack{rest: r.bytes(what, start, int(h.Size))}
			entries = append(entries, m.kernels()...)
			if m.err != nil {
				r.fail(start, "the kernels' metadata is damaged: %q", m.err)
			}
		}
		at = start + padded(h.Size)
	}
	return entries
}

// A messagePack is the unread part of a note. It keeps its first error.
type messagePack struct {
	rest []byte
	err  error
}

// next reads one value with one of msgp's functions.
func next[T any](m *messagePack, read func([]byte) (T, []byte, error)) (v T) {
	if m.err == nil {
		v, m.rest, m.err = read(m.rest)
	}
	return v
}

func (m *messagePack) skip() {
	if m.err == nil {
		m.rest, m.err = msgp.Skip(m.rest)
	}
}

// fields calls read for each key of a map. It must read or skip the value.
func (m *messagePack) fields(read func(key string)) {
	for n := next(m, msgp.ReadMapHeaderBytes); n > 0 && m.err == nil; n-- {
		read(next(m, msgp.ReadStringBytes))
	}
}

func (m *messagePack) kernels() (entries []EntryPoint) {
	m.fields(func(key string) {
		if key != "amdhsa.kernels" {
			m.skip()
			return
		}
		for n := next(m, msgp.ReadArrayHeaderBytes); n > 0 && m.err == nil; n-- {
			if entry := m.kernel(); entry.Name != "" {
				entries = append(entries, entry)
			}
		}
	})
	return entries
}

func (m *messagePack) kernel() EntryPoint {
	var name string
	var used Resources
	var dynamicStack bool
	m.fields(func(key string) {
		switch key {
		case ".name":
			name = next(m, msgp.ReadStringBytes)
		case ".vgpr_count":
			used.Registers = next(m, msgp.ReadIntBytes)
		case ".sgpr_count":
			used.ScalarRegisters = next(m, msgp.ReadIntBytes)
		case ".group_segment_fixed_size":
			used.SharedMemory = next(m, msgp.ReadInt64Bytes)
		case ".private_segment_fixed_size":
			used.Stack = next(m, msgp.ReadInt64Bytes)
		case ".uses_dynamic_stack":
			dynamicStack = next(m, msgp.ReadBoolBytes)
		default:
			m.skip()
		}
	})
	if dynamicStack {
		used.Stack = -1
	}
	return EntryPoint{name, &used}
}
