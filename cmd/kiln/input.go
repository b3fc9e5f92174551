package main

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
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
	dis    func(w io.Writer, in *input, opts disOptions) error
	verify func(in *input, opts verifyOptions) error
}

var formats []*format

// registerFormat adds a format. Each format's file calls it from init.
func registerFormat(f *format) { formats = append(formats, f) }

// recognise returns the format of the input.
func (in *input) recognise() (*format, error) {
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

// readCapped reads a regular file into one allocation of its size, and anything else as it comes.
func readCapped(f *os.File) ([]byte, error) {
	if info, err := f.Stat(); err == nil && info.Mode().IsRegular() && info.Size() > 0 {
		if info.Size() > maxInputSize {
			return nil, errInputTooLarge
		}
		data := make([]byte, info.Size())
		n, err := io.ReadFull(f, data)
		if err == io.ErrUnexpectedEOF || err == io.EOF {
			err = nil
		}
		return data[:n], err
	}
	data, err := io.ReadAll(io.LimitReader(f, maxInputSize+1))
	if len(data) > maxInputSize {
		return nil, errInputTooLarge
	}
	return data, err
}
