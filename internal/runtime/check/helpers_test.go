package check_test

import (
	"context"
	_ "embed"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/gokiln/kiln"
	"github.com/gokiln/kiln/internal/runtime/cputhread"
)

//go:embed kernels_test.go
var kernelSource string

// at returns the place of the line in kernels_test.go that has a name.
func at(name string) string {
	before, _, found := strings.Cut(kernelSource, "// @"+name+"\n")
	if !found {
		panic("no line is named " + name)
	}
	return fmt.Sprintf("kernels_test.go:%d:", strings.Count(before, "\n")+1)
}

// here returns the place of its call, moved by some lines.
func here(by int) string {
	_, file, line, _ := runtime.Caller(1)
	return fmt.Sprintf("%s:%d", file, line+by)
}

// A rig is a device that is being checked, with standard error in a file.
type rig struct {
	*testing.T
	dev    *kiln.Device
	stderr string
}

func onEach(t *testing.T, test func(r *rig)) {
	for _, info := range kiln.Devices() {
		t.Run(info.Name, func(t *testing.T) { test(open(t, info.Name)) })
	}
}

func open(t *testing.T, name string) *rig {
	if os.Getenv("KILN_CHECK") == "" {
		t.Setenv("KILN_CHECK", "1")
	}
	r := &rig{T: t, stderr: filepath.Join(t.TempDir(), "stderr")}
	file, err := os.Create(r.stderr)
	r.must(err)
	usual := os.Stderr
	os.Stderr = file
	t.Cleanup(func() {
		if r.dev != nil {
			r.dev.Close()
		}
		os.Stderr = usual
		file.Close()
	})
	r.dev, err = kiln.OpenDevice(name)
	r.must(err)
	return r
}

// willRace skips a test whose race Go's own detector would see.
func (r *rig) willRace() {
	if cputhread.Race && r.dev.Info().Driver == "cpu" {
		r.Skip("the race detector would fail the test")
	}
}

func (r *rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *rig) printed() string {
	text, err := os.ReadFile(r.stderr)
	r.must(err)
	return string(text)
}

func alloc[T any](r *rig, n int) *kiln.Buffer[T] {
	r.Helper()
	b, err := kiln.Alloc[T](r.dev, n)
	r.must(err)
	return b
}

func (r *rig) stream() *kiln.Stream {
	s, err := r.dev.NewStream()
	r.must(err)
	return s
}

type waiter interface{ Sync(context.Context) error }

// expect requires q's next wait to fail with all the parts, and the same to have been printed.
// With no parts, there must be no finding.
func (r *rig) expect(q waiter, parts ...string) {
	r.Helper()
	err, printed := q.Sync(r.Context()), r.printed()
	if len(parts) == 0 && (err != nil || printed != "") {
		r.Errorf("got the error %v, and printed:\n%s", err, printed)
	}
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) || !strings.Contains(printed, part) {
			r.Fatalf("%q is missing from the error %v, or from what was printed:\n%s", part, err, printed)
		}
	}
	r.must(q.Sync(r.Context()))
}
