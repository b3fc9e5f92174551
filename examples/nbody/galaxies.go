package main

import (
	"context"
	"image"
	"image/color"
	"math"
	"math/rand/v2"

	"github.com/gokiln/kiln"
)

// A system is bodies and their velocities. The even ones start in one galaxy, the odd in the other.
type system struct {
	bodies     []Body
	velocities []Vec
}

// collision returns two discs of stars, each around a heavy core, on their way to a close pass.
func collision(n int) system {
	const discMass = 0.1
	random := rand.New(rand.NewPCG(1, 2))
	s := system{make([]Body, n), make([]Vec, n)}
	for i := range n {
		side := float32(1 - 2*(i%2))
		s.bodies[i], s.velocities[i] = Body{Vec{-2.4, -1.1, 0}.scale(side), 1}, Vec{0.4, -0.05, 0}.scale(side)
		if i < 2 {
			continue
		}
		share := random.Float64() // of the disc's mass that is further in
		radius := 0.15 + 1.1*share
		speed := radius * math.Sqrt((1+discMass*share)/math.Pow(radius*radius+softening, 1.5))
		sin, cos := math.Sincos(2 * math.Pi * random.Float64())
		tiltSin, tiltCos := math.Sincos(0.6 * float64(i%2))
		inDisc := func(x, y float64) Vec { return Vec{float32(x), float32(y * tiltCos), float32(y * tiltSin)} }
		s.bodies[i] = Body{s.bodies[i].At.add(inDisc(radius*cos, radius*sin)), 2 * discMass / float32(n)}
		s.velocities[i] = s.velocities[i].add(inDisc(-speed*sin, speed*cos))
	}
	return s
}

const timeStep = 0.025

// advance runs the steps on the device, and waits only once, for the result.
func (s system) advance(dev *kiln.Device, steps int) error {
	q := kiln.NewScope(dev)
	bodies, velocities := kiln.Put(q, s.bodies), kiln.Put(q, s.velocities)
	grid := kiln.Groups((len(s.bodies) + tileSize - 1) / tileSize)
	for range steps {
		LaunchAccelerate(q, grid, timeStep, bodies, velocities)
		LaunchMove(q, len(s.bodies), timeStep, bodies, velocities)
	}
	kiln.Read(context.Background(), q, s.bodies, bodies)
	kiln.Read(context.Background(), q, s.velocities, velocities)
	return q.Close()
}

// picture shows the stars from above, one galaxy's in blue and the other's in orange.
func (s system) picture() *image.RGBA {
	const width, height, pixelsPerUnit, reach = 1000, 750, 75, 3
	tints := [2]Vec{{0.35, 0.6, 1}, {1, 0.55, 0.25}}
	light, brightness := make([]Vec, width*height), 60/float32(math.Sqrt(float64(len(s.bodies))))
	bounds := image.Rect(0, 0, width, height)
	for i, b := range s.bodies {
		centre := image.Pt(width/2+int(b.At.X*pixelsPerUnit), height/2-int(b.At.Y*pixelsPerUnit))
		for dy := -reach; dy <= reach; dy++ {
			for dx := -reach; dx <= reach; dx++ {
				if p, falloff := centre.Add(image.Pt(dx, dy)), float32(1+dx*dx+dy*dy); p.In(bounds) {
					light[p.Y*width+p.X] = light[p.Y*width+p.X].add(tints[i%2].scale(brightness / falloff / falloff))
				}
			}
		}
	}
	img := image.NewRGBA(bounds)
	expose := func(x float32) uint8 { return uint8(255 * math.Sqrt(float64(x/(1+x)))) }
	for i, l := range light {
		img.SetRGBA(i%width, i/width, color.RGBA{expose(l.X), expose(l.Y), expose(l.Z), 255})
	}
	return img
}
