// Package atomicfile writes a file whole or not at all.
package atomicfile

import (
	"errors"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
)

// WriteBytes replaces the file at path with data.
func WriteBytes(path string, data []byte) error { return Write(path, filler(data)) }

// Write replaces the file at path with what fill writes. If fill fails, the file is left as it was.
// A link is followed, and a device or pipe is written in place.
func Write(path string, fill func(io.Writer) error) error {
	var b Batch
	defer b.Discard()
	if err := b.add(path, fill); err != nil {
		return err
	}
	return b.Commit()
}

func filler(data []byte) func(io.Writer) error {
	return func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	}
}

// A Batch replaces several files, but only once all of them have been written.
type Batch struct{ staged []staged }

type staged struct{ temp, target string }

// AddBytes writes data beside the file at path.
func (b *Batch) AddBytes(path string, data []byte) error { return b.add(path, filler(data)) }

// Commit puts the files in their places.
func (b *Batch) Commit() error {
	for ; len(b.staged) > 0; b.staged = b.staged[1:] {
		if err := os.Rename(b.staged[0].temp, b.staged[0].target); err != nil {
			return err
		}
	}
	return nil
}

// Discard removes what has not been committed.
func (b *Batch) Discard() {
	for _, s := range b.staged {
		os.Remove(s.temp)
	}
	b.staged = nil
}

func (b *Batch) add(path string, fill func(io.Writer) error) error {
	target := path
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		target = resolved
	}
	old, err := os.Stat(target)
	if err == nil && !old.Mode().IsRegular() {
		f, err := os.OpenFile(path, os.O_WRONLY, 0)
		if err != nil {
			return err
		}
		return errors.Join(fill(f), f.Close())
	}
	temp := filepath.Join(filepath.Dir(target), ".kiln-"+strconv.FormatUint(rand.Uint64(), 36))
	f, err := os.OpenFile(temp, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return named(path, temp, err)
	}
	b.staged = append(b.staged, staged{temp, target})
	err = fill(f)
	if err == nil && old != nil {
		err = f.Chmod(old.Mode().Perm())
	}
	if closeErr := f.Close(); err == nil {
		err = closeErr
	}
	return named(path, temp, err)
}

// named puts the caller's path in place of the temporary one.
func named(path, temp string, err error) error {
	if e, ok := errors.AsType[*fs.PathError](err); ok && e.Path == temp {
		return &fs.PathError{Op: "write", Path: path, Err: e.Err}
	}
	return err
}
