package grad

import (
	"fmt"
	"testing"

	"github.com/gokiln/kiln"
	"github.com/gokiln/kiln/gpu"
	"github.com/gokiln/kiln/internal/compiler/adjoint"
	"github.com/gokiln/kiln/kilntest"
)

//kiln:kernel
func fixedEdges(p gpu.XY, w, h int, next, u []float64) {
	i := p.Y*w + p.X
	if p.X == 0 || p.Y == 0 || p.X == w-1 || p.Y == h-1 {
		next[i] = u[i]
		return
	}
	next[i] = u[i-1]*u[i+1] + 2*u[i-w] + u[i+w]*u[i]
}

//kiln:kernel
func clampedEdges(p gpu.XY, w, h int, next, u []float64) {
	at := func(x, y int) float64 { return u[max(min(y, h-1), 0)*w+max(min(x, w-1), 0)] }
	next[p.Y*w+p.X] = at(p.X-1, p.Y)*at(p.X+2, p.Y+1) + at(p.X, p.Y-1)
}

// wrappedEdges has a flat index, and updates its result in place.
//
//kiln:kernel
func wrappedEdges(i, w, h int, next, u []float64) {
	x, y := i%w, i/w
	next[i] = next[i]*u[y*w+(x+w-1)%w] + u[(y+1)%h*w+x]*u[i]
}

// anyPitch has rows that may be padded, or overlap, and a coefficient that all indices load.
//
//kiln:kernel
func anyPitch(p gpu.XY, pitch int, next, u, k []float64) {
	i := (p.Y+1)*(pitch+2) + p.X + 1
	next[p.Y*4+p.X] = k[0]*u[i-1]*u[i+1] + k[1]*u[i-pitch-2]
}

// overwriting is like volume, and stores twice.
//
//kiln:kernel
func overwriting(p gpu.XYZ, ny, nz int32, next []float64, u [][2]float64) {
	i := (int32(p.X)*ny+int32(p.Y))*nz + int32(p.Z)
	next[i] = u[i][0]
	if p.X > 0 && p.Z > 0 {
		next[i] = u[i-ny*nz][1]*u[i-1][0] + u[i][1]
	}
}

// volume has records, and its last axis is the fastest.
//
//kiln:kernel
func volume(p gpu.XYZ, ny, nz int32, next []float64, u [][2]float64) {
	i := (int32(p.X)*ny+int32(p.Y))*nz + int32(p.Z)
	sum := u[i][0]
	if p.X > 0 && p.Z > 0 {
		sum += u[i-ny*nz][1] * u[i-1][0]
	}
	next[i] = sum
}

// Each stencil has 24 inputs, so that differences try every one.
func TestStencils(t *testing.T) {
	stencil := func(name string, gathers bool, work func(s *kiln.Scope, y, x doubles)) {
		check(t, name, 24, 24, work)
		if got := isGathered(t, work); got != gathers {
			t.Errorf("%s: its gradient is gathered: %v, want %v", name, got, gathers)
		}
	}
	stencil("fixed edges", true, func(s *kiln.Scope, y, x doubles) { launchFixedEdges(s, gpu.XY{X: 6, Y: 4}, 6, 4, y, x) })
	stencil("a part of the grid", true, func(s *kiln.Scope, y, x doubles) { launchFixedEdges(s, gpu.XY{X: 4, Y: 3}, 6, 4, y, x) })
	stencil("more rows than a thread takes", true, func(s *kiln.Scope, y, x doubles) { launchClampedEdges(s, gpu.XY{X: 2, Y: 11}, 2, 11, y, x) })
	stencil("clamped edges", true, func(s *kiln.Scope, y, x doubles) { launchClampedEdges(s, gpu.XY{X: 6, Y: 4}, 6, 4, y, x) })
	stencil("wrapped edges", true, func(s *kiln.Scope, y, x doubles) {
		kiln.Copy(s, y, x)
		launchWrappedEdges(s, 24, 6, 4, y, x)
	})
	for _, pitch := range []int{3, 0, -2} {
		stencil(fmt.Sprint("a pitch of ", pitch+2), true, func(s *kiln.Scope, y, x doubles) {
			launchAnyPitch(s, gpu.XY{X: 3, Y: 3}, pitch, y, x.Slice(0, 22), x.Slice(22, 24))
		})
	}
	extent := gpu.XYZ{X: 2, Y: 2, Z: 3}
	stencil("records", true, func(s *kiln.Scope, y, x doubles) { launchVolume(s, extent, 2, 3, y, viewAs[[2]float64](s, x)) })
	stencil("a store that is overwritten", false, func(s *kiln.Scope, y, x doubles) { launchOverwriting(s, extent, 2, 3, y, viewAs[[2]float64](s, x)) })
}

// isGathered reports whether the last launch of some work has the two kernels of a stencil for its gradient.
func isGathered(t *testing.T, work func(s *kiln.Scope, y, x doubles)) bool {
	dev, err := kiln.OpenDevice("cpu")
	kilntest.Must(t, err)
	defer dev.Close()
	tape, err := Record(dev, func(q kiln.Queue) error {
		s := kiln.NewScope(q)
		work(s, kiln.Make[float64](s, 24), kiln.Make[float64](s, 24))
		return s.Close()
	})
	kilntest.Must(t, err)
	defer tape.Close()
	step := tape.last().(*launchStep)
	for i := range step.classes {
		step.classes[i].Wanted, step.classes[i].Varies = true, adjoint.Varies{Declared: true}
	}
	parts, err := step.gradientOf(step.classes, 1)
	kilntest.Must(t, err)
	return len(parts) == 2
}

// pull has all indices load the same records in a loop, and some fields of one more outside it.
//
//kiln:kernel
func pull(i int, y []float64, x [][4]float64) {
	sum := x[1][0]*x[1][3] + x[2][1]
	for j, other := range x {
		if j != i {
			sum += other[0] * other[1] / (other[3] + x[i%len(x)][2])
		}
	}
	y[i] = sum
}

// The indices fill two groups and a part of a third, and the loop's rounds do not fill their last batch.
func TestCommonLoads(t *testing.T) {
	const n, records = 300, 19
	kilntest.Run(t, func(t *testing.T, dev *kiln.Device) {
		x, weights := numbers[float64](4*records, 1), numbers[float64](n, 9)
		got, err := gradientAt(t, dev, x, weighted(n, func(s *kiln.Scope, y, x doubles) { launchPull(s, n, y, viewAs[[4]float64](s, x)) }))
		kilntest.Must(t, err)
		lossAt := func(i int, step float64) (loss float64) {
			moved, y := append([]float64(nil), x...), make([]float64, n)
			moved[i] += step
			for index := range y {
				pull(index, y, gpu.View[[4]float64](moved))
				loss += y[index] * weights[index]
			}
			return loss
		}
		for i := range x {
			if want := (lossAt(i, 1e-5) - lossAt(i, -1e-5)) / 2e-5; !(max(got[i]-want, want-got[i]) < 1e-5) {
				t.Errorf("the derivative by float %d is %v, and differences give %v", i, got[i], want)
			}
		}
	})
}
