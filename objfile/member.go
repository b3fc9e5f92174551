package objfile

import (
	"cmp"
	"errors"
	"fmt"
	"io"
)

// A Member is an entry of an archive, a CUDA fat binary, an offload bundle or an offload binary. It holds
// what the container says of it, so that thousands can be listed without reading or unpacking any.
type Member struct {
	// Name is an archive's name for the member, a fat binary's for its source file, or an offload target.
	// It is any text at all, need not be unique, and must not be trusted as a path.
	Name   string
	Format Format
	CPU    CPU // zero where the container does not say, as in an archive

	Offset int64 // of the stored bytes; zero unless InFile
	Size   int64
	InFile bool // false in a thin archive, which only names other files. They are never opened.

	Compression  Compression // empty if there is none
	UnpackedSize int64       // zero unless there is Compression

	// Err says why the member cannot be loaded, where the container shows that already.
	// After damage to the container itself, a last member stands for all the rest.
	Err error

	source io.ReaderAt
	depth  int
}

// ErrNotInFile is the cause when a member of a thin archive is loaded or opened.
var ErrNotInFile = errors.New("a thin archive only names the member, which is a file of its own")

const maxMembers = 1 << 20

// Load reads the member as an object, whose Err says if that failed. A compressed member is unpacked into
// memory, and the offsets in its object then count from the start of the unpacked bytes.
// Each call reads the member anew.
func (m *Member) Load() *Object { return m.LoadInto(nil) }

// LoadInto is [Member.Load], but it unpacks into buffer if that has the length [Member.BufferSize].
// The object is then valid only until the buffer is changed.
func (m *Member) LoadInto(buffer []byte) *Object {
	o := m.contents(buffer)
	switch {
	case o.Err != nil:
		return o
	case m.Format == Unknown:
		o.Format = o.detect()
	case m.Format.IsRead() && m.Format != PTX && m.Format != o.detect():
		o.Err = errorAt(o.source, o.Offset, fmt.Errorf("the member is said to be %s, and is not", m.Format))
		return o
	}
	newOpener(o.source, o.Size).readWhole(o, m.depth)
	// Loaders choose by what the container says, not by the member's own header.
	o.CPU.Name = cmp.Or(o.CPU.Name, m.CPU.Name)
	if m.CPU.Model != "" {
		o.CPU.Model, o.CPU.Features = m.CPU.Model, m.CPU.Features
	}
	return o
}

// Open returns a reader of the member's bytes, unpacked, whatever they are and however damaged. PTX loses the zeros that pad it.
func (m *Member) Open() (*io.SectionReader, error) {
	o := m.contents(nil)
	if o.Err != nil {
		return nil, o.Err
	}
	return o.Open(), nil
}

// contents returns the member as an object that has its bytes, and is yet to be read.
func (m *Member) contents(buffer []byte) *Object {
	o := &Object{Format: m.Format, CPU: m.CPU, Member: m, Offset: m.Offset, source: m.source}
	switch {
	case m.Err != nil:
		o.Err = m.Err
	case !m.InFile:
		o.Err = ErrNotInFile
	case m.Compression == "":
		o.Size = m.Size
	default:
		data, err := m.unpack(buffer)
		o.Err = errorAt(m.source, m.Offset, err)
		o.source, o.Offset, o.Size = newUnpacked(data, m.Offset), 0, int64(len(data))
	}
	if m.Format == PTX {
		o.Size = o.sizeWithoutPadding()
	}
	return o
}

// A container gathers the members of an object.
type container struct {
	*Object
	*reader
	opener *opener
	depth  int
}

// add lists a member whose stored bytes lie at offset. If it has no Format, those bytes tell it.
func (c container) add(m *Member, offset, size uint64) {
	if m.InFile && !c.holds("a member", offset, size, 1) {
		return
	}
	if len(c.Members) == maxMembers {
		c.fail(offset, "there are more members than the limit of %d", maxMembers)
		return
	}
	m.Size, m.source, m.depth = int64(size), c.Object.source, c.depth+1
	if m.InFile {
		m.Offset = c.Offset + int64(min(offset, c.size))
		c.opener.unclaimed -= m.Size
	}
	switch {
	case c.opener.unclaimed < 0:
		c.fail(offset, "%w", errOverlap)
		return
	case m.Compression != "":
		m.Err = errorAt(m.source, m.Offset, c.opener.allowUnpacking(m))
	case m.Format == "" && m.InFile:
		m.Format = c.opener.newObject(m.Offset, m.Size).detect()
	}
	m.Format = cmp.Or(m.Format, Unknown)
	c.Members = append(c.Members, m)
}

// readRun reads containers of one format that follow each other, as a linker leaves them in a section,
// for as long as there is another. readOne returns where the one at an offset ends.
func (c container) readRun(readOne func(at uint64) (end uint64)) {
	for at := uint64(0); c.err == nil; {
		end := readOne(at)
		c.reach(at, end-at)
		at = c.skipZeros(end)
		if formatOf(c.peek(at, headSize)) != c.Format {
			return
		}
	}
}

// keepSoundMembers turns the reader's error into a last member, so that damage hides only what follows it.
func (c container) keepSoundMembers() {
	if c.err != nil && c.Members != nil {
		c.Members = append(c.Members, &Member{Format: Unknown, Err: c.err})
		c.err, c.reader.extent = nil, c.size
	}
}
