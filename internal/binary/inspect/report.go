// Package inspect describes GPU binaries and object files, and finds parts of them.
// It is the work behind "kiln inspect" and "kiln extract".
package inspect

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"iter"

	"github.com/gokiln/kiln/objfile"
)

// A Report describes one file. It reads the file while it is written, and holds no more than one branch of the tree.
type Report struct {
	options   Options
	file      *objfile.File // nil for SPIR-V
	selection *selection
	ring      []byte // where members are unpacked

	root        node
	firstDamage error
	damaged     int
}

// Options say how much of a file is described.
type Options struct {
	Arch, Member string // as in a [Query]
	Brief        bool   // only the objects, so that no device code is unpacked
	// Reserved, if it is not nil, is told when the report sets aside so many bytes until its end.
	Reserved func(size int)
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
	r.damaged++
	if r.firstDamage == nil {
		r.firstDamage = err
	}
	return fault(escape(err.Error()))
}

// Damage returns an error if writing the report met parts that could not be read, or nothing that the options choose.
func (r *Report) Damage() error {
	switch r.damaged {
	case 0:
		if r.file == nil {
			return nil
		}
		return r.selection.unmet(r.file)
	case 1:
		return errors.New(escape(r.firstDamage.Error()))
	}
	return fmt.Errorf("%s (and %d more faults)", escape(r.firstDamage.Error()), r.damaged-1)
}

// New prepares the report on a file. It can be written once.
func New(file *io.SectionReader, options Options) (*Report, error) {
	f, err := objfile.NewFile(file, file.Size())
	if err != nil {
		return nil, err
	}
	r := &Report{options: options}
	if f.Format == objfile.SPIRV {
		r.root, err = r.spirv(file)
		return r, err
	}
	var start position
	r.file = f
	r.selection, start = newSelection(f, options.Arch, options.Member)
	r.root = node{fileEntry{f.Format, file.Size()}, []list{r.objects(f.Objects, start, f.Format == objfile.Universal)}}
	return r, nil
}

// HeadSize is how much of a file [Recognise] needs.
const HeadSize = 64 << 10

// Recognise returns an error if no file that begins with head can be read.
func Recognise(head []byte) error {
	_, err := objfile.NewFile(bytes.NewReader(head), int64(len(head)))
	if errors.Is(err, objfile.ErrUnknownFormat) {
		return err
	}
	return nil
}
