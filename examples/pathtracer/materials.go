package main

import (
	"math"
	"math/rand/v2"

	"github.com/gokiln/kiln/gpu"
)

// A Finish says how a surface treats light.
type Finish uint8

// The finishes.
const (
	Matte Finish = iota
	Metal
	Glass
	Lamp
)

// A Material is what a surface is made of.
type Material struct {
	Finish    Finish
	Colour    Vec // of the light that it passes on, or that a lamp gives
	Roughness float32
}

// scatter returns the direction in which a ray goes on.
func (m Material) scatter(along, normal Vec, d *dice) Vec {
	switch m.Finish {
	case Metal:
		return along.reflect(normal).add(d.direction().scale(m.Roughness)).unit()
	case Glass:
		return throughGlass(along, normal, d.fraction())
	}
	return normal.add(d.direction().scale(0.999)).unit()
}

// throughGlass refracts by Snell's law, or reflects as often as Schlick's approximation says.
func throughGlass(along, normal Vec, luck float32) Vec {
	const index, headOn = 1.5, 0.04
	ratio, cos := float32(1/index), -along.dot(normal)
	if cos < 0 { // on the way out
		ratio, cos, normal = index, -cos, normal.scale(-1)
	}
	squared, slant := 1-ratio*ratio*(1-cos*cos), 1-cos
	if squared < 0 || luck < headOn+(1-headOn)*slant*slant*slant*slant*slant {
		return along.reflect(normal)
	}
	return along.scale(ratio).add(normal.scale(ratio*cos - gpu.Sqrt(squared))).unit()
}

// dice are the standard library's generator, which gives the same numbers on every device.
type dice struct{ rand.PCG }

func (d *dice) fraction() float32 { return float32(uint32(d.Uint64()>>40)) / (1 << 24) }

func (d *dice) onCircle(radius float32) (x, y float32) {
	angle := (2*d.fraction() - 1) * math.Pi
	return radius * gpu.Cos(angle), radius * gpu.Sin(angle)
}

func (d *dice) direction() Vec {
	z := 2*d.fraction() - 1
	x, y := d.onCircle(gpu.Sqrt(1 - z*z))
	return Vec{x, y, z}
}
