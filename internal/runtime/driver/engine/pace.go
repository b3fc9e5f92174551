package engine

import (
	"encoding/binary"
	"math/bits"
	"time"

	"github.com/gokiln/kiln/internal/abi"
)

const (
	// A submission is planned to take at most this long, so that a guess may be wrong almost tenfold.
	submissionTime = 200 * time.Millisecond

	// A launch of unknown length starts with this many threads, and each part is up to maxGrowth times the last.
	firstThreads = 16 << 10
	maxGrowth    = 8

	// A kernel's time may follow its data, so a measurement is trusted only this long.
	costLife = 5 * time.Second
	maxCosts = 4096

	// What the slowest GPUs take to copy a byte, and to run a byte of code without loops for one index.
	secondsToCopy = 0.5e-9
	secondsToRun  = 1e-12
)

// A likeness is shared by launches that should take about the same time. It is never 0.
type likeness uint64

// A cost is the most that a whole launch took.
type cost struct {
	time     time.Duration
	measured time.Time
}

// likenessOf sums up the program, and the rough size of the extent and of each argument.
// So a warm-up of one round says nothing of a million, but a counter or a seed may change freely.
func likenessOf(d *Dispatch) likeness {
	const prime = 1099511628211
	le := binary.LittleEndian
	sum := uint64(le.Uint32(d.Args[abi.ProgramOffset:])) + prime
	for at := abi.ExtentOffset(0); at+4 <= len(d.Args); at += 4 {
		word := le.Uint32(d.Args[at:])
		size := uint64(bits.Len32(word))
		if exponent := uint8(word >> 23); exponent > 127-32 && exponent < 127+32 { // it looks like a float32
			size = uint64(exponent)
		}
		sum = (sum ^ size) * prime
	}
	return likeness(sum | 1)
}

// remember notes a launch's cost. The caller holds s.mu.
func (s *pacedStream) remember(l likeness, c cost) {
	if len(s.costs) >= maxCosts {
		clear(s.costs)
	}
	s.costs[l] = c
}

func seconds(n float64) time.Duration { return time.Duration(min(n, 1e6) * float64(time.Second)) }

func groupsOf(d *Dispatch) int { return d.Groups[0] * d.Groups[1] * d.Groups[2] }

// estimate returns the most that a dispatch should take, or false if that must be measured.
func (s *pacedStream) estimate(d *Dispatch, p *abi.Program) (time.Duration, bool) {
	if p.Straight {
		indices := max(p.Tile[0]*p.Tile[1]*p.Tile[2], d.Group[0]*d.Group[1]*d.Group[2])
		return seconds(float64(groupsOf(d)) * float64(indices) * float64(len(p.Code)) * secondsToRun), true
	}
	s.mu.Lock()
	c := s.costs[likenessOf(d)]
	s.mu.Unlock()
	return c.time, c.time <= submissionTime && time.Since(c.measured) < costLife
}

// plan makes room for a command of that length, in a new submission if the open one is too full.
func (s *pacedStream) plan(length time.Duration) error {
	if s.planned > 0 && s.planned+length > submissionTime {
		if err := s.cut(); err != nil {
			return err
		}
	}
	s.planned += max(length, 1)
	return nil
}

func (s *pacedStream) Copy(dst, src Region) error {
	if err := s.plan(seconds(float64(dst.Size) * secondsToCopy)); err != nil {
		return err
	}
	return s.Stream.Copy(dst, src)
}

func (s *pacedStream) Clear(dst Region) error {
	if err := s.plan(seconds(float64(dst.Size) * secondsToCopy)); err != nil {
		return err
	}
	return s.Stream.Clear(dst)
}

// Replay takes the backend's recording if all of that is known to be short, and otherwise its commands one by one.
func (s *pacedStream) Replay(recording Recording) error {
	r := recording.(*pacedRecording)
	var total time.Duration
	for _, c := range r.list.commands {
		length, known := seconds(float64(c.dst.Size)*secondsToCopy), true
		if c.dispatch != nil {
			length, known = s.estimate(c.dispatch, s.backend.program(c.dispatch.Pipeline))
		}
		if total += length; !known || total > submissionTime {
			return r.list.Play(s)
		}
	}
	if err := s.plan(total); err != nil {
		return err
	}
	return s.Stream.Replay(r.Recording)
}

func (s *pacedStream) Dispatch(d *Dispatch) error {
	p := s.backend.program(d.Pipeline)
	length, known := s.estimate(d, p)
	if !known {
		return s.measure(d, p)
	}
	groups, parts := groupsOf(d), int(length/submissionTime)+1
	step := (groups-1)/parts + 1
	for first := 0; first < groups; first += step {
		if err := s.dispatchPart(d, p, first, min(first+step, groups), length/time.Duration(parts)); err != nil {
			return err
		}
	}
	return nil
}

// measure runs a dispatch in parts, each a submission of its own. It waits for all but the last, and sizes each by the one before.
func (s *pacedStream) measure(d *Dispatch, p *abi.Program) error {
	firstStep := max(firstThreads/(d.Group[0]*d.Group[1]*d.Group[2]), 1)
	groups, step := groupsOf(d), firstStep
	var total time.Duration
	for first := 0; ; {
		end := min(first+step, groups)
		if err := s.dispatchPart(d, p, first, end, submissionTime); err != nil {
			return err
		}
		if end == groups {
			s.open.measures, s.open.earlier = likenessOf(d), total
			return s.cut()
		}
		if err := s.cut(); err != nil {
			return err
		}
		took, err := s.finish()
		if err != nil {
			return err
		}
		growth := min(float64(submissionTime)/float64(took), maxGrowth)
		// Fewer threads than the first part's take no less time on a large GPU, so a part shrinks only if it must.
		smallest := min(step, firstStep)
		if took > 4*submissionTime {
			smallest = 1
		}
		step = max(int(float64(step)*growth), smallest)
		first, total = end, total+took
	}
}

// dispatchPart runs the groups from first up to end, counted with x fastest, as a few boxes.
func (s *pacedStream) dispatchPart(d *Dispatch, p *abi.Program, first, end int, length time.Duration) error {
	opened := s.submitted
	if err := s.plan(length); err != nil {
		return err
	}
	s.open.program, s.open.hasWork = binary.LittleEndian.Uint32(d.Args[abi.ProgramOffset:]), true
	part := &s.part
	args := append(part.Args[:0], d.Args...)
	*part = *d
	part.Args, part.Continues = args, d.Continues && first == 0 && opened == s.submitted
	for first < end {
		var at [3]int
		at, part.Groups = nextBox(d.Groups, first, end)
		for axis := range p.Axes {
			at[axis] += int(binary.LittleEndian.Uint32(d.Args[abi.BaseOffset(p.Axes, axis):]))
		}
		p.SetBase(args, at)
		if err := s.Stream.Dispatch(part); err != nil {
			return err
		}
		first, part.Continues = first+groupsOf(part), true
	}
	return nil
}

// nextBox returns the largest box of a grid that starts at first and stops by end: part of a row, whole rows or whole planes.
func nextBox(grid [3]int, first, end int) (at, size [3]int) {
	row, plane, left := grid[0], grid[0]*grid[1], end-first
	at = [3]int{first % row, first % plane / row, first / plane}
	switch {
	case at[0] > 0 || left < row:
		return at, [3]int{min(row-at[0], left), 1, 1}
	case at[1] > 0 || left < plane:
		return at, [3]int{row, min(grid[1]-at[1], left/row), 1}
	}
	return at, [3]int{row, grid[1], left / plane}
}
