package launch

import (
	"os"
	"path/filepath"
	"runtime/debug"
	"testing"
	"testing/fstest"
)

func TestTrimmedLaunchersAreFoundInOtherModules(t *testing.T) {
	root := t.TempDir()
	tree := fstest.MapFS{}
	for name, text := range map[string]string{
		"go.work":                  "go 1.26\nuse ./app\nuse ./used\n",
		"app/go.mod":               "module example.com/app\n",
		"app/kiln_gen.go":          "",
		"used/go.mod":              "module example.com/used\n",
		"used/sub/kiln_gen.go":     "",
		"replaced/go.mod":          "module example.com/replaced\n",
		"replaced/sub/kiln_gen.go": "",
	} {
		tree[name] = &fstest.MapFile{Data: []byte(text)}
	}
	if err := os.CopyFS(root, tree); err != nil {
		t.Fatal(err)
	}
	t.Chdir(filepath.Join(root, "app"))
	p := &program{modules: []*debug.Module{
		{Path: "example.com/used", Version: "(devel)"},
		{Path: "example.com/replaced", Version: "v0.0.0", Replace: &debug.Module{Path: "../replaced", Version: "(devel)"}},
		{Path: "example.com/released", Version: "v1.0.0"},
	}}
	for trimmed, want := range map[string]string{
		"example.com/app/kiln_gen.go":                 filepath.Join(root, "app/kiln_gen.go"),
		"example.com/used/sub/kiln_gen.go":            filepath.Join(root, "used/sub/kiln_gen.go"),
		"example.com/replaced@v0.0.0/sub/kiln_gen.go": filepath.Join(root, "replaced/sub/kiln_gen.go"),
		"example.com/released@v1.0.0/kiln_gen.go":     "",
	} {
		if got := p.editable(trimmed); got != want {
			t.Errorf("%s is at %q, want %q", trimmed, got, want)
		}
	}
}
