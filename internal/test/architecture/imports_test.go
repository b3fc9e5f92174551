package architecture

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/gokiln/kiln/internal/frontend/source"
	"github.com/gokiln/kiln/internal/test/judge"
	"golang.org/x/tools/go/packages"
)

const (
	module = "github.com/gokiln/kiln"
	purego = "github.com/ebitengine/purego"
	tools  = "golang.org/x/tools"
)

// parts are the folders of internal, each with the others that it may import. What is not one of
// them, such as abi, is a helper: all may import it, and it imports none of them.
var parts = map[string][]string{
	"frontend": {"compiler"},
	"compiler": {},
	"backend":  {"compiler", "binary"},
	"runtime":  {},
	"binary":   {},
	"test":     {"frontend", "compiler", "backend", "runtime", "binary"},
}

// heavy packages are linked for their initialisation alone, however little of them is called.
var heavy = []string{"regexp", "go/build", "go/doc", "net/url", "archive/zip", "encoding/json", "text/template", "golang.org/x/mod/module"}

func within(path string, trees ...string) bool {
	return slices.ContainsFunc(trees, func(tree string) bool { return path == tree || strings.HasPrefix(path, tree+"/") })
}

// short returns an import path relative to the module, if it is in it.
func short(p *packages.Package) string {
	switch {
	case p.PkgPath == module:
		return "."
	case within(p.PkgPath, "internal"): // the standard library's
		return "std/" + p.PkgPath
	}
	return strings.TrimPrefix(p.PkgPath, module+"/")
}

// partOf returns the part that a package is in, or "".
func partOf(path string) string {
	for part := range parts {
		if within(path, "internal/"+part) {
			return part
		}
	}
	return ""
}

// forbidsImport says why one package may not import another, or returns "".
func forbidsImport(from, to string) string {
	own, other := partOf(from), partOf(to)
	forTests := own == "test" || strings.HasSuffix(from, "test")
	switch {
	case to == "C":
		return "Kiln uses no cgo"
	case within(from, "examples", "algo") && within(to, "internal"):
		return "a user's program could not"
	case from == "cmd/kiln" && to == "internal/test/selftest": // the one test that ships
	case (to == "testing" || other == "test") && !forTests:
		return "that is for tests"
	case other == "frontend" && own != other && !forTests && !within(from, "cmd", "vet"):
		return "only commands and vet read Go source into types"
	case within(from, "internal") && other != "" && other != own && !slices.Contains(parts[own], other):
		return "the parts of internal do not stand on each other that way"
	}
	return ""
}

// forbidsReach is like forbidsImport, for packages that are imported through others too.
func forbidsReach(from, to string) string {
	other := partOf(to)
	switch {
	case from == to || strings.HasSuffix(from, "test"):
	case (from == "." || within(from, "gpu", "internal/runtime")) && (other == "compiler" || other == "backend"):
		return "the runtime knows the compiler only as driver.Kernel's function"
	case within(from, "ir", "llvm", "metallib", "objfile") && other != "" && other != "binary":
		return "it knows neither Go nor any device"
	case within(from, "spirv", "ptx", "metal", "internal/compiler", "internal/backend", "internal/frontend") && within(to, purego):
		return "that would make a compiler's program dynamically linked"
	case within(to, "grad", "internal/compiler/adjoint") && !within(from, "grad", "examples", "bench", "internal/test"):
		return "only a program that imports grad links it"
	case within(from, "launch", "jit", "algo") && within(to, tools, "go/types"):
		return "a program that launches kernels reads no Go source into types"
	case (from == "." || within(from, "launch", "jit", "algo")) && within(to, "objfile", "github.com/klauspost/compress", "github.com/pierrec/lz4"):
		return "a program that launches kernels opens no containers"
	case (from == "." || within(from, "launch", "algo")) && slices.Contains(heavy, to):
		return "that adds 100 KB or more to every program that launches kernels"
	}
	return ""
}

func TestImportRules(t *testing.T) {
	all, err := packages.Load(&packages.Config{
		Mode: packages.NeedName | packages.NeedFiles | packages.NeedImports | packages.NeedDeps,
		Dir:  judge.ModuleRoot(),
	}, "./...")
	if err != nil || len(all) < len(parts) {
		t.Fatalf("found %d packages: %v", len(all), err)
	}
	for _, p := range all {
		from := short(p)
		for _, direct := range p.Imports {
			if reason := forbidsImport(from, short(direct)); reason != "" {
				t.Errorf("%s imports %s, but %s", from, short(direct), reason)
			}
		}
		for dep := range packages.Postorder([]*packages.Package{p}) {
			if reason := forbidsReach(from, short(dep)); reason != "" {
				t.Errorf("%s reaches %s, but %s", from, short(dep), reason)
			}
			// Generated code in the generator would stop it from building when the format changes.
			if within(from, "cmd/kiln") && slices.ContainsFunc(dep.GoFiles, generatedByKiln) {
				t.Errorf("%s reaches generated launchers in %s", from, short(dep))
			}
		}
	}
}

func generatedByKiln(path string) bool {
	text, err := os.ReadFile(path)
	return err == nil && source.IsGenerated(path, text)
}
