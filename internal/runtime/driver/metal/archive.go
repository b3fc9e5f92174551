//go:build darwin || (linux && (amd64 || arm64))

package metal

import (
	"fmt"
	"os"
	"path/filepath"
)

// Archive has Metal compile kernels of a library for a device, and returns the binary archive that holds their native code.
func (s *System) Archive(index int, library []byte, entries []string) ([]byte, error) {
	g, err := s.gpu(index)
	if err != nil {
		return nil, err
	}
	defer g.pop(g.push())
	g.send(g.device, retain)
	defer g.release(g.device)
	descriptor, err := g.make(g.class("MTLBinaryArchiveDescriptor"), newInstance)
	if err != nil {
		return nil, err
	}
	defer g.release(descriptor)
	archive, err := g.try(g.device, newBinaryArchive, descriptor)
	if err != nil {
		return nil, err
	}
	defer g.release(archive)
	for _, entry := range entries {
		if err := g.addToArchive(archive, library, entry); err != nil {
			return nil, fmt.Errorf("kernel %s: %w", entry, err)
		}
	}
	return g.serialize(archive)
}

func (g *gpu) addToArchive(archive object, library []byte, entry string) error {
	function, err := g.newFunctionOf(library, entry)
	if err != nil {
		return err
	}
	defer g.release(function)
	descriptor, err := g.make(g.class("MTLComputePipelineDescriptor"), newInstance)
	if err != nil {
		return err
	}
	defer g.release(descriptor)
	g.send(descriptor, setComputeFunction, uintptr(function))
	_, err = g.try(archive, addComputePipelineFunctions, descriptor)
	return err
}

// serialize goes through a file, since Metal writes an archive nowhere else.
func (g *gpu) serialize(archive object) ([]byte, error) {
	dir, err := os.MkdirTemp("", "kiln-archive")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	path := filepath.Join(dir, "archive.metallib")
	name, err := g.string(path)
	if err != nil {
		return nil, err
	}
	url, err := g.make(g.class("NSURL"), fileURLWithPath, uintptr(name))
	if err != nil {
		return nil, err
	}
	if _, err := g.try(archive, serializeToURL, url); err != nil {
		return nil, err
	}
	return os.ReadFile(path)
}
