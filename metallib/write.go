package metallib

import (
	"bytes"
	"fmt"
	"io"
	"math"
	"slices"
)

// Bytes returns the library as a file.
func (l *Library) Bytes() ([]byte, error) {
	var out bytes.Buffer
	if _, err := l.WriteTo(&out); err != nil {
		return nil, err
	}
	return out.Bytes(), nil
}

// WriteTo writes the library as a file. It must not be the file that the library is being read from.
func (l *Library) WriteTo(w io.Writer) (written int64, err error) {
	content, err := l.layOut()
	if err != nil {
		return 0, err
	}
	for _, b := range content {
		if err := b.writeTo(w); err != nil {
			return written, err
		}
		written += b.size
	}
	return written, nil
}

func (l *Library) layOut() ([]*Blob, error) {
	if l.Version.Major&macOSFlag != 0 || l.Deployment.Minor > math.MaxUint8 || l.Deployment.Patch > math.MaxUint8 {
		return nil, fmt.Errorf("container version %v or deployment target %v does not fit the header", l.Version, l.Deployment)
	}
	parts := make([]*piece, regionCount)
	offsets := make([][regionCount]int64, len(l.Functions))
	for region := range parts {
		var err error
		parts[region], err = l.layOutRegion(region, offsets)
		if err != nil {
			return nil, err
		}
	}
	for _, s := range l.Sections {
		if s.Data == nil {
			return nil, fmt.Errorf("section %q has no data", s.Name)
		}
		p := blobPiece(s.Data)
		// These hold FlatBuffers, which are aligned within the file.
		p.aligned = s.Data.inFile && (s.Name == "RLST" || s.Name == "SLST")
		parts = append(parts, p)
	}
	list, err := l.encodeFunctions(offsets)
	if err != nil {
		return nil, err
	}
	// The extension's size does not depend on the offsets in it, so a first encoding measures it.
	extension, err := l.encodeExtension(parts[regionCount:])
	if err != nil {
		return nil, err
	}
	headSize := int64(headerSize + len(list) + len(extension))
	body := arrange(headSize, parts, l.layout.gaps)
	extension, _ = l.encodeExtension(parts[regionCount:])
	header := l.encodeHeader(headSize+totalSize(body), int64(len(list)), parts[:regionCount])
	if l.layout.read {
		body = append(body, l.layout.padding)
	}
	return slices.Insert(body, 0, NewBlob(slices.Concat(header, list, extension))), nil
}

// layOutRegion makes a region from the functions' pieces, and notes where each went.
func (l *Library) layOutRegion(region int, offsets [][regionCount]int64) (*piece, error) {
	var pieces []*piece
	used := make([]*piece, len(l.Functions))
	made := map[pieceKey]*piece{}
	for i, f := range l.Functions {
		p, key, err := f.piece(region, l.Style)
		if err != nil {
			return nil, fmt.Errorf("function %q: %w", f.Name, err)
		}
		if p != nil && made[key] == nil {
			made[key], pieces = p, append(pieces, p)
		}
		used[i] = made[key]
	}
	whole := &piece{origin: nowhere, content: arrange(0, pieces, l.layout.regionGaps[region])}
	if l.layout.read {
		whole.origin = l.layout.regions[region]
	}
	for i, f := range l.Functions {
		switch {
		case used[i] != nil:
			offsets[i][region] = used[i].offset
		case region != moduleRegion && len(pieces) > 0 && f.layout.has("OFFT"):
			return nil, fmt.Errorf("function %q was read without %s, so the other functions cannot have any", f.Name, regionNames[region])
		case f.layout != nil:
			offsets[i][region] = f.layout.offsets[region]
		}
	}
	return whole, nil
}

// Functions whose pieces have equal keys share one piece.
type pieceKey struct {
	blob   *Blob
	stored *storedGroup
}

// piece returns what f puts in a region, or nil.
func (f *Function) piece(region int, style Style) (*piece, pieceKey, error) {
	if region == moduleRegion {
		if f.Module == nil {
			return nil, pieceKey{}, nil
		}
		return blobPiece(f.Module), pieceKey{blob: f.Module}, nil
	}
	tags := *f.metadata(region)
	stored := &storedGroup{span: nowhere}
	if style == ExclusiveSizes {
		stored.bias = exclusiveBias
	}
	if f.layout != nil {
		if g := f.layout.groups[region]; g != nil {
			stored = g
		} else if len(tags) == 0 {
			return nil, pieceKey{}, nil
		}
	}
	data, err := encodeGroup(tags, stored.bias)
	key := pieceKey{blob: NewBlob(data)}
	p := &piece{origin: stored.span, content: []*Blob{key.blob}}
	if slices.EqualFunc(tags, stored.tags, func(a, b Tag) bool { return a.Name == b.Name && bytes.Equal(a.Data, b.Data) }) {
		key = pieceKey{stored: stored}
	}
	return p, key, err
}

func (l *Library) encodeHeader(fileSize, listSize int64, regions []*piece) []byte {
	major := l.Version.Major
	if l.MacOS {
		major |= macOSFlag
	}
	out := append([]byte(Magic), uint16s(major, l.Version.Minor, l.Version.Patch)...)
	out = le.AppendUint16(append(out, byte(l.Type), byte(l.Platform)), l.Deployment.Major)
	out = append(out, byte(l.Deployment.Minor), byte(l.Deployment.Patch))
	// The list's stated size leaves out its count.
	out = append(out, int64s(fileSize, headerSize, listSize-4+l.layout.listBias)...)
	for _, p := range regions {
		out = append(out, int64s(p.offset, totalSize(p.content))...)
	}
	return out
}

func (l *Library) encodeFunctions(offsets [][regionCount]int64) ([]byte, error) {
	out := le.AppendUint32(nil, uint32(len(l.Functions)))
	hashes := hashCache{}
	for i, f := range l.Functions {
		entry, err := f.encode(l.Style, offsets[i], hashes)
		if err != nil {
			return nil, fmt.Errorf("function %q: %w", f.Name, err)
		}
		out = append(out, entry...)
	}
	return out, nil
}

var styleOrders = map[Style][]string{
	InclusiveSizes: {"NAME", "TYPE", "HASH", "OFFT", "VERS", "MDSZ"},
	ExclusiveSizes: {"NAME", "TYPE", "HASH", "MDSZ", "OFFT", "VERS"},
}

func (f *Function) encode(style Style, offsets [regionCount]int64, hashes hashCache) ([]byte, error) {
	stored := f.layout
	if stored == nil {
		stored = &functionLayout{order: styleOrders[style]}
	}
	hash, err := hashes.stated(f)
	if err != nil {
		return nil, err
	}
	replaced, size := f.Module != stored.module, stored.moduleSize
	if replaced {
		size = 0
		if f.Module != nil {
			size = f.Module.size
		}
	}
	// A tag that the file lacked stays out until there is something to put in it.
	var tags []Tag
	add := func(name string, needed bool, data []byte) {
		if data != nil && (needed || stored.has(name)) {
			tags = append(tags, Tag{name, data})
		}
	}
	add("NAME", true, append([]byte(f.Name), 0))
	add("TYPE", f.Type != 0, []byte{byte(f.Type)})
	add("HASH", true, hash)
	add("OFFT", f.Module != nil || len(f.Public)+len(f.Private) > 0, int64s(offsets[:]...))
	add("VERS", f.AIR != Version{} || f.Language != Version{}, uint16s(f.AIR.Major, f.AIR.Minor, f.Language.Major, f.Language.Minor))
	add("MDSZ", replaced, int64s(size))
	for _, t := range f.Tags {
		if _, isField := fieldTags[t.Name]; isField {
			return nil, fmt.Errorf("tag %s is made from the function's fields, and cannot be in Tags", t.Name)
		}
	}
	return encodeGroup(inOrder(append(tags, f.Tags...), stored.order), stored.bias)
}

func (l *Library) encodeExtension(sections []*piece) ([]byte, error) {
	var tags []Tag
	if l.UUID != nil {
		tags = append(tags, Tag{"UUID", l.UUID[:]})
	}
	for i, p := range sections {
		tags = append(tags, Tag{l.Sections[i].Name, int64s(p.offset, totalSize(p.content))})
	}
	tags = append(tags, l.Tags...)
	order, usual := l.layout.extensionOrder, l.layout.extension
	if !l.layout.read {
		order, usual = append(slices.Clone(knownSections), "UUID"), l.Version.Compare(firstWithExtension) >= 0
	}
	if len(tags) == 0 && !usual {
		return nil, nil
	}
	return appendTags(nil, inOrder(tags, order))
}

func uint16s(values ...uint16) []byte {
	var out []byte
	for _, v := range values {
		out = le.AppendUint16(out, v)
	}
	return out
}
