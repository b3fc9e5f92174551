// Nbody lets two galaxies pass each other, with every star pulling on every other, and draws
// what is left of them as a PNG picture. KILN_DEVICE chooses the device.
//
//	nbody [flags] [OUT]
package main

import (
	"cmp"
	"flag"
	"fmt"
	"image/png"
	"io"
	"os"
	"time"

	"github.com/gokiln/kiln"
	"github.com/gokiln/kiln/examples/internal/outfile"
)

const maxBodies = 1 << 22

func main() {
	n := flag.Int("bodies", 0, "how many (default 32768 on a GPU, and otherwise 2048)")
	steps := flag.Int("steps", 330, "how many steps of time")
	flag.Usage = func() {
		fmt.Fprintln(os.Stderr, "usage: nbody [flags] [OUT]\nOUT is nbody.png unless given.")
		flag.PrintDefaults()
	}
	flag.Parse()
	switch {
	case flag.NArg() > 1:
		flag.Usage()
		os.Exit(2)
	case *n < 0 || *n > maxBodies || *steps < 0:
		fmt.Fprintf(os.Stderr, "nbody: the bodies must be from 1 to %d, and the steps not negative\n", maxBodies)
		os.Exit(2)
	}
	if err := run(*n, *steps, cmp.Or(flag.Arg(0), "nbody.png")); err != nil {
		fmt.Fprintln(os.Stderr, "nbody:", err)
		os.Exit(1)
	}
}

func run(n, steps int, out string) error {
	dev, err := kiln.Open()
	if err != nil {
		return err
	}
	defer dev.Close()
	if info := dev.Info(); info.Software || info.Driver == "cpu" {
		n = cmp.Or(n, 2048)
	}
	n = cmp.Or(n, 32768)
	s, start := collision(n), time.Now()
	if err := s.advance(dev, steps); err != nil {
		return err
	}
	took := time.Since(start)
	if err := outfile.Write(out, func(w io.Writer) error { return png.Encode(w, s.picture()) }); err != nil {
		return err
	}
	rate := float64(n) * float64(n) * float64(steps) / took.Seconds() / 1e9
	fmt.Printf("%s: %d bodies for %d steps on %v in %v, or %.1f billion pulls a second\n", out, n, steps, dev, took.Round(time.Millisecond), rate)
	return nil
}
