package launch

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/gokiln/kiln"
	"github.com/gokiln/kiln/internal/abi/embedded"
)

func TestFormat(t *testing.T) {
	if Format1 != embedded.Format {
		t.Errorf("the constant that generated code names must become Format%d", embedded.Format)
	}
	d, err := kiln.OpenDevice("cpu")
	if err != nil {
		t.Fatal(err)
	}
	defer d.Close()
	call := Elements(d, &Kernel{Format: embedded.Format + 1, Name: "K", Variants: []string{""}}, 0, 1)
	if call.OnCPU() {
		t.Error("a launcher of another format may run")
	}
	if err := call.Run(); err == nil || !strings.Contains(err.Error(), `run "kiln gen"`) {
		t.Errorf("got %v, want advice to regenerate", err)
	}
}

func TestSourcesAreCheckedOnlyWhereTheyMadeTheExecutable(t *testing.T) {
	dir := t.TempDir()
	t.Chdir(dir)
	write := func(name, text string, age time.Duration) {
		when := builtAt().Add(-age)
		if err := errors.Join(os.WriteFile(name, []byte(text), 0o666), os.Chtimes(name, when, when)); err != nil {
			t.Fatal(err)
		}
	}
	write("go.mod", "module example.com/m\n", 0)
	write("kiln_gen.go", "", 0)
	const source = "package m\nfunc K(int) {}\n"
	write("same.go", source, time.Hour)
	write("changed.go", strings.Replace(source, "{}", "{ println() }", 1), time.Hour)
	write("later.go", "package m\n", -time.Hour)
	digest := embedded.Declare([]byte(source)).Digest([]string{"K"})
	for file, stale := range map[string]bool{"same.go": false, "changed.go": true, "later.go": false, "absent.go": false} {
		k := &Kernel{Sources: []Source{{File: file, Declarations: "K", Digest: digest}}}
		for _, launcher := range []string{filepath.Join(dir, "kiln_gen.go"), "example.com/m/kiln_gen.go"} {
			if err := k.checkSources(launcher); (err != nil) != stale {
				t.Errorf("%s from %s: got %v", file, launcher, err)
			}
		}
		if err := k.checkSources("example.com/other/kiln_gen.go"); err != nil {
			t.Errorf("%s from another module: %v", file, err)
		}
	}
}
