package objfile

import (
	"errors"
	"fmt"
	"io"

	"github.com/gokiln/kiln/metallib"
)

// MaxDepth is how many times an object may lie in a section of another. One that lies deeper has an Err.
const MaxDepth = 8

var (
	errTooDeep = fmt.Errorf("objects are nested more than %d deep, which is the limit", MaxDepth)
	errOverlap = errors.New("slices or sections overlap so much that no more are read")
)

// An opener reads the tree of objects in one file.
type opener struct {
	source io.ReaderAt
	// budget is how many more bytes may be read as objects. Without it, sections that share
	// their contents would multiply the work at each level.
	budget int64
}

func newOpener(source io.ReaderAt, size int64) *opener {
	return &opener{source, size * 2 * (MaxDepth + 1)}
}

func (p *opener) newObject(offset, size int64) *Object {
	return &Object{Format: Unknown, Offset: offset, Size: size, source: p.source}
}

// open reads the bytes at offset as a file. Unless that is a universal binary, there is one object,
// even when there is an error.
func (p *opener) open(offset, size int64, depth int) (Format, []*Object, error) {
	o := p.newObject(offset, max(size, 0))
	if isUniversal(o.head()) {
		slices, err := p.readUniversal(o, depth)
		if err == nil {
			return Universal, slices, nil
		}
		o.Err = err
	} else {
		p.read(o, depth)
	}
	return o.Format, []*Object{o}, o.Err
}

// head returns the object's first bytes, which are enough to tell its format.
func (o *Object) head() []byte {
	head := make([]byte, 32)
	n, _ := o.Open().ReadAt(head, 0) // too few bytes match no format
	return head[:n]
}

func formatOf(head []byte) Format {
	switch magic := string(head[:min(4, len(head))]); {
	case magic == "\x7fELF":
		return ELF
	case magic == metallib.Magic:
		return MetalLibrary
	case isMachO(head):
		return MachO
	case len(magic) == 4 && magic[:2] == "MZ":
		return PE
	case isCOFF(head):
		return COFF
	}
	return Unknown
}

// read fills in o, and the objects inside it.
func (p *opener) read(o *Object, depth int) {
	var refusal error
	switch o.Format = formatOf(o.head()); {
	case o.Format == Unknown:
		refusal = ErrUnknownFormat
	case depth > MaxDepth:
		refusal = errTooDeep
	case p.budget <= 0:
		refusal = errOverlap
	}
	if refusal != nil {
		o.Err = &FormatError{o.Offset, refusal}
		return
	}
	r := o.reader()
	switch o.Format {
	case ELF:
		readELF(o, r)
	case PE, COFF:
		readCOFF(o, r)
	case MachO:
		readMachO(o, r)
	case MetalLibrary:
		readLibrary(o, r)
	}
	o.extent = int64(r.extent)
	p.budget -= o.extent
	if r.err != nil {
		o.Err, o.Segments, o.Sections, o.symbols = r.err, nil, nil, nil
		return
	}
	p.openSections(o, depth+1)
}

func readLibrary(o *Object, r *reader) {
	if o.CPU.Name == "" {
		o.CPU = machoCPU(cpuAIR, 0)
	}
	const sizeField = 16
	r.extent = min(max(r.extent, record[uint64](r, "the library's header", sizeField)), r.size)
	library, err := metallib.Read(o.Open(), o.Size)
	if e, ok := errors.AsType[*metallib.FormatError](err); ok {
		r.fail(uint64(e.Offset), "%s", e.Reason)
		return
	}
	o.Library, o.Type = library, library.Type.String()
}

func (p *opener) openSections(o *Object, depth int) {
	var named map[*Section][]namedRange
	if o.isGPUCode() {
		named = functionRanges(o)
	}
	for _, s := range o.Sections {
		for _, function := range named[s] {
			s.Objects = append(s.Objects, p.openFunction(s, function, depth)...)
		}
		if s.Objects == nil {
			s.Objects = p.scan(s, depth, o.isGPUCode())
		}
	}
}

// scan returns the objects that follow each other from the start of a section. Data may begin like
// an object by chance, so what cannot be read is reported only if the section is expected to hold objects.
func (p *opener) scan(s *Section, depth int, expected bool) []*Object {
	var found []*Object
	end := s.Offset + s.fileSize()
	for at := s.Offset; p.startsObject(at, end); at = p.skipPadding(at, end) {
		format, objects, err := p.open(at, end-at, depth)
		if err != nil && !expected && !errors.Is(err, errTooDeep) && !errors.Is(err, errOverlap) {
			break
		}
		found = append(found, objects...)
		if err != nil || format != MachO && format != MetalLibrary {
			break // only those two say where they end
		}
		objects[0].Size = objects[0].extent
		at += objects[0].Size
	}
	return found
}

// startsObject leaves out COFF, which has no magic number.
func (p *opener) startsObject(at, end int64) bool {
	head := p.newObject(at, end-at).head()
	format := formatOf(head)
	return isUniversal(head) || format != Unknown && format != COFF
}

func (p *opener) skipPadding(at, end int64) int64 {
	const maxPadding = 16 << 10
	r := p.newObject(at, min(end-at, maxPadding)).reader()
	var skipped uint64
	for skipped < r.size && r.from(skipped)[0] == 0 {
		skipped++
	}
	p.budget -= int64(skipped)
	return at + int64(skipped)
}
