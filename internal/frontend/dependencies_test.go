package frontend_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gokiln/kiln/internal/frontend"
	"golang.org/x/tools/txtar"
)

// TestDependencies has a module whose kernels call into another. Each ERROR comment must be the only message on its line.
func TestDependencies(t *testing.T) {
	archive, err := txtar.ParseFile("testdata/dependencies.txtar")
	if err != nil {
		t.Fatal(err)
	}
	files, err := txtar.FS(archive)
	dir := t.TempDir()
	if err == nil {
		err = os.CopyFS(dir, files)
	}
	if err != nil {
		t.Fatal(err)
	}
	p := load(t, frontend.Config{Dir: dir, Env: []string{"GOWORK=off"}}, ".")
	expect(t, p, filepath.Join(dir, "kernels.go"))
	for _, k := range p.Kernels {
		if compiles := len(k.Instances) > 0; compiles == strings.HasPrefix(k.Func.Name(), "Refused") {
			t.Errorf("kernel %s compiles: %v", k.Func.Name(), compiles)
		}
	}
}
