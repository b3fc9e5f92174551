package launch

import (
	"cmp"
	"os"
	"path/filepath"
	"runtime/debug"
	"strconv"
	"strings"

	"github.com/gokiln/kiln/internal/abi/stored"
)

// belongsToOthers reports whether a launcher is a dependency's, and not the user's to regenerate.
func belongsToOthers(launcher string) bool {
	root := stored.ModuleRoot(filepath.Dir(launcher))
	return strings.Contains(filepath.Base(root), "@v") || strings.HasPrefix(filepath.ToSlash(launcher), filepath.ToSlash(root)+"/vendor/")
}

// untrimmed finds a file that -trimpath has named by import path: in the current folder's module, or
// in one that this uses.
func (p *program) untrimmed(file string) string {
	dir, _ := os.Getwd()
	if found := inModule(stored.ModuleRoot(dir), file); found != "" {
		return found
	}
	// A required module's path is followed by its version.
	if modulePath, rest, versioned := strings.Cut(file, "@"); versioned {
		_, inside, _ := strings.Cut(rest, "/")
		file = modulePath + "/" + inside
	}
	found := p.externalFolder(dir, file)
	if !filepath.IsAbs(found) || !exists(found) {
		return ""
	}
	return found
}

// inModule returns where a file or folder, named by import path, is in the module at root, or "".
func inModule(root, path string) string {
	inside, ok := strings.CutPrefix(path+"/", cmp.Or(directives(filepath.Join(root, "go.mod"), "module")...)+"/")
	if !ok || !exists(filepath.Join(root, inside)) {
		return ""
	}
	return filepath.Join(root, inside)
}

// inWorkspace is like inModule, for the modules of the workspace around dir.
func inWorkspace(dir, path string) string {
	dir = stored.Above(dir, "go.work")
	if dir == "" {
		return ""
	}
	for _, use := range directives(filepath.Join(dir, "go.work"), "use") {
		if found := inModule(resolve(dir, use), path); found != "" {
			return found
		}
	}
	return ""
}

// moduleOf returns the module that gave this program a package, or an empty one.
func (p *program) moduleOf(path string) *debug.Module {
	found := &debug.Module{}
	for _, m := range p.modules {
		if strings.HasPrefix(path+"/", m.Path+"/") && len(m.Path) > len(found.Path) {
			found = m
		}
	}
	return found
}

// externalFolder returns where the build of the package in dir found a package of another module,
// or "" if that is unknown.
func (p *program) externalFolder(dir, path string) string {
	m := p.moduleOf(path)
	root, inside, replaced := stored.ModuleRoot(dir), path[len(m.Path):], m.Replace != nil
	m = cmp.Or(m.Replace, m)
	switch released := strings.HasPrefix(m.Version, "v"); {
	case !released && !replaced:
		return inWorkspace(dir, path)
	case exists(filepath.Join(root, "vendor", path)):
		return filepath.Join(root, "vendor", path)
	case !released:
		return filepath.Join(resolve(root, m.Path), inside)
	}
	return filepath.Join(moduleCache(), cacheName(m.Path+"@"+m.Version), inside)
}

// goVersion returns the go line that the package in dir was built under, if that is known.
func (p *program) goVersion(dir, path string) (version string, known bool) {
	if vendor, ok := strings.CutSuffix(dir, filepath.FromSlash("/vendor/"+path)); ok {
		list := filepath.Join(vendor, "vendor", "modules.txt")
		return vendoredGoVersion(list, p.moduleOf(path).Path), p.madeFrom(list)
	}
	// A module from before go.mod has none, and the go command takes it to be old.
	root := stored.ModuleRoot(dir)
	if at := strings.LastIndex(dir, "@v"); at >= len(root) {
		return "", true
	}
	goMod := filepath.Join(root, "go.mod")
	if line := directives(goMod, "go"); len(line) > 0 {
		version = "go" + line[0]
	}
	return version, dir != "" && p.madeFrom(goMod)
}

// directives returns the argument of each line with a verb, in a go.mod or go.work that the go command has accepted.
// Package modfile would add a third of a megabyte to every program that launches.
func directives(path, verb string) (arguments []string) {
	text, _ := os.ReadFile(path)
	block := "" // the verb before an open parenthesis
	for line := range strings.Lines(string(text)) {
		word, rest := firstWord(block + " " + line)
		argument, rest := firstWord(rest)
		switch argument {
		case "(":
			if next, _ := firstWord(rest); next != ")" {
				block = word
			}
		case ")":
			block = ""
		case "":
		default:
			if word == verb {
				arguments = append(arguments, argument)
			}
		}
	}
	return arguments
}

// firstWord splits off a quoted string, a parenthesis or a plain word. A comment has no words.
func firstWord(line string) (word, rest string) {
	line = strings.TrimSpace(line)
	if quoted, err := strconv.QuotedPrefix(line); err == nil {
		word, _ = strconv.Unquote(quoted)
		return word, line[len(quoted):]
	}
	code, _, _ := strings.Cut(line, "//")
	end := strings.IndexAny(code+" ", " \t()")
	if end == 0 && code != "" {
		end = 1
	}
	return line[:end], line[end:]
}

// cacheName writes each capital as "!" and its small letter, as the module cache does.
func cacheName(module string) string {
	for c := 'A'; c <= 'Z'; c++ {
		module = strings.ReplaceAll(module, string(c), "!"+strings.ToLower(string(c)))
	}
	return module
}

// vendoredGoVersion reads the line "## explicit; go 1.22" that follows "# module version".
func vendoredGoVersion(list, modulePath string) string {
	text, _ := os.ReadFile(list)
	_, entry, _ := strings.Cut("\n"+string(text), "\n# "+modulePath+" ")
	entry, _, _ = strings.Cut(entry, "\n# ")
	_, version, ok := strings.Cut(entry, " go ")
	if !ok {
		return ""
	}
	version, _, _ = strings.Cut(version, "\n")
	return "go" + strings.TrimSpace(version)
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
	first, _, _ := strings.Cut(cmp.Or(os.Getenv("GOPATH"), filepath.Join(home, "go")), string(filepath.ListSeparator))
	return cmp.Or(os.Getenv("GOMODCACHE"), filepath.Join(first, "pkg", "mod"))
}
