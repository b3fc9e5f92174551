package engine

import (
	"encoding/binary"
	"errors"
	"math/rand/v2"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/gokiln/kiln/internal/abi"
	"github.com/gokiln/kiln/internal/runtime/driver"
)

const (
	watchdogLimit = 2 * time.Second
	roundsOffset  = 64
)

// A display is a backend whose groups take a microsecond for each round, and which is lost to a long submission.
type display struct {
	*fake
	runs                 map[[3]int]int // of each group
	submissions, replays int
	longest              time.Duration
}

type displayStream struct {
	fakeStream
	display *display
	open    time.Duration
	ends    []time.Time
	lostAt  time.Time
}

func (d *display) NewStream() (Stream, error) {
	return &displayStream{fakeStream: fakeStream{fake: d.fake}, display: d}, nil
}

func (d *display) Record(fill func(Recorder) error) (Recording, error) { return NewList(fill) }

func (s *displayStream) Replay(r Recording) error {
	s.display.replays++
	return r.(*List).Play(s)
}

func (s *displayStream) Dispatch(d *Dispatch) error {
	le := binary.LittleEndian
	s.open += time.Duration(groupsOf(d)) * time.Duration(le.Uint32(d.Args[roundsOffset:])) * time.Microsecond
	for i := 0; s.display.runs != nil && i < groupsOf(d); i++ {
		at := [3]int{i % d.Groups[0], i / d.Groups[0] % d.Groups[1], i / d.Groups[0] / d.Groups[1]}
		for axis := range at {
			at[axis] += int(le.Uint32(d.Args[abi.BaseOffset(3, axis):]))
		}
		s.display.runs[at]++
	}
	return nil
}

func (s *displayStream) Submit(uint64) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	start := time.Now()
	if n := len(s.ends); n > 0 && s.ends[n-1].After(start) {
		start = s.ends[n-1]
	}
	if s.open > watchdogLimit && s.lostAt.IsZero() {
		s.lostAt = start.Add(watchdogLimit)
	}
	s.display.submissions++
	s.display.longest = max(s.display.longest, s.open)
	s.ends, s.open = append(s.ends, start.Add(s.open)), 0
	return nil
}

func (s *displayStream) Done() (uint64, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.lostAt.IsZero() && !time.Now().Before(s.lostAt) {
		return 0, driver.ErrDeviceLost
	}
	for int(s.done) < len(s.ends) && !time.Now().Before(s.ends[s.done]) {
		s.done++
	}
	return s.done, nil
}

// onDisplay runs a test where time passes only when every goroutine waits.
func onDisplay(t *testing.T, test func(t *testing.T, screen *display, d *Device, q *Queue)) {
	synctest.Test(t, func(t *testing.T) {
		screen := &display{fake: &fake{blocks: map[*Block]int64{}, limit: 1 << 30}}
		d := must(Open(screen, Traits{MaxGroups: [3]int{65535, 50, 50}, MaxArguments: 128, Batches: true, Watchdog: true, Info: driver.Info{
			Software: true, Loops: true, Memory: screen.limit, MaxAllocation: screen.limit, MaxGroupThreads: 256, MaxGroupSize: [3]int{256, 1, 1},
		}}))
		defer d.Close()
		test(t, screen, d.(*Device), must(d.NewQueue()).(*Queue))
	})
}

func loadLoop(d *Device, straight bool) driver.Program {
	return must(d.Load(kernelOf(&abi.Program{
		Axes: 3, Group: [3]int{256, 1, 1}, Tile: [3]int{1, 1, 1}, Size: 72, Inline: 72, Straight: straight, Code: make([]byte, 4096),
	})))
}

func loopOf(p driver.Program, groups [3]int, rounds uint32) *driver.Launch {
	args := make([]byte, 72)
	binary.LittleEndian.PutUint32(args[roundsOffset:], rounds)
	return &driver.Launch{Program: p, Extent: groups, Args: args}
}

func (d *display) wantShortSubmissions(t *testing.T, q *Queue) {
	t.Helper()
	if err := q.Wait(t.Context()); err != nil || d.longest > watchdogLimit/4 {
		t.Errorf("the longest submission took %v: %v", d.longest, err)
	}
}

func TestLongWorkIsSplit(t *testing.T) {
	for name, queue := range map[string]func(d *Device, q *Queue){
		"launch after a warm-up": func(d *Device, q *Queue) {
			p := loadLoop(d, false)
			for _, rounds := range []uint32{1, 1, 1000, 1000} {
				must(0, errors.Join(q.Launch(loopOf(p, [3]int{10000, 1, 1}, rounds)), q.Wait(t.Context())))
			}
		},
		"launch with no loop": func(d *Device, q *Queue) {
			must(0, q.Launch(loopOf(loadLoop(d, true), [3]int{60000, 50, 2}, 1)))
		},
		"batch of small launches": func(d *Device, q *Queue) {
			p := loadLoop(d, false)
			for range 300 {
				must(0, q.Launch(loopOf(p, [3]int{10, 1, 1}, 5000)))
			}
		},
		"graph": func(d *Device, q *Queue) {
			var steps []driver.Command
			for p := loadLoop(d, false); len(steps) < 100; {
				steps = append(steps, driver.Command{Launch: loopOf(p, [3]int{10, 1, 1}, 5000)})
			}
			g := must(d.NewGraph(steps))
			for range 3 {
				must(q.Replay(g))
				must(0, q.Wait(t.Context()))
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			onDisplay(t, func(t *testing.T, screen *display, d *Device, q *Queue) {
				start := time.Now()
				queue(d, q)
				screen.wantShortSubmissions(t, q)
				if took := time.Since(start); took < 2*watchdogLimit {
					t.Errorf("the work took only %v", took)
				}
			})
		})
	}
}

func TestSplitLaunchRunsEachGroupOnce(t *testing.T) {
	onDisplay(t, func(t *testing.T, screen *display, d *Device, q *Queue) {
		random, p := rand.New(rand.NewPCG(1, 2)), loadLoop(d, false)
		for range 30 {
			grid := [3]int{1 + random.IntN(90), 1 + random.IntN(60), 1 + random.IntN(9)}
			screen.runs = map[[3]int]int{}
			must(0, q.Launch(loopOf(p, grid, 1<<random.IntN(10))))
			screen.wantShortSubmissions(t, q)
			for at, runs := range screen.runs {
				if runs != 1 || at[0] >= grid[0] || at[1] >= grid[1] || at[2] >= grid[2] {
					t.Fatalf("group %v of %v ran %d times", at, grid, runs)
				}
			}
			if len(screen.runs) != grid[0]*grid[1]*grid[2] {
				t.Fatalf("%d groups of %v ran", len(screen.runs), grid)
			}
		}
	})
}

func TestShortWorkStaysInBatches(t *testing.T) {
	onDisplay(t, func(t *testing.T, screen *display, d *Device, q *Queue) {
		l := loopOf(loadLoop(d, false), [3]int{300, 1, 1}, 0)
		g := must(d.NewGraph([]driver.Command{{Launch: l}}))
		must(0, errors.Join(q.Launch(l), q.Wait(t.Context())))
		before := screen.submissions
		for counter := range uint32(500) {
			binary.LittleEndian.PutUint32(l.Args[roundsOffset+4:], 1024+counter)
			must(0, q.Launch(l))
			if counter == 0 {
				must(0, q.Wait(t.Context()))
			}
		}
		must(q.Replay(g))
		screen.wantShortSubmissions(t, q)
		if made := screen.submissions - before; made > 10 || screen.replays != 1 {
			t.Errorf("500 launches took %d submissions, and the graph was replayed whole %d times", made, screen.replays)
		}
	})
}

func TestLoopsAreLeftToTheHost(t *testing.T) {
	onDisplay(t, func(t *testing.T, _ *display, d *Device, _ *Queue) {
		if d.Info().Loops {
			t.Error("the device would run a whole loop in one submission")
		}
	})
}

func TestTimeoutSaysSo(t *testing.T) {
	onDisplay(t, func(t *testing.T, _ *display, d *Device, q *Queue) {
		must(0, q.Launch(loopOf(loadLoop(d, false), [3]int{1, 1, 1}, 3e6)))
		err := q.Wait(t.Context())
		if !errors.Is(err, driver.ErrDeviceLost) || !errors.Is(err, ErrTimeout) || !strings.Contains(err.Error(), "kernel k") {
			t.Errorf("got %v", err)
		}
	})
}
