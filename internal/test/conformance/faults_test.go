package conformance

import (
	_ "embed"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/gokiln/kiln"
)

//go:embed kernels_test.go
var kernelSource string

func faults(t *testing.T, err error, kernel, comment, message string) {
	t.Helper()
	before, _, _ := strings.Cut(kernelSource, "// fault: "+comment)
	want := kiln.Fault{Kernel: kernel, File: "kernels_test.go", Line: 1 + strings.Count(before, "\n"), Message: message}
	if got, ok := errors.AsType[*kiln.Fault](err); !ok || got.Kernel != want.Kernel || got.File != want.File || got.Line != want.Line || got.Message != want.Message {
		t.Errorf("got %v, want %v", err, &want)
	}
	says(t, err, fmt.Sprintf("%s: kernels_test.go:%d: %s", kernel, want.Line, message))
}

func TestFaultsNameTheirLine(t *testing.T) {
	eachDevice(t, func(t *testing.T, d *kiln.Device) {
		x := upload[int32](d, 0, 0, 0)
		for kind, c := range []struct {
			n                int
			comment, message string
		}{
			{0, "divide", "integer divide by zero"},
			{-1, "shift", "negative shift amount"},
			{0, "nil", "invalid memory address or nil pointer dereference"},
			{0, "panic", "panic: on purpose"},
			{4, "slice", "slice bounds out of range [4:3]"},
			{0, "library", "integer divide by zero"},
		} {
			ok(t, launchMisbehave(d, 1, kind, c.n, nil, x))
			faults(t, d.Sync(t.Context()), "misbehave", c.comment, c.message)
		}
		ok(t, launchBeforeBarrier(d, kiln.Groups(1), must(kiln.Alloc[int32](d, 63))))
		faults(t, d.Sync(t.Context()), "beforeBarrier", "barrier", "index out of range [63] with length 63")
	})
}

func TestFaultWritesNothingOutside(t *testing.T) {
	eachDevice(t, func(t *testing.T, d *kiln.Device) {
		x := upload[int32](d, 1, 2, 3)
		for at, message := range map[int]string{-1: "[-1]", 1: "[1] with length 1", 1 << 32: "[4294967296] with length 1"} {
			ok(t, launchPoke(d, 1, at, x.Slice(1, 2)))
			faults(t, errOf(x.At(0)), "poke", "index", "index out of range "+message)
			holds(t, x, 1, 2, 3)
		}
		ok(t, launchPeek(d, 3, 1<<44, x, x))
		faults(t, d.Sync(t.Context()), "peek", "peek", "index out of range [17592186044416] with length 3")
	})
}

const pastNil = "index out of range [0] with length 0"

func TestFaultBelongsToItsQueue(t *testing.T) {
	eachDevice(t, func(t *testing.T, d *kiln.Device) {
		s, x, y := must(d.NewStream()), upload[int32](d, 0), upload[int32](d, 0)
		ok(t, launchAdd(s, 1, 1, x), launchPoke(s, 1, 0, nil), launchAdd(s, 1, 10, x), launchPoke(s, 1, 5, nil))
		ok(t, d.After(s), launchAdd(d, 1, 1, y))
		holds(t, y, 1)
		faults(t, s.Sync(t.Context()), "poke", "index", pastNil)
		ok(t, s.Sync(t.Context()), launchAdd(s, 1, 100, x), s.Sync(t.Context()))
		skipped(t, x)
		holds(t, x, 101)
		ok(t, launchPoke(s, 1, 0, nil))
		faults(t, s.Close(), "poke", "index", pastNil)
		ok(t, launchPoke(d, 1, 0, nil))
		faults(t, d.Close(), "poke", "index", pastNil)
	})
}

func TestFaultInAGraph(t *testing.T) {
	eachDevice(t, func(t *testing.T, d *kiln.Device) {
		x := upload[int32](d, 0)
		g := must(kiln.Record(d, func(q kiln.Queue) error {
			return errors.Join(launchAdd(q, 1, 1, x), launchPoke(q, 1, 0, nil), launchAdd(q, 1, 10, x))
		}))
		for round := range int32(2) {
			ok(t, g.Launch(d), g.Launch(d))
			faults(t, errOf(x.Download()), "poke", "index", pastNil)
			holds(t, x, round+1)
		}
	})
}
