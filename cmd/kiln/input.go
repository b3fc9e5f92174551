package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"github.com/gokiln/kiln/objfile"
)

// maxInputSize is the most that is read from one file or from standard input.
const maxInputSize = 1 << 30

// An input is a whole file, or all of standard input. Nothing may modify its data.
type input struct {
	name string // for messages
	data []byte
}

// A format is a kind of file that "kiln dis" and "kiln verify" recognise by its content.
// Either action may be nil. Their errors begin with the input's name.
type format struct {
	name   string // as in "a Metal library"
	match  func(data []byte) bool
	weak   bool // tried last, for a format that has no signature
	dis    func(in *input, opts disOptions, add func(printable)) error
	verify func(in *input, opts verifyOptions) error
}

var formats []*format

// registerFormat adds a format. Each format's file calls it from init.
func registerFormat(f *format) { formats = append(formats, f) }

// recognise returns the format of the input.
func (in *input) recognise() (*format, error) {
	kind := objfile.Detect(bytes.NewReader(in.data), int64(len(in.data)))
	if kind != objfile.Unknown && !kind.IsRead() {
		return nil, fmt.Errorf("%s: the format is %s, which Kiln does not read", in.name, kind)
	}
	for _, weak := range []bool{false, true} {
		for _, f := range formats {
			if f.weak == weak && f.match(in.data) {
				return f, nil
			}
		}
	}
	return nil, fmt.Errorf("%s: unknown kind of file", in.name)
}

// loadKnownInput is loadInput followed by recognise.
func loadKnownInput(path string) (*input, *format, error) {
	in, err := loadInput(path)
	if err != nil {
		return nil, nil, err
	}
	f, err := in.recognise()
	return in, f, err
}

// loadInput reads the file at path, or standard input for "-".
func loadInput(path string) (*input, error) {
	in := &input{name: path}
	var err error
	if path == "-" {
		in.name = "<stdin>"
		in.data, err = readCapped(os.Stdin)
	} else if f, openErr := os.Open(path); openErr != nil {
		err = openErr
	} else {
		defer f.Close()
		in.data, err = readCapped(f)
	}
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", in.name, err)
	}
	return in, nil
}

// refuseOverwrite keeps a command from writing its output over one of its inputs.
func refuseOverwrite(out string, inputs []string) error {
	target, err := os.Stat(out)
	if err != nil || out == "-" || !target.Mode().IsRegular() {
		return nil
	}
	for _, path := range inputs {
		if info, err := os.Stat(path); err == nil && path != "-" && os.SameFile(info, target) {
			return usageError(out + " is both an input and the output")
		}
	}
	return nil
}

var errInputTooLarge = errors.New("the input is larger than the limit of 1 GiB")

// smallStream is the most that is gathered in memory, where growing takes twice the room.
const smallStream = 16 << 20

// readCapped reads a regular file, or a copy of a long stream, into one allocation of its size.
func readCapped(f *os.File) (data []byte, err error) {
	if info, err := f.Stat(); err == nil && info.Mode().IsRegular() && info.Size() > 0 {
		return readWhole(f, info.Size())
	}
	data, err = io.ReadAll(io.LimitReader(f, smallStream))
	if err != nil || len(data) < smallStream {
		return data, err
	}
	err = withCopy(io.MultiReader(bytes.NewReader(data), f), maxInputSize, errInputTooLarge, func(copied *io.SectionReader) error {
		data, err = readWhole(copied, copied.Size())
		return err
	})
	return data, err
}

func readWhole(r io.Reader, size int64) ([]byte, error) {
	if size > maxInputSize {
		return nil, errInputTooLarge
	}
	data := make([]byte, size)
	n, err := io.ReadFull(r, data)
	if err == io.ErrUnexpectedEOF || err == io.EOF {
		err = nil
	}
	return data[:n], err
}

// withCopy gives use the stream in a temporary file, unless it is longer than limit.
func withCopy(stream io.Reader, limit int64, tooLong error, use func(*io.SectionReader) error) error {
	copied, err := os.CreateTemp("", "kiln-")
	if err != nil {
		return fmt.Errorf("copy to a temporary file: %v", err)
	}
	// Where an open file can be removed, it then vanishes however the program ends.
	if os.Remove(copied.Name()) != nil {
		defer os.Remove(copied.Name())
	}
	defer copied.Close()
	size, err := io.Copy(copied, io.LimitReader(stream, limit+1))
	if err != nil {
		return err
	}
	if size > limit {
		return tooLong
	}
	return use(io.NewSectionReader(copied, 0, size))
}
