package objfile

import (
	"debug/macho"
	"encoding/binary"
	"fmt"
)

const (
	magicFat64    = 0xCAFEBABF
	magicFatMetal = 0xCBFEBABE
	maxSlices     = 4096
)

type fatEntry64 struct {
	CPU             macho.Cpu
	Subtype         uint32
	Offset, Size    uint64
	Align, Reserved uint32
}

func isUniversal(head []byte) bool {
	if len(head) < 4 {
		return false
	}
	switch binary.BigEndian.Uint32(head) {
	case magicFat64, magicFatMetal:
		return true
	case macho.MagicFat:
		// A Java class has the same magic, then its version, 45 or more, where the count would be.
		// What follows in a class is never the number of a processor.
		const firstJavaVersion = 45
		if len(head) < 8 || binary.BigEndian.Uint32(head[4:]) < firstJavaVersion {
			return true
		}
		return len(head) >= 12 && machoNames[macho.Cpu(binary.BigEndian.Uint32(head[8:]))] != ""
	}
	return false
}

func (p *opener) readUniversal(whole *Object, depth int) ([]*Object, error) {
	if p.budget <= 0 {
		return nil, errorAt(p.source, whole.Offset, errOverlap)
	}
	r := whole.reader()
	r.order = binary.BigEndian
	entries := readFatTable(r)
	if r.err != nil {
		return nil, r.err
	}
	p.budget -= int64(r.extent)
	slices := make([]*Object, len(entries))
	for i, e := range entries {
		start := min(e.Offset, r.size)
		o := p.newObject(whole.Offset+int64(start), int64(min(e.Size, r.size-start)))
		o.CPU = machoCPU(e.CPU, e.Subtype)
		if start < e.Offset || uint64(o.Size) < e.Size {
			o.Err = errorAt(p.source, o.Offset, fmt.Errorf("the slice, of %d bytes at %d, runs past the end, at %d", e.Size, e.Offset, whole.Offset+whole.Size))
		} else {
			o.Format = o.detect()
			p.readWhole(o, depth)
			o.CPU = machoCPU(e.CPU, e.Subtype) // loaders choose by the table, not by the slice's own header
		}
		slices[i] = o
	}
	return slices, nil
}

func readFatTable(r *reader) []fatEntry64 {
	const what = "the table of slices"
	header := record[struct{ Magic, Count uint32 }](r, what, 0)
	if header.Count > maxSlices {
		r.fail(4, "there are %d slices, and the limit is %d", header.Count, maxSlices)
	}
	var entries []fatEntry64
	for i := uint64(0); i < uint64(header.Count) && r.err == nil; i++ {
		if header.Magic == magicFat64 {
			entries = append(entries, record[fatEntry64](r, what, 8+i*sizeOf[fatEntry64]()))
			continue
		}
		e := record[macho.FatArchHeader](r, what, 8+i*sizeOf[macho.FatArchHeader]())
		entries = append(entries, fatEntry64{CPU: e.Cpu, Subtype: e.SubCpu, Offset: uint64(e.Offset), Size: uint64(e.Size)})
	}
	return entries
}
