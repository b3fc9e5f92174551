// Package outfile lets the examples write a file whole or not at all.
package outfile

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
)

// Write gives fill a temporary file, which becomes path only if all goes well.
func Write(path string, fill func(io.Writer) error) error {
	resolved, _ := filepath.EvalSymlinks(path)
	target, mode := cmp.Or(resolved, path), os.FileMode(0o666)
	temp := fmt.Sprintf("%s.%d.part", target, os.Getpid())
	if old, err := os.Stat(path); err == nil {
		if mode = old.Mode(); !mode.IsRegular() {
			return create(path, path, mode, fill) // a device or a pipe cannot be replaced
		}
	}
	defer os.Remove(temp)
	if err := create(temp, path, mode, fill); err != nil {
		return err
	}
	return os.Rename(temp, target)
}

func create(path, shownAs string, mode os.FileMode, fill func(io.Writer) error) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, mode.Perm())
	if err != nil {
		return fmt.Errorf("cannot write %s: %w", shownAs, errors.Unwrap(err))
	}
	return cmp.Or(fill(file), file.Close())
}
