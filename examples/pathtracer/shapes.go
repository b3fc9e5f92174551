package main

import "github.com/gokiln/kiln/gpu"

// A hit is where a ray meets a surface.
type hit struct {
	distance float32
	normal   Vec // points out of the shape
	material Material
}

// tooNear keeps a ray from meeting the surface that it has just left.
const tooNear = 1e-3

type shape interface {
	// distance returns how far along the ray the shape is, or at most tooNear if it is missed.
	distance(Ray) float32
	surface(at Vec) (normal Vec, m Material)
}

// nearest returns the hit on any of the shapes that is nearer than best, or else best.
func nearest[S shape](shapes []S, r Ray, best hit) hit {
	found := -1
	for i, s := range shapes {
		if d := s.distance(r); d > tooNear && d < best.distance {
			found, best.distance = i, d
		}
	}
	if found >= 0 {
		best.normal, best.material = shapes[found].surface(r.at(best.distance))
	}
	return best
}

// A Sphere is a ball of one material.
type Sphere struct {
	Centre Vec
	Radius float32
	Material
}

func (s Sphere) distance(r Ray) float32 {
	toCentre := s.Centre.sub(r.From)
	middle := toCentre.dot(r.Along)
	aside := toCentre.sub(r.Along.scale(middle))
	squared := s.Radius*s.Radius - aside.dot(aside)
	if squared < 0 {
		return 0
	}
	half := gpu.Sqrt(squared)
	if middle-half > tooNear {
		return middle - half
	}
	return middle + half
}

func (s Sphere) surface(at Vec) (Vec, Material) { return at.sub(s.Centre).unit(), s.Material }

// A Floor is a level plane with tiles of two materials.
type Floor struct {
	Height float32
	Tiles  [2]Material
}

func (f Floor) distance(r Ray) float32 { return (f.Height - r.From.Y) / r.Along.Y }

func (f Floor) surface(at Vec) (Vec, Material) {
	return Vec{Y: 1}, f.Tiles[int(gpu.Floor(at.X)+gpu.Floor(at.Z))&1]
}
