package objfile

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/gokiln/kiln/metallib"
)

// MaxDepth is how many times an object may lie in a section or a member of another. One that lies deeper has an Err.
const MaxDepth = 8

var (
	errTooDeep = fmt.Errorf("objects are nested more than %d deep, which is the limit", MaxDepth)
	errOverlap = errors.New("slices, sections or members overlap so much that no more are read")
)

// An opener reads the tree of objects in one file or member, as far as the next members.
type opener struct {
	source io.ReaderAt
	// budget is how many more bytes may be read as objects. Without it, sections that share
	// their contents would multiply the work at each level.
	budget int64
	// unclaimed is how many more bytes members may have. Each gets a new opener, so they may not overlap at all.
	unclaimed int64
	// unpackBudget is how many more bytes members may unpack to.
	unpackBudget int64
}

func newOpener(source io.ReaderAt, size int64) *opener {
	return &opener{source: source, budget: size * 2 * (MaxDepth + 1), unclaimed: size, unpackBudget: mostUnpacked(size)}
}

func (p *opener) newObject(offset, size int64) *Object {
	return &Object{Format: Unknown, Offset: offset, Size: size, source: p.source}
}

// open reads the bytes at offset as a file. Unless that is a universal binary, there is one object,
// even when there is an error. If whole is set, nothing but padding may follow a container.
func (p *opener) open(offset, size int64, depth int, whole bool) (Format, []*Object, error) {
	o := p.newObject(offset, max(size, 0))
	o.Format = o.detect()
	switch {
	case o.Format == Universal:
		slices, err := p.readUniversal(o, depth)
		if err == nil {
			return Universal, slices, nil
		}
		o.Format, o.Err = Unknown, err
	case whole:
		p.readWhole(o, depth)
	default:
		p.read(o, depth)
	}
	return o.Format, []*Object{o}, o.Err
}

// readWhole is read for an object that must fill its bytes, so that no member after a damaged header is missed in silence.
func (p *opener) readWhole(o *Object, depth int) {
	p.read(o, depth)
	if !o.Format.HasMembers() || o.Err != nil {
		return
	}
	r := o.reader()
	if end := r.skipZeros(uint64(o.extent)); end < r.size {
		r.fail(end, "the %s is followed by %d bytes that are no part of one", o.Format, r.size-end)
		o.Members = append(o.Members, &Member{Format: Unknown, Err: r.err})
		o.extent = o.Size
	}
}

// read fills in o, whose format has been detected, and the objects in its sections.
func (p *opener) read(o *Object, depth int) {
	var refusal error
	switch {
	case o.Format == Unknown:
		refusal = ErrUnknownFormat
	case o.Format == Universal:
		refusal = unreadFormat("a universal binary within a slice or a member")
	case !o.Format.IsRead():
		refusal = unreadFormat(o.Format)
	case depth > MaxDepth:
		refusal = errTooDeep
	case p.budget <= 0 && o.Size > 0:
		refusal = errOverlap
	}
	if refusal != nil {
		o.Err = errorAt(o.source, o.Offset, refusal)
		return
	}
	r := o.reader()
	c := container{o, r, p, depth}
	switch o.Format {
	case ELF:
		readELF(o, r)
	case PE, COFF:
		readCOFF(o, r)
	case MachO:
		readMachO(o, r)
	case MetalLibrary:
		readLibrary(o, r)
	case PTX:
		readPTX(o)
	case Archive:
		c.readArchive()
	case FatBinary:
		c.readRun(c.readFatBinary)
	case OffloadBundle:
		c.readBundles()
	case OffloadBinary:
		c.readRun(c.readOffloadBinary)
	}
	c.keepSoundMembers()
	o.extent = int64(r.extent)
	p.budget -= o.extent
	if r.err != nil {
		o.Err, o.Segments, o.Sections, o.symbols, o.entryPoints = r.err, nil, nil, nil, nil
		return
	}
	p.openSections(o, r, depth+1)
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

// Sections that a compiler fills with containers, or with bitcode. PE cuts a name to eight bytes.
var (
	containerSections = []string{".nv_fatbin", ".nv_fatb", "__nv_fatbin", "__nv_relfatbin", "__nv_rel", ".hip_fatbin", ".hip_fat", ".llvm.offloading", ".llvm.of"}
	bitcodeSections   = []string{".llvmbc", ".llvm.lto", "__bitcode"}
)

func (p *opener) openSections(o *Object, r *reader, depth int) {
	if o.CPU.Name == cudaCPU {
		return // a library has millions of such sections, and none holds an object
	}
	var named map[*Section][]namedRange
	if o.isGPUCode() {
		named = functionRanges(o)
	}
	for _, s := range o.Sections {
		for _, function := range named[s] {
			s.Objects = append(s.Objects, p.openFunction(s, function, depth)...)
		}
		id, isBundled := strings.CutPrefix(s.Name, bundleMagic)
		switch {
		case s.Objects != nil || s.fileSize() == 0:
		case isBundled:
			s.Objects = []*Object{p.bundleOfSection(s, id, depth)}
		case slices.Contains(containerSections, s.Name):
			s.Objects = p.openContainers(s, depth)
		case slices.Contains(bitcodeSections, s.Name) && p.newObject(s.Offset, s.fileSize()).detect() == Bitcode:
			_, s.Objects, _ = p.open(s.Offset, s.fileSize(), depth, true)
		case isScannedFor(formatOf(r.peek(o.contents(s).offset, headSize))): // by the page, since most sections are small
			s.Objects = p.scan(s, depth, o.isGPUCode())
		}
	}
}

// openContainers reads a section that must hold containers, so that anything else in it is damage.
func (p *opener) openContainers(s *Section, depth int) []*Object {
	end := s.Offset + s.fileSize()
	start := p.skipPadding(s.Offset, end)
	if start == end {
		return nil
	}
	_, objects, _ := p.open(start, end-start, depth, true) // each object holds its own error
	return objects
}

// scan returns the objects that follow each other from the start of a section. Data may begin like
// an object by chance, so what cannot be read is reported only if the section is expected to hold objects.
func (p *opener) scan(s *Section, depth int, expected bool) []*Object {
	var found []*Object
	end := s.Offset + s.fileSize()
	for at := s.Offset; p.startsObject(at, end); at = p.skipPadding(at, end) {
		format, objects, err := p.open(at, end-at, depth, false)
		if err != nil && !expected && !errors.Is(err, errTooDeep) && !errors.Is(err, errOverlap) {
			break
		}
		if err == nil && format.HasMembers() && p.skipPadding(at+objects[0].extent, end) < end {
			break // it is one of a program's many data, and to list only the first of those would mislead
		}
		found = append(found, objects...)
		if err != nil || format != MachO && format != MetalLibrary {
			break // only those two are followed by others
		}
		objects[0].Size = objects[0].extent
		at += objects[0].Size
	}
	return found
}

func (p *opener) startsObject(at, end int64) bool {
	return isScannedFor(formatOf(p.newObject(at, end-at).head(headSize)))
}

// isScannedFor leaves out COFF, which has no magic number, and the formats that do not say where they end.
func isScannedFor(format Format) bool {
	return slices.Contains([]Format{ELF, PE, MachO, MetalLibrary, Universal, FatBinary, OffloadBundle, OffloadBinary}, format)
}

func (p *opener) skipPadding(at, end int64) int64 {
	skipped := int64(p.newObject(at, end-at).reader().skipZeros(0))
	p.budget -= skipped
	return at + skipped
}
