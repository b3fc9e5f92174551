package launch

import (
	"cmp"
	"os"
	"path/filepath"
	"runtime/debug"
	"strings"
	"syscall"
	"unicode"

	"github.com/gokiln/kiln/internal/abi/embedded"
)

// belongsToOthers reports whether a launcher is a dependency's, and not the user's to regenerate.
func belongsToOthers(launcher string) bool {
	root := embedded.ModuleRoot(filepath.Dir(launcher))
	return strings.Contains(filepath.Base(root), "@v") || strings.HasPrefix(filepath.ToSlash(launcher), filepath.ToSlash(root)+"/vendor/")
}

// untrimmed finds a file that -trimpath has named by import path in the current folder's module.
func untrimmed(file string) string {
	dir, _ := syscall.Getwd() // os.Getwd would link the reading of folders
	return inModule(embedded.ModuleRoot(dir), file)
}

// inModule returns where a file, named by import path, is in the module at root, or "".
func inModule(root, file string) string {
	text, _ := os.ReadFile(filepath.Join(root, "go.mod"))
	for line := range strings.Lines(string(text)) {
		if words := strings.Fields(line); len(words) > 1 && words[0] == "module" {
			if inside, ok := strings.CutPrefix(file, strings.Trim(words[1], `"`)+"/"); ok && exists(filepath.Join(root, inside)) {
				return filepath.Join(root, inside)
			}
		}
	}
	return ""
}

// inWorkspace is like inModule, for the modules of the workspace around dir.
func inWorkspace(dir, file string) string {
	for ; !exists(filepath.Join(dir, "go.work")); dir = filepath.Dir(dir) {
		if dir == filepath.Dir(dir) {
			return ""
		}
	}
	text, _ := os.ReadFile(filepath.Join(dir, "go.work"))
	for line := range strings.Lines(string(text)) {
		line, _, _ = strings.Cut(line, "//")
		if used := strings.Trim(strings.TrimPrefix(strings.TrimSpace(line), "use "), "\" \t"); used != "" {
			if path := inModule(resolve(dir, used), file); path != "" {
				return path
			}
		}
	}
	return ""
}

// externalFile returns where the build of the package in dir found a file of another module,
// or "" if that is unknown.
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
	root, inside, replaced := embedded.ModuleRoot(dir), file[len(module.Path):], module.Replace != nil
	module = cmp.Or(module.Replace, module)
	switch released := strings.HasPrefix(module.Version, "v"); {
	case !released && !replaced:
		return inWorkspace(dir, file)
	case exists(filepath.Join(root, "vendor", file)):
		return filepath.Join(root, "vendor", file)
	case !released:
		return filepath.Join(resolve(root, module.Path), inside)
	}
	return filepath.Join(moduleCache(), escapeCapitals(module.Path+"@"+module.Version), inside)
}

func resolve(dir, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(dir, path)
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
