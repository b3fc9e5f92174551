package main

import "github.com/gokiln/kiln/gpu"

//go:generate go run github.com/gokiln/kiln/cmd/kiln gen

const (
	side    = 16 // nodes along an edge of the cloth, which is one metre long
	spacing = 1.0 / (side - 1)
	dt      = 0.005
	gravity = 4
)

type vec struct{ X, Y, Z float32 }

func (a vec) plus(b vec) vec       { return vec{a.X + b.X, a.Y + b.Y, a.Z + b.Z} }
func (a vec) minus(b vec) vec      { return a.plus(b.times(-1)) }
func (a vec) times(by float32) vec { return vec{a.X * by, a.Y * by, a.Z * by} }
func (a vec) dot(b vec) float32    { return a.X*b.X + a.Y*b.Y + a.Z*b.Z }

type node struct{ Place, Speed vec }

// A scene has what the fit has to find. Stiffness and drag are logarithms, which keeps them positive.
type scene struct {
	LogStiffness, LogDrag float32
	Wind                  vec
}

// advance moves a node on by dt. It has springs to its eight neighbours, and two corners are pinned.
//
//kiln:kernel
func advance(p gpu.XY, next, now []node, scenes []scene) {
	self, s := now[p.Y*side+p.X], scenes[0]
	force := s.Wind.minus(self.Speed).times(gpu.Exp(s.LogDrag))
	force.Y -= gravity
	for dy := -1; dy <= 1; dy++ {
		for dx := -1; dx <= 1; dx++ {
			x, y := p.X+dx, p.Y+dy
			if x < 0 || y < 0 || x >= side || y >= side || dx == 0 && dy == 0 {
				continue
			}
			apart := now[y*side+x].Place.minus(self.Place)
			rest := spacing * gpu.Sqrt(float32(dx*dx+dy*dy))
			force = force.plus(apart.times(gpu.Exp(s.LogStiffness) * (1 - rest*gpu.Rsqrt(apart.dot(apart)))))
		}
	}
	if pinned := p.Y == 0 && (p.X == 0 || p.X == side-1); !pinned {
		self.Speed = self.Speed.plus(force.times(dt))
		self.Place = self.Place.plus(self.Speed.times(dt))
	}
	next[p.Y*side+p.X] = self
}

// distance gives each node's share of the mean squared distance between two films.
//
//kiln:kernel
func distance(i int, shares []float32, film, target []node) {
	apart := film[i].Place.minus(target[i].Place)
	shares[i] = apart.dot(apart) / float32(len(film))
}
