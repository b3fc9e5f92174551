package objfile

// LLVM's Object/OffloadBinary.h has this layout. Each binary holds one image, and offsets count from its start.

const offloadBinaryMagic = "\x10\xff\x10\xad"

type offloadHeader struct {
	Magic, Version           uint32
	Size, EntryAt, EntrySize uint64
}

type offloadEntry struct {
	ImageKind, Language uint16
	Flags               uint32
	StringsAt, Strings  uint64 // pairs of offsets, to a key and its value
	ImageAt, ImageSize  uint64
}

func (c container) readOffloadBinary(start uint64) (end uint64) {
	const what = "an offload binary"
	header := record[offloadHeader](c.reader, what, start)
	if header.Version != 1 {
		c.fail(start, "an offload binary has version %d, and only 1 is known", header.Version)
	}
	within := func(offset, count, itemSize uint64) bool {
		if offset > header.Size || count > (header.Size-offset)/itemSize {
			c.fail(start, "an offload binary of %d bytes refers to more, at %d", header.Size, offset)
		}
		return c.err == nil
	}
	if !c.holds(what, start, header.Size, 1) || !within(header.EntryAt, 1, sizeOf[offloadEntry]()) {
		return start
	}
	e := record[offloadEntry](c.reader, what, start+header.EntryAt)
	if !within(e.StringsAt, e.Strings, sizeOf[[2]uint64]()) || !within(e.ImageAt, e.ImageSize, 1) {
		return start
	}
	whole := table{start, header.Size}
	var triple, arch string
	for i := uint64(0); i < e.Strings && c.err == nil; i++ {
		pair := record[[2]uint64](c.reader, what, start+e.StringsAt+i*sizeOf[[2]uint64]())
		switch c.name(whole, pair[0]) {
		case "triple":
			triple = c.name(whole, pair[1])
		case "arch":
			arch = c.name(whole, pair[1])
		}
	}
	target := triple
	if arch != "" {
		target += "-" + arch
	}
	c.add(&Member{Name: target, CPU: TargetCPU(target), InFile: true}, start+e.ImageAt, e.ImageSize)
	return start + header.Size
}
