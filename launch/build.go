package launch

import (
	"crypto/sha256"
	"go/build"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"time"
)

// A program is what the running executable says of its own build.
type program struct {
	context build.Context // picks files as the go command did
	tested  string        // the package whose tests it runs, if any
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
	p := &program{modules: info.Deps}
	// The release's own tags and default experiments are linked in. The rest is in the settings.
	c := &p.context
	*c = build.Context{GOOS: runtime.GOOS, GOARCH: runtime.GOARCH, Compiler: runtime.Compiler, ReleaseTags: build.Default.ReleaseTags}
	c.ToolTags = slices.Clone(build.Default.ToolTags)
	for _, s := range info.Settings {
		switch s.Key {
		case "-tags":
			c.BuildTags = append(c.BuildTags, strings.Split(s.Value, ",")...)
		case "-race", "-msan", "-asan":
			if s.Value == "true" {
				c.BuildTags = append(c.BuildTags, s.Key[1:])
			}
		case "CGO_ENABLED":
			c.CgoEnabled = s.Value == "1"
		case "GOEXPERIMENT":
			for name := range strings.SplitSeq(s.Value, ",") {
				c.ToolTags = withExperiment(c.ToolTags, name)
			}
		}
	}
	return p
}

// withExperiment applies one word of GOEXPERIMENT, which turns an experiment off if it starts with "no".
func withExperiment(tags []string, word string) []string {
	const prefix = "goexperiment."
	name, off := strings.CutPrefix(word, "no")
	if !off {
		return append(tags, prefix+word)
	}
	return slices.DeleteFunc(tags, func(tag string) bool { return tag == prefix+name || word == "none" && strings.HasPrefix(tag, prefix) })
}

// includes reports whether the build has a file of this name and text, going by its constraints.
func (p *program) includes(name, text string) bool {
	c := p.context
	c.OpenFile = func(string) (io.ReadCloser, error) { return io.NopCloser(strings.NewReader(text)), nil }
	match, _ := c.MatchFile("", name)
	return match
}

// madeFrom reports whether a file is as it was when the program was built.
func (p *program) madeFrom(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular() && !info.ModTime().After(p.built)
}
