// Package trial compares the gradients of random kernels with central differences of the same functions as plain Go.
package trial

import (
	"errors"
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strings"

	"github.com/gokiln/kiln"
	"github.com/gokiln/kiln/algo"
	"github.com/gokiln/kiln/grad"
)

// The sizes that kernels may rely on.
const (
	Threads = 8
	Group   = 4
	Length  = 3 * Threads // of each buffer but the sums
	Sums    = 3

	region = 2*Length + 2 // that the two inputs, or the two outputs, lie in
	size   = 2*region + Sums
	rounds = 4
)

type buffer = *kiln.Buffer[float64]

// A Case is a kernel's launcher. One of the two is set.
type Case struct {
	Seed    uint64
	Element func(q kiln.Queue, extent, n int, s float64, a, b, c, out, sums buffer) error
	Grouped func(q kiln.Queue, grid kiln.Grid, n int, s float64, a, b, c, out, sums buffer) error
}

// work launches the kernel twice on views of one buffer. The second launch overwrites the inputs of the first.
func (c Case) work(q kiln.Queue, memory buffer) error {
	random := rand.New(rand.NewPCG(c.Seed, 1))
	for launch := range 2 {
		view := func(half, start int) buffer { return memory.Slice(half*region+start, half*region+start+Length) }
		a, b := view(launch, 0), view(launch, []int{0, 5, Length}[random.IntN(3)])
		out, other := view(1-launch, 0), view(1-launch, []int{0, 1, Length + 1}[random.IntN(3)])
		var err error
		if sums := memory.Slice(2*region, size); c.Element != nil {
			err = c.Element(q, Threads, rounds, 0.625, a, b, other, out, sums)
		} else {
			err = c.Grouped(q, kiln.Groups(Threads/Group), rounds, 0.625, a, b, other, out, sums)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// A trial is a case at one point. Its loss is a weighted sum of all the memory.
type trial struct {
	Case
	x, weights []float64
	slopes     []slope
}

// A slope is the derivative along a direction, as differences give it.
type slope struct {
	direction []float64
	value     float64
}

func randomVector(random *rand.Rand) []float64 {
	v := make([]float64, size)
	for i := range v {
		v[i] = 2*random.Float64() - 1
	}
	return v
}

func dot(x, y []float64) (sum float64) {
	for i := range x {
		sum += x[i] * y[i]
	}
	return sum
}

func near(x, y, tolerance float64) bool { return math.Abs(x-y) <= tolerance*(1+math.Abs(y)) }

// newTrial takes differences on the device that runs plain Go. It leaves out directions in which two steps disagree, as across a jump.
func newTrial(c Case, plain *kiln.Device) (*trial, error) {
	random := rand.New(rand.NewPCG(c.Seed, 2))
	t := &trial{Case: c, weights: randomVector(random)}
	s := kiln.NewScope(plain)
	defer s.Close()
	memory := kiln.Make[float64](s, size)
	lossAt := func(direction []float64, step float64) float64 {
		moved := slices.Clone(t.x)
		for i := range moved {
			moved[i] += step * direction[i]
		}
		kiln.Write(s, memory, moved)
		c.work(s, memory)
		result, err := memory.Download()
		if kiln.Fail(s, err) != nil {
			return math.NaN()
		}
		return dot(result, t.weights)
	}
	const directions = 3
	for try := 0; try < 40 && len(t.slopes) < directions && s.Err() == nil; try++ {
		if try%8 == 0 {
			t.x, t.slopes = randomVector(random), nil
		}
		direction := randomVector(random)
		along := func(step float64) float64 { return (lossAt(direction, step) - lossAt(direction, -step)) / (2 * step) }
		if coarse, fine := along(0x1p-21), along(0x1p-23); near(coarse, fine, 2e-7) {
			t.slopes = append(t.slopes, slope{direction, fine})
		}
	}
	if len(t.slopes) < directions {
		return nil, errors.Join(errRough, s.Err())
	}
	return t, nil
}

var errRough = errors.New("differences do not settle")

func (t *trial) check(dev *kiln.Device) error {
	s := kiln.NewScope(dev)
	defer s.Close()
	x, dx, weights, loss := kiln.Put(s, t.x), kiln.Make[float64](s, size), kiln.Put(s, t.weights), kiln.Make[float64](s, 1)
	grad.Eval(s, loss, dx, x, func(q kiln.Queue, loss, x buffer) error {
		return errors.Join(t.work(q, x), algo.Dot(q, loss, x, weights))
	})
	gradient, err := dx.Download()
	if kiln.Fail(s, err) != nil {
		return s.Err()
	}
	for _, want := range t.slopes {
		if got := dot(gradient, want.direction); !near(got, want.value, 1e-6) {
			return fmt.Errorf("the slope is %v, and differences give %v", got, want.value)
		}
	}
	return nil
}

// Main tries the cases on each device, and exits with 1 if one fails.
func Main(cases []Case) {
	names := flag.String("devices", "", "with commas between them, or else all but go")
	shard, shards := flag.Int("shard", 0, "which share of the kernels to try"), flag.Int("shards", 1, "how many shares there are")
	flag.Parse()
	var plain *kiln.Device
	var devices []*kiln.Device
	for _, info := range kiln.Devices() {
		wanted := *names == "" && info.Name != "go" || slices.Contains(strings.Split(*names, ","), info.Name)
		if !wanted && info.Name != "go" {
			continue
		}
		dev, err := kiln.OpenDevice(info.Name)
		if err != nil {
			panic(err)
		}
		if info.Name == "go" {
			plain = dev
		}
		if wanted {
			devices = append(devices, dev)
		}
	}
	failures, agreed := 0, make([]int, len(devices))
	for i := *shard; i < len(cases); i += *shards {
		t, err := newTrial(cases[i], plain)
		if err != nil {
			fmt.Printf("seed %d: %v\n", cases[i].Seed, err)
			failures++
			continue
		}
		for d, dev := range devices {
			if err := t.check(dev); err != nil {
				fmt.Printf("seed %d on %s: %v\n", t.Seed, dev.Info().Name, err)
				failures++
			} else {
				agreed[d]++
			}
		}
	}
	for d, dev := range devices {
		fmt.Printf("%d gradients agree on %s\n", agreed[d], dev.Info().Name)
	}
	os.Exit(min(failures, 1))
}
