// Reduce finds the sum and extremes of many numbers, with groups of threads that merge their
// results in shared memory. KILN_DEVICE chooses the device.
//
//	reduce [-n count]
package main

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"time"

	"github.com/gokiln/kiln"
)

const (
	maxCount  = 1 << 30
	maxGroups = 1024
)

func main() {
	n := flag.Int("n", 1<<24, "how many normally distributed numbers to summarize")
	flag.Parse()
	if flag.NArg() > 0 || *n < 1 || *n > maxCount {
		fmt.Fprintf(os.Stderr, "usage: reduce [-n count]\nThe count is from 1 to %d.\n", maxCount)
		os.Exit(2)
	}
	if err := run(*n); err != nil {
		fmt.Fprintln(os.Stderr, "reduce:", err)
		os.Exit(1)
	}
}

func run(n int) error {
	dev, err := kiln.Open()
	if err != nil {
		return err
	}
	defer dev.Close()
	numbers, random := make([]float32, n), rand.New(rand.NewPCG(1, 2))
	for i := range numbers {
		numbers[i] = float32(100 + 15*random.NormFloat64())
	}
	xs, err := kiln.Upload(dev, numbers)
	if err != nil {
		return err
	}
	defer xs.Close()
	if _, err := summarize(dev, xs); err != nil { // the first launch also loads the kernel
		return err
	}
	start := time.Now()
	s, err := summarize(dev, xs)
	if err != nil {
		return err
	}
	took := time.Since(start)
	fmt.Printf("%d numbers: mean %.3f, least %.3f, greatest %.3f\n", s.Count, s.Sum/float32(s.Count), s.Min, s.Max)
	fmt.Printf("%v on %v, or %.1f GB/s\n", took.Round(time.Microsecond), dev, 4*float64(n)/took.Seconds()/1e9)
	return nil
}

// summarize leaves the last few merges to the host, which calls the very method that the kernel does.
func summarize(dev *kiln.Device, xs *kiln.Buffer[float32]) (all Summary, err error) {
	groups := min(xs.Len()/groupSize+1, maxGroups)
	out, err := kiln.Alloc[Summary](dev, groups)
	if err != nil {
		return all, err
	}
	defer out.Close()
	if err := LaunchSummarize(dev, kiln.Groups(groups), xs, out); err != nil {
		return all, err
	}
	parts, err := out.Download()
	for _, part := range parts {
		all = all.Merge(part)
	}
	return all, err
}
