// Fuse compiles an expression over arrays into one kernel while it runs, and times that against
// one launch for each operator.
//
//	go run ./examples/fuse [-n elements] [-ir] ['relu(a*b + c)']
//
// An expression has variables, numbers, + - * /, and the functions relu, min, max, pow, abs, sqrt,
// exp, log, sin, cos and tanh. Each variable is an array of random float32s between -1 and 1.
package main

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"io"
	"math"
	"os"
	"time"

	"github.com/gokiln/kiln"
)

func main() {
	n := flag.Int("n", 1<<24, "`elements` in each array")
	showIR := flag.Bool("ir", false, "print the fused kernel's IR")
	flag.Parse()
	if flag.NArg() > 1 || *n < 1 {
		fmt.Fprintln(os.Stderr, "usage: fuse [-n elements] [-ir] ['expression'], with at least one element")
		os.Exit(2)
	}
	if err := run(os.Stdout, cmp.Or(flag.Arg(0), "relu(a*b + c)"), *n, *showIR); err != nil {
		fmt.Fprintln(os.Stderr, "fuse:", err)
		os.Exit(1)
	}
}

func run(out io.Writer, text string, n int, showIR bool) error {
	e, err := parse(text)
	if err != nil {
		return err
	}
	device, err := kiln.Open()
	if err != nil {
		return err
	}
	defer device.Close()
	w := &workspace{device, n, map[string][]float32{}, map[string]buffer{}, nil}
	defer w.close()
	fused, separate := &plan{workspace: w, fuse: true}, &plan{workspace: w}
	fmt.Fprintf(out, "%s over %d elements on %s\n", text, n, device.Info().Model)
	var times []time.Duration
	for _, p := range []*plan{separate, fused} {
		spent, difference, err := measure(p, e)
		if err != nil {
			return err
		}
		times = append(times, spent)
		fmt.Fprintf(out, "launches: %-3d time: %-10v differs from Go by at most %.2g\n", len(p.steps), spent.Round(100*time.Nanosecond), difference)
	}
	fmt.Fprintf(out, "fused, it is %.2f times as fast\n", float64(times[0])/float64(times[1]))
	if showIR {
		fmt.Fprint(out, "\n", fused.steps[0].source)
	}
	return nil
}

// measure plans e, and returns the time of one run and the greatest difference from plain Go.
func measure(p *plan, e *expr) (spent time.Duration, difference float64, err error) {
	result, err := p.add(e)
	if err == nil {
		err = p.launch() // the first launch compiles
	}
	if err != nil {
		return 0, 0, err
	}
	got, err := result.Download()
	for i, x := range got {
		if want := e.at(i, p.host); x != want && !(math.IsNaN(float64(x)) && math.IsNaN(float64(want))) {
			difference = max(difference, math.Abs(float64(x-want)))
		}
	}
	for runs := 1; err == nil; runs *= 2 {
		if spent, err = repeat(p, runs); spent > 50*time.Millisecond {
			return spent / time.Duration(runs), difference, err
		}
	}
	return 0, 0, err
}

func repeat(p *plan, runs int) (time.Duration, error) {
	start := time.Now()
	for range runs {
		if err := p.launch(); err != nil {
			return 0, err
		}
	}
	err := p.device.Sync(context.Background())
	return time.Since(start), err
}
