package main

import (
	"context"
	"image"
	"image/color"
	"math"

	"github.com/gokiln/kiln"
	"github.com/gokiln/kiln/gpu"
)

// stillLife returns three large balls inside a ring of small ones.
func stillLife() Scene {
	scene := Scene{
		Floors: []Floor{{Tiles: [2]Material{{Colour: Vec{0.75, 0.75, 0.7}}, {Colour: Vec{0.2, 0.22, 0.25}}}}},
		Spheres: []Sphere{
			{Vec{-2.1, 1, -0.4}, 1, Material{Matte, Vec{0.8, 0.15, 0.1}, 0}},
			{Vec{0, 1, 0.3}, 1, Material{Glass, white, 0}},
			{Vec{2.1, 1, -0.4}, 1, Material{Metal, Vec{0.95, 0.75, 0.4}, 0.03}},
			{Vec{-7, 11, 5}, 4, Material{Lamp, Vec{7, 6.3, 5.4}, 0}},
		},
	}
	const beads = 14
	for i := range beads {
		angle := 2 * math.Pi * (float64(i) + 0.2) / beads
		hue := func(shift float64) float32 { return float32(0.5 + 0.42*math.Cos(2*angle+shift)) }
		centre := Vec{float32(3.7 * math.Cos(angle)), 0.3, float32(2.7 * math.Sin(angle))}
		scene.Spheres = append(scene.Spheres, Sphere{centre, 0.3, Material{Finish(i % 3), Vec{hue(0), hue(2), hue(4)}, 0.15}})
	}
	return scene
}

// raysPerLaunch keeps each launch short, since a desktop resets a GPU that is busy for seconds.
const raysPerLaunch = 1 << 24

func render(dev *kiln.Device, scene Scene, size gpu.XY, samples int) (*image.RGBA, error) {
	s, n := kiln.NewScope(dev), size.X*size.Y
	world := SceneArg{kiln.Put(s, scene.Spheres), kiln.Put(s, scene.Floors)}
	film, pixels := kiln.Make[Vec](s, n), kiln.Make[color.RGBA](s, n)
	camera := Camera{Eye: Vec{1.2, 2.7, 10}, Target: Vec{0, 0.75, 0.3}, Aperture: 0.07, Size: size}
	for first, step := 0, max(1, raysPerLaunch/n); first < samples; first += step {
		LaunchTrace(s, size, camera, world, first, min(first+step, samples), film)
	}
	LaunchDevelop(s, n, 1/float32(samples), film, pixels)
	img := image.NewRGBA(image.Rect(0, 0, size.X, size.Y))
	kiln.Read(context.Background(), s, gpu.View[color.RGBA](img.Pix), pixels)
	return img, s.Close()
}
