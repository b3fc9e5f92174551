package main

import (
	"image/color"

	"github.com/gokiln/kiln/gpu"
)

//go:generate go tool kiln gen

const (
	maxBounces = 10
	horizon    = 1000
)

// A Scene is all that there is to see.
type Scene struct {
	Spheres []Sphere
	Floors  []Floor
}

// light follows a ray from surface to surface, and returns the light that comes back along it.
func (s Scene) light(r Ray, d *dice) Vec {
	filter := white
	for range maxBounces {
		h := nearest(s.Floors, r, nearest(s.Spheres, r, hit{distance: horizon}))
		if h.distance == horizon {
			return filter.mul(sky(r.Along))
		}
		if filter = filter.mul(h.material.Colour); h.material.Finish == Lamp {
			return filter
		}
		r = Ray{r.at(h.distance), h.material.scatter(r.Along, h.normal, d)}
	}
	return Vec{}
}

func sky(along Vec) Vec {
	up := gpu.Sqrt(max(along.Y, 0))
	return Vec{0.9, 0.6, 0.45}.scale(1 - up).add(Vec{0.12, 0.22, 0.5}.scale(up))
}

// A Camera is a lens that is focused on its target.
type Camera struct {
	Eye, Target Vec
	Aperture    float32 // the lens's radius
	Size        gpu.XY  // of the picture
}

// ray leads from a random place on the lens through a random place in a pixel.
func (c Camera) ray(p gpu.XY, d *dice) Ray {
	const view = 0.5 // the picture's height over its distance
	ahead := c.Target.sub(c.Eye)
	right := ahead.cross(Vec{Y: 1}).unit()
	down := ahead.cross(right).unit()
	pixel := view * gpu.Sqrt(ahead.dot(ahead)) / float32(c.Size.Y)
	x, y := float32(2*p.X-c.Size.X)/2+d.fraction(), float32(2*p.Y-c.Size.Y)/2+d.fraction()
	through := c.Target.add(right.scale(x * pixel)).add(down.scale(y * pixel))
	x, y = d.onCircle(c.Aperture * gpu.Sqrt(d.fraction()))
	from := c.Eye.add(right.scale(x)).add(down.scale(y))
	return Ray{from, through.sub(from).unit()}
}

// Trace adds to each pixel the light of the samples from first up to last.
//
//kiln:kernel
func Trace(p gpu.XY, camera Camera, scene Scene, first, last int, film []Vec) {
	i := p.Y*camera.Size.X + p.X
	sum := film[i]
	for sample := first; sample < last; sample++ {
		var d dice
		d.Seed(uint64(sample), uint64(i))
		sum = sum.add(scene.light(camera.ray(p, &d), &d))
	}
	film[i] = sum
}

// Develop turns light into colours.
//
//kiln:kernel
func Develop(i int, exposure float32, film []Vec, pixels []color.RGBA) {
	shade := func(light float32) uint8 { return uint8(255*gpu.Sqrt(min(light*exposure, 1)) + 0.5) }
	pixels[i] = color.RGBA{shade(film[i].X), shade(film[i].Y), shade(film[i].Z), 255}
}
