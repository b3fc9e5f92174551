package main

import (
	"fmt"
	"math"
	"slices"

	"github.com/gokiln/kiln"
	"github.com/gokiln/kiln/algo"
	"github.com/gokiln/kiln/gpu"
	"github.com/gokiln/kiln/grad"
)

// Each model's loss is a weighted sum of its results. peers/gradient.py has the same models.

func init() {
	register("gradient", func(t *trial) error {
		for _, m := range []model{
			gravityModel("nbody", t.size(1<<14, 1<<11)),
			plateModel(t.size(4096, 512), false),
			plateModel(t.size(4096, 512), true),
			basketModel(t.size(1<<22, 1<<16)),
			gravityModel("large nbody", t.size(1<<16, 1<<12)), // which fills a GPU, and whose pairs PyTorch has no room for
		} {
			if err := m.time(t); err != nil {
				return err
			}
		}
		return nil
	})
}

type floats = *kiln.Buffer[float32]

type model struct {
	key, title string
	x          []float32
	results    int
	run        func(s *kiln.Scope, results, x floats)
	plain      func(results, x []float64) // the same in Go
}

func unitNoise(i int) float32 { return float32(mix(i)) / (1 << 24) }

func (m model) time(t *trial) error {
	s := kiln.NewScope(t.dev)
	defer s.Close()
	weights := tabulate(m.results, func(i int) float32 { return unitNoise(i + 7) })
	x, dx, onDevice, loss := kiln.Put(s, m.x), kiln.Make[float32](s, len(m.x)), kiln.Put(s, weights), kiln.Make[float32](s, 1)
	forward := func(q kiln.Queue, loss, x floats) error {
		s := kiln.NewScope(q)
		results := kiln.Temp[float32](s, m.results)
		m.run(s, results, x)
		algo.Dot(s, loss, results, onDevice)
		return s.Close()
	}
	value, slope, direction := m.reference(weights)
	near := func(b floats, along []float32, want float64) func(int) error {
		return func(int) error {
			values, err := b.Download()
			if got := dotIn64(values, along); err == nil && !(math.Abs(got-want) < 2e-3*math.Abs(want)) {
				return fmt.Errorf("WRONG RESULT: got %v, want %v", got, want)
			}
			return err
		}
	}
	alone := s.Record(func(s *kiln.Scope) { forward(s, loss, x) })
	both := s.Record(func(s *kiln.Scope) { grad.Eval(s, loss, dx, x, forward) })
	l := line{key: "gradient " + m.key, title: m.title + ", with its gradient", variant: "recorded"}
	t.measureIn(s, line{key: "forward " + m.key, title: m.title}, func() error { return alone.Launch(s) }, near(loss, []float32{1}, value))
	t.measureIn(s, l, func() error { return both.Launch(s) }, near(dx, direction, slope))
	both.Close()
	kiln.Clear(s, dx)
	l.variant = "taped anew"
	t.measureIn(s, l, func() error { return grad.Eval(s, loss, dx, x, forward) }, near(dx, direction, slope))
	return s.Err()
}

func (t *trial) measureIn(s *kiln.Scope, l line, call func() error, check func(int) error) {
	kiln.Fail(s, t.measure(l, call, check))
}

func dotIn64[T gpu.Float](x []T, y []float32) (sum float64) {
	for i := range x {
		sum += float64(x[i]) * float64(y[i])
	}
	return sum
}

type modelReference struct {
	value, slope float64
	direction    []float32
}

var modelReferences = map[string]modelReference{}

// reference returns the loss, and its slope along a direction by central differences, both from plain Go in float64.
func (m model) reference(weights []float32) (value, slope float64, direction []float32) {
	r, known := modelReferences[m.title]
	if !known {
		r.direction = tabulate(len(m.x), func(i int) float32 { return m.x[i] * unitNoise(i+11) })
		lossAt := func(step float64) float64 {
			results := make([]float64, m.results)
			m.plain(results, tabulate(len(m.x), func(i int) float64 { return float64(m.x[i]) + step*float64(r.direction[i]) }))
			return dotIn64(results, weights)
		}
		const step = 1e-5
		up, down := lossAt(step), lossAt(-step)
		r.value, r.slope = (up+down)/2, (up-down)/(2*step)
		modelReferences[m.title] = r
	}
	return r.value, r.slope, r.direction
}

func inParallel(n int, kernel func(i int)) {
	split(n, func(lo, hi int) {
		for i := lo; i < hi; i++ {
			kernel(i)
		}
	})
}

// attract sets the force on a body from the places and masses of all.
//
//kiln:kernel T=float32
func attract[T gpu.Float](i int, forces [][3]T, bodies [][4]T) {
	self := bodies[i]
	var sum [3]T
	for _, other := range bodies {
		dx, dy, dz := other[0]-self[0], other[1]-self[1], other[2]-self[2]
		inverse := gpu.Rsqrt(dx*dx + dy*dy + dz*dz + softening)
		scale := other[3] * inverse * inverse * inverse
		sum = [3]T{sum[0] + dx*scale, sum[1] + dy*scale, sum[2] + dz*scale}
	}
	forces[i] = sum
}

func gravityModel(key string, n int) model {
	return model{key, fmt.Sprintf("N-body, %d bodies", n), tabulate(4*n, unitNoise), 3 * n,
		func(s *kiln.Scope, results, x floats) {
			forces, err := kiln.View[[3]float32](results)
			kiln.Fail(s, err)
			bodies, err := kiln.View[[4]float32](x)
			kiln.Fail(s, err)
			launchAttract(s, n, forces, bodies)
		},
		func(results, x []float64) {
			inParallel(n, func(i int) { attract(i, gpu.View[[3]float64](results), gpu.View[[4]float64](x)) })
		},
	}
}

const plateSteps = 100

// conduct is one step of the heat equation, with edges that stay as they are.
//
//kiln:kernel T=float32
func conduct[T gpu.Float](p gpu.XY, side int, next, u []T) {
	i := p.Y*side + p.X
	if p.X == 0 || p.Y == 0 || p.X == side-1 || p.Y == side-1 {
		next[i] = u[i]
		return
	}
	next[i] = u[i] + 0.2*(u[i-1]+u[i+1]+u[i-side]+u[i+side]-4*u[i])
}

// conductAndGrow adds logistic growth, whose derivative needs each step's values.
//
//kiln:kernel T=float32
func conductAndGrow[T gpu.Float](p gpu.XY, side int, next, u []T) {
	i := p.Y*side + p.X
	if p.X == 0 || p.Y == 0 || p.X == side-1 || p.Y == side-1 {
		next[i] = u[i]
		return
	}
	next[i] = u[i] + 0.2*(u[i-1]+u[i+1]+u[i-side]+u[i+side]-4*u[i]) + 0.01*u[i]*(1-u[i])
}

func plateModel(side int, grows bool) model {
	key, title, launch, kernel := "heat", "heat", launchConduct[float32], conduct[float64]
	if grows {
		key, title, launch, kernel = "growth", "heat and growth", launchConductAndGrow[float32], conductAndGrow[float64]
	}
	return model{key, fmt.Sprintf("%s, %d steps on %d²", title, plateSteps, side), tabulate(side*side, unitNoise), side * side,
		func(s *kiln.Scope, results, x floats) {
			grids := [2]floats{kiln.Temp[float32](s, side*side), results}
			for step := range plateSteps {
				launch(s, gpu.XY{X: side, Y: side}, side, grids[step%2], x)
				x = grids[step%2]
			}
		},
		func(results, x []float64) {
			grids := [2][]float64{slices.Clone(x), results}
			for step := range plateSteps {
				inParallel(side, func(row int) {
					for col := range side {
						kernel(gpu.XY{X: col, Y: row}, side, grids[step%2], x)
					}
				})
				x = grids[step%2]
			}
		},
	}
}

const assets, fixings = 10, 8

// payoff follows one path of a call on the mean of a basket over time. The market has each asset's spot, then each one's volatility.
//
//kiln:kernel T=float32
func payoff[T gpu.Float](path, steps int, payoffs, market []T) {
	const rate, strike = 0.03, 1
	dt := 1 / T(steps)
	var prices [assets]T
	copy(prices[:], market[:assets])
	var sum T
	for step := range steps {
		for a := range prices {
			draw := 2 * ((path*steps+step)*assets + a)
			normal := gpu.Sqrt(-2*gpu.Log((T(mix(draw))+0.5)/(1<<24))) * gpu.Cos(2*math.Pi*T(mix(draw+1))/(1<<24))
			volatility := market[assets+a]
			prices[a] *= gpu.Exp((rate-volatility*volatility/2)*dt + volatility*gpu.Sqrt(dt)*normal)
			sum += prices[a]
		}
	}
	payoffs[path] = max(sum*dt/assets-strike, 0)
}

func basketModel(paths int) model {
	market := tabulate(2*assets, func(i int) float32 { return []float32{0.9, 0.1}[i/assets] + 0.25*unitNoise(i) })
	return model{"basket", fmt.Sprintf("Monte Carlo price, %d paths", paths), market, paths,
		func(s *kiln.Scope, results, x floats) { launchPayoff(s, paths, fixings, results, x) },
		func(results, x []float64) { inParallel(paths, func(i int) { payoff(i, fixings, results, x) }) },
	}
}
