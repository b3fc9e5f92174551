package main

import (
	"strings"
	"testing"

	"github.com/gokiln/kiln"
)

func TestWrongResultIsNotShown(t *testing.T) {
	var results table
	wrong := row{"wrong", func(t *trial) error {
		counts, err := kiln.Alloc[int32](t.dev, 4)
		if err != nil {
			return err
		}
		return t.measure(line{title: "three of four"}, func() error { return launchBump(t.dev, 3, counts) },
			func(calls int) error { return expect(t, counts, func(int) int32 { return int32(calls) }) })
	}}
	err := runRow(&results, wrong, kiln.DeviceInfo{Name: "cpu", Driver: "cpu"})
	if err == nil || !strings.Contains(err.Error(), "element 3 is 0") || len(results.results) > 0 {
		t.Errorf("got %v and %v, want an error about element 3 and no result", err, results.results)
	}
}

func TestPeersAreComparedOnlyWithGPUs(t *testing.T) {
	var results table
	results.addPeer("Python", "saxpy\tPyTorch\t0.002\nno Triton\n", nil)
	for _, d := range []kiln.DeviceInfo{{Name: "cuda:0", Driver: "cuda"}, {Name: "cpu", Driver: "cpu"}} {
		results.results = append(results.results, result{line{key: "saxpy", title: "saxpy"}, d, 0.004})
	}
	var out strings.Builder
	results.print(&out, nil)
	if text := out.String(); strings.Count(text, "0.50 PyTorch (2.00 ms)") != 1 || !strings.Contains(text, "note: Python: no Triton") {
		t.Errorf("the table is:\n%s", text)
	}
}

func TestApproximateTwinsAreNoPeersOfCUDA(t *testing.T) {
	var results table
	results.addPeer("trace.cu", "trace\tCUDA C++\t0.004\n", nil)
	results.addPeer("trace_approximate.cu", "trace\tCUDA C++\t0.002\n", nil)
	for driver, want := range map[string]float64{"cuda": 1, "vulkan": 0.5} {
		if got := results.ratio(result{line{key: "trace"}, kiln.DeviceInfo{Name: driver + ":0", Driver: driver}, 0.004}); got != want {
			t.Errorf("the ratio on %s is %v, want %v", driver, got, want)
		}
	}
}
