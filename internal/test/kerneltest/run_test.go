package kerneltest

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/gokiln/kiln/internal/runtime/driver"
	"github.com/gokiln/kiln/internal/runtime/host"
	"github.com/gokiln/kiln/internal/test/judge"
	"github.com/gokiln/kiln/internal/test/kerneltest/trial"
)

var onlyLanes = flag.Int("lanes", 0, "run only the group kernels, and only on devices whose subgroups have this size")

func tryAll(t *testing.T, e Executor, groupsOnly bool) {
	t.Run(fmt.Sprintf("%s-%d", e.Name, e.Lanes), func(t *testing.T) {
		for _, c := range cases() {
			if groupsOnly && c.Group[0] == 0 {
				continue
			}
			t.Run(c.Name, func(t *testing.T) { try(t, e, &c) })
		}
	})
}

func try(t *testing.T, e Executor, c *trial.Case) {
	switch err := e.Try(kernelFor(t, c), c.Run(e.Lanes)); {
	case errors.Is(err, driver.ErrUnsupported):
		t.Skip(err)
	case errors.Is(err, ErrHung):
		panic(t.Name() + ": " + err.Error()) // nothing can stop it, and later cases would queue behind it
	case err != nil:
		t.Error(err)
	}
}

func testAtEachSize(t *testing.T, executor func(lanes int) Executor) {
	for _, lanes := range []int{32, 16, 8, 4} {
		tryAll(t, executor(lanes), lanes != 32)
	}
}

func TestInterpreter(t *testing.T) { testAtEachSize(t, Interpreter) }

func TestLowered(t *testing.T) { testAtEachSize(t, Lowered) }

// All cases share each device, so those after a fault show that it is still usable.
func TestDevices(t *testing.T) {
	devices, closeAll, err := Devices()
	if err != nil {
		t.Fatal(err)
	}
	if *onlyLanes != 0 {
		if devices = slices.DeleteFunc(devices, func(e Executor) bool { return e.Lanes != *onlyLanes }); len(devices) == 0 {
			t.Fatalf("no device has subgroups of %d", *onlyLanes)
		}
	}
	if len(devices) == 0 {
		judge.Missing(t, "a GPU driver")
	}
	for _, e := range devices {
		tryAll(t, e, *onlyLanes != 0)
	}
	if err := closeAll(); err != nil {
		t.Error(err)
	}
}

// Lavapipe reads its vector width once, so each other size of subgroup needs a process.
func TestLavapipeSubgroups(t *testing.T) {
	devices, _ := host.List()
	at := slices.IndexFunc(devices, func(d host.Info) bool { return strings.Contains(d.Model, "llvmpipe") })
	if at < 0 {
		judge.Missing(t, "lavapipe")
	}
	dir := t.TempDir()
	for _, c := range cases() {
		if c.Group[0] != 0 {
			save(t, dir, c.Name, kernelFor(t, &c))
		}
	}
	for _, lanes := range []int{4, 8, 16} {
		if lanes == devices[at].Lanes {
			continue
		}
		cmd := exec.Command(os.Args[0], "-test.run=^TestDevices$", fmt.Sprint("-lanes=", lanes), "-replay="+dir)
		cmd.Env = append(os.Environ(), fmt.Sprint("LP_NATIVE_VECTOR_WIDTH=", 32*lanes))
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Errorf("subgroups of %d: %v\n%s", lanes, err, out)
		}
	}
}
