//go:build linux && (amd64 || arm64)

package main

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/gokiln/kiln/internal/test/judge"
	"github.com/gokiln/kiln/internal/test/metalsim"
)

// The stand-in takes the library and each call, and then gives an archive that a Mac wrote of an empty kernel.
func TestNativeCode(t *testing.T) {
	if err := metalsim.Available(); err != nil {
		judge.Missing(t, err.Error())
	}
	archive := judge.Corpus(t, "metal", "universal", "archive-g13s-macos13.bin")
	metalsim.SetArchive(archive)
	dir := t.TempDir()
	build := func() int {
		return run([]string{"build", "-target", "metal", "-native", "-o", dir, "../../metal/testdata/vadd.ll"})
	}
	if status := build(); status != exitDone {
		t.Fatalf("the status is %d", status)
	}
	code, _ := filepath.Glob(filepath.Join(dir, "*[^e].bin"))
	const stop = "\x88\x00"
	if len(code) != 1 || filepath.Ext(code[0][:len(code[0])-len(".bin")]) != ".g13s" || readFile(t, code[0])[:2] != stop {
		t.Errorf("the machine code is in %v", code)
	}
	if readFile(t, filepath.Join(dir, "vadd.archive.metallib")) != readFile(t, archive) {
		t.Error("the archive is not Metal's")
	}
	metalsim.SetArchive(os.DevNull)
	if status := build(); status != exitBadInput {
		t.Errorf("with an empty archive, the status is %d", status)
	}
	if err := metalsim.Leak(); err != nil {
		t.Error(err)
	}
}
