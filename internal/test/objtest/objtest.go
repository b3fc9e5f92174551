// Package objtest builds Mach-O files, universal binaries and Metal archives for tests.
package objtest

import (
	"debug/macho"
	"encoding/binary"
	"slices"
)

// Processors, and the magic numbers of universal binaries.
const (
	AppleGPU = 0x1000013
	AMDGPU   = 0x1000014
	AIR      = 0x1000017

	Fat      = 0xCAFEBABE
	Fat64    = 0xCAFEBABF
	FatMetal = 0xCBFEBABE
)

// A Section belongs to the segment __TEXT.
type Section struct {
	Name    string
	Data    []byte
	Symbols []Symbol
}

// A Symbol lies at a position in its section.
type Symbol struct {
	Name     string
	Position int
}

func put[T any](out []byte, order binary.ByteOrder, v T) []byte {
	out, err := binary.Append(out, order, v)
	if err != nil {
		panic(err)
	}
	return out
}

func name16(name string) (field [16]byte) {
	copy(field[:], name)
	return field
}

// MachO returns a 64-bit relocatable file. No section has address zero, and none has its offset for an address.
func MachO(cpu macho.Cpu, sections ...Section) []byte {
	const firstAddress = 0x4000
	le := binary.LittleEndian
	segmentSize := 72 + 80*len(sections)
	start := 32 + segmentSize + 24
	var headers, contents, symbols []byte
	names := []byte{0}
	for i, s := range sections {
		address := uint64(firstAddress + len(contents))
		headers = put(headers, le, macho.Section64{Name: name16(s.Name), Seg: name16("__TEXT"),
			Addr: address, Size: uint64(len(s.Data)), Offset: uint32(start + len(contents))})
		contents = append(contents, s.Data...)
		for _, symbol := range s.Symbols {
			symbols = put(symbols, le, macho.Nlist64{Name: uint32(len(names)), Type: 0x0f, Sect: uint8(i + 1), Value: address + uint64(symbol.Position)})
			names = append(append(names, symbol.Name...), 0)
		}
	}
	size, end := uint64(len(contents)), uint32(start+len(contents))
	out := put(nil, le, macho.FileHeader{Magic: macho.Magic64, Cpu: cpu, Type: macho.TypeObj, Ncmd: 2, Cmdsz: uint32(segmentSize + 24)})
	out = put(append(out, 0, 0, 0, 0), le, macho.Segment64{Cmd: macho.LoadCmdSegment64, Len: uint32(segmentSize),
		Addr: firstAddress, Memsz: size, Offset: uint64(start), Filesz: size, Nsect: uint32(len(sections))})
	out = put(append(out, headers...), le, macho.SymtabCmd{Cmd: macho.LoadCmdSymtab, Len: 24,
		Symoff: end, Nsyms: uint32(len(symbols) / 16), Stroff: end + uint32(len(symbols)), Strsize: uint32(len(names))})
	return slices.Concat(out, contents, symbols, names)
}

// A Slice is a part of a universal binary.
type Slice struct {
	CPU, Subtype uint32
	Data         []byte
}

// Universal returns a universal binary.
func Universal(magic uint32, parts ...Slice) []byte {
	be := binary.BigEndian
	start := 8 + 32*len(parts)
	out := put(nil, be, [2]uint32{magic, uint32(len(parts))})
	var contents []byte
	for _, s := range parts {
		out = put(out, be, [2]uint32{s.CPU, s.Subtype})
		if offset := start + len(contents); magic == Fat64 {
			out = put(out, be, [3]uint64{uint64(offset), uint64(len(s.Data))})
		} else {
			out = put(out, be, [3]uint32{uint32(offset), uint32(len(s.Data))})
		}
		contents = append(contents, s.Data...)
	}
	return slices.Concat(out, make([]byte, start-len(out)), contents)
}

// A Kernel is the native code of one function.
type Kernel struct{ Name, Prologue, Code string }

// Object returns the kernel's inner object, and where in that its code starts. The symbols are out of order.
func (k Kernel) Object() (object []byte, codeAt int) {
	text := Section{"__text", []byte(k.Prologue + k.Code), []Symbol{{"_agc.main", len(k.Prologue)}, {"ltmp0", 0}}}
	if k.Prologue != "" {
		text.Symbols = append(text.Symbols, Symbol{"_agc.main.constant_program", 0})
	}
	const headers = 32 + 72 + 2*80 + 24
	return MachO(AppleGPU, text, Section{Name: "__const", Data: []byte("not code")}), headers + len(k.Prologue)
}

// Stage returns a section such as __compute, with one object for each kernel. The symbols are out of order.
func Stage(name string, kernels ...Kernel) Section {
	s := Section{Name: name}
	for _, k := range kernels {
		object, codeAt := k.Object()
		start := len(s.Data)
		s.Symbols = slices.Insert(s.Symbols, 0,
			Symbol{"__" + k.Name + "_end", start + len(object)}, Symbol{"__" + k.Name + "_begin", start}, Symbol{"__" + k.Name + "_agc.main", start + codeAt})
		s.Data = append(append(s.Data, object...), make([]byte, -len(object)&15)...)
	}
	return s
}
