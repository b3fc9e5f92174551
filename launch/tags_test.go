package launch

import (
	"go/build"
	"go/build/constraint"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"golang.org/x/mod/modfile"
	"golang.org/x/mod/module"
)

func matches(name, header string) bool {
	c := build.Default
	c.OpenFile = func(string) (io.ReadCloser, error) { return io.NopCloser(strings.NewReader(header + "package p")), nil }
	match, _ := c.MatchFile("", name)
	return match
}

func TestFilesAreChosenAsByGoBuild(t *testing.T) {
	ports, err := exec.Command("go", "tool", "dist", "list").Output()
	if err != nil {
		t.Fatal(err)
	}
	words := strings.Fields(strings.ReplaceAll(string(ports), "/", " ") + " unix test other")
	words = slices.Compact(slices.Sorted(slices.Values(slices.Concat(words, systems, processors))))
	own := thisProgram().tags
	for _, a := range words {
		for _, b := range words {
			for _, name := range []string{a + "_" + b + ".go", "x_" + a + "_" + b + ".pb.go", "x_" + a + "_" + b + "_test.go", a + ".go", "_" + a + ".go"} {
				if got := own.allowName(name); got != matches(name, "") {
					t.Errorf("%s: got %v", name, got)
				}
			}
		}
	}
	others := strings.Fields("gc gccgo boringcrypto goexperiment.simd go1.999 go1.21.0 go1.x amd64.v4 amd64.v arm64.v9.5")
	for _, tag := range slices.Concat(words, others, build.Default.ToolTags, build.Default.ReleaseTags) {
		got, sure := own.satisfy(&constraint.TagExpr{Tag: tag})
		if sure && got != matches("x.go", "//go:build "+tag+"\n\n") || !sure && own.release == knownRelease && runtime.GOARCH == "amd64" {
			t.Errorf("tag %s: got %v, %v", tag, got, sure)
		}
	}
}

func TestModuleFilesAreReadAsByTheGoCommand(t *testing.T) {
	const text = "// use ./no\r\ngo 1.22// old\r\nuse ./a\nreplace (\n\tuse => ./no\n\tgo => ./no\n)\nuse ()\ngodebug (\n)\n" +
		"use( // these\n\t\"./b c//d\" // )\n\n\t// ./no\n\t../e\n)\nuse \"./f\"\n"
	path := filepath.Join(t.TempDir(), "go.work")
	if err := os.WriteFile(path, []byte(text), 0o666); err != nil {
		t.Fatal(err)
	}
	work, err := modfile.ParseWork(path, []byte(text), nil)
	if err != nil {
		t.Fatal(err)
	}
	want := []string{work.Go.Version}
	for _, use := range work.Use {
		want = append(want, use.Path)
	}
	if got := append(directives(path, "go"), directives(path, "use")...); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	const mixed = "example.com/AZ/bC"
	if want, _ := module.EscapePath(mixed); cacheName(mixed) != want {
		t.Errorf("got %s, want %s", cacheName(mixed), want)
	}
}
