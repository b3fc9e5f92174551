package selftest

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gokiln/kiln"
)

const faultyVariable = "KILN_SELFTEST_FAULTY"

func TestMain(m *testing.M) {
	if os.Getenv(faultyVariable) != "" {
		checksFor = faultyChecks
	}
	Serve()
	m.Run()
}

func faultyChecks(kiln.DeviceInfo) ([]check, error) {
	giving := func(err error) func(*kiln.Device) error { return func(*kiln.Device) error { return err } }
	return []check{
		{"chatters", func(*kiln.Device) error { fmt.Println("a driver's message"); return nil }},
		{"crashes", func(*kiln.Device) error { panic("in the driver") }},
		{"is wrong", giving(errors.New("2 is not 3"))},
		{"loses the device", giving(kiln.ErrDeviceLost)},
		{"hangs", func(*kiln.Device) error { time.Sleep(time.Hour); return nil }},
		{"lacks", giving(kiln.ErrUnsupported)},
		{"passes", giving(nil)},
	}, nil
}

func TestReportOutlivesTheProcess(t *testing.T) {
	t.Setenv(faultyVariable, "1")
	defer func(usual time.Duration) { patience = usual }(patience)
	patience = 4 * time.Second
	r := Run("cpu", time.Hour, os.Args[:1])
	for _, want := range []string{"2 passed, 4 failed, 1 not supported, in", "crashes: the process ended", "in the driver", "2 is not 3", "hangs: the process ended: no end"} {
		if !strings.Contains(r.String(), want) || r.Err() == nil {
			t.Errorf("the report lacks %q:\n%v", want, r)
		}
	}
	if r := Run("abacus", time.Hour, os.Args[:1]); r.Err() == nil || !strings.Contains(r.String(), "unknown device") {
		t.Errorf("for no device, the report is %v", r)
	}
}

func TestTheCPUPasses(t *testing.T) {
	// An emulator does not follow a program into the processes that it starts.
	r := Run("cpu", time.Hour, append(strings.Fields(os.Getenv("KILN_EMULATOR")), os.Args[0]))
	if r.Err() != nil || r.Passed < 300 || r.Passed != r.Checks {
		t.Error(r)
	}
}

// Go's results for a kernel that uses subgroups depend on their size.
func TestEachSizeOfSubgroupHasItsRecording(t *testing.T) {
	var counts []int
	for _, lanes := range []int{4, 8, 16, 32, 64} {
		checks, err := recordedChecks(lanes)
		if err != nil {
			t.Fatal(err)
		}
		counts = append(counts, len(checks))
	}
	if slices.Min(counts) != slices.Max(counts) {
		t.Errorf("the numbers of checks are %v", counts)
	}
}
