package main

import (
	"flag"
	"fmt"
	"strings"

	"github.com/gokiln/kiln/internal/runtime/host"
)

func init() {
	register(&command{
		name:    "devices",
		summary: "list devices and what they support",
		help: `Devices lists what kiln.OpenDevice and the variable KILN_DEVICE accept, marks the device
that kiln.Open takes, and says why a driver is not usable.`,
		setup: func(*flag.FlagSet) func([]string) error { return runDevices },
	})
}

func runDevices(args []string) error {
	if len(args) > 0 {
		return usageError("takes no arguments")
	}
	chosen, err := host.OpenBest()
	if err == nil {
		defer chosen.Close()
	}
	devices, unusable := host.List()
	for _, d := range devices {
		printDevice(d, err == nil && d.Name() == chosen.Info.Name())
	}
	for _, u := range unusable {
		fmt.Printf("%-9s not usable: %v\n", u.Driver, u.Reason)
	}
	return err
}

func printDevice(d host.Info, chosen bool) {
	notes := ""
	if d.Software {
		notes += " [software]"
	}
	if chosen {
		notes += " [default]"
	}
	fmt.Printf("%-9s %s%s\n", d.Name(), d.Model, notes)
	line := func(label, format string, args ...any) {
		fmt.Printf("%10s%-9s %s\n", "", label, fmt.Sprintf(format, args...))
	}
	const gib = 1 << 30
	line("version", "%s", d.Version)
	line("memory", "%.1f GiB, up to %.1f GiB in a buffer", float64(d.Memory)/gib, float64(d.MaxAllocation)/gib)
	shared := fmt.Sprintf(", %d KiB of shared memory", d.MaxSharedBytes>>10)
	if d.Driver == host.CPU {
		shared = ""
	}
	line("groups", "up to %d threads, subgroups of %d%s", d.MaxGroupThreads, d.Lanes, shared)
	line("features", "%s", strings.Join(d.Features, " "))
}
