package launch

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"runtime/debug"
	"strings"
	"sync"
	"time"
	"unicode"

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

// checkSources reports a kernel whose Go code, which the CPU runs, is not what was compiled for
// GPUs. A file that is absent or newer than the executable says nothing about the executable.
func (k *Kernel) checkSources(launcher string) error {
	// Code in the module cache is not the user's to regenerate.
	if !filepath.IsAbs(launcher) || strings.Contains(launcher, "/pkg/mod/") && strings.Contains(launcher, "@v") {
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

// externalFile returns where the build found a file of another module, or "" if that is unknown.
func externalFile(dir, file string) string {
	info, ok := debug.ReadBuildInfo()
	if !ok {
		return ""
	}
	module := &debug.Module{}
	for _, m := range info.Deps {
		if strings.HasPrefix(file, m.Path+"/") && len(m.Path) > len(module.Path) {
			module = m
		}
	}
	if module.Path == "" {
		return ""
	}
	root, inside := embedded.ModuleRoot(dir), file[len(module.Path):]
	switch module = cmp.Or(module.Replace, module); {
	case exists(filepath.Join(root, "vendor", file)):
		return filepath.Join(root, "vendor", file)
	case filepath.IsAbs(module.Path):
		return filepath.Join(module.Path, inside)
	case strings.HasPrefix(module.Path, "."):
		return filepath.Join(root, module.Path, inside)
	}
	return filepath.Join(moduleCache(), escapeCapitals(module.Path+"@"+module.Version), inside)
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func moduleCache() string {
	home, _ := os.UserHomeDir()
	first, _, _ := strings.Cut(os.Getenv("GOPATH"), string(filepath.ListSeparator))
	return cmp.Or(os.Getenv("GOMODCACHE"), filepath.Join(cmp.Or(first, filepath.Join(home, "go")), "pkg", "mod"))
}

// escapeCapitals spells a module as the module cache does.
func escapeCapitals(module string) string {
	var out []rune
	for _, r := range module {
		if unicode.IsUpper(r) {
			out = append(out, '!')
		}
		out = append(out, unicode.ToLower(r))
	}
	return string(out)
}
