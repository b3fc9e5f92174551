package main

import (
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/gokiln/kiln/internal/test/judge"
)

var fencedBlock = regexp.MustCompile("(?ms)^```(\\w+)\n(.*?)^```")

// TestTutorial follows docs/tutorial.md. A block of Go is the file that its first line names.
// In a console block, the lines under a command must appear in its output, where "..." is any text.
func TestTutorial(t *testing.T) {
	if testing.Short() {
		t.Skip("it builds Kiln and pprof")
	}
	judge.Tool(t, "sh")
	root, dir := judge.ModuleRoot(), t.TempDir()
	// Tidying also wants what the tests of Kiln's requirements import, which may not be in the cache.
	env := []string{"GOPROXY=" + moduleCacheProxy(t) + "," + goSetting("GOPROXY"), "GOSUMDB=off", "GOWORK=off", "KILN_CACHE=off", "CLONE=" + root}
	commands := 0
	for _, block := range fencedBlock.FindAllStringSubmatch(readFile(t, filepath.Join(root, "docs", "tutorial.md")), -1) {
		if language, text := block[1], block[2]; language == "go" {
			name, _, _ := strings.Cut(strings.TrimPrefix(text, "// "), "\n")
			writeFile(t, filepath.Join(dir, name), text)
		} else {
			for _, step := range strings.Split("\n"+strings.TrimSpace(text), "\n$ ")[1:] {
				lines := strings.Split(step, "\n")
				followStep(t, dir, env, lines[0], lines[1:])
				commands++
			}
		}
	}
	if commands == 0 {
		t.Error("the tutorial has no commands")
	}
}

func followStep(t *testing.T, dir string, env []string, command string, shown []string) {
	cmd := exec.Command("sh", "-c", strings.ReplaceAll(command, "/path/to/kiln", `"$CLONE"`))
	cmd.Dir = dir
	cmd.Env = append(cmd.Environ(), env...)
	out, err := cmd.CombinedOutput()
	if (err != nil) != slices.Contains(shown, "FAIL") {
		t.Fatalf("%s: %v\n%s", command, err, out)
	}
	for _, line := range shown {
		if !regexp.MustCompile(strings.ReplaceAll(regexp.QuoteMeta(line), `\.\.\.`, ".*")).Match(out) {
			t.Errorf("%s did not print %q:\n%s", command, line, out)
		}
	}
}
