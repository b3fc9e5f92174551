package fuse

import (
	"fmt"
	"path"
	"slices"

	"github.com/gokiln/kiln/internal/compiler/edit"
	"github.com/gokiln/kiln/ir"
)

// Limits on one fused kernel. The time that a device's compiler takes grows faster than the code,
// and each buffer holds registers.
const (
	maxSize    = 4000 // instructions
	maxSteps   = 128
	maxBuffers = 24
	maxPrivate = 1 << 10 // bytes
	maxValues  = 2 << 10 // bytes of other arguments
)

// A run is neighbouring element kernels, of which one index can do each in turn.
type run struct {
	launches []*launch
	rank     int
	extent   [3]int // that of one of the launches, which covers the others'
	faulting int    // the launch that may fault, or -1
}

// flat reports whether l has rank 1, and counts through the run's indices row by row.
func (r *run) flat(l *launch) bool { return l.kernel.Rank < r.rank }

// partial reports whether l leaves out some of the run's indices.
func (r *run) partial(l *launch) bool { return !r.flat(l) && l.Extent != r.extent }

// trackOf returns an access's track in terms of the run's index.
func (r *run) trackOf(l *launch, a *access) track {
	t := a.track
	if r.flat(l) {
		stride := t.slopes[0]
		for axis, n := range r.extent {
			t.slopes[axis] = stride * int64(min(n-1, 1))
			stride *= int64(n)
		}
	}
	return t
}

// whyNotElementwise returns what keeps a launch out of any run, or "".
func (l *launch) whyNotElementwise() string {
	switch {
	case l.kernel.Rank == 0:
		return l.Name + " is a group kernel"
	case l.facts == nil:
		return l.Name + " is too large"
	}
	return l.whyNotExact()
}

// whyNotExact returns why fusing could change what a launch gives, or "".
func (l *launch) whyNotExact() string {
	switch {
	case l.kernel.FastMath:
		return l.Name + " has fastmath, whose results depend on the code around it"
	case l.summary.Has(edit.Prints):
		return l.Name + " prints"
	}
	return ""
}

// with returns the run with one more launch, or why there is none.
func (r run) with(l *launch) (run, string) {
	if why := l.whyNotElementwise(); why != "" {
		return r, why
	}
	if len(r.launches) > 0 {
		first := r.launches[0]
		writesCount := func(b buffer) bool { return b.written && b.meets(first.count) }
		if l.count != first.count || l.Limited && (l.Extent != first.Extent || slices.ContainsFunc(l.buffers, writesCount)) {
			return r, fmt.Sprintf("%s and %s do not take their extents from the same count", first.Name, l.Name)
		}
	}
	// A count that is out of range is the fault of the first launch that takes it.
	if l.doubt != nil || l.Limited && len(r.launches) == 0 {
		if r.faulting >= 0 || r.observable() {
			return r, fmt.Sprintf("%s may fault%s, and the steps before it must have ended by then", l.Name, placeOf(l.doubt))
		}
		r.faulting = len(r.launches)
	}
	earlier := r.launches
	r.launches = append(earlier[:len(earlier):len(earlier)], l)
	if !r.widen(l) {
		return r, fmt.Sprintf("the extent of %s does not match those before it", l.Name)
	}
	if len(earlier) > 0 && tooLarge(r.launches) {
		return r, "the fused kernel is large enough"
	}
	for _, before := range earlier {
		if why := r.conflict(before, l); why != "" {
			return r, why
		}
	}
	return r, ""
}

// placeOf returns the user's line for an instruction, as " at file:line".
func placeOf(v *ir.Value) string {
	if v.Pos == nil {
		return ""
	}
	return fmt.Sprintf(" at %s:%d", path.Base(v.Pos.File), v.Pos.Line)
}

// observable reports whether the run writes anything that can be read after a fault.
func (r *run) observable() bool {
	for _, l := range r.launches {
		for _, b := range l.buffers {
			if b.written && b.scratch == 0 && b.size() > 0 {
				return true
			}
		}
	}
	return false
}

// widen makes the run's extent cover that of l, its latest launch, and reports whether all launches fit.
func (r *run) widen(l *launch) bool {
	if l.kernel.Rank > r.rank || l.kernel.Rank == r.rank && volume(l.Extent) > volume(r.extent) {
		r.rank, r.extent = l.kernel.Rank, l.Extent
	}
	for i, l := range r.launches {
		if r.flat(l) {
			// A fault has the index in the kernel's own rank.
			if l.kernel.Rank != 1 || volume(l.Extent) != volume(r.extent) || i == r.faulting {
				return false
			}
		} else if l.Extent[0] > r.extent[0] || l.Extent[1] > r.extent[1] || l.Extent[2] > r.extent[2] {
			return false
		}
	}
	return true
}

func tooLarge(launches []*launch) bool {
	size, private, values, buffers := 0, int64(0), 0, map[span]bool{}
	for _, l := range launches {
		size += l.summary.Size
		for _, m := range l.kernel.Arrays {
			if m.Space == ir.Private {
				private += m.Size()
			}
		}
		for i, p := range l.kernel.Params {
			if p.Mem != nil && p.Mem.Space == ir.Buffer {
				buffers[l.view(p.Mem)] = true
			} else {
				values += len(l.argument(i))
			}
		}
	}
	return len(launches) > maxSteps || size > maxSize || private > maxPrivate || values > maxValues || len(buffers) > maxBuffers
}

// conflict says why all of first must have ended before second starts, or returns "".
func (r *run) conflict(first, second *launch) string {
	for i := range first.accesses {
		for j := range second.accesses {
			a, b := &first.accesses[i], &second.accesses[j]
			switch {
			case !a.Op.Writes() && !b.Op.Writes() || !a.hull.meets(b.hull):
			case r.trackOf(first, a).private(r.trackOf(second, b), r.extent):
			case commute(a.Value, b.Value) && !first.uses(a.Value) && !second.uses(b.Value):
			default:
				return fmt.Sprintf("%s %s %s%s, where another index of %s %s %s",
					second.Name, verb(b), b.Mem.Name, placeOf(b.Value), first.Name, verb(a), a.Mem.Name)
			}
		}
	}
	return ""
}

func verb(a *access) string {
	if a.Op.Writes() {
		return "writes"
	}
	return "reads"
}
