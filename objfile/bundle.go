package objfile

import (
	"bufio"
	"bytes"
	"io"
	"strings"
)

// clang's ClangOffloadBundler.rst describes the four forms of a bundle: binary, compressed, text, and sections of an object.

const (
	bundleMagic           = "__CLANG_OFFLOAD_BUNDLE__"
	compressedBundleMagic = "CCOB"
	textBundleStart       = " " + bundleMagic + "__START__ "
	textBundleEnd         = " " + bundleMagic + "__END__ "
)

func (c container) readBundles() {
	if comment := textBundleComment(c.peek(0, headSize)); comment != "" {
		c.readTextBundle(comment)
		return
	}
	c.readRun(func(at uint64) uint64 {
		if string(c.peek(at, len(compressedBundleMagic))) == compressedBundleMagic {
			return c.readCompressedBundle(at)
		}
		return c.readBinaryBundle(at)
	})
}

// addTarget lists an entry whose ID is like "hipv4-amdgcn-amd-amdhsa--gfx942:xnack+".
func (c container) addTarget(id string, offset, size uint64) {
	_, target, _ := strings.Cut(id, "-")
	c.add(&Member{Name: id, CPU: TargetCPU(target), InFile: true}, offset, size)
}

func (c container) readBinaryBundle(start uint64) (end uint64) {
	const what = "a bundle's table"
	type entry struct{ Offset, Size, IDSize uint64 }
	at := start + uint64(len(bundleMagic))
	count := record[uint64](c.reader, what, at)
	at += 8
	c.holds(what, at, count, sizeOf[entry]())
	for ; count > 0 && c.err == nil; count-- {
		e := record[entry](c.reader, what, at)
		if e.IDSize == 0 || e.Offset > c.size {
			c.fail(at, "an entry of a bundle has no ID, or starts past the end")
		}
		at += sizeOf[entry]()
		if c.holds("the ID of a bundle's entry", at, e.IDSize, 1) {
			c.addTarget(c.name(table{at, e.IDSize}, 0), start+e.Offset, e.Size)
		}
		at += e.IDSize
		end = max(end, start+e.Offset+e.Size)
	}
	return max(end, at)
}

// readCompressedBundle lists one member, which is the bundle once it is unpacked.
func (c container) readCompressedBundle(start uint64) (end uint64) {
	const what, hashSize = "a compressed bundle", 8
	header := record[struct {
		Magic           uint32
		Version, Method uint16
	}](c.reader, what, start)
	var total, unpackedSize, headerSize uint64
	switch header.Version {
	case 1: // which does not say where it ends
		total, unpackedSize, headerSize = c.size-start, uint64(record[uint32](c.reader, what, start+8)), 12+hashSize
	case 2:
		sizes := record[[2]uint32](c.reader, what, start+8)
		total, unpackedSize, headerSize = uint64(sizes[0]), uint64(sizes[1]), 16+hashSize
	case 3:
		sizes := record[[2]uint64](c.reader, what, start+8)
		total, unpackedSize, headerSize = sizes[0], sizes[1], 24+hashSize
	default:
		c.fail(start, "a compressed bundle has version %d, and 1 to 3 are known", header.Version)
	}
	methods := []Compression{Zlib, Zstandard}
	if int(header.Method) >= len(methods) {
		c.fail(start, "a bundle is compressed by the unknown method %d", header.Method)
	}
	if total < headerSize {
		c.fail(start, "a compressed bundle has %d bytes, which is less than its header", total)
	}
	if c.holds(what, start, total, 1) {
		m := &Member{Format: OffloadBundle, InFile: true, Compression: methods[header.Method], UnpackedSize: int64(unpackedSize)}
		c.add(m, start+headerSize, total-headerSize)
	}
	return start + total
}

// textBundleComment returns what begins a comment in the text that head bundles, or "" if it is no such bundle.
func textBundleComment(head []byte) string {
	for _, comment := range []string{"\n//", "\n#", "\n;"} {
		if rest, ok := bytes.CutPrefix(head, []byte(comment)); ok && bytes.HasPrefix(rest, []byte(textBundleStart)) {
			return comment[1:]
		}
	}
	return ""
}

// readTextBundle reads entries that each lie between two comments. The line end before a comment belongs to it.
func (c container) readTextBundle(comment string) {
	if c.size > MaxUnpackedSize {
		c.fail(0, "a bundle of text is larger than the limit of 1 GiB")
	}
	lines := bufio.NewReader(c.Open())
	opening, closing := []byte(comment+textBundleStart), []byte(comment+textBundleEnd)
	var id string
	var at, start uint64
	for atLineStart := true; c.err == nil; {
		line, err := lines.ReadSlice('\n')
		if rest, ok := bytes.CutPrefix(line, opening); ok && atLineStart && start == 0 {
			id, start = string(bytes.TrimSpace(rest)), at+uint64(len(line))
		} else if bytes.HasPrefix(line, closing) && atLineStart && start != 0 {
			c.addTarget(id, start, max(at-1, start)-start)
			start = 0
		}
		at += uint64(len(line))
		atLineStart = err == nil
		if err == io.EOF {
			break
		}
		if err != nil && err != bufio.ErrBufferFull {
			c.fail(at, "%w", err)
		}
	}
	if start != 0 {
		c.fail(start, "the entry %q of a bundle has no end", id)
	}
	c.reach(0, c.size)
}

// bundleOfSection describes a section that is one entry of a bundle, and has the ID in its name.
func (p *opener) bundleOfSection(s *Section, id string, depth int) *Object {
	o := p.newObject(s.Offset, s.fileSize())
	o.Format = OffloadBundle
	c := container{o, o.reader(), p, depth}
	size := c.size
	if size == 1 && c.peek(0, 1)[0] == 0 {
		size = 0 // a placeholder for the host's entry, which is the object around it
	}
	c.addTarget(id, 0, size)
	o.Err = c.err
	return o
}
