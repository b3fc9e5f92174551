package graphs

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/gokiln/kiln"
	"github.com/gokiln/kiln/algo"
	"github.com/gokiln/kiln/gpu"
	"github.com/gokiln/kiln/kilntest"
)

var (
	graphs = flag.Int("graphs", 0, "how many random graphs to try on each device; by default a few")
	first  = flag.Int("first", 0, "the seed of the first")
)

// A program gives the same random steps to whichever queue it is run on. Its buffers are words:
// the first pools hold any bits, and the others hold floats. No one step has a race.
type program struct {
	*rand.Rand
	n       int
	pools   [4]*kiln.Buffer[uint32]
	scratch []operand // that is open, and has been filled
	latest  [2]*kiln.Buffer[uint32]
	depth   int // of loops
	direct  bool
}

// An operand is a buffer, and whether it holds floats.
type operand struct {
	*kiln.Buffer[uint32]
	kind int
}

const (
	words = iota
	floats
)

func newProgram(s *kiln.Scope, seed int, direct bool) *program {
	p := &program{Rand: rand.New(rand.NewPCG(uint64(seed), 1)), direct: direct}
	p.n = []int{1, 2, 6, 32, 96, 130, 600, 2100}[p.IntN(8)]
	for i := range p.pools {
		data := make([]uint32, 4*p.n+8)
		for j := range data {
			if data[j] = p.Uint32(); i/2 == floats {
				data[j] = math.Float32bits(p.Float32()*4 - 2)
			}
		}
		p.pools[i] = kiln.Put(s, data)
	}
	return p
}

// pick returns n words: often what the last step wrote, and else views that are equal, apart or overlap in part.
func (p *program) pick(kind, n int) *kiln.Buffer[uint32] {
	choices := []*kiln.Buffer[uint32]{p.pools[2*kind], p.pools[2*kind+1]}
	for _, o := range p.scratch {
		if o.kind == kind && o.Len() >= n {
			choices = append(choices, o.Buffer)
		}
	}
	b := choices[p.IntN(len(choices))]
	if p.IntN(3) > 0 && p.latest[kind].Len() >= n {
		return p.latest[kind].Slice(0, n)
	}
	start := min([]int{0, 0, 0, p.n, 2 * p.n, 1, 2, p.IntN(p.n + 1)}[p.IntN(8)], b.Len()-n)
	return b.Slice(start, start+n)
}

// operands returns a destination and a source that are apart, or if same is set perhaps equal.
func (p *program) operands(kind, to, from int, same bool) (dst, src *kiln.Buffer[uint32]) {
	for {
		dst, src = p.pick(kind, to), p.pick(kind, from)
		if some, all := kiln.Overlap(dst, src); !some || all && same {
			p.latest[kind] = dst
			return dst, src
		}
	}
}

// extent is usually n, and is now and then too short, or so long that the launch faults.
func (p *program) extent() int {
	switch p.IntN(40) {
	case 0:
		return p.n + 1
	case 1, 2:
		return p.IntN(p.n + 1)
	}
	return p.n
}

func as[T any](s *kiln.Scope, b *kiln.Buffer[uint32]) *kiln.Buffer[T] {
	view, err := kiln.View[T](b)
	kiln.Fail(s, err)
	return view
}

type (
	wordKernel  func(q kiln.Queue, n int, k uint32, dst, src *kiln.Buffer[uint32]) error
	floatKernel func(q kiln.Queue, n int, a float32, dst, src *kiln.Buffer[float32]) error
)

// fillWhole stands for a product that has no tiles.
func fillWhole(q kiln.Queue, _ int, k uint32, dst, src *kiln.Buffer[uint32]) error {
	err := launchTurnRound(q, kiln.Groups(2), k, dst, src)
	kiln.Filled(q, dst)
	return err
}

func fillPlane(q kiln.Queue, n int, _ uint32, dst, src *kiln.Buffer[uint32]) error {
	rows := min(n, 2)
	return launchPlane(q, gpu.XY{X: n / rows, Y: rows}, n/rows, dst, src)
}

func one[T any](p *program, choices ...T) T { return choices[p.IntN(len(choices))] }

func (p *program) steps(s *kiln.Scope, count int) {
	outer, latest := len(p.scratch), p.latest
	for range count {
		p.step(s, outer)
	}
	p.scratch, p.latest = p.scratch[:outer], latest
}

// step gives s some work. It may close the scratch buffers from the given one on.
func (p *program) step(s *kiln.Scope, own int) {
	n, k := p.n, p.Uint32()
	switch choice := p.IntN(40); {
	case choice < 11:
		dst, src := p.operands(words, n, n, true)
		one[wordKernel](p, launchMix, launchAccumulate, launchGuarded, launchSometimes, launchEither, launchSearch, launchLookUp, launchDivide, launchByRows)(s, p.extent(), k, dst, src)
	case choice < 14:
		dst, src := p.operands(words, n, n, false)
		one[wordKernel](p, launchBlur, launchBackwards, launchGather, launchTally, launchTally, launchHighest, fillWhole, fillWhole)(s, p.extent(), k, dst, src)
	case choice < 20:
		dst, src := p.operands(floats, n, n, true)
		one[floatKernel](p, launchScale, launchOffset, launchThird, launchSquash)(s, p.extent(), p.Float32(), as[float32](s, dst), as[float32](s, src))
	case choice < 26:
		p.fillScratch(s)
	case choice < 28 && len(p.scratch) > own:
		last := p.scratch[len(p.scratch)-1]
		p.reduce(s, last)
		p.scratch, p.latest[last.kind] = p.scratch[:len(p.scratch)-1], nil
		last.Close()
	case choice < 35:
		p.otherShape(s, k)
	case choice < 37:
		p.transfer(s)
	case choice < 38:
		p.limited(s)
	case choice < 39 && p.depth < 2:
		p.loop(s)
	}
}

func (p *program) fillScratch(s *kiln.Scope) {
	o := operand{kiln.Temp[uint32](s, p.n), p.IntN(2)}
	if src := p.pick(o.kind, p.n); o.kind == words {
		one[wordKernel](p, launchMix, launchEither, launchLookUp, launchBlur, launchBackwards, fillWhole, fillPlane)(s, p.n, p.Uint32(), o.Buffer, src)
	} else {
		one[floatKernel](p, launchScale, launchThird, launchSquash)(s, p.n, p.Float32(), as[float32](s, o.Buffer), as[float32](s, src))
	}
	p.scratch, p.latest[o.kind] = append(p.scratch, o), o.Buffer
	if p.IntN(4) == 0 {
		p.reduce(s, o)
	}
}

func (p *program) reduce(s *kiln.Scope, o operand) {
	total, part := p.pools[2*o.kind].Slice(4*p.n+7, 4*p.n+8), o.Slice(one(p, 0, 0, 1), p.n)
	switch {
	case o.kind == floats:
		algo.Sum(s, as[float32](s, total), as[float32](s, part))
	case p.IntN(2) == 0:
		algo.Dot(s, total, part, p.pools[1].Slice(0, part.Len()))
	default:
		algo.Sum(s, total, part)
	}
}

// otherShape has the kernels whose elements are not one word for each index.
func (p *program) otherShape(s *kiln.Scope, k uint32) {
	n := p.n
	switch p.IntN(9) {
	case 0:
		dst, src := p.operands(words, 2*n, n, false)
		launchSpread(s, n, k, dst, src)
		launchSpread(s, n, k+uint32(p.IntN(2)), dst, src)
	case 1:
		dst, src := p.operands(words, n, 3*n, false)
		launchTriples(s, p.extent(), k, dst, src)
	case 2:
		dst, src := p.operands(words, n, n, false)
		launchMirror(s, kiln.Groups(p.extent()/32), dst, src)
	case 3:
		dst, src := p.operands(words, n, n, true)
		launchPlane(s, gpu.XY{X: max(n/2-one(p, 0, 0, 1), 0), Y: 2}, n/2, dst, src)
	case 4:
		dst, src := p.operands(words, n, n, false)
		launchTranspose(s, gpu.XY{X: n / 2, Y: 2}, gpu.XY{X: n / 2, Y: 2}, dst, src)
	case 5:
		dst, src := p.operands(words, 2*n, 2*n, true)
		launchSwap(s, p.extent(), as[pair](s, dst), as[pair](s, src))
		if doubled, err := kiln.View[uint64](dst); err == nil && p.IntN(2) == 0 {
			launchWide(s, n, doubled, doubled)
		}
	case 6:
		dst, src := p.operands(words, n, n, true)
		launchNarrow(s, one(p, n, 4*n), as[uint8](s, dst), as[uint8](s, src))
	case 7:
		halves := kiln.Temp[gpu.Float16](s, n)
		launchToHalf(s, n, halves, as[float32](s, p.pick(floats, n)))
		launchFromHalf(s, n, as[float32](s, p.pick(floats, n)), halves)
		halves.Close()
	case 8:
		large := kiln.Temp[bool](s, n)
		launchIsLarge(s, n, large, as[float32](s, p.pick(floats, n)))
		launchNegateIf(s, n, as[float32](s, p.pick(floats, n)), large)
	}
}

func (p *program) transfer(s *kiln.Scope) {
	kind := p.IntN(2)
	switch dst := p.pick(kind, p.n); p.IntN(4) {
	case 0:
		kiln.Clear(s, dst)
	case 1:
		kiln.Write(s, dst, slices.Repeat([]uint32{math.Float32bits(p.Float32())}, p.n))
	default:
		kiln.Copy(s, dst, p.pick(kind, p.n))
	}
}

func (p *program) limited(s *kiln.Scope) {
	count := kiln.Temp[int](s, 1)
	kiln.Write(s, count, []int{p.IntN(p.n + 1 + p.n/16)})
	for range 1 + p.IntN(3) {
		dst, src := p.operands(words, p.n, p.n, true)
		one[wordKernel](p, launchMix, launchSometimes, launchDivide)(kiln.UpTo(s, count), p.n, p.Uint32(), dst, src)
	}
}

// loop is a While in a graph, and otherwise the same steps again and again.
func (p *program) loop(s *kiln.Scope) {
	rounds, seed, left := p.IntN(4), p.Uint64(), kiln.Temp[int](s, 1)
	body := func(s *kiln.Scope) {
		inner := *p
		inner.Rand, inner.scratch = rand.New(rand.NewPCG(seed, 2)), slices.Clone(p.scratch)
		inner.depth++
		inner.steps(s, 1+inner.IntN(4))
		launchCountDown(s, 1, left)
	}
	kiln.Write(s, left, []int{rounds})
	if !p.direct {
		s.While(left, body)
		return
	}
	for range rounds {
		body(s)
	}
}

// An outcome is all that a program can see of its work.
type outcome struct {
	fault  *kiln.Fault
	pieces [][]uint32 // of the pools; nil where a read gives an error
	plan   kiln.Plan
}

func run(t *testing.T, dev *kiln.Device, seed int, direct bool) (o outcome, err error) {
	stream, err := dev.NewStream()
	if err != nil {
		return o, err
	}
	s := kiln.NewScope(stream)
	defer s.Close()
	s.Own(stream)
	p := newProgram(s, seed, direct)
	count, replays, start := 2+p.IntN(9), 1+p.IntN(2), p.Uint64()
	work := func(s *kiln.Scope) {
		p.Rand = rand.New(rand.NewPCG(start, 3))
		p.steps(s, count)
	}
	var graph *kiln.Graph
	if !direct {
		graph = s.Record(work)
		o.plan = graph.Plan()
	}
	// Another goroutine takes the fault, so that the faulting launch's own output stays marked for this one.
	var waiter sync.WaitGroup
	for i := 0; i < replays && o.fault == nil; i++ {
		if direct {
			work(s)
		} else {
			graph.Launch(s)
		}
		waiter.Go(func() { err = stream.Sync(t.Context()) })
		if waiter.Wait(); err != nil && !errors.As(err, &o.fault) {
			return o, err
		}
	}
	for _, pool := range p.pools {
		for lo := 0; lo < pool.Len(); lo += p.n + 2 {
			piece := make([]uint32, p.n+2)
			if err := kiln.Read(t.Context(), stream, piece, pool.Slice(lo, lo+p.n+2)); errors.As(err, new(*kiln.Fault)) {
				piece = nil
			} else if err != nil {
				return o, err
			}
			o.pieces = append(o.pieces, piece)
		}
	}
	return o, s.Err()
}

func (got outcome) differsFrom(want outcome) error {
	if (got.fault == nil) != (want.fault == nil) {
		return fmt.Errorf("the fault is %v, want %v", got.fault, want.fault)
	}
	// Of several indices that fault, any may be named.
	if a, b := got.fault, want.fault; a != nil && (a.Kernel != b.Kernel || a.Line != b.Line && a.Kernel != "either" && a.Kernel != "search" || a.Place == b.Place && *a != *b) {
		return fmt.Errorf("the fault is %v, want %v", a, b)
	}
	// After a fault a loop marks all that it may write, even what a later round would have overwritten.
	cautious := got.fault != nil && slices.ContainsFunc(got.plan, func(s kiln.Stage) bool { return s.Steps[0] == "[while]" })
	for i, piece := range got.pieces {
		if !slices.Equal(piece, want.pieces[i]) && !(cautious && piece == nil) {
			return fmt.Errorf("after the fault %v, piece %d is %.200s, want %.200s", got.fault, i, fmt.Sprintf("%x", piece), fmt.Sprintf("%x", want.pieces[i]))
		}
	}
	return nil
}

// A census shows that the graphs still have what the test is for.
type census struct{ faults, fused, unwritten, reductions, products, beside, loops atomic.Int64 }

func (c *census) add(plan kiln.Plan) {
	for _, s := range plan {
		last := s.Steps[len(s.Steps)-1]
		for counter, has := range map[*atomic.Int64]bool{
			&c.fused: len(s.Steps) > 1, &c.unwritten: s.Unwritten != nil, &c.beside: s.Beside, &c.loops: last == "[while]",
			&c.reductions: len(s.Steps) > 1 && strings.HasPrefix(last, "sum"), &c.products: len(s.Steps) > 1 && s.Steps[0] == "turnRound",
		} {
			if has {
				counter.Add(1)
			}
		}
		c.add(s.Body)
	}
}

func TestRandomGraphs(t *testing.T) {
	kilntest.Run(t, func(t *testing.T, dev *kiln.Device) {
		count := cmp.Or(*graphs, 150)
		if *graphs == 0 && dev.Info().Driver != "cpu" {
			count = 15 // a driver takes long over each kernel
		}
		var c census
		var next, wrong atomic.Int64
		var workers sync.WaitGroup
		for range runtime.GOMAXPROCS(0) {
			workers.Go(func() {
				for i := int(next.Add(1)); i <= count && wrong.Load() < 5; i = int(next.Add(1)) {
					seed := *first + i - 1
					want, wantErr := run(t, dev, seed, true)
					got, err := run(t, dev, seed, false)
					if err = cmp.Or(wantErr, err); err == nil {
						err = got.differsFrom(want)
					}
					if plan := got.plan.String(); err != nil || strings.Contains(plan, "did not compile") || strings.Contains(plan, "internal error") {
						wrong.Add(1)
						t.Errorf("seed %d: %v\n%s", seed, err, plan)
					}
					if c.add(got.plan); got.fault != nil {
						c.faults.Add(1)
					}
				}
			})
		}
		workers.Wait()
		t.Logf("%d graphs: %d fault; stages: %d fused, %d with scratch unwritten, %d into reductions, %d after products, %d beside others, %d loops",
			count, c.faults.Load(), c.fused.Load(), c.unwritten.Load(), c.reductions.Load(), c.products.Load(), c.beside.Load(), c.loops.Load())
		if least := min(c.faults.Load(), c.fused.Load(), c.unwritten.Load(), c.reductions.Load(), c.products.Load(), c.beside.Load(), c.loops.Load()); count >= 100 && compiles(dev) && least == 0 {
			t.Error("the graphs lack one of those")
		}
	})
}

// compiles reports whether the device runs kernels' IR, and so can fuse them.
func compiles(dev *kiln.Device) bool { return !strings.HasSuffix(dev.Info().Model, "Go code") }
