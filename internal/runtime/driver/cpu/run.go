package cpu

import (
	"runtime"
	"sync/atomic"
	"time"

	"github.com/gokiln/kiln/internal/abi"
	"github.com/gokiln/kiln/internal/runtime/cputhread"
	"github.com/gokiln/kiln/internal/runtime/driver"
)

const (
	// worthSharing is the least work for which waking other cores pays.
	worthSharing = 50 * time.Microsecond
	// maxPiece is how many units a core runs before it looks whether another has faulted.
	maxPiece = 1 << 16
)

type program struct {
	kernel      *driver.Kernel
	crew        *cputhread.Crew // its device's
	vector      *vectorCode     // nil if it runs as Go code
	notCompiled error           // why, if the compiler was asked
	// light is how many indices or groups a recent launch had that was not worth sharing.
	light atomic.Int64
}

func (p *program) Kernel() *driver.Kernel { return p.kernel }

func (p *program) Free() {}

// run returns when every unit has run, or one has faulted.
func (p *program) run(code driver.HostKernel) (err error) {
	done, units := 0, code.Units()
	if !cputhread.Race && int64(units) <= p.light.Load() {
		done, err = runAlone(code, units)
	}
	if err == nil && done < units {
		var light bool
		light, err = p.runShared(code, done, units)
		if done > 0 || !light {
			units = 0
		}
		p.light.Store(int64(units))
	}
	return p.named(err)
}

// named gives a fault the kernel's name.
func (p *program) named(err error) error {
	if fault, ok := err.(*abi.Fault); ok && fault.Kernel == "" {
		fault.Kernel = p.kernel.Name
	}
	return err
}

// runAlone runs growing pieces, and stops if the launch proves heavier than those before it.
func runAlone(code driver.HostKernel, units int) (done int, err error) {
	var start time.Time
	if units > 1 { // the clock takes as long as a tiny kernel
		start = time.Now()
	}
	err = cputhread.Catch(func() error {
		for size := max(units/(4*runtime.GOMAXPROCS(0)), 1); ; size *= 4 {
			lo := done
			done += min(size, units-done)
			if err := code.Run(lo, done); err != nil || done == units || time.Since(start) > worthSharing {
				return err
			}
		}
	})
	return done, err
}

// runShared runs the units from first on all cores, and reports whether one would have done.
func (p *program) runShared(code driver.HostKernel, first, units int) (light bool, err error) {
	if cputhread.Race {
		// A shared counter would order the units, and hide their races.
		return true, p.crew.Spread(units, func(_, lo, hi int) error { return code.Run(lo, hi) })
	}
	var spent effort
	var faulted atomic.Bool
	err = p.crew.Spread(units-first, func(_, lo, hi int) (err error) {
		defer spent.since(spent.start())
		for ; lo < hi && !faulted.Load(); lo += min(hi-lo, maxPiece) {
			if err = cputhread.Catch(func() error { return code.Run(first+lo, first+lo+min(hi-lo, maxPiece)) }); err != nil {
				faulted.Store(true)
			}
		}
		return err
	})
	return spent.isLight(), err
}

// An effort adds up the cores' time on a launch. It stops at worthSharing, and from then on costs them nothing.
type effort struct{ spent atomic.Int64 }

func (e *effort) isLight() bool { return time.Duration(e.spent.Load()) < worthSharing }

func (e *effort) start() (now time.Time) {
	if e.isLight() {
		now = time.Now()
	}
	return now
}

func (e *effort) since(start time.Time) {
	if e.isLight() {
		e.spent.Add(int64(time.Since(start)))
	}
}
