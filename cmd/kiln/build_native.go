package main

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/gokiln/kiln/internal/runtime/host"
	"github.com/gokiln/kiln/metallib"
	"github.com/gokiln/kiln/objfile"
)

// An archiver is the Metal driver.
type archiver interface {
	Archive(device int, library []byte, entries []string) ([]byte, error)
}

// nativeOutputs has Metal compile a library's kernels for the first GPU, and returns their archive and their machine code.
func nativeOutputs(stem string, library []byte) ([]buildOutput, error) {
	metalDriver := host.Driver(host.Metal)
	if _, err := metalDriver.Devices(); err != nil {
		return nil, fmt.Errorf("-native needs Metal's own compiler: %w", err)
	}
	parsed, err := metallib.Parse(library)
	if err != nil {
		return nil, err
	}
	var entries []string
	for _, f := range parsed.Functions {
		if f.Type == metallib.Kernel {
			entries = append(entries, f.Name)
		}
	}
	if len(entries) == 0 {
		return nil, errors.New("-native needs a kernel, and the library has only plain functions")
	}
	archive, err := metalDriver.(archiver).Archive(0, library, entries)
	if err != nil {
		return nil, err
	}
	outputs, err := machineCode(archive)
	if err != nil {
		return nil, fmt.Errorf("reading the archive that Metal wrote: %w", err)
	}
	return append(outputs, buildOutput{name: stem + ".archive.metallib", data: archive}), nil
}

// machineCode returns a file for each kernel in an archive, such as Saxpy.g13s.bin, and one for any code that runs before it.
func machineCode(archive []byte) (outputs []buildOutput, err error) {
	file, err := objfile.NewFile(bytes.NewReader(archive), int64(len(archive)))
	if err != nil {
		return nil, err
	}
	kernels, err := file.Kernels()
	for i, k := range kernels {
		name := k.Name
		if name == "" || !filepath.IsLocal(name) || filepath.Base(name) != name {
			name = fmt.Sprint("kernel", i)
		}
		name += "." + cmp.Or(k.CPU.Model, "gpu")
		outputs = append(outputs, buildOutput{name: name + ".bin", data: k.Code})
		if k.Prologue != nil {
			outputs = append(outputs, buildOutput{name: name + ".prologue.bin", data: k.Prologue})
		}
	}
	return outputs, err
}
