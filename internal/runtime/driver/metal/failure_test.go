//go:build linux && (amd64 || arm64)

package metal_test

import (
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/gokiln/kiln/internal/abi"
	"github.com/gokiln/kiln/internal/runtime/driver"
	"github.com/gokiln/kiln/internal/runtime/driver/engine"
	"github.com/gokiln/kiln/internal/runtime/driver/metal"
	"github.com/gokiln/kiln/internal/test/drivertest"
	"github.com/gokiln/kiln/internal/test/metalsim"
)

// Values of MTLCommandBufferError.
const (
	internalError = 1
	timeout       = 2
	pageFault     = 3
	outOfMemory   = 8
)

// failing runs work with the nth call of victim failing, and returns how often each call was made.
func failing(victim string, nth, code int, work func() error) (map[string]int, error) {
	var mu sync.Mutex
	calls := map[string]int{}
	defer metalsim.Sabotage(func(call string) int {
		mu.Lock()
		defer mu.Unlock()
		if calls[call]++; call == victim && calls[call] == nth {
			return code
		}
		return 0
	})()
	return calls, work()
}

func failEach(t *testing.T, work func() error) {
	calls, err := failing("", 0, 0, work)
	if err != nil {
		t.Fatal(err)
	}
	delete(calls, "registers")
	delete(calls, "width")
	for _, victim := range slices.Sorted(maps.Keys(calls)) {
		codes := []int{1}
		if victim == "commit" {
			codes = []int{internalError, timeout, pageFault, outOfMemory}
		}
		for i := range calls[victim] * len(codes) {
			nth, code := i/len(codes)+1, codes[i%len(codes)]
			made, err := failing(victim, nth, code, work)
			if problem := errors.Join(judgeFailure(victim, code, made[victim] >= nth, err), metalsim.Leak()); problem != nil {
				t.Fatalf("call %d of %s fails with %d: %v: %v", nth, victim, code, problem, err)
			}
		}
	}
	t.Logf("failed each of %v", calls)
}

func judgeFailure(victim string, code int, struck bool, err error) error {
	ofMemory := victim == "newBufferWithLength:options:"
	switch {
	case err == nil && struck && !ofMemory: // a lack of memory may be got round
		return errors.New("no error")
	case err == nil:
	case !struck || !strings.Contains(err.Error(), victim) || strings.Contains(err.Error(), "\n"):
		return errors.New("another error")
	case victim == "commit" && !errors.Is(err, driver.ErrDeviceLost),
		errors.Is(err, driver.ErrOutOfMemory) != (ofMemory || code == outOfMemory),
		errors.Is(err, engine.ErrTimeout) != (victim == "commit" && code <= timeout):
		return errors.New("the error has the wrong type")
	}
	return nil
}

// archiveOnce has the stand-in write a file that it does not look into.
func archiveOnce(t *testing.T, system *metal.System) error {
	path := filepath.Join(t.TempDir(), "archive")
	must(0, os.WriteFile(path, []byte("native"), 0o666))
	metalsim.SetArchive(path)
	plain, _ := stepKernels()
	archive, err := system.Archive(0, must(plain.Compile(abi.Target{})).Code, []string{"step"})
	if err == nil && string(archive) != "native" {
		return errors.New("the archive is not Metal's")
	}
	return err
}

func TestFailureOfEachCall(t *testing.T) {
	needStandIn(t)
	t.Run("Listing", func(t *testing.T) {
		failEach(t, func() error {
			_, err := metalsim.IntelMac.Driver().Devices()
			return err
		})
	})
	system := metalsim.IntelMac.Driver() // which stages its transfers
	t.Run("Archive", func(t *testing.T) { failEach(t, func() error { return archiveOnce(t, system) }) })
	for _, paced := range []string{"0", "1"} {
		t.Run("Watchdog"+paced, func(t *testing.T) {
			t.Setenv("KILN_WATCHDOG", paced)
			failEach(t, func() error { return subject(system).Exercise(t.Context()) })
		})
	}
}

// A command buffer that fails may set its event. A stream that waited for that must not pass for right.
func TestFailureReachesWhoeverWaited(t *testing.T) {
	needStandIn(t)
	for _, code := range []int{timeout, pageFault} {
		d := must(metalsim.AppleSilicon.Driver().Open(0))
		plain, _ := stepKernels()
		first, second, p := must(d.NewQueue()), must(d.NewQueue()), must(d.Load(plain))
		out := driver.Span{Memory: must(d.Alloc(4)), Size: 4}
		_, err := failing("commit", 1, code, func() error {
			return errors.Join(first.Launch(drivertest.Step(p, [3]int{1, 1, 1}, out, 1, 1)), second.After(first), second.Wait(t.Context()))
		})
		if !errors.Is(err, driver.ErrDeviceLost) || !errors.Is(d.Close(), driver.ErrDeviceLost) {
			t.Errorf("with code %d, got %v", code, err)
		}
	}
}
