package main

import (
	"fmt"
	"math"

	"github.com/gokiln/kiln"
	"github.com/gokiln/kiln/gpu"
)

// This is the tracer of examples/pathtracer, cut down to spheres and a pinhole.
// peers/pathtracer.cu follows it line by line.

type vec struct{ X, Y, Z float32 }

func (v vec) add(w vec) vec       { return vec{v.X + w.X, v.Y + w.Y, v.Z + w.Z} }
func (v vec) sub(w vec) vec       { return vec{v.X - w.X, v.Y - w.Y, v.Z - w.Z} }
func (v vec) mul(w vec) vec       { return vec{v.X * w.X, v.Y * w.Y, v.Z * w.Z} }
func (v vec) scale(s float32) vec { return vec{v.X * s, v.Y * s, v.Z * s} }
func (v vec) dot(w vec) float32   { return v.X*w.X + v.Y*w.Y + v.Z*w.Z }
func (v vec) unit() vec           { return v.scale(gpu.Rsqrt(v.dot(v))) }
func (v vec) reflect(n vec) vec   { return v.sub(n.scale(2 * v.dot(n))) }

// dice are a permuted congruential generator of 32 bits.
type dice uint32

func (d *dice) fraction() float32 {
	*d = *d*747796405 + 2891336453
	x := uint32(*d>>(*d>>28+4)^*d) * 277803737
	return float32((x>>22^x)>>8) / (1 << 24)
}

func (d *dice) direction() vec {
	z := 2*d.fraction() - 1
	angle, radius := (2*d.fraction()-1)*math.Pi, gpu.Sqrt(1-z*z)
	return vec{radius * gpu.Cos(angle), radius * gpu.Sin(angle), z}
}

const (
	matte = iota
	metal
	glass
	lamp
)

type sphere struct {
	Centre vec
	Radius float32
	Colour vec
	Finish int32
}

const tooNear, horizon = 1e-3, 1000

func (s sphere) distance(from, along vec) float32 {
	toCentre := s.Centre.sub(from)
	middle := toCentre.dot(along)
	aside := toCentre.sub(along.scale(middle))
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

func (s sphere) scatter(along, normal vec, d *dice) vec {
	switch s.Finish {
	case matte:
		return normal.add(d.direction().scale(0.999)).unit()
	case metal:
		return along.reflect(normal).add(d.direction().scale(0.1)).unit()
	}
	ratio, cos := float32(1/1.5), -along.dot(normal)
	if cos < 0 {
		ratio, cos, normal = 1.5, -cos, normal.scale(-1)
	}
	squared, slant := 1-ratio*ratio*(1-cos*cos), 1-cos
	if luck := d.fraction(); squared < 0 || luck < 0.04+0.96*slant*slant*slant*slant*slant {
		return along.reflect(normal)
	}
	return along.scale(ratio).add(normal.scale(ratio*cos - gpu.Sqrt(squared))).unit()
}

func light(spheres []sphere, from, along vec, d *dice) vec {
	filter := vec{1, 1, 1}
	for range 10 {
		found, nearest := -1, float32(horizon)
		for i, s := range spheres {
			if far := s.distance(from, along); far > tooNear && far < nearest {
				found, nearest = i, far
			}
		}
		if found < 0 {
			return filter.mul(vec{0.5, 0.6, 0.8}).scale(0.75 + 0.25*along.Y)
		}
		s := spheres[found]
		if filter = filter.mul(s.Colour); s.Finish == lamp {
			return filter
		}
		from = from.add(along.scale(nearest))
		along = s.scatter(along, from.sub(s.Centre).unit(), d)
	}
	return vec{}
}

const raysPerPixel = 16

//kiln:kernel
func trace(p gpu.XY, side int, spheres []sphere, film []vec) {
	i := p.Y*side + p.X
	d, pixel := dice(i)*2654435761, 1/float32(side)
	var sum vec
	for range raysPerPixel {
		x := (float32(p.X)+d.fraction())*pixel - 0.5
		y := 0.2 - (float32(p.Y)+d.fraction())*pixel
		sum = sum.add(light(spheres, vec{0, 3, 9}, vec{x, y, -1}.unit(), &d))
	}
	film[i] = sum.scale(1.0 / raysPerPixel)
}

//kiln:kernel unchecked
func traceUnchecked(p gpu.XY, side int, spheres []sphere, film []vec) { trace(p, side, spheres, film) }

// scene is a grid of balls on a large one.
func scene() []sphere {
	spheres := []sphere{{vec{0, -100, 0}, 100, vec{0.6, 0.6, 0.6}, matte}}
	for i := range 36 {
		shade := func(j int) float32 { return 0.4 + float32(mix(3*i+j)%64)/128 }
		centre := vec{float32(i%6)*1.25 - 3.125, 0.5, float32(i/6)*1.25 - 3.125}
		spheres = append(spheres, sphere{centre, 0.5, vec{shade(0), shade(1), shade(2)}, int32(mix(i) % 4)})
	}
	return spheres
}

func init() { registerSizes("pathtracer", 1<<22, 1<<16, 1<<14, timeTracer) }

func timeTracer(w *workload) {
	side, balls := int(math.Sqrt(float64(w.n))), scene()
	spheres, film, extent := input(w, balls), zeros[vec](w, w.n), gpu.XY{X: side, Y: side}
	// Rounding sends a few rays another way, so only most pixels can agree with Go's.
	check := func(int) error {
		got, err := film.Download()
		want, checked, off := make([]vec, w.n), 0, 0
		for i := 0; i < len(got); i += w.n/1024 + 1 {
			trace(gpu.XY{X: i % side, Y: i / side}, side, balls, want)
			if checked++; !(got[i].sub(want[i]).dot(got[i].sub(want[i])) < 1e-5) {
				off++
			}
		}
		if off > checked/20 {
			return fmt.Errorf("WRONG RESULT: %d of %d pixels differ from Go's", off, checked)
		}
		if err != nil {
			return err
		}
		return kiln.Clear(w.dev, film)
	}
	l := w.line("path tracer", raysPerPixel)
	l.unit = "Gpath/s"
	w.both(l, func() error { return launchTrace(w.dev, extent, side, spheres, film) },
		func() error { return launchTraceUnchecked(w.dev, extent, side, spheres, film) }, check)
}
