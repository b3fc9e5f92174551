// Package inspect describes GPU binaries and object files, and finds parts of them.
// It is the work behind "kiln inspect" and "kiln extract".
package inspect

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"iter"

	"github.com/gokiln/kiln/internal/binary/spirv/scan"
	"github.com/gokiln/kiln/objfile"
)

// A Report describes one file. It reads the file while it is written, and holds no more than one branch of the tree.
type Report struct {
	root        node
	firstDamage error
	damaged     int
}

// A node is an entry and the lists beneath it.
type node struct {
	entry fmt.Stringer // its line in the tree; a struct's fields are those of the JSON
	lists []list
}

type list struct {
	name  string
	nodes iter.Seq[node]
}

func listOf[T any](name string, items []T, describe func(T) node) list {
	return list{name, func(yield func(node) bool) {
		for _, item := range items {
			if !yield(describe(item)) {
				return
			}
		}
	}}
}

// A text is an entry that is a plain string in JSON.
type text string

func (t text) String() string { return plain(string(t)) }

func textNode(s string) node { return node{entry: text(s)} }

// faults lists the errors that a node met. It must be the node's last list, so that the others have been read.
func (r *Report) faults(errs *[]error) list {
	return list{"errors", func(yield func(node) bool) {
		for _, err := range *errs {
			if err != nil && !yield(node{entry: r.fault(err)}) {
				return
			}
		}
	}}
}

// A fault's message has quoted whatever it took from the file.
type fault string

func (f fault) String() string { return string(f) }

func (r *Report) fault(err error) fault {
	if r.damaged++; r.firstDamage == nil {
		r.firstDamage = err
	}
	return fault(escape(err.Error()))
}

// Damage returns an error if writing the report met parts that could not be read.
func (r *Report) Damage() error {
	switch r.damaged {
	case 0:
		return nil
	case 1:
		return errors.New(escape(r.firstDamage.Error()))
	}
	return fmt.Errorf("%s (and %d more faults)", escape(r.firstDamage.Error()), r.damaged-1)
}

// New prepares the report on a file.
func New(file *io.SectionReader) (*Report, error) {
	r := new(Report)
	var err error
	if scan.Match(headOf(file)) {
		r.root, err = r.spirv(file)
		return r, err
	}
	f, err := open(file)
	if err == nil {
		r.root = r.file(f, file.Size())
	}
	return r, err
}

func headOf(file *io.SectionReader) []byte {
	head := make([]byte, 4)
	n, _ := file.ReadAt(head, 0) // whoever reads on meets the error
	return head[:n]
}

// open says, of a file that is no object file, what it is if that helps.
func open(file *io.SectionReader) (*objfile.File, error) {
	f, err := objfile.NewFile(file, file.Size())
	if !errors.Is(err, objfile.ErrUnknownFormat) {
		return f, err
	}
	switch head := headOf(file); {
	case scan.Match(head):
		return nil, errors.New("offset 0: a SPIR-V module has no parts to extract")
	case string(head) == "BC\xc0\xde" || string(head) == "\xde\xc0\x17\x0b":
		return nil, errors.New(`offset 0: this is LLVM bitcode, which "kiln dis" prints`)
	}
	return nil, errUnknown
}

var errUnknown = errors.New("offset 0: not an object file (ELF, PE, COFF, Mach-O), a universal binary, a Metal library or a SPIR-V module")

// Recognise returns an error if no file that begins with head, of 64 bytes where it has as many, can be read.
func Recognise(head []byte) error {
	if _, err := open(io.NewSectionReader(bytes.NewReader(head), 0, int64(len(head)))); err == errUnknown {
		return err
	}
	return nil
}
