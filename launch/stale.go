package launch

import (
	"crypto/sha256"
	"fmt"
	"go/build/constraint"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gokiln/kiln/internal/abi/plain"
	"github.com/gokiln/kiln/internal/abi/stored"
	"github.com/gokiln/kiln/internal/diskcache"
)

// checkSources reports a kernel whose Go code in this program is not what its IR was made from.
// Code that has only moved is no error: its lines are corrected.
func checkSources(sources *stored.Sources, launcher string, lines stored.Lines) error {
	p := thisProgram()
	if p == nil {
		return nil
	}
	if err := p.checkTags(sources); err != nil {
		return err
	}
	launcher = p.editable(launcher)
	if launcher == "" {
		return nil
	}
	key, cacheable := verdictKey(sources, launcher, lines)
	if entry := diskcache.Get(key); entry != nil && cacheable {
		if corrected, err := stored.DecodeLines(string(entry)); err == nil {
			maps.Copy(lines, corrected)
			return nil
		}
	}
	parsed := 0
	for _, pkg := range sources.Packages {
		found := p.readBeside(launcher, pkg)
		if found == nil {
			cacheable = false
			continue
		}
		if change := compare(sources, pkg, found, lines); change != "" {
			return fmt.Errorf(`%s is stale: %s since it was generated; run "kiln gen"`, filepath.Base(launcher), change)
		}
		cacheable = cacheable && found.whole
		parsed += found.bytes
	}
	if cacheable && parsed > quickToParse {
		diskcache.Put(key, lines.Encode())
	}
	return nil
}

// quickToParse is the bytes of source that take about half a millisecond.
const quickToParse = 8 << 10

// verdictKey names the cache's entry which says that this build of the program has passed the check.
// That holds for good, whatever becomes of the source.
func verdictKey(sources *stored.Sources, launcher string, lines stored.Lines) (key diskcache.Key, ok bool) {
	build := diskcache.BuildID()
	return sha256.Sum256(fmt.Appendf(nil, "fresh %q %q %s %s", build, launcher, plain.Write(sources), lines.Encode())), build != ""
}

// editable returns where a launcher's file is, or "" if its source is not this user's to change.
func (p *program) editable(launcher string) string {
	if !filepath.IsAbs(launcher) {
		launcher = p.untrimmed(launcher)
	}
	if launcher == "" || belongsToOthers(launcher) {
		return ""
	}
	return launcher
}

// readBeside is read for a package that a launcher depends on.
func (p *program) readBeside(launcher string, pkg *stored.Package) *packageOnDisk {
	dir := filepath.Join(filepath.Dir(launcher), pkg.Dir)
	if pkg.Dir == "" {
		dir = p.externalFolder(filepath.Dir(launcher), pkg.Path)
	}
	return p.read(dir, pkg)
}

// checkTags reports a kernel that was compiled from a file which this build left out. It needs no source.
func (p *program) checkTags(sources *stored.Sources) error {
	for _, pkg := range sources.Packages {
		for file, expression := range pkg.Constraints {
			expr, err := constraint.Parse("//go:build " + expression)
			if holds, sure := p.tags.satisfy(expr); err != nil || sure && !holds {
				return fmt.Errorf(`the launcher is stale: it was generated from %s, which is only for "%s"; run "kiln gen" with this build's -tags`, file, expression)
			}
		}
	}
	return nil
}

// compare says how a package on disk differs from what the kernel knew of it, or returns "".
func compare(sources *stored.Sources, pkg *stored.Package, found *packageOnDisk, lines stored.Lines) (change string) {
	for _, key := range slices.Sorted(maps.Keys(pkg.Digests)) {
		now, decl := sources.Digest(pkg, found.syntax, key), found.syntax.Lookup(key)
		typeName, methods := strings.CutSuffix(key, stored.MethodsKey(""))
		switch name := (stored.Name{Package: pkg.Path, Key: key}); {
		case now == pkg.Digests[key]:
			if _, listed := lines[name]; listed && decl != nil {
				lines[name] = decl.Layout()
			}
		case decl != nil:
			return fmt.Sprintf("%s in %s has changed", plainName(key), filepath.Join(found.dir, decl.File().Name))
		case !found.whole && pkg.Digests[key] != "":
			// What is missing may be in a file that was edited after the build.
		case methods && found.syntax.Lookup(typeName) != nil:
			return fmt.Sprintf("the methods of %s in %s have changed", typeName, found.dir)
		case strings.HasPrefix(key, "init#"):
			return fmt.Sprintf("an init function in %s has changed", found.dir)
		case stored.IsPredeclared(key):
			return fmt.Sprintf("%s no longer declares its own %s", found.dir, key)
		}
		// Any other name was there for the build to succeed, so its file has been deleted since.
	}
	return ""
}

func plainName(key string) string {
	name, _, _ := strings.Cut(strings.TrimSuffix(key, stored.SignatureKey("")), "#")
	return name
}
