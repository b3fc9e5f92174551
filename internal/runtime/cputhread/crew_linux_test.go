//go:build !race

package cputhread_test

import (
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"sync"
	"testing"
	"time"

	"github.com/gokiln/kiln/internal/runtime/cputhread"
	"github.com/gokiln/kiln/internal/runtime/osthread"
)

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for tries := 0; !holds(); tries++ {
		if time.Sleep(time.Millisecond); tries == 10000 {
			t.Fatal("it never came about that " + what)
		}
	}
}

// coreLists returns how many different sets of cores the process's threads may run on.
func coreLists() int {
	lists := map[string]bool{}
	files, _ := filepath.Glob("/proc/self/task/*/status")
	for _, file := range files {
		if status, err := os.ReadFile(file); err == nil {
			lists[string(regexp.MustCompile(`Cpus_allowed:.*`).Find(status))] = true
		}
	}
	return len(lists)
}

func TestHelpersAreBoundOnlyWhileTheyDoze(t *testing.T) {
	cores := len(osthread.Cores())
	if cores < 2 {
		t.Skip("there is no choice of cores")
	}
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(cores))
	isFree := func() bool { return coreLists() == 1 }
	eventually(t, "other tests' helpers have gone", isFree)
	before := runtime.NumGoroutine()

	var crew cputhread.Crew
	tries := 0
	eventually(t, "each helper dozes on its own core", func() bool {
		if tries++; tries%200 == 1 { // a signal may have ended a doze
			crew.Gather()
		}
		return coreLists() == 1+cores
	})
	var all sync.WaitGroup
	all.Add(cores)
	crew.Spread(cores, func(_, lo, hi int) error {
		if got := len(osthread.Cores()); got != cores {
			t.Errorf("unit %d may run on %d of %d cores", lo, got, cores)
		}
		all.Done()
		all.Wait() // so every helper must have woken
		return nil
	})
	crew.Dismiss()
	eventually(t, "the helpers have gone", func() bool { return isFree() && runtime.NumGoroutine() <= before })
}
