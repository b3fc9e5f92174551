package launch

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/gokiln/kiln/internal/abi/embedded"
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
