// Solver finds the temperatures of a plate that is heated in its middle. The device iterates
// until they are good enough, and the host waits only once. Package cg has the solver.
//
//	go run ./examples/solver [-side 1000]
package main

import (
	"flag"
	"fmt"
	"log"

	"github.com/gokiln/kiln"
	"github.com/gokiln/kiln/examples/solver/cg"
)

// maxSide keeps the matrix's entries countable in an int32.
const maxSide = 20_000

func main() {
	side := flag.Int("side", 500, "cells along an edge of the plate")
	flag.Parse()
	if *side < 1 || *side > maxSide {
		log.Fatalf("the side must be from 1 to %d", maxSide)
	}
	dev, err := kiln.Open()
	if err != nil {
		log.Fatal(err)
	}
	defer dev.Close()
	plate, heat := cg.Plate(*side, 0.01), make([]float64, *side**side)
	middle := *side/2**side + *side/2
	heat[middle] = 100
	temperatures, iterations, err := solve(dev, plate, heat)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%v: the middle is at %.3f after %d iterations, with a residual of %.1e\n",
		dev, temperatures[middle], iterations, plate.Residual(temperatures, heat))
}

func solve(dev *kiln.Device, m cg.HostMatrix, b []float64) (x []float64, iterations int, err error) {
	s := kiln.NewScope(dev)
	defer s.Close()
	a := cg.Matrix{Starts: kiln.Put(s, m.Starts), Columns: kiln.Put(s, m.Columns), Values: kiln.Put(s, m.Values)}
	solution := kiln.Make[float64](s, len(b))
	iterations, _ = cg.Solve(s, solution, a, kiln.Put(s, b), 1e-10, 10_000)
	x, err = solution.Download()
	return x, iterations, err
}
