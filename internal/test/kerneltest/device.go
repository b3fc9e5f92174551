package kerneltest

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"

	"github.com/gokiln/kiln/internal/abi"
	"github.com/gokiln/kiln/internal/backend/target"
	"github.com/gokiln/kiln/internal/runtime/driver"
	"github.com/gokiln/kiln/internal/runtime/host"
	"github.com/gokiln/kiln/internal/test/kerneltest/trial"
	"github.com/gokiln/kiln/ir"
)

// Devices opens every device that runs compiled kernels, those of drivers that a test has
// registered too. The function that it returns closes them.
func Devices() ([]Executor, func() error, error) {
	return devicesAs(func(features []string) []string { return features })
}

// devicesAs is Devices, but compiles as if each had the features that change makes of its own.
func devicesAs(change func(features []string) []string) ([]Executor, func() error, error) {
	var executors []Executor
	var opened []*host.Device
	closeAll := func() (err error) {
		for _, d := range opened {
			err = errors.Join(err, d.Close())
		}
		return err
	}
	found, _ := host.List()
	for _, info := range found {
		if info.Driver == host.CPU {
			continue
		}
		d, err := host.Open(info.Name())
		if err != nil {
			return nil, nil, errors.Join(err, closeAll())
		}
		opened = append(opened, d)
		executors = append(executors, onDeviceAs(d, change))
	}
	return executors, closeAll, nil
}

// On returns the executor for an opened device.
func On(d *host.Device) Executor { return onDeviceAs(d, slices.Clone) }

func onDeviceAs(d *host.Device, change func(features []string) []string) Executor {
	return Executor{d.Info.Name(), "the back end or the driver of " + d.Info.Name(), d.Info.Lanes,
		func(k *ir.Kernel, l *trial.Launch) (*trial.Outcome, error) { return runOn(d, change, k, l) }}
}

func runOn(d *host.Device, change func([]string) []string, k *ir.Kernel, l *trial.Launch) (*trial.Outcome, error) {
	var memory host.View
	if err := host.Upload(&memory, d, len(l.Memory), 1, l.Memory); err != nil {
		return nil, err
	}
	defer host.Close(&memory)
	compile := func(t abi.Target) (*abi.Program, error) {
		t.Features = change(slices.Clone(t.Features))
		return target.Compile(k, t)
	}
	call := host.Begin(host.RefTo(d.Queue), &driver.Kernel{Name: k.Name, Compile: compile}, k.Rank, l.Extent[0], l.Extent[1], l.Extent[2])
	for i, a := range l.Args {
		if !a.Buffer {
			call.Value(a.Value, a.Align)
			continue
		}
		view, err := viewOf(&memory, &a)
		if err != nil {
			call.Fail(err)
		}
		defer host.Close(view)
		call.Buffer(k.Params[i].Name, view, k.Params[i].Mem != nil && !k.Params[i].Mem.ReadOnly)
	}
	if call.OnCPU() {
		call.Fail(fmt.Errorf("machine code is %w here", driver.ErrLacking))
	}
	output, err := captureStderr(prints(k), func() error {
		if err := call.Run(nil); err != nil {
			return err
		}
		return d.Queue.Sync(context.Background())
	})
	got, err := withFault(&trial.Outcome{Memory: make([]byte, len(l.Memory)), Output: output}, err)
	if err != nil {
		return nil, err
	}
	return got, d.Queue.Read(context.Background(), got.Memory, len(got.Memory), &memory)
}

func viewOf(memory *host.View, a *trial.Arg) (*host.View, error) {
	var bytes, view host.View
	switch {
	case a.Nil:
		return nil, nil
	case a.Stride == 0:
		return &view, host.Alloc(&view, host.DeviceOf(memory), a.Len, 0)
	}
	host.Slice(&bytes, memory, a.Offset, a.End())
	return &view, host.Cast(&view, &bytes, a.Stride, 1)
}

func prints(k *ir.Kernel) bool {
	for v := range k.Body.All() {
		if v.Op == ir.OpPrint {
			return true
		}
	}
	return false
}

var stderrInUse sync.Mutex

func captureStderr(wanted bool, run func() error) (string, error) {
	if !wanted {
		return "", run()
	}
	file, err := os.CreateTemp("", "kiln-stderr")
	if err != nil {
		return "", err
	}
	defer os.Remove(file.Name())
	defer file.Close()
	stderrInUse.Lock()
	defer stderrInUse.Unlock()
	defer func(usual *os.File) { os.Stderr = usual }(os.Stderr)
	os.Stderr = file
	runErr := run()
	text, err := os.ReadFile(file.Name())
	return string(text), errors.Join(runErr, err)
}
