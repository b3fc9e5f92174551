//go:build race

package cputhread_test

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/gokiln/kiln/gpu"
	"github.com/gokiln/kiln/internal/runtime/cputhread"
)

// rotate passes values to the next thread twice, and has only the barriers that are asked for.
func rotate(afterWrite, afterRead func(gpu.Thread)) func() error {
	return func() error {
		return launch(2, 64, func(t gpu.Thread) {
			tile, i := gpu.Shared[[64]int](t), t.Local().X
			v := i
			for range 2 {
				tile[i] = v
				afterWrite(t)
				v = tile[(i+1)%64]
				afterRead(t)
			}
		})
	}
}

func neighbours(distance int) func() error {
	return func() error {
		s := make([]int, 1000+distance)
		return new(cputhread.Crew).Spread(1000, func(_, lo, hi int) error {
			for i := lo; i < hi; i++ {
				if i == 500 || i == 501 {
					s[i] += s[i+distance]
				}
			}
			return nil
		})
	}
}

func betweenGroups() error {
	total := 0
	return launch(2, 1, func(gpu.Thread) { total++ })
}

func TestTheDetectorSeesWhatAGPUWould(t *testing.T) {
	const variable = "KILN_RACE_CASE"
	barrier, nothing := gpu.Thread.Barrier, func(gpu.Thread) {}
	for name, c := range map[string]struct {
		run  func() error
		racy bool
	}{
		"both barriers":           {rotate(barrier, barrier), false},
		"no barrier after write":  {rotate(nothing, barrier), true},
		"no barrier after read":   {rotate(barrier, nothing), true},
		"subgroup is no barrier":  {rotate(barrier, func(t gpu.Thread) { gpu.SubgroupSum(t, 1) }), true},
		"uniform is no barrier":   {rotate(barrier, func(t gpu.Thread) { gpu.Uniform(t, 1) }), true},
		"shared is no barrier":    {rotate(barrier, func(t gpu.Thread) { gpu.Shared[int](t) }), true},
		"groups share a variable": {betweenGroups, true},
		"own index":               {neighbours(0), false},
		"next index":              {neighbours(1), true},
	} {
		if chosen := os.Getenv(variable); chosen != "" {
			if chosen == name {
				if err := c.run(); err != nil {
					t.Fatal(err)
				}
			}
			continue
		}
		cmd := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
		cmd.Env = append(os.Environ(), variable+"="+name, "GORACE=atexit_sleep_ms=0")
		out, err := cmd.CombinedOutput()
		if raced := strings.Contains(string(out), "DATA RACE"); raced != c.racy || (err != nil) != c.racy {
			t.Errorf("%s: raced = %t, want %t: %v\n%s", name, raced, c.racy, err, out)
		}
	}
}
