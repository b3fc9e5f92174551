package main

import (
	"flag"
	"fmt"
	"strings"
	"time"

	"github.com/gokiln/kiln/internal/runtime/host"
)

func init() {
	register(&command{
		name:    "devices",
		args:    "[-test [-time D] [device...]]",
		summary: "list devices and what they support, or test them",
		help: `Devices lists what kiln.OpenDevice and the variable KILN_DEVICE accept, marks the device
that kiln.Open takes, and says why a driver is not usable.

With -test it tests each device, or those named, in a process of its own, and prints a report
to paste into a bug. It uses every part of the host API, and compares some 300 kernels with
what they give in plain Go. That needs no checkout and no Go. The exit status is 1 if a device fails.`,
		setup: func(flags *flag.FlagSet) func([]string) error {
			test := flags.Bool("test", false, "test the devices")
			length := flags.Duration("time", time.Minute, "with -test, start no check on a device after this `duration`")
			return func(args []string) error {
				switch {
				case *test && *length <= 0:
					return usageError("-time must be positive")
				case *test:
					return testDevices(args, *length)
				case len(args) > 0 || flags.NFlag() > 0:
					return usageError("takes devices and -time only with -test")
				}
				return listDevices()
			}
		},
	})
}

func listDevices() error {
	chosen, err := host.OpenBest()
	if err == nil {
		defer chosen.Close()
	}
	devices, unusable := host.ListAll()
	for _, d := range devices {
		printDevice(d, err == nil && d.Name() == chosen.Info.Name())
	}
	printUnusable(unusable)
	return err
}

func printUnusable(unusable []host.Unusable) {
	for _, u := range unusable {
		fmt.Printf("%-9s not usable: %v\n", u.Driver, u.Reason)
	}
}

func printField(label, format string, args ...any) {
	fmt.Printf("%10s%-9s %s\n", "", label, fmt.Sprintf(format, args...))
}

func printDevice(d host.Info, chosen bool) {
	notes := ""
	if d.Software {
		notes += " [software]"
	}
	if d.Driver == host.Metal {
		notes += " [only when named]"
	}
	if chosen {
		notes += " [default]"
	}
	fmt.Printf("%-9s %s%s\n", d.Name(), d.Model, notes)
	const gib = 1 << 30
	printField("version", "%s", d.Version)
	printField("memory", "%.1f GiB, up to %.1f GiB in a buffer", float64(d.Memory)/gib, float64(d.MaxAllocation)/gib)
	shared := fmt.Sprintf(", %d KiB of shared memory", d.MaxSharedBytes>>10)
	if d.Driver == host.CPU {
		shared = ""
	}
	printField("groups", "up to %d threads, subgroups of %d%s", d.MaxGroupThreads, d.Lanes, shared)
	printField("features", "%s", strings.Join(d.Features, " "))
}
