package vet_test

import (
	"os"
	"os/exec"
	"testing"

	"github.com/gokiln/kiln/vet"
	"golang.org/x/tools/go/analysis/singlechecker"
)

// That driver puts an analyzer's flags among its own, and panics if two have one name.
func TestUnderSinglechecker(t *testing.T) {
	if os.Getenv("KILN_TEST_CHILD") != "" {
		os.Args = []string{"linter", "-flags"}
		singlechecker.Main(vet.Analyzer)
	}
	linter := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	linter.Env = append(linter.Environ(), "KILN_TEST_CHILD=1")
	if out, err := linter.CombinedOutput(); err != nil {
		t.Errorf("%v:\n%s", err, out)
	}
}
