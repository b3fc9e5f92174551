package main

import (
	"math"

	"github.com/gokiln/kiln"
	"github.com/gokiln/kiln/algo"
	"github.com/gokiln/kiln/gpu"
	"github.com/gokiln/kiln/grad"
)

// A film is the cloth's nodes in each of some frames.
const (
	nodes         = side * side
	frames        = 5
	stepsPerFrame = 50
)

// shoot lets a level cloth fall, and keeps its frames. The two buffers of the simulation are overwritten all the time.
func shoot(s *kiln.Scope, film *kiln.Buffer[node], scenes *kiln.Buffer[scene]) {
	level := make([]node, nodes)
	for i := range level {
		level[i].Place = vec{X: float32(i%side) * spacing, Z: float32(i/side) * spacing}
	}
	now, next := kiln.Temp[node](s, nodes), kiln.Temp[node](s, nodes)
	kiln.Write(s, now, level)
	for frame := range frames {
		for range stepsPerFrame {
			launchAdvance(s, gpu.XY{X: side, Y: side}, next, now, scenes)
			now, next = next, now
		}
		kiln.Copy(s, film.Slice(frame*nodes, (frame+1)*nodes), now)
	}
}

func filmOf(dev *kiln.Device, of scene) ([]node, error) {
	s := kiln.NewScope(dev)
	defer s.Close()
	film := kiln.Make[node](s, frames*nodes)
	shoot(s, film, kiln.Put(s, []scene{of}))
	return film.Download()
}

// mismatch returns the loss: how far a scene's film is from the target.
func mismatch(target *kiln.Buffer[node]) func(kiln.Queue, *kiln.Buffer[float32], *kiln.Buffer[scene]) error {
	return func(q kiln.Queue, loss *kiln.Buffer[float32], scenes *kiln.Buffer[scene]) error {
		s := kiln.NewScope(q)
		film, shares := kiln.Temp[node](s, target.Len()), kiln.Temp[float32](s, target.Len())
		shoot(s, film, scenes)
		launchDistance(s, target.Len(), shares, film, target)
		algo.Sum(s, loss, shares)
		return s.Close()
	}
}

// fit improves a guess by gradient descent. It returns the loss before each round too.
func fit(dev *kiln.Device, guess scene, target []node, rounds int) (scene, []float32, error) {
	s := kiln.NewScope(dev)
	defer s.Close()
	scenes, slopes := kiln.Put(s, []scene{guess}), kiln.Make[scene](s, 1)
	loss, f := kiln.Make[float32](s, 1), mismatch(kiln.Put(s, target))
	// The way forward and the way back are recorded once.
	both := s.Record(func(s *kiln.Scope) { grad.Eval(s, loss, slopes, scenes, f) })

	var losses []float32
	var steps [5]adam
	for round := range rounds {
		kiln.Write(s, scenes, []scene{guess})
		both.Launch(s)
		slope, err := slopes.Download()
		if err != nil {
			return guess, nil, err
		}
		value, err := loss.Download()
		if err != nil {
			return guess, nil, err
		}
		losses = append(losses, value[0])
		rate := 0.15 * (1 - float64(round)/float64(rounds))
		for i, x := range guess.unknowns() {
			*x -= float32(rate * steps[i].direction(float64(*slope[0].unknowns()[i])))
		}
	}
	return guess, losses, s.Err()
}

func (s *scene) unknowns() [5]*float32 {
	return [...]*float32{&s.LogStiffness, &s.LogDrag, &s.Wind.X, &s.Wind.Y, &s.Wind.Z}
}

// adam is Kingma and Ba's method for one unknown: the recent mean of its slope, over the root of the recent mean square.
type adam struct{ mean, square, count float64 }

func (a *adam) direction(slope float64) float64 {
	const meanDecay, squareDecay = 0.8, 0.95
	a.count++
	a.mean = meanDecay*a.mean + (1-meanDecay)*slope
	a.square = squareDecay*a.square + (1-squareDecay)*slope*slope
	mean, square := a.mean/(1-math.Pow(meanDecay, a.count)), a.square/(1-math.Pow(squareDecay, a.count))
	return mean / (math.Sqrt(square) + 1e-12)
}
