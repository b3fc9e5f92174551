package launch

import (
	"crypto/sha256"
	"os"
	"path/filepath"
	"runtime/debug"
	"strings"
	"sync"
	"time"
)

// A program is what the running executable says of its own build.
type program struct {
	tags    *tags
	tested  string // the package whose tests it runs, if any
	modules []*debug.Module
	built   time.Time // the zero time if that is unknown
}

var started = time.Now()

var thisProgram = sync.OnceValue(func() *program {
	info, ok := debug.ReadBuildInfo()
	if !ok {
		return nil
	}
	p := describe(info)
	path, _ := os.Executable()
	if file, err := os.Stat(path); err == nil {
		p.built = file.ModTime()
	}
	// "go run" reuses an executable from its cache, however old, only for the very same source.
	if folder := filepath.Base(filepath.Dir(path)); len(folder) == 2*sha256.Size+len("-d") && strings.HasSuffix(folder, "-d") {
		p.built = started
	}
	// The test of a command has the command's own path.
	if strings.HasSuffix(info.Path, ".test") || strings.HasSuffix(strings.TrimSuffix(path, ".exe"), ".test") {
		p.tested = strings.TrimSuffix(info.Path, ".test")
	}
	return p
})

func describe(info *debug.BuildInfo) *program {
	return &program{tags: tagsOf(info), modules: info.Deps}
}

// madeFrom reports whether a file is as it was when the program was built. A date in the future
// comes from an archive or another machine's clock, and not from an edit since.
func (p *program) madeFrom(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular() && (!info.ModTime().After(p.built) || info.ModTime().After(time.Now()))
}
