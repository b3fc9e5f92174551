package main

import "github.com/gokiln/kiln/gpu"

//go:generate go tool kiln gen

const (
	tileSize = 128
	// softening, a squared distance, keeps a close pass from flinging a body away.
	softening = 0.01
)

// A Vec is a point, a velocity or an acceleration.
type Vec struct{ X, Y, Z float32 }

func (v Vec) add(w Vec) Vec { return Vec{v.X + w.X, v.Y + w.Y, v.Z + w.Z} }

func (v Vec) sub(w Vec) Vec { return Vec{v.X - w.X, v.Y - w.Y, v.Z - w.Z} }

func (v Vec) scale(s float32) Vec { return Vec{v.X * s, v.Y * s, v.Z * s} }

func (v Vec) dot(w Vec) float32 { return v.X*w.X + v.Y*w.Y + v.Z*w.Z }

// A Body is a mass at a place, in units that make the constant of gravitation 1.
type Body struct {
	At   Vec
	Mass float32
}

// pull returns the acceleration that b causes at p.
func (b Body) pull(p Vec) Vec {
	d := b.At.sub(p)
	inverse := gpu.Rsqrt(d.dot(d) + softening)
	return d.scale(b.Mass * inverse * inverse * inverse)
}

// Accelerate changes each velocity by the pull of all bodies. A group reads them a tile at a
// time into shared memory, so that one read of the buffer serves all its threads.
//
//kiln:kernel group=128
func Accelerate(t gpu.Thread, dt float32, bodies []Body, velocities []Vec) {
	tile, i := gpu.Shared[[tileSize]Body](t), t.Global().X
	me := bodyOrNone(bodies, i)
	var acceleration Vec
	for first := 0; first < len(bodies); first += tileSize {
		tile[t.Local().X] = bodyOrNone(bodies, first+t.Local().X)
		t.Barrier()
		for j := range tile {
			acceleration = acceleration.add(tile[j].pull(me.At))
		}
		t.Barrier()
	}
	if i < len(bodies) {
		velocities[i] = velocities[i].add(acceleration.scale(dt))
	}
}

// bodyOrNone pads the last tile with bodies that have no mass.
func bodyOrNone(bodies []Body, i int) Body {
	if i < len(bodies) {
		return bodies[i]
	}
	return Body{}
}

// Move advances each body along its velocity.
//
//kiln:kernel
func Move(i int, dt float32, bodies []Body, velocities []Vec) {
	bodies[i].At = bodies[i].At.add(velocities[i].scale(dt))
}
