// Bench times Kiln on each device beside its peers, checks every result, and prints the ratios.
//
//	go run ./bench [-rows regexp] [-devices regexp] [-peers=false]
//
// A row is a file row_NAME.go that calls register, with peers/NAME.cu and peers/NAME.py if it
// has those peers. The peers' sources are embedded, so the built program needs no checkout.
package main

import (
	"flag"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/gokiln/kiln"
)

//go:generate go run github.com/gokiln/kiln/cmd/kiln gen

// A row is one piece of work. It may print several lines.
type row struct {
	name string
	run  func(*trial) error // once for each device
}

var rows []row

func register(name string, run func(*trial) error) { rows = append(rows, row{name, run}) }

func patternFlag(name, usage string) **regexp.Regexp {
	pattern := regexp.MustCompile("")
	flag.Func(name, usage, func(text string) (err error) {
		pattern, err = regexp.Compile(strings.ReplaceAll(text, ",", "|"))
		return err
	})
	return &pattern
}

func main() {
	var names []string
	for _, r := range rows {
		names = append(names, r.name)
	}
	rowPattern := patternFlag("rows", "run only the rows that match this `regexp`, of: "+strings.Join(names, " "))
	devicePattern := patternFlag("devices", "use only the devices whose names match this `regexp`")
	peers := flag.Bool("peers", true, "run CUDA C++, PyTorch and Triton, where they are installed and there is a GPU")
	flag.DurationVar(&roundTime, "round", roundTime, "the least time of a round")
	flag.Func("sizes", "in place of a row's large and small size, the powers of two with these `exponents`, such as 12,20; only peers that are libraries follow", chooseSizes)
	flag.Parse()
	chosen := slices.DeleteFunc(slices.Clone(rows), func(r row) bool { return !(*rowPattern).MatchString(r.name) })
	devices := slices.DeleteFunc(kiln.Devices(), func(d kiln.DeviceInfo) bool {
		return !(*devicePattern).MatchString(d.Name) || d.Name == "go" && (*devicePattern).String() == "" // it is slow, so only if asked for
	})
	if flag.NArg() > 0 || len(chosen) == 0 || len(devices) == 0 {
		fmt.Fprintln(os.Stderr, "bench: takes only flags, and they must leave a row and a device")
		flag.PrintDefaults()
		os.Exit(2)
	}

	t := table{peers: *peers}
	if *peers && slices.ContainsFunc(devices, isGPU) {
		runPeers(&t, chosen)
	}
	for _, info := range devices {
		for _, r := range chosen {
			fmt.Fprintf(os.Stderr, "%s on %s\n", r.name, info.Name)
			if err := runRow(&t, r, info); err != nil {
				t.fail(r.name, info, err)
			}
		}
	}
	t.print(os.Stdout, devices)
	if len(t.failures) > 0 {
		os.Exit(1)
	}
}

func isGPU(d kiln.DeviceInfo) bool { return d.Driver != "cpu" && !d.Software }
