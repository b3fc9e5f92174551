package main

import (
	"cmp"
	"math"

	"github.com/gokiln/kiln"
	"github.com/gokiln/kiln/gpu"
)

// Ordinary kernels of simulation and finance.

func init() {
	registerOrdinary("flux", setUpFlux)
	registerOrdinary("options", setUpOptions)
	registerOrdinary("walk", setUpWalk)
	registerOrdinary("lookup", setUpLookup)
	registerOrdinary("deposit", setUpDeposit)
}

// A gas is the state of one cell of a mesh.
type gas struct {
	Density  float32
	Momentum vec
	Energy   float32
}

// motion returns the gas's velocity, its pressure, and the speed of its fastest wave.
func (g gas) motion() (velocity vec, pressure, wave float32) {
	velocity = g.Momentum.scale(1 / g.Density)
	squared := velocity.dot(velocity)
	pressure = 0.4 * (g.Energy - 0.5*g.Density*squared)
	return velocity, pressure, gpu.Sqrt(squared) + gpu.Sqrt(1.4*pressure/g.Density)
}

// flux sums what flows through the four faces of each cell of an unstructured mesh. A neighbour below zero is a wall.
//
//kiln:kernel
func flux(i int, neighbours []int32, normals []vec, cells, fluxes []gas) {
	own := cells[i]
	velocity, pressure, wave := own.motion()
	var sum gas
	for face := range 4 {
		j, normal := neighbours[4*i+face], normals[4*i+face]
		if j < 0 {
			sum.Momentum = sum.Momentum.add(normal.scale(pressure))
			continue
		}
		other := cells[j]
		otherVelocity, otherPressure, otherWave := other.motion()
		viscosity := -0.1 * gpu.Sqrt(normal.dot(normal)) * (wave + otherWave)
		out, in := 0.5*velocity.dot(normal), 0.5*otherVelocity.dot(normal)
		sum.Density += viscosity*(own.Density-other.Density) + out*own.Density + in*other.Density
		sum.Energy += viscosity*(own.Energy-other.Energy) + out*(own.Energy+pressure) + in*(other.Energy+otherPressure)
		sum.Momentum = sum.Momentum.add(own.Momentum.scale(out + viscosity)).add(other.Momentum.scale(in - viscosity))
		sum.Momentum = sum.Momentum.add(normal.scale(0.5 * (pressure + otherPressure)))
	}
	fluxes[i] = sum
}

func setUpFlux(w *workload) problem {
	n := w.size(3_000_000, 50_000)
	direction := func(i int) vec { return vec{fraction(3*i) - 0.5, fraction(3*i+1) - 0.5, fraction(3*i+2) - 0.5} }
	states := tabulate(n, func(i int) gas { return gas{1 + fraction(i), direction(i), 3 + fraction(i+n)} })
	faces := tabulate(4*n, direction)
	mesh := tabulate(4*n, func(k int) int32 {
		if mix(k)%50 == 0 {
			return -1
		}
		return int32((k/4 + mix(k+n)%256) % n)
	})
	neighbours, normals, cells, fluxes := input(w, mesh), input(w, faces), input(w, states), zeros[gas](w, n)
	same := func(a, b gas) bool {
		return near(a.Density, b.Density) && near(a.Energy, b.Energy) && nearVec(a.Momentum, b.Momentum)
	}
	return problem{
		func() error { return launchFlux(w.dev, n, neighbours, normals, cells, fluxes) },
		[]any{n, neighbours, normals, cells, fluxes},
		sampled(w, fluxes, same, func(i int, want []gas) { flux(i, mesh, faces, states, want) }),
	}
}

func nearVec(a, b vec) bool { return near(a.X, b.X) && near(a.Y, b.Y) && near(a.Z, b.Z) }

// normalBelow approximates the chance that a normal variable is below d.
func normalBelow(d float32) float32 {
	k := 1 / (1 + 0.2316419*gpu.Abs(d))
	tail := 0.39894228 * gpu.Exp(-0.5*d*d) * (k * (0.31938153 + k*(-0.356563782+k*(1.781477937+k*(-1.821255978+k*1.330274429)))))
	if d > 0 {
		return 1 - tail
	}
	return tail
}

// options prices European calls and puts by Black and Scholes's formula.
//
//kiln:kernel
func options(i int, rate, volatility float32, prices, strikes, years, calls, puts []float32) {
	price, strike, t := prices[i], strikes[i], years[i]
	deviation := volatility * gpu.Sqrt(t)
	d := (gpu.Log(price/strike) + (rate+0.5*volatility*volatility)*t) / deviation
	first, second := normalBelow(d), normalBelow(d-deviation)
	discounted := strike * gpu.Exp(-rate*t)
	calls[i] = price*first - discounted*second
	puts[i] = discounted*(1-second) - price*(1-first)
}

func setUpOptions(w *workload) problem {
	n, rate, volatility := w.size(16_000_000, 250_000), float32(0.02), float32(0.3)
	between := func(lo, hi float32, seed int) []float32 {
		return tabulate(n, func(i int) float32 { return lo + (hi-lo)*fraction(i+seed*n) })
	}
	ps, ss, ys := between(5, 30, 0), between(1, 100, 1), between(0.25, 10, 2)
	prices, strikes, years, calls, puts := input(w, ps), input(w, ss), input(w, ys), zeros[float32](w, n), zeros[float32](w, n)
	unused := make([]float32, n)
	checkCalls := sampled(w, calls, near, func(i int, want []float32) { options(i, rate, volatility, ps, ss, ys, want, unused) })
	checkPuts := sampled(w, puts, near, func(i int, want []float32) { options(i, rate, volatility, ps, ss, ys, unused, want) })
	return problem{
		func() error { return launchOptions(w.dev, n, rate, volatility, prices, strikes, years, calls, puts) },
		[]any{n, rate, volatility, prices, strikes, years, calls, puts},
		func() error { return cmp.Or(checkCalls(), checkPuts()) },
	}
}

// A lottery is a linear congruential generator of 64 bits.
type lottery uint64

// draw returns a number above 0 and below 1.
func (l *lottery) draw() float64 {
	*l = *l*6364136223846793005 + 1442695040888963407
	return (float64(*l>>12) + 0.5) / (1 << 52)
}

// walk follows one random path of a price, and gives its mean.
//
//kiln:kernel
func walk(i int, steps int, drift, volatility float64, means []float64) {
	random := lottery(i) * 0x9e3779b97f4a7c15
	price, sum := 100.0, 0.0
	for range steps {
		radius := math.Sqrt(-2 * math.Log(random.draw()))
		price *= math.Exp(drift + volatility*radius*math.Cos(2*math.Pi*random.draw()))
		sum += price
	}
	means[i] = sum / float64(steps)
}

func setUpWalk(w *workload) problem {
	n, steps, drift, volatility := w.size(1_000_000, 4000), 100, 0.0002, 0.02
	means := zeros[float64](w, n)
	return problem{
		func() error { return launchWalk(w.dev, n, steps, drift, volatility, means) },
		[]any{n, steps, drift, volatility, means},
		sampled(w, means, near, func(i int, want []float64) { walk(i, steps, drift, volatility, want) }),
	}
}

// A section holds a nuclide's cross sections at one energy.
type section struct{ Energy, Total, Elastic, Absorbed float64 }

// lookup sums the cross sections of a material's nuclides at a random energy, as XSBench does.
//
//kiln:kernel
func lookup(i int, nuclides, points int, densities []float64, table []section, results []float64) {
	random := lottery(i) * 0x9e3779b97f4a7c15
	energy := random.draw()
	var total, elastic, absorbed float64
	for n := range nuclides {
		grid := table[n*points : (n+1)*points]
		lo, hi := 0, points-1
		for hi-lo > 1 {
			if middle := lo + (hi-lo)/2; grid[middle].Energy > energy {
				hi = middle
			} else {
				lo = middle
			}
		}
		below, above := grid[lo], grid[lo+1]
		f := (above.Energy - energy) / (above.Energy - below.Energy)
		total += densities[n] * (above.Total - f*(above.Total-below.Total))
		elastic += densities[n] * (above.Elastic - f*(above.Elastic-below.Elastic))
		absorbed += densities[n] * (above.Absorbed - f*(above.Absorbed-below.Absorbed))
	}
	results[i] = (elastic + absorbed) / total
}

func setUpLookup(w *workload) problem {
	n, nuclides, points := w.size(1_000_000, 10_000), 34, 11_303
	value := func(i int) float64 { return 0.5 + float64(fraction(i)) }
	weights := tabulate(nuclides, value)
	sections := tabulate(nuclides*points, func(k int) section {
		return section{(float64(k%points) + value(k)/2 - 0.75) / float64(points-2), value(3 * k), value(3*k + 1), value(3*k + 2)}
	})
	densities, table, results := input(w, weights), input(w, sections), zeros[float64](w, n)
	return problem{
		func() error { return launchLookup(w.dev, n, nuclides, points, densities, table, results) },
		[]any{n, nuclides, points, densities, table, results},
		sampled(w, results, near, func(i int, want []float64) { lookup(i, nuclides, points, weights, sections, want) }),
	}
}

type particle struct{ X, Y, Charge float32 }

// deposit shares each particle's charge among the four nearest points of a grid.
//
//kiln:kernel
func deposit(i int, side int, particles []particle, grid []float32) {
	p := particles[i]
	x, y := int(p.X), int(p.Y)
	fx, fy := p.X-float32(x), p.Y-float32(y)
	gpu.AtomicAdd(&grid[y*side+x], p.Charge*(1-fx)*(1-fy))
	gpu.AtomicAdd(&grid[y*side+x+1], p.Charge*fx*(1-fy))
	gpu.AtomicAdd(&grid[(y+1)*side+x], p.Charge*(1-fx)*fy)
	gpu.AtomicAdd(&grid[(y+1)*side+x+1], p.Charge*fx*fy)
}

func setUpDeposit(w *workload) problem {
	n, side := w.size(4_000_000, 60_000), w.size(1024, 128)
	cloud := tabulate(n, func(i int) particle {
		return particle{fraction(3*i) * float32(side-2), fraction(3*i+1) * float32(side-2), fraction(3*i + 2)}
	})
	particles, grid, sums := input(w, cloud), zeros[float32](w, side*side), make([]float32, side*side)
	split(n, func(lo, hi int) {
		for i := lo; i < hi; i++ {
			deposit(i, side, cloud, sums)
		}
	})
	return problem{
		func() error { return cmp.Or(kiln.Clear(w.dev, grid), launchDeposit(w.dev, n, side, particles, grid)) },
		[]any{n, side, particles, grid},
		sampled(w, grid, near, func(i int, want []float32) { want[i] = sums[i] }),
	}
}
