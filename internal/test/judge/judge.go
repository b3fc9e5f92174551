// Package judge finds, for tests, the outside programs and files that check Kiln's output.
package judge

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// Missing skips the test for want of a judge, or fails it in CI, where all are installed.
func Missing(t testing.TB, what string) {
	t.Helper()
	if os.Getenv("CI") != "" {
		t.Fatalf("%s is missing, and CI must install it", what)
	}
	t.Skipf("%s is not installed", what)
}

// Tool returns the path of an outside program.
func Tool(t testing.TB, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if err != nil {
		Missing(t, name)
	}
	return path
}

// ModuleRoot returns the folder that holds go.mod, or "" outside a checkout.
func ModuleRoot() string {
	dir, err := os.Getwd()
	for err == nil {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			return dir
		}
		parent := filepath.Dir(dir)
		if parent == dir {
			break
		}
		dir = parent
	}
	return ""
}

// CorpusRoot returns where other projects' files are looked for: $KILN_CORPUS,
// or shared/corpus beside the checkout. They are not part of the repository.
func CorpusRoot() string {
	if dir := os.Getenv("KILN_CORPUS"); dir != "" {
		return dir
	}
	return filepath.Join(ModuleRoot(), "..", "shared", "corpus")
}

// Corpus returns a path inside the corpus, and skips the test if it is absent.
func Corpus(t testing.TB, elem ...string) string {
	t.Helper()
	path := filepath.Join(CorpusRoot(), filepath.Join(elem...))
	if _, err := os.Stat(path); err != nil {
		t.Skipf("the corpus is absent: %v", err)
	}
	return path
}
