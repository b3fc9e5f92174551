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

var (
	middle   = []string{"ir", "internal/abi", "internal/compiler/arith", "internal/abi/minifloat", "internal/compiler/emulate", "internal/compiler/opt", "internal/compiler/uniform", "internal/compiler/lower", "internal/compiler/tiles", "internal/atomicfile"}
	hostSide = []string{".", "gpu", "internal/abi", "internal/runtime/host", "internal/runtime/profile", "internal/runtime/check", "internal/runtime/driver", "internal/runtime/cputhread", "internal/abi/embedded", "internal/atomicfile", purego}
)

// mayReach lists, for a folder and all below it, the folders and modules that it may import, directly or not.
var mayReach = map[string][]string{
	".":                       hostSide,
	"launch":                  hostSide,
	"kilntest":                hostSide,
	"algo":                    append([]string{"launch"}, hostSide...),
	"gpu":                     {"internal/runtime/cputhread", "internal/abi"},
	"ir":                      {"internal/abi/minifloat", "internal/abi/intrinsic"},
	"internal/compiler/opt":   append([]string{"internal/compiler/interp"}, middle...),
	"internal/compiler/lower": middle,
	"spirv":                   append([]string{"internal/binary/spirv", "internal/backend", "internal/backend/manifest"}, middle...),
	"ptx":                     append([]string{"internal/backend/ptx", "internal/backend", "internal/backend/manifest"}, middle...),
	"metal":                   append([]string{"llvm", "metallib", "internal/backend", "internal/backend/manifest"}, middle...),
	"llvm":                    {"internal/test/judge"}, // for the helpers of its tests
	"metallib":                {},
	"objfile":                 {"metallib", "github.com/klauspost/compress", "github.com/pierrec/lz4", "github.com/tinylib/msgp", "github.com/philhofer/fwd"},
	"internal/frontend":       append([]string{"internal/frontend/structure", "internal/compiler/interp", tools, "golang.org/x/mod", "golang.org/x/sync"}, middle...),
}

func within(path string, trees ...string) bool {
	return slices.ContainsFunc(trees, func(tree string) bool { return path == tree || strings.HasPrefix(path, tree+"/") })
}

// short returns a path relative to the module, or "" for the standard library.
func short(p *packages.Package) string {
	switch {
	case p.Module == nil:
		return ""
	case p.PkgPath == module:
		return "."
	}
	return strings.TrimPrefix(p.PkgPath, module+"/")
}

func TestImportRules(t *testing.T) {
	all, err := packages.Load(&packages.Config{
		Mode: packages.NeedName | packages.NeedFiles | packages.NeedImports | packages.NeedDeps | packages.NeedModule,
		Dir:  judge.ModuleRoot(),
	}, "./...")
	if err != nil || len(all) < len(mayReach) {
		t.Fatalf("found %d packages: %v", len(all), err)
	}
	for _, p := range all {
		from := short(p)
		for _, direct := range p.Imports {
			if within(from, "examples", "algo") && within(short(direct), "internal") {
				t.Errorf("%s imports %s, which a user's program could not", from, short(direct))
			}
			if direct.PkgPath == "C" {
				t.Errorf("%s uses cgo", from)
			}
		}
		for dep := range packages.Postorder([]*packages.Package{p}) {
			to := short(dep)
			for folder, allowed := range mayReach {
				if to != "" && within(from, folder) && !within(to, folder) && !within(to, allowed...) {
					t.Errorf("%s reaches %s", from, to)
				}
			}
			// Generated code in the generator would stop it from building when the format changes.
			if within(from, "cmd/kiln") && slices.ContainsFunc(dep.GoFiles, generatedByKiln) {
				t.Errorf("%s reaches generated launchers in %s", from, to)
			}
		}
	}
}

func generatedByKiln(path string) bool {
	text, err := os.ReadFile(path)
	return err == nil && source.IsGenerated(path, text)
}
