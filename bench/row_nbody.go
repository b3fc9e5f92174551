package main

import (
	"cmp"
	"fmt"
	"math"

	"github.com/gokiln/kiln"
	"github.com/gokiln/kiln/gpu"
)

type body struct{ X, Y, Z, Mass float32 }

const softening = 0.01

//kiln:kernel
func pull(i int, bodies, forces []body) {
	self := bodies[i]
	var sum body
	for _, other := range bodies {
		dx, dy, dz := other.X-self.X, other.Y-self.Y, other.Z-self.Z
		inverse := gpu.Rsqrt(dx*dx + dy*dy + dz*dz + softening)
		scale := other.Mass * inverse * inverse * inverse
		sum.X += dx * scale
		sum.Y += dy * scale
		sum.Z += dz * scale
	}
	forces[i] = sum
}

//kiln:kernel unchecked
func pullUnchecked(i int, bodies, forces []body) { pull(i, bodies, forces) }

func init() { registerSizes("nbody", 1<<18, 1<<12, 1<<11, timeBodies) }

func timeBodies(w *workload) {
	n := w.n
	unit := func(i int) float32 { return float32(mix(i)) / (1 << 24) }
	start := tabulate(n, func(i int) body { return body{unit(4 * i), unit(4*i + 1), unit(4*i + 2), unit(4*i+3) / float32(n)} })
	bodies, forces := input(w, start), zeros[body](w, n)
	check := func(int) error {
		got, err := forces.Download()
		for i := n - 1; i >= 0 && err == nil; i -= n/64 + 1 {
			err = checkForce(start, i, got[i])
		}
		return cmp.Or(err, kiln.Clear(w.dev, forces))
	}
	l := w.line("N-body", float64(n))
	l.unit = "Gpair/s"
	w.both(l,
		func() error { return launchPull(w.dev, n, bodies, forces) },
		func() error { return launchPullUnchecked(w.dev, n, bodies, forces) }, check)
}

// checkForce compares the force on one body with its sum in float64.
func checkForce(bodies []body, i int, got body) error {
	var x, y, z float64
	for _, other := range bodies {
		dx, dy, dz := float64(other.X-bodies[i].X), float64(other.Y-bodies[i].Y), float64(other.Z-bodies[i].Z)
		squared := dx*dx + dy*dy + dz*dz + softening
		scale := float64(other.Mass) / (squared * math.Sqrt(squared))
		x, y, z = x+dx*scale, y+dy*scale, z+dz*scale
	}
	if off := math.Abs(x-float64(got.X)) + math.Abs(y-float64(got.Y)) + math.Abs(z-float64(got.Z)); !(off < 1e-3) {
		return fmt.Errorf("WRONG RESULT: the force on body %d is %v, want %v", i, got, [3]float64{x, y, z})
	}
	return nil
}
