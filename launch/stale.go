package launch

import (
	"fmt"
	"go/build/constraint"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/gokiln/kiln/internal/embedded"
)

// builtAt is when the executable was written, or the zero time if that is unknown.
var builtAt = sync.OnceValue(func() time.Time {
	if path, err := os.Executable(); err == nil {
		if info, err := os.Stat(path); err == nil {
			return info.ModTime()
		}
	}
	return time.Time{}
})

// checkTags reports a kernel that was compiled from a file which this build left out.
func (k *Kernel) checkTags() error {
	for _, s := range k.Sources {
		if s.Constraint != "" && excluded(s.Constraint) {
			return fmt.Errorf(`the launcher is stale: it was generated from %s, which is only for "%s"; run "kiln gen" with this build's -tags`, s.File, s.Constraint)
		}
	}
	return nil
}

// excluded reports whether the -tags of this build are sure to fail a constraint.
func excluded(expression string) bool {
	info, ok := debug.ReadBuildInfo()
	expr, err := constraint.Parse("//go:build " + expression)
	if !ok || err != nil {
		return false
	}
	var tags []string
	for _, setting := range info.Settings {
		if setting.Key == "-tags" {
			tags = strings.Split(setting.Value, ",")
		}
	}
	holds := expr.Eval(func(tag string) bool {
		// The toolchain sets these itself.
		ok = ok && !strings.Contains(tag, ".") && !slices.Contains([]string{"gc", "race", "msan", "asan"}, tag)
		return slices.Contains(tags, tag)
	})
	return ok && !holds
}

// checkSources reports a kernel whose Go code, which the CPU runs, is not what was compiled for
// GPUs. A file that is absent or newer than the executable says nothing about the executable.
func (k *Kernel) checkSources(launcher string) error {
	if !filepath.IsAbs(launcher) {
		launcher = untrimmed(launcher)
	}
	if launcher == "" || belongsToOthers(launcher) {
		return nil
	}
	dir := filepath.Dir(launcher)
	for _, s := range k.Sources {
		path := filepath.Join(dir, s.File)
		if s.External {
			path = externalFile(dir, s.File)
		}
		if decls := declarationsIn(path); decls != nil && decls.Digest(strings.Fields(s.Declarations)) != s.Digest {
			return fmt.Errorf(`%s is stale: %s has changed since it was generated; run "kiln gen"`, filepath.Base(launcher), path)
		}
	}
	return nil
}

// scanned holds the file that was read last, since the kernels of one file tend to come together.
var scanned struct {
	sync.Mutex
	path  string
	decls embedded.Declarations
}

func declarationsIn(path string) embedded.Declarations {
	scanned.Lock()
	defer scanned.Unlock()
	if path == scanned.path {
		return scanned.decls
	}
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || info.ModTime().After(builtAt()) {
		return nil
	}
	text, err := os.ReadFile(path)
	if err != nil {
		return nil
	}
	scanned.path, scanned.decls = path, embedded.Declare(text)
	return scanned.decls
}
