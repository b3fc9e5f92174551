// Package kerneltest runs kernels at each stage of the compiler and on each device, and compares
// the outcome with plain Go's. Its tests do so for the kernels in testdata.
package kerneltest

import (
	"errors"
	"fmt"
	"runtime/debug"
	"time"

	"github.com/gokiln/kiln/internal/abi"
	"github.com/gokiln/kiln/internal/test/kerneltest/trial"
	"github.com/gokiln/kiln/ir"
)

// An Executor is one way to run the front end's output.
type Executor struct {
	Name  string
	Stage string // what is at fault if this executor is the first to differ from Go
	Lanes int    // in a subgroup
	// Run changes neither of its arguments. A fault is an outcome, not an error. The error wraps
	// driver.ErrUnsupported if the kernel needs what the executor lacks.
	Run func(k *ir.Kernel, l *trial.Launch) (*trial.Outcome, error)
}

// ErrHung is the error for a run that did not end. It still holds a processor.
var ErrHung = errors.New("the run does not end")

// Patience is how long a run may take.
var Patience = 3 * time.Minute

// Try runs a kernel, and returns how the outcome differs from Go's. A panic in the compiler is an error too.
func (e *Executor) Try(k *ir.Kernel, t *trial.Trial) error {
	if len(k.Params) != len(t.Launch.Args) {
		return fmt.Errorf("the kernel has %d parameters, but Go's arguments make %d", len(k.Params), len(t.Launch.Args))
	}
	done := make(chan error, 1)
	go func() {
		defer func() {
			if value := recover(); value != nil {
				done <- fmt.Errorf("panic: %v\n%s", value, debug.Stack())
			}
		}()
		got, err := e.Run(k, &t.Launch)
		if err == nil {
			err = t.Check(got)
		}
		done <- err
	}()
	select {
	case err := <-done:
		return err
	case <-time.After(Patience):
		return ErrHung
	}
}

// withFault moves a fault from the error into the outcome.
func withFault(o *trial.Outcome, err error) (*trial.Outcome, error) {
	if fault, ok := errors.AsType[*abi.Fault](err); ok {
		o.Fault, err = fault, nil
	}
	return o, err
}

// Parse reads back the text of one kernel.
func Parse(name, text string) (*ir.Kernel, error) {
	kernels, err := ir.Parse(name, []byte(text))
	if err != nil {
		return nil, err
	}
	if len(kernels) != 1 {
		return nil, fmt.Errorf("%s holds %d kernels, not one", name, len(kernels))
	}
	return kernels[0], nil
}
