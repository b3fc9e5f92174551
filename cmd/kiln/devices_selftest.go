package main

import (
	"cmp"
	"fmt"
	"os"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"time"

	"github.com/gokiln/kiln/internal/runtime/host"
	"github.com/gokiln/kiln/internal/test/selftest"
)

// testDevices opens no device itself, so that no driver can take the report with it.
func testDevices(names []string, length time.Duration) error {
	selftest.Serve()
	program, err := os.Executable()
	if err != nil {
		return err
	}
	devices, unusable := host.ListAll()
	isNamed := func(d host.Info, name string) bool { return name == d.Name() || name == d.Driver && name != host.CPU }
	for _, name := range names {
		if !slices.ContainsFunc(devices, func(d host.Info) bool { return isNamed(d, name) }) {
			return fmt.Errorf("kiln devices: there is no device %q; \"kiln devices\" lists them, and says why a driver has none", name)
		}
	}
	fmt.Printf("Kiln %s, %s, %s/%s\n", ownVersion(), runtime.Version(), runtime.GOOS, runtime.GOARCH)
	var failure error
	for _, d := range devices {
		if len(names) > 0 && !slices.ContainsFunc(names, func(name string) bool { return isNamed(d, name) }) {
			continue
		}
		printDevice(d, false)
		report := selftest.Run(d.Name(), length, []string{program, "devices", "-test"})
		printField("test", "%s", strings.ReplaceAll(report.String(), "\n", "\n"+strings.Repeat(" ", 10)))
		if report.Err() != nil {
			failure = exitStatus(exitBadInput)
		}
	}
	printUnusable(unusable)
	return failure
}

func ownVersion() string {
	const unknown = "of unknown version"
	info, ok := debug.ReadBuildInfo()
	if !ok {
		return unknown
	}
	return cmp.Or(info.Main.Version, unknown)
}
