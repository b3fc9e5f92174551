package check

import (
	"errors"
	"fmt"
	"sync"

	"github.com/gokiln/kiln/internal/abi"
	"github.com/gokiln/kiln/internal/runtime/driver"
	"github.com/gokiln/kiln/internal/runtime/host"
)

// Budgets, in a rehearsal's steps and for KILN_CHECK=1. A kernel's rehearsals draw on its credit.
const (
	launchBudget = 1 << 26 // the most for one launch
	firstCredit  = 1 << 27
	launchCredit = 1 << 8  // that each launch adds
	launchCost   = 1 << 12 // of a rehearsal, beyond its steps
	leastBudget  = 1 << 22 // with less credit, launches go unchecked

	// These are checked even so, as are the launches whose number is a power of two.
	firstLaunches = 16
	maxShapes     = 64
)

// A kernel is what the checker knows of one. The checker's lock guards what changes.
type kernel struct {
	once     sync.Once
	program  abi.Inspection // nil if it cannot be checked
	credit   int64
	shapes   map[uint64]bool // that have been rehearsed
	launches int64
}

func (c *checker) kernel(of *driver.Kernel) *kernel {
	c.mu.Lock()
	k := c.kernels[of]
	if k == nil {
		k = &kernel{credit: firstCredit * c.effort, shapes: map[uint64]bool{}}
		c.kernels[of] = k
	}
	c.mu.Unlock()
	k.once.Do(func() {
		var err error
		if k.program, err = load(of); err != nil {
			text := fmt.Sprintf("KILN_CHECK cannot look for races inside kernel %s: %v", of.Name, err)
			c.mu.Lock()
			defer c.mu.Unlock()
			c.say(text, text)
		}
	})
	return k
}

func load(k *driver.Kernel) (abi.Inspection, error) {
	if k.Inspect == nil {
		return nil, errors.New("it has no IR")
	}
	return k.Inspect()
}

func (c *checker) forget(k *driver.Kernel) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.kernels, k)
}

// manners says for each of a launch's Uses how the kernel reaches it, if that is known.
func (c *checker) manners(e *host.Event) (manners []abi.Manner) {
	if e.Op != host.OpLaunch {
		return nil
	}
	if p := c.kernel(e.Kernel).program; p != nil {
		for i, b := range e.Launch.Buffers {
			if b.Memory != nil {
				manners = append(manners, p.Manner(i))
			}
		}
	}
	return manners
}

// shape is a hash of a launch's extent, the sizes of its buffers, and how they lie to each other.
func shape(l *driver.Launch) (hash uint64) {
	add := func(n int64) { hash = (hash ^ hash>>32 ^ uint64(n)) * 0x9e3779b97f4a7c15 }
	for _, n := range l.Extent {
		add(int64(n))
	}
	for i, b := range l.Buffers {
		add(b.Size)
		for j, earlier := range l.Buffers[:i] {
			if b.Memory == earlier.Memory {
				add(int64(j + 1))
				add(b.Offset - earlier.Offset)
			}
		}
	}
	return hash
}

// budget returns the steps that a launch's rehearsal may take, or 0.
func (c *checker) budget(k *kernel, l *driver.Launch) int64 {
	c.mu.Lock()
	defer c.mu.Unlock()
	least := leastBudget * c.effort
	k.credit = min(k.credit+launchCredit*c.effort, firstCredit*c.effort)
	k.launches++
	s := shape(l)
	due := k.launches <= firstLaunches || k.launches&(k.launches-1) == 0
	if !k.shapes[s] && len(k.shapes) < maxShapes {
		k.shapes[s], due = true, true
	}
	if due {
		k.credit = max(k.credit, least)
	}
	if k.credit < least {
		return 0
	}
	return min(k.credit, launchBudget*c.effort)
}

// rehearse looks for races between the threads of a launch. Fetch reads memory as the launch will find it.
func (c *checker) rehearse(q *queue, e *host.Event, w work, fetch func(dst []byte, from driver.Span) error) error {
	k, l := c.kernel(e.Kernel), e.Launch
	budget := c.budget(k, l)
	if k.program == nil || budget == 0 {
		return nil
	}
	result := k.program.Rehearse(&abi.Rehearsal{Extent: l.Extent, Args: l.Args, Lanes: c.lanes, Budget: budget,
		Fetch: func(buffer int, offset int64, dst []byte) error {
			from := l.Buffers[buffer].Span
			return fetch(dst, driver.Span{Memory: from.Memory, Offset: from.Offset + offset, Size: int64(len(dst))})
		}})
	c.mu.Lock()
	defer c.mu.Unlock()
	k.credit -= result.Steps + launchCost
	for _, r := range result.Races {
		memory, first, second := "a buffer", r.Places[0], r.Places[1]
		if r.Shared {
			memory = "shared memory"
		}
		c.report(q, w.kernel+" "+min(first, second)+" "+max(first, second),
			"race in kernel "+w.kernel+", on "+memory, first+": "+r.Acts[0], second+": "+r.Acts[1], w.place()+": the launch")
	}
	return result.Err // of a fault, the device will tell
}
