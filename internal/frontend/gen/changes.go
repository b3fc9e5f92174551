package gen

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/gokiln/kiln/internal/abi/stored"
	"github.com/gokiln/kiln/internal/atomicfile"
	"github.com/gokiln/kiln/internal/frontend/source"
)

// A generated is what one output should be: a Go file, and the files in its folder of stored IR.
type generated struct {
	text   []byte
	stored map[string][]byte // by name
}

// A Change is what must be done to one output.
type Change struct {
	Path string // of the Go file
	// Stale says why the output cannot stay as it is. It is "" if it only comes from another Go release.
	Stale string

	files map[string][]byte // by path; nil to remove the file
}

// StaleError says why the output cannot stay as it is, or is nil if it can.
func (c Change) StaleError() error {
	if c.Stale == "" {
		return nil
	}
	return fmt.Errorf(`%s: stale: %s; run "kiln gen"`, source.ShortPath(c.Path), c.Stale)
}

// The reasons for a change.
const (
	gone     = "its kernels are gone"
	missing  = "it is missing"
	edited   = "its kernels have changed"
	moved    = "its kernels have moved to other lines"
	outdated = "its stored IR is not what this version of Kiln makes of the source"
)

// add notes a file to write or remove. The first reason stands.
func (c *Change) add(path string, data []byte, why string) {
	c.files[path] = data
	if c.Stale == "" {
		c.Stale = why
	}
}

// compare lists the changes that make the outputs what is wanted. An output that must go is nil.
func (p *Plan) compare(wanted map[string]*generated) {
	for _, path := range slices.Sorted(maps.Keys(wanted)) {
		c := Change{Path: path, files: map[string][]byte{}}
		if err := c.compare(wanted[path]); err != nil {
			p.Errors = append(p.Errors, err)
		} else if len(c.files) > 0 {
			p.Changes = append(p.Changes, c)
		}
	}
	if len(p.Errors) > 0 {
		p.Changes = nil
	}
}

func (c *Change) compare(want *generated) error {
	if want == nil {
		c.add(c.Path, nil, gone)
		c.removeOthers(nil)
		return nil
	}
	old, err := readText(c.Path)
	oldHeader, oldBody, _ := strings.Cut(string(old), "\n")
	header, body, _ := strings.Cut(string(want.text), "\n")
	switch {
	case errors.Is(err, fs.ErrNotExist):
		c.add(c.Path, want.text, missing)
	case err != nil:
		return err
	case !source.IsGenerated(c.Path, old):
		return fmt.Errorf("%s: the launchers belong in this file, but kiln did not write it; rename it", c.Path)
	case !slices.Equal(strings.Fields(oldBody), strings.Fields(body)):
		c.add(c.Path, want.text, edited)
	case !bytes.Equal(old, want.text):
		c.add(c.Path, want.text, "")
	}
	// Another release of Go has another standard library, and so may give other IR for the same source.
	differs := outdated
	if oldHeader != header {
		differs = ""
	}
	for _, name := range slices.Sorted(maps.Keys(want.stored)) {
		if name != linesFile {
			c.compareArchive(filepath.Join(storeOf(c.Path), name), want.stored[name], differs)
		}
	}
	if want.stored[linesFile] != nil {
		c.compareLines(filepath.Join(storeOf(c.Path), linesFile), want.stored[linesFile], differs)
	}
	c.removeOthers(want.stored)
	return nil
}

// readText reads a file as it was before a checkout changed its line endings.
func readText(path string) ([]byte, error) {
	text, err := os.ReadFile(path)
	return bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n")), err
}

// compareArchive goes by what the archive holds, since Go's releases compress differently.
func (c *Change) compareArchive(path string, want []byte, differs string) {
	old, _ := os.ReadFile(path)
	if bytes.Equal(old, want) {
		return
	}
	oldSources, oldMembers := contents(old)
	sources, members := contents(want)
	switch {
	case oldMembers == nil:
		c.add(path, want, filepath.Base(path)+" is missing or damaged")
	case !slices.EqualFunc(oldSources.Packages, sources.Packages, sameDeclarations):
		c.add(path, want, edited)
	case !reflect.DeepEqual(oldMembers, members):
		c.add(path, want, differs)
	}
}

// contents returns nil for a damaged archive.
func contents(packed []byte) (*stored.Sources, [][]byte) {
	archive, err := stored.Open(string(packed))
	if err != nil {
		return nil, nil
	}
	sources, errSources := archive.Sources()
	members, errMembers := archive.Members()
	if errSources != nil || errMembers != nil {
		return nil, nil
	}
	return sources, members
}

func sameDeclarations(a, b *stored.Package) bool {
	return a.Path == b.Path && maps.Equal(a.Digests, b.Digests)
}

func (c *Change) compareLines(path string, want []byte, differs string) {
	old, err := readText(path)
	if bytes.Equal(old, want) {
		return
	}
	oldLines, errDecode := stored.DecodeLines(string(old))
	if err != nil || errDecode != nil {
		c.add(path, want, linesFile+" is missing or damaged")
		return
	}
	lines, _ := stored.DecodeLines(string(want))
	for name, layout := range lines {
		if was, ok := oldLines[name]; ok && !reflect.DeepEqual(was, layout) {
			differs = moved
		}
	}
	c.add(path, want, differs)
}

// removeOthers removes the stored files that are not wanted, and leaves any that gen cannot have written.
func (c *Change) removeOthers(wanted map[string][]byte) {
	entries, _ := os.ReadDir(storeOf(c.Path))
	for _, entry := range entries {
		if name := entry.Name(); wanted[name] == nil && (name == linesFile || strings.HasSuffix(name, archiveSuffix)) {
			c.add(filepath.Join(storeOf(c.Path), name), nil, name+" is left over")
		}
	}
}

// Apply makes the changes. If a file cannot be written, none is replaced.
func (p *Plan) Apply() error {
	// A folder of stored IR goes if it ends up empty, as after a failure or when its kernels are gone.
	defer func() {
		for _, c := range p.Changes {
			if entries, err := os.ReadDir(storeOf(c.Path)); err == nil && len(entries) == 0 {
				os.Remove(storeOf(c.Path))
			}
		}
	}()
	var files atomicfile.Batch
	defer files.Discard()
	var unwanted []string
	for _, c := range p.Changes {
		for _, path := range slices.Sorted(maps.Keys(c.files)) {
			if c.files[path] == nil {
				unwanted = append(unwanted, path)
				continue
			}
			if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
				return err
			}
			if err := files.AddBytes(path, c.files[path]); err != nil {
				return err
			}
		}
	}
	if err := files.Commit(); err != nil {
		return err
	}
	// Removals come last, so that a failure loses nothing.
	for _, path := range unwanted {
		if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}
