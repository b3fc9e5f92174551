package stored

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"go/token"
	"go/version"
	"hash"
	"slices"
	"strings"
)

// Sources sums up the user's code that a kernel was compiled from, so that a launch can tell
// whether the program was built from the same. It holds names and digests, and none of the text.
type Sources struct {
	// Selectors are the names under which a new method could change the kernel: those that it reaches
	// through an embedded field, and those of the methods of its interfaces.
	Selectors []string `json:",omitempty"`
	Packages  []*Package
	Variables *Variables `json:",omitempty"`
}

// A Package is the part of one package that a kernel depends on.
type Package struct {
	Path, Name string
	// Dir is relative to the launcher's folder. It is empty for a package of another module.
	Dir string `json:",omitempty"`
	// Constraints has the //go:build expression of each file that has one, and that the kernel uses.
	Constraints map[string]string `json:",omitempty"`
	// Files, if set, are the package's files whatever the build: the kernel was compiled from the
	// portable twin of code that the host may build otherwise.
	Files []string `json:",omitempty"`
	// Imports has the name of each package that the declarations import, by its path.
	Imports map[string]string `json:",omitempty"`
	// Digests are by key: see [Syntax]. A name of Go's own, such as len, has an empty one unless the
	// package declares it anew.
	Digests map[string]string
}

// MethodsKey returns the key that stands for the methods of a type, as far as they are among the Selectors.
func MethodsKey(typeName string) string { return typeName + "." }

// Digest sums up what the package's syntax has under a key, or is "" if it has nothing.
// Comments, spacing, line breaks and the file that a declaration is in do not count.
func (s *Sources) Digest(p *Package, syntax *Syntax, key string) string {
	decls := syntax.decls[key]
	if typeName, ok := strings.CutSuffix(key, "."); ok {
		decls = syntax.methods(typeName, s.Selectors)
	}
	if len(decls) == 0 {
		return ""
	}
	sum := sha256.New()
	for _, d := range decls {
		fmt.Fprintln(sum, key, d.context, meaning(syntax.goVersion, d.file.goVersion))
		d.digest(sum, p.Imports)
	}
	return hex.EncodeToString(sum.Sum(nil)[:8])
}

// digest adds the declaration's tokens, and the imports that they refer to.
func (d *Declaration) digest(sum hash.Hash, importNames map[string]string) {
	qualifiers := map[string]bool{".": true}
	var last scanned
	var text []byte
	for t := range d.scan() {
		if t.kind == token.PERIOD {
			qualifiers[last.text] = true
		}
		// Breaking a line can add a comma or a semicolon before a closing bracket.
		closes := t.kind == token.RPAREN || t.kind == token.RBRACK || t.kind == token.RBRACE
		text = text[:0]
		if last.separates() && !closes {
			text = append(text, byte(last.kind))
		}
		if !t.separates() {
			text = append(append(text, byte(t.kind)), t.text...)
			text = append(append(text, 0), t.redirected...)
		}
		sum.Write(text)
		last = t
	}
	var used []string
	for _, spec := range d.file.imports {
		name := spec.name
		if name == "" {
			name = importNames[spec.path]
		}
		if name != "" && qualifiers[name] {
			used = append(used, name+" "+spec.path)
		}
	}
	slices.Sort(used)
	fmt.Fprintln(sum, used)
}

// meaning returns the oldest version of Go in which a file means what it does under its go lines.
func meaning(module, file string) string {
	const loopVariables, newestKnown = "go1.22", "go1.26"
	language := version.Lang(module)
	if file != "" {
		language = version.Lang(file)
	}
	switch {
	case version.Compare(language, loopVariables) < 0:
		return "go1"
	case version.Compare(language, newestKnown) <= 0:
		return loopVariables
	}
	return language
}
