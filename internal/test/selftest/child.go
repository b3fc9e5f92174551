package selftest

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/gokiln/kiln"
)

// A check is one thing that a device is tried with.
type check struct {
	name string
	run  func(*kiln.Device) error
}

// Serve does the job and exits, if Run has started this process. Otherwise it returns at once.
func Serve() {
	encoded := os.Getenv(childVariable)
	if encoded == "" {
		return
	}
	if err := serve(encoded); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	os.Exit(0)
}

func serve(encoded string) error {
	var j job
	if err := json.Unmarshal([]byte(encoded), &j); err != nil {
		return err
	}
	d, err := kiln.OpenDevice(j.Device)
	if err != nil {
		return err
	}
	checks, err := checksFor(d.Info())
	if err != nil {
		return err
	}
	events := json.NewEncoder(os.Stdout)
	for i := j.First; i < len(checks) && (i == 0 || time.Now().Before(j.Until)); i++ {
		e := event{Check: checks[i].name, Checks: len(checks)}
		if err := events.Encode(e); err != nil {
			return err
		}
		if err := checks[i].run(d); err != nil {
			e.Problem, e.Lacking, e.Restarts = err.Error(), errors.Is(err, kiln.ErrUnsupported), errors.Is(err, kiln.ErrDeviceLost)
		}
		e.Ended = true
		if err := events.Encode(e); err != nil || e.Restarts {
			return err
		}
	}
	return d.Close()
}

// checksFor is a variable so that tests can add checks that fail.
var checksFor = func(device kiln.DeviceInfo) ([]check, error) {
	if device.Name == "go" { // which runs no compiled code
		return hostChecks(device), nil
	}
	kernels, err := recordedChecks(device.SubgroupSize)
	return append(hostChecks(device), kernels...), err
}
