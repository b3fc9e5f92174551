package objfile

import (
	"debug/macho"
	"encoding/binary"
)

const machoDebugCompanion macho.Type = 10

var machoTypes = map[macho.Type]string{
	macho.TypeObj: "relocatable", macho.TypeExec: "executable", 4: "core dump", 5: "preloaded executable",
	macho.TypeDylib: "shared library", 7: "dynamic linker", macho.TypeBundle: "bundle", 9: "library stub",
	machoDebugCompanion: "debug companion", 11: "kernel extension", 12: "file set",
	13: "GPU executable", 14: "GPU library",
}

func isMachO(head []byte) bool {
	return len(head) >= 4 && (isMachOMagic(binary.LittleEndian.Uint32(head)) || isMachOMagic(binary.BigEndian.Uint32(head)))
}

func isMachOMagic(magic uint32) bool { return magic == macho.Magic32 || magic == macho.Magic64 }

func readMachO(o *Object, r *reader) {
	const what = "the Mach-O header"
	if !isMachOMagic(record[uint32](r, what, 0)) {
		o.BigEndian, r.order = true, binary.BigEndian
	}
	header := record[macho.FileHeader](r, what, 0)
	if r.err != nil {
		return
	}
	o.CPU, o.Type, o.Bits = machoCPU(header.Cpu, header.SubCpu), typeName(machoTypes, header.Type), 32
	at := sizeOf[macho.FileHeader]()
	if header.Magic == macho.Magic64 {
		o.Bits, at = 64, at+4
	}
	end := at + uint64(header.Cmdsz)
	r.holds("the list of load commands", at, uint64(header.Cmdsz), 1)
	for n := header.Ncmd; n > 0 && r.err == nil; n-- {
		command := record[struct {
			Kind macho.LoadCmd
			Size uint32
		}](r, "a load command", at)
		if command.Size < 8 || uint64(command.Size) > end-at {
			r.fail(at, "a load command has %d bytes, where 8 to %d fit", command.Size, end-at)
		}
		switch command.Kind {
		case macho.LoadCmdSegment, macho.LoadCmdSegment64:
			readMachOSegment(o, r, at, command.Kind == macho.LoadCmdSegment64, header.Type == machoDebugCompanion)
		case macho.LoadCmdSymtab:
			readMachOSymtab(o, r, at)
		default:
			noteMachOData(r, command.Kind, at)
		}
		at += uint64(command.Size)
	}
}

// noteMachOData counts data that belongs to no segment as part of the object.
func noteMachOData(r *reader, kind macho.LoadCmd, at uint64) {
	const dataInCode, optimizationHints, note = 0x29, 0x2e, 0x31
	switch kind {
	case dataInCode, optimizationHints:
		data := record[[2]uint32](r, "a load command", at+8)
		r.reach(uint64(data[0]), uint64(data[1]))
	case note:
		data := record[[2]uint64](r, "a note", at+24)
		r.reach(data[0], data[1])
	}
}

func readMachOSegment(o *Object, r *reader, at uint64, wide, debugOnly bool) {
	var s macho.Segment64
	headerSize, sectionSize := sizeOf[macho.Segment64](), sizeOf[macho.Section64]()
	if wide {
		s = record[macho.Segment64](r, "a segment", at)
	} else {
		n := record[macho.Segment32](r, "a segment", at)
		s = macho.Segment64{Len: n.Len, Name: n.Name, Nsect: n.Nsect,
			Addr: uint64(n.Addr), Memsz: uint64(n.Memsz), Offset: uint64(n.Offset), Filesz: uint64(n.Filesz)}
		headerSize, sectionSize = sizeOf[macho.Segment32](), sizeOf[macho.Section32]()
	}
	if headerSize+uint64(s.Nsect)*sectionSize > uint64(s.Len) {
		r.fail(at, "segment %q has %d sections, which do not fit its command of %d bytes", fixedName(s.Name[:]), s.Nsect, s.Len)
	}
	o.Segments = append(o.Segments, Segment{fixedName(s.Name[:]), s.Addr, s.Memsz, o.Offset + int64(s.Offset), s.Filesz})
	r.reach(s.Offset, s.Filesz)
	for i := uint64(0); i < uint64(s.Nsect) && r.err == nil; i++ {
		h := readMachOSection(r, at+headerSize+i*sectionSize, wide)
		const zeroFill, largeZeroFill, threadZeroFill = 0x1, 0xc, 0x12
		kind := h.Flags & 0xff
		// A debug companion keeps the headers of the sections whose contents it drops.
		dropped := h.Offset == 0 && h.Size > 0 || debugOnly && s.Filesz == 0
		inFile := kind != zeroFill && kind != largeZeroFill && kind != threadZeroFill && !dropped
		section := &Section{Segment: fixedName(h.Seg[:]), Name: fixedName(h.Name[:]), Address: h.Addr, Size: h.Size, InFile: inFile}
		o.addSection(r, section, uint64(h.Offset))
		r.reach(uint64(h.Reloff), 8*uint64(h.Nreloc))
	}
}

func readMachOSection(r *reader, at uint64, wide bool) macho.Section64 {
	if wide {
		return record[macho.Section64](r, "a section's header", at)
	}
	n := record[macho.Section32](r, "a section's header", at)
	return macho.Section64{Name: n.Name, Seg: n.Seg, Addr: uint64(n.Addr), Size: uint64(n.Size),
		Offset: n.Offset, Reloff: n.Reloff, Nreloc: n.Nreloc, Flags: n.Flags}
}

func readMachOSymtab(o *Object, r *reader, at uint64) {
	command := record[macho.SymtabCmd](r, "a load command", at)
	entrySize := sizeOf[macho.Nlist64]()
	if o.Bits == 32 {
		entrySize = sizeOf[macho.Nlist32]()
	}
	names := table{uint64(command.Stroff), uint64(command.Strsize)}
	r.holds("the symbol table", uint64(command.Symoff), uint64(command.Nsyms), entrySize)
	r.holds("the string table", names.offset, names.size, 1)
	o.symbols = func(r *reader, yield func(Symbol) bool) {
		for i := range uint64(command.Nsyms) {
			s, listed := readMachOSymbol(o, r, uint64(command.Symoff)+i*entrySize, names)
			if r.err != nil || listed && !yield(s) {
				return
			}
		}
	}
}

func readMachOSymbol(o *Object, r *reader, at uint64, names table) (s Symbol, listed bool) {
	const stabBits, kindBits, externalBit = 0xe0, 0x0e, 0x01
	const undefined, absolute, inSection = 0x0, 0x2, 0xe
	var e macho.Nlist64
	if o.Bits == 64 {
		e = record[macho.Nlist64](r, "a symbol", at)
	} else {
		n := record[macho.Nlist32](r, "a symbol", at)
		e = macho.Nlist64{Name: n.Name, Type: n.Type, Sect: n.Sect, Value: uint64(n.Value)}
	}
	if e.Type&stabBits != 0 {
		return s, false
	}
	s = Symbol{Value: e.Value, Kind: Undefined, Global: e.Type&externalBit != 0}
	if e.Name != 0 {
		s.Name = r.name(names, uint64(e.Name))
	}
	switch kind := e.Type & kindBits; {
	case kind == inSection && e.Sect != 0:
		s.define(o, r, at, uint64(e.Sect))
	case kind == absolute || kind == inSection:
		s.Kind = Absolute
	case kind == undefined && e.Value != 0:
		s.Kind = Common
	}
	return s, true
}
