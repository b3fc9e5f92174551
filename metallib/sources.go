package metallib

import (
	"archive/tar"
	"compress/bzip2"
	"errors"
	"fmt"
	"io"
)

// Sources is the source code that a library was built with, kept for debuggers.
type Sources struct {
	LinkCommand string
	Directory   string // where the command ran; empty before container 1.2.6
	Archives    []SourceArchive
}

// A SourceArchive holds the files of one compilation.
type SourceArchive struct {
	ID   string
	Data *Blob // a tar file compressed with bzip2, often followed by zeros
}

// A SourceFile is a file of an archive. Its name is the library's say, and is not safe to use as a path.
type SourceFile struct {
	Archive string // the archive's ID
	Name    string
	Size    int64
}

// Sources returns the embedded sources, or nil if there are none.
func (l *Library) Sources() (*Sources, error) {
	section := l.section("HSRC", "HSRD")
	if section == nil {
		return nil, nil
	}
	c := section.Data.cursor("the source section")
	count := c.u32()
	s := &Sources{LinkCommand: c.text()}
	if section.Name == "HSRD" {
		s.Directory = c.text()
	}
	for ; count > 0 && c.err == nil; count-- {
		c.u32() // the group's size
		for name, length := range c.tagRun() {
			end := c.at + length
			if name == "SARC" {
				s.Archives = append(s.Archives, SourceArchive{c.text(), c.blob(end - c.at)})
			}
			c.skip(end - c.at)
		}
	}
	if c.err != nil {
		return nil, c.err
	}
	return s, nil
}

const (
	unpackAllowance = 16 << 20
	unpackRatio     = 100
	archiveCost     = 32 << 10 // starting a decompressor is work too
)

var errTooLarge = errors.New("the sources unpack to more than 16 MiB plus 100 times their size, which is the limit")

// Walk calls visit for each file, with a reader that lasts until visit returns, and stops at the
// first error. It refuses sources that unpack to more than 16 MiB plus 100 times their packed size.
func (s *Sources) Walk(visit func(file SourceFile, content io.Reader) error) error {
	unpacked := &unpacker{budget: unpackAllowance}
	for _, a := range s.Archives {
		unpacked.budget += unpackRatio * a.Data.size
	}
	for _, a := range s.Archives {
		unpacked.stream, unpacked.budget = bzip2.NewReader(a.Data.Open()), unpacked.budget-archiveCost
		files := tar.NewReader(unpacked)
		for {
			header, err := nextFile(files, unpacked)
			if err == io.EOF {
				break
			}
			if err != nil {
				return errorAt(a.Data.offset, "source archive %q: %v", a.ID, err)
			}
			if err := visit(SourceFile{a.ID, header.Name, header.Size}, files); err != nil {
				return fmt.Errorf("source file %q: %w", header.Name, err)
			}
		}
	}
	return nil
}

func nextFile(files *tar.Reader, unpacked *unpacker) (*tar.Header, error) {
	for {
		header, err := files.Next()
		switch {
		case err != nil && !errors.Is(err, tar.ErrInsecurePath):
			return nil, err
		case header.Typeflag != tar.TypeReg:
			continue
		case header.Size > unpacked.budget:
			return nil, errTooLarge
		}
		return header, nil
	}
}

// An unpacker reads a bzip2 stream within a budget, and takes the padding after it for its end.
type unpacker struct {
	stream io.Reader
	budget int64
}

func (u *unpacker) Read(p []byte) (int, error) {
	if u.budget <= 0 {
		return 0, errTooLarge
	}
	n, err := u.stream.Read(p)
	u.budget -= int64(n)
	if err == bzip2.StructuralError("bad magic value in continuation file") {
		err = io.EOF
	}
	return n, err
}
