//go:build unix

package frontend_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// A newer go command lists code that this type checker may not understand.
func TestErrorsUnderANewerGoSayToRebuild(t *testing.T) {
	const hint, kernel = "the code of go1.99: build kiln again", "//kiln:kernel\nfunc K(i int, x []int) { x[i] = newBuiltin(i) }"
	complaint := func() string { return fmt.Sprint(loadRunning(t, kernel).Errors) }
	if got := complaint(); !strings.Contains(got, "newBuiltin") || strings.Contains(got, "build kiln again") {
		t.Errorf("under this Go, got %s", got)
	}
	installed, err := exec.LookPath("go")
	if err != nil {
		t.Fatal(err)
	}
	dir := t.TempDir()
	script := fmt.Sprintf("#!/bin/sh\ncase \"$*\" in env*GOVERSION) echo '{\"GOVERSION\": \"go1.99.1\"}';; *) exec '%s' \"$@\";; esac\n", installed)
	if err := os.WriteFile(filepath.Join(dir, "go"), []byte(script), 0o777); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", dir+string(filepath.ListSeparator)+os.Getenv("PATH"))
	if got := complaint(); !strings.Contains(got, "newBuiltin") || !strings.Contains(got, hint) {
		t.Errorf("under a newer Go, got %s", got)
	}
}
