// Package objfile reads object files of any common format as one model: ELF, PE and COFF, Mach-O,
// universal binaries and Metal libraries, and the objects that lie inside their sections. It also opens
// containers: archives, CUDA fat binaries, and clang's offload bundles and offload binaries.
//
// Opening a file reads only its tables of sections and members. Symbols, contents and the members themselves
// are read when they are asked for, so a file of any size can be listed, and a [File] may be used from many goroutines.
//
// The standard library's debug packages supply the records and their constants. Their readers are not
// used, since they hold whole symbol tables in memory, give no offsets in errors, and in the case of
// Mach-O alter symbols' names and refuse two kinds of universal binary.
package objfile

import (
	"errors"
	"fmt"
	"io"
	"iter"
	"os"

	"github.com/gokiln/kiln/metallib"
)

// A File is a list of objects: one for each slice of a universal binary, and otherwise just one.
type File struct {
	Format  Format
	Objects []*Object

	closer io.Closer
}

// An Object is a file, a slice of one, a file within a section, or a member that has been loaded.
type Object struct {
	Format    Format
	CPU       CPU
	Type      string // such as "executable", "shared library" or "relocatable"
	Bits      int    // 32 or 64; zero if the format does not say
	BigEndian bool
	Name      string  // in a Metal archive, the function that this is the native code of
	Member    *Member // what it was loaded from, if anything

	// Offset counts, like every offset here, from the start of the outermost file or,
	// within a compressed member, from the start of its unpacked bytes.
	Offset int64
	Size   int64

	Segments []Segment
	Sections []*Section
	Library  *metallib.Library // for a Metal library
	// Members are those of a container. Containers of one format that follow each other, as a linker
	// leaves them in a section, count as one.
	Members []*Member

	// Err says why a slice, a member or an inner object could not be read. It then has no sections or symbols.
	Err error

	source      io.ReaderAt
	extent      int64 // how much of Size its tables account for
	symbols     func(r *reader, yield func(Symbol) bool)
	entryPoints func(r *reader) []EntryPoint
}

// A Segment is a range of memory that the loader sets up.
type Segment struct {
	Name       string // for ELF, its type, such as "LOAD"
	Address    uint64
	MemorySize uint64
	Offset     int64
	FileSize   uint64
}

// A Section is a named part of an object.
type Section struct {
	Segment string // only in Mach-O
	Name    string
	Address uint64
	Size    uint64
	Offset  int64     // zero unless InFile
	InFile  bool      // false for a section such as .bss, which has a size and no contents
	Objects []*Object // those that its contents consist of

	source io.ReaderAt
}

var (
	// ErrUnknownFormat is the cause when a file, a slice or a member is of no format that this package reads.
	// If the format is recognised all the same, the error names it.
	ErrUnknownFormat = errors.New("not an object file (ELF, PE, COFF, Mach-O), a library, a container of GPU code, PTX, LLVM bitcode or SPIR-V")
	// ErrNotFound is the cause when a lookup finds nothing.
	ErrNotFound = errors.New("not found")
	// ErrAmbiguous is the cause when a lookup finds several things.
	ErrAmbiguous = errors.New("found more than once")
)

// A FormatError says where a file could not be read.
type FormatError struct {
	Offset int64
	Err    error
}

// Error gives the offset and the cause.
func (e *FormatError) Error() string { return fmt.Sprintf("offset %d: %v", e.Offset, e.Err) }

// Unwrap returns the cause.
func (e *FormatError) Unwrap() error { return e.Err }

// Open opens the named file, which the caller must close.
func Open(name string) (*File, error) {
	source, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	info, err := source.Stat()
	if err != nil {
		source.Close()
		return nil, err
	}
	f, err := NewFile(source, info.Size())
	if err != nil {
		source.Close()
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	f.closer = source
	return f, nil
}

// NewFile reads the first size bytes of r. An error is a [*FormatError]. A slice or an inner object
// that cannot be read is no error here: it is listed with the others, and has its own Err.
func NewFile(r io.ReaderAt, size int64) (*File, error) {
	format, objects, err := newOpener(r, size).open(0, size, 0, true)
	if err != nil {
		return nil, err
	}
	return &File{Format: format, Objects: objects}, nil
}

// Close closes a file that came from [Open].
func (f *File) Close() error {
	if f.closer == nil {
		return nil
	}
	return f.closer.Close()
}

// All yields every object, each before those inside it. It loads members as it comes to them, and keeps none.
func (f *File) All() iter.Seq[*Object] {
	return func(yield func(*Object) bool) { walk(f.Objects, yield) }
}

func walk(objects []*Object, yield func(*Object) bool) bool {
	for _, o := range objects {
		if !yield(o) {
			return false
		}
		for _, s := range o.Sections {
			if !walk(s.Objects, yield) {
				return false
			}
		}
		for _, m := range o.Members {
			if !walk([]*Object{m.Load()}, yield) {
				return false
			}
		}
	}
	return true
}

// Open returns a reader of the object's bytes.
func (o *Object) Open() *io.SectionReader { return io.NewSectionReader(o.source, o.Offset, o.Size) }

// Data returns all that [Object.Open] reads.
func (o *Object) Data() ([]byte, error) { return readAll(o.Open()) }

// Section returns the one section of o that has the name: see [Section.Is].
// Otherwise the error wraps [ErrNotFound] or [ErrAmbiguous].
func (o *Object) Section(name string) (*Section, error) {
	var found []*Section
	for _, s := range o.Sections {
		if s.Is(name) {
			found = append(found, s)
		}
	}
	return only(o, "section", name, found)
}

func only[T any](o *Object, what, name string, found []T) (none T, err error) {
	switch {
	case o.Err != nil:
		return none, o.Err
	case len(found) == 0:
		return none, fmt.Errorf("%s %q: %w", what, name, ErrNotFound)
	case len(found) > 1:
		return none, fmt.Errorf("%s %q: %w", what, name, ErrAmbiguous)
	}
	return found[0], nil
}

// FullName returns the name with the segment's before it, as in "__TEXT,__text", if there is one.
func (s *Section) FullName() string {
	if s.Segment == "" {
		return s.Name
	}
	return s.Segment + "," + s.Name
}

// Is reports whether name is the section's name, with or without the segment.
func (s *Section) Is(name string) bool { return name == s.Name || name == s.FullName() }

// Open returns a reader of the section's bytes as the file holds them, compressed or not.
// It is empty unless InFile.
func (s *Section) Open() *io.SectionReader {
	return io.NewSectionReader(s.source, s.Offset, s.fileSize())
}

// Data returns all that [Section.Open] reads.
func (s *Section) Data() ([]byte, error) { return readAll(s.Open()) }

func (s *Section) fileSize() int64 {
	if !s.InFile {
		return 0
	}
	return int64(s.Size)
}
