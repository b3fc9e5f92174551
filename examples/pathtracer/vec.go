package main

import "github.com/gokiln/kiln/gpu"

// A Vec is a point, a direction or a colour.
type Vec struct{ X, Y, Z float32 }

var white = Vec{1, 1, 1}

func (v Vec) add(w Vec) Vec { return Vec{v.X + w.X, v.Y + w.Y, v.Z + w.Z} }

func (v Vec) sub(w Vec) Vec { return Vec{v.X - w.X, v.Y - w.Y, v.Z - w.Z} }

func (v Vec) mul(w Vec) Vec { return Vec{v.X * w.X, v.Y * w.Y, v.Z * w.Z} }

func (v Vec) scale(s float32) Vec { return Vec{v.X * s, v.Y * s, v.Z * s} }

func (v Vec) dot(w Vec) float32 { return v.X*w.X + v.Y*w.Y + v.Z*w.Z }

func (v Vec) cross(w Vec) Vec { return Vec{v.Y*w.Z - v.Z*w.Y, v.Z*w.X - v.X*w.Z, v.X*w.Y - v.Y*w.X} }

func (v Vec) unit() Vec { return v.scale(gpu.Rsqrt(v.dot(v))) }

func (v Vec) reflect(normal Vec) Vec { return v.sub(normal.scale(2 * v.dot(normal))) }

// A Ray has a direction of length 1.
type Ray struct{ From, Along Vec }

func (r Ray) at(distance float32) Vec { return r.From.add(r.Along.scale(distance)) }
