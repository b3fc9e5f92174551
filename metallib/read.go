package metallib

import (
	"bytes"
	"io"
	"slices"
)

// Parse reads the library in data, which must not change afterwards.
func Parse(data []byte) (*Library, error) { return Read(bytes.NewReader(data), int64(len(data))) }

// Read reads the library in the first size bytes of r. Modules and sections stay in r until they
// are asked for, and hashes are not checked: see [Library.Verify]. An error is a [*FormatError].
func Read(r io.ReaderAt, size int64) (*Library, error) {
	l := &Library{layout: fileLayout{read: true}}
	c := &cursor{source: r, end: size, what: "the header"}
	listSize := l.readHeader(c)
	l.readFunctions(c, listSize)
	l.readExtension(c)
	if c.err != nil {
		return nil, c.err
	}
	var parts []*span
	for i := range l.layout.regions {
		parts = append(parts, &l.layout.regions[i])
	}
	for _, s := range l.Sections {
		parts = append(parts, &s.Data.span)
	}
	var err error
	l.layout.gaps, err = gapsIn(c.blob(c.end-c.at), parts)
	if err != nil {
		return nil, err
	}
	for i, place := range l.layout.regions {
		if err := l.readRegion(i, &Blob{r, place, true}); err != nil {
			return nil, err
		}
	}
	l.Style = l.styleRead()
	return l, nil
}

const macOSFlag = 0x8000

// readHeader also ends the cursor where the header says that the file ends.
func (l *Library) readHeader(c *cursor) (listSize int64) {
	if string(c.bytes(min(4, c.end))) != Magic {
		c.fail(0, "not a Metal library: it does not begin with %s", Magic)
	}
	major := c.u16()
	l.Version, l.MacOS = Version{major &^ macOSFlag, c.u16(), c.u16()}, major&macOSFlag != 0
	l.Type, l.Platform = FileType(c.u8()), Platform(c.u8())
	l.Deployment = Version{c.u16(), uint16(c.u8()), uint16(c.u8())}
	file := span{size: c.i64()}
	if !file.within(span{size: c.end}) {
		c.fail(16, "the library is cut short: its header states %d bytes, and there are %d", uint64(file.size), c.end)
	}
	if offset := c.i64(); offset != headerSize {
		c.fail(24, "the function list is said to be at %d, not at %d", uint64(offset), headerSize)
	}
	listSize = c.i64()
	for i, name := range regionNames {
		at := c.at
		place := span{offset: c.i64(), size: c.i64()}
		if !place.within(file) {
			c.fail(at, "%s (%d bytes at %d) lies outside the library", name, uint64(place.size), uint64(place.offset))
		}
		l.layout.regions[i] = place
	}
	l.layout.padding = &Blob{c.source, span{offset: file.size, size: c.end - file.size}, true}
	c.end = file.size
	return listSize
}

func (l *Library) readFunctions(c *cursor, statedSize int64) {
	c.what = "the function list"
	count := c.u32()
	start := c.at
	var order []string
	for ; count > 0 && c.err == nil; count-- {
		f := readFunction(c)
		if !slices.Equal(f.layout.order, order) {
			order = f.layout.order
		}
		f.layout.order = order // one copy serves thousands of functions
		l.Functions = append(l.Functions, f)
	}
	l.layout.listBias = statedSize - (c.at - start)
}

// fieldTags are the tags that the writer makes from a Function's fields, with their lengths.
var fieldTags = map[string]int{"NAME": -1, "TYPE": 1, "HASH": 32, "OFFT": 24, "VERS": 8, "MDSZ": 8}

func readFunction(c *cursor) *Function {
	stored := &functionLayout{offset: c.at}
	f := &Function{layout: stored}
	var tags []Tag
	tags, stored.bias = c.group()
	stored.order = tagNames(tags)
	for i, t := range tags {
		length, isField := fieldTags[t.Name]
		switch {
		case !isField:
			f.Tags = append(f.Tags, t)
		case slices.Index(stored.order, t.Name) < i:
			c.fail(stored.offset, "a function has two %s tags", t.Name)
			return f
		case t.Name == "NAME" && !bytes.HasSuffix(t.Data, []byte{0}):
			c.fail(stored.offset, "a function's name does not end with a NUL")
		case length >= 0 && len(t.Data) != length:
			c.fail(stored.offset, "a function's %s tag has %d bytes, not %d", t.Name, len(t.Data), length)
		default:
			f.setField(t)
		}
	}
	if !stored.has("NAME") {
		c.fail(stored.offset, "a function has no name")
	}
	return f
}

func (s *functionLayout) has(tag string) bool { return slices.Contains(s.order, tag) }

func (f *Function) setField(t Tag) {
	switch t.Name {
	case "NAME":
		f.Name = string(t.Data[:len(t.Data)-1])
	case "TYPE":
		f.Type = FunctionType(t.Data[0])
	case "HASH":
		f.layout.hash = t.Data
	case "OFFT":
		for i := range f.layout.offsets {
			f.layout.offsets[i] = int64(le.Uint64(t.Data[8*i:]))
		}
	case "VERS":
		f.AIR = Version{Major: le.Uint16(t.Data), Minor: le.Uint16(t.Data[2:])}
		f.Language = Version{Major: le.Uint16(t.Data[4:]), Minor: le.Uint16(t.Data[6:])}
	case "MDSZ":
		f.layout.moduleSize = int64(le.Uint64(t.Data))
	}
}

var (
	firstWithExtension = Version{1, 2, 3}
	knownSections      = []string{"HSRC", "HSRD", "HDYN", "ILST", "VLST", "RLST", "SLST"}
)

// readExtension reads the tags that fill the gap between the function list and the public metadata.
func (l *Library) readExtension(c *cursor) {
	if c.err != nil {
		return
	}
	gap := *c
	gap.what, gap.end = "the header extension", l.layout.regions[publicRegion].offset
	tags := gap.tags()
	if gap.err != nil {
		if gap.end > c.at && l.Version.Compare(firstWithExtension) >= 0 {
			c.err = gap.err
		}
		return
	}
	l.layout.extension, l.layout.extensionOrder = true, tagNames(tags)
	// A tag of unknown name that points past the modules is taken for a section, so that it moves with them.
	tail := span{offset: l.layout.regions[moduleRegion].end()}
	tail.size = c.end - tail.offset
	plain := map[string]bool{}
	for _, t := range tags {
		place := span{size: -1}
		if len(t.Data) == 16 {
			place = span{offset: int64(le.Uint64(t.Data)), size: int64(le.Uint64(t.Data[8:]))}
		}
		known := slices.Contains(knownSections, t.Name)
		switch {
		case known && !place.within(span{size: c.end}):
			c.fail(c.at, "the header extension's %s tag does not point into the library", t.Name)
		case t.Name == "UUID" && len(t.Data) == 16 && l.UUID == nil && !plain[t.Name]:
			l.UUID = (*[16]byte)(t.Data)
		case known || place.within(tail) && !plain[t.Name]:
			l.Sections = append(l.Sections, &Section{t.Name, &Blob{c.source, place, true}})
		default:
			l.Tags, plain[t.Name] = append(l.Tags, t), true
		}
	}
	c.at = gap.at
}

func (l *Library) styleRead() Style {
	if len(l.Functions) > 0 {
		if g := l.Functions[0].layout.groups[publicRegion]; g != nil && g.bias == exclusiveBias {
			return ExclusiveSizes
		}
	}
	return InclusiveSizes
}
