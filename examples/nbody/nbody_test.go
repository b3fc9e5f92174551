package main

import (
	"math"
	"testing"

	"github.com/gokiln/kiln"
	"github.com/gokiln/kiln/kilntest"
)

// step is the same physics with no tiles, and with sums in float64.
func (s system) step() {
	for i, b := range s.bodies {
		var x, y, z float64
		for _, other := range s.bodies {
			d := other.At.sub(b.At)
			f := timeStep * float64(other.Mass) / math.Pow(float64(d.dot(d))+softening, 1.5)
			x, y, z = x+f*float64(d.X), y+f*float64(d.Y), z+f*float64(d.Z)
		}
		s.velocities[i] = s.velocities[i].add(Vec{float32(x), float32(y), float32(z)})
	}
	for i, v := range s.velocities {
		s.bodies[i].At = s.bodies[i].At.add(v.scale(timeStep))
	}
}

func TestDevicesAgreeWithAPlainLoop(t *testing.T) {
	const n, steps = 2*tileSize + 45, 10
	want := collision(n)
	for range steps {
		want.step()
	}
	kilntest.Run(t, func(t *testing.T, dev *kiln.Device) {
		got := collision(n)
		if err := got.advance(dev, steps); err != nil {
			t.Fatal(err)
		}
		for i := range n {
			place, velocity := got.bodies[i].At.sub(want.bodies[i].At), got.velocities[i].sub(want.velocities[i])
			if !(place.dot(place)+velocity.dot(velocity) < 1e-8) {
				t.Fatalf("body %d is off by %v, and its velocity by %v", i, place, velocity)
			}
		}
	})
}
