package main

import (
	"bufio"
	"errors"
	"io"
	"os"
	"path/filepath"

	"github.com/gokiln/kiln/internal/atomicfile"
)

// An outputFolder is where a command writes several files. It is made when the first is written.
type outputFolder struct {
	path   string
	inputs []string // which must not be replaced
}

// write fills one file. Its name must be the command's own making, and never come from an input.
func (f *outputFolder) write(name string, fill func(io.Writer) error) error {
	path := filepath.Join(f.path, name)
	if err := refuseOverwrite(path, f.inputs); err != nil {
		return err
	}
	if err := os.MkdirAll(f.path, 0o777); err != nil {
		return err
	}
	return atomicfile.Write(path, func(w io.Writer) error {
		buffered := bufio.NewWriter(w)
		return errors.Join(fill(buffered), buffered.Flush())
	})
}
