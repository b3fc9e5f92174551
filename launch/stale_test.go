package launch

import (
	"errors"
	"os"
	"path/filepath"
	"runtime/debug"
	"strings"
	"testing"
	"time"

	"github.com/gokiln/kiln/internal/abi/stored"
)

func TestSourcesAreCheckedOnlyWhereTheyMadeTheExecutable(t *testing.T) {
	const source = "package m\nfunc K(int) {}\n"
	changed := strings.Replace(source, "{}", "{ println() }", 1)
	file, err := stored.ParseFile("k.go", []byte(source))
	if err != nil {
		t.Fatal(err)
	}
	pkg := &stored.Package{Path: "example.com/m", Name: "m", Dir: "."}
	sources := &stored.Sources{Packages: []*stored.Package{pkg}}
	pkg.Digests = map[string]string{"K": sources.Digest(pkg, stored.NewSyntax([]*stored.File{file}, "go1.26"), "K")}

	for name, c := range map[string]struct {
		file, text string
		age        time.Duration
		stale      bool
	}{
		"the same":            {"k.go", source, time.Hour, false},
		"changed":             {"k.go", changed, time.Hour, true},
		"changed and moved":   {"other.go", changed, time.Hour, true},
		"changed later":       {"k.go", changed, -time.Millisecond, false},
		"dated in the future": {"k.go", changed, -time.Since(thisProgram().built) - time.Hour, true},
		"absent":              {"k.go", "package m\n", time.Hour, false},
		"another build's":     {"k.go", "//go:build ignore\n\n" + changed, time.Hour, false},
		"another system's":    {"k_plan9.go", changed, time.Hour, false},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			t.Chdir(dir)
			for name, text := range map[string]string{"go.mod": "module example.com/m\ngo 1.26\n", "kiln_gen.go": "", c.file: c.text} {
				when := thisProgram().built.Add(-time.Hour)
				if name == c.file {
					when = thisProgram().built.Add(-c.age)
				}
				if err := errors.Join(os.WriteFile(name, []byte(text), 0o666), os.Chtimes(name, when, when)); err != nil {
					t.Fatal(err)
				}
			}
			for _, launcher := range []string{filepath.Join(dir, "kiln_gen.go"), "example.com/m/kiln_gen.go"} {
				if err := checkSources(sources, launcher, nil); (err != nil) != c.stale {
					t.Errorf("from %s: got %v", launcher, err)
				}
			}
			if err := checkSources(sources, "example.com/other/kiln_gen.go", nil); err != nil {
				t.Errorf("from another module: %v", err)
			}
		})
	}
}

func TestConstraintsGoByTheBuildsSettings(t *testing.T) {
	p := describe(&debug.BuildInfo{Settings: []debug.BuildSetting{
		{Key: "-tags", Value: "a,b"}, {Key: "-race", Value: "true"}, {Key: "GOEXPERIMENT", Value: "simd,nogreenteagc"},
	}})
	for expression, holds := range map[string]bool{
		"a && b": true, "c": false, "!a": false, "c || (a && !d)": true, "race": true, "!race": false, "msan": false,
		"gc": true, "go1.21": true, "go1.999": false, "goexperiment.simd": true, "goexperiment.greenteagc": false,
	} {
		sources := &stored.Sources{Packages: []*stored.Package{{Constraints: map[string]string{"k.go": expression}}}}
		if err := p.checkTags(sources); (err == nil) != holds {
			t.Errorf("%s: got %v", expression, err)
		}
	}
}

func TestGoLineOfAVendoredModule(t *testing.T) {
	list := filepath.Join(t.TempDir(), "modules.txt")
	const text = "# a.com/old v1.0.0\n## explicit\na.com/old\n# a.com/new v1.0.0\r\n## explicit; go 1.22\r\na.com/new\r\n"
	if err := os.WriteFile(list, []byte(text), 0o666); err != nil {
		t.Fatal(err)
	}
	for module, want := range map[string]string{"a.com/old": "", "a.com/new": "go1.22", "a.com": ""} {
		if got := vendoredGoVersion(list, module); got != want {
			t.Errorf("%s: got %q, want %q", module, got, want)
		}
	}
}
