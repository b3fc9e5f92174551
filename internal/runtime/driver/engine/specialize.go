package engine

import (
	"os"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/gokiln/kiln/internal/abi"
)

// A kernel starts with its general code. If large launches keep having one shape, it is compiled again
// for that shape, in the background, and later launches take the new code once it is there. If their
// shapes keep changing, it is compiled for what they have in common. Both happen a bounded number of times.

const (
	leastWatched  = 1 << 13 // threads or indices; in a smaller launch the device's time is mostly fixed costs
	leastRecorded = 1 << 18 // likewise, in a graph's launch that is worth waiting for
	hotWork       = 1 << 24 // threads or indices that launches of a shape run before it is worth compiling
	maxExact      = 6       // variants for one shape each
	maxCommon     = 2       // variants for what many shapes have in common
)

// A policy says when a device specialises kernels. KILN_SPECIALIZE sets it.
type policy int

const (
	whenHot policy = iota
	never
	always // before each launch of a new shape, however small, while variants are left
)

func policyFor(t *Traits) policy {
	switch setting := os.Getenv("KILN_SPECIALIZE"); {
	case setting == "always":
		return always
	case setting == "off" || t.Info.Software: // whose compiler takes the processors that its kernels need
		return never
	}
	return whenHot
}

// A variant is a kernel's code for the launches that match a pattern.
type variant struct {
	pattern
	exact   bool
	program atomic.Pointer[program] // nil until it is compiled, and for good if that fails
	done    chan struct{}           // closed then
}

// A candidate is a pattern that has no variant yet.
type candidate struct {
	pattern
	work, launches int
}

// A specializer keeps the variants of one kernel on one device.
type specializer struct {
	general  *program
	policy   policy
	variants atomic.Pointer[[]*variant] // the exact ones first

	mu             sync.Mutex
	recent         []candidate // the latest shapes, the oldest first
	common         candidate   // of the shapes that have dropped out of those
	exacts, shared int         // variants so far
	freed          bool
}

// newSpecializer returns nil if the program is to stay as it is.
func newSpecializer(general *program) *specializer {
	policy := policyFor(&general.device.traits)
	if len(general.Shapes.Buffers) == 0 || policy == never {
		return nil
	}
	s := &specializer{general: general, policy: policy, recent: make([]candidate, 0, maxExact+2)}
	s.variants.Store(new([]*variant))
	return s
}

// work returns the threads or indices in a launch, or 0 if it is too small to matter.
func (s *specializer) work(extent *[3]int) int {
	if s == nil {
		return 0
	}
	p := s.general
	n := float64(extent[0]) * float64(extent[1]) * float64(extent[2])
	if p.Tile == [3]int{1, 1, 1} {
		n *= float64(p.Group[0] * p.Group[1] * p.Group[2])
	}
	if n < leastWatched && s.policy != always {
		return 0
	}
	return int(min(n, hotWork))
}

// best returns the best code that is ready for a launch, and counts the launch. It allocates only when it starts the compiler.
// A recorded launch keeps its code for good, so a large one first has its own shape compiled, unless the variants have run out.
func (p *program) best(extent *[3]int, args []byte, recorded bool) *program {
	if work := p.specializer.work(extent); work > 0 {
		return p.specializer.pick(extent, args, work, recorded && work >= leastRecorded)
	}
	return p
}

func (s *specializer) pick(extent *[3]int, args []byte, work int, wait bool) *program {
	var launch signature
	launch.read(&s.general.Shapes, extent, args)
	wait = wait || s.policy == always
	if wait {
		s.insist(&launch)
	}
	best, settled := s.general, false
	for _, v := range *s.variants.Load() {
		if !v.matches(&launch) {
			continue
		}
		if wait {
			<-v.done
		}
		settled = settled || v.exact
		if ready := v.program.Load(); ready != nil {
			best = ready
			break
		}
	}
	if !settled && s.mu.TryLock() {
		s.count(&launch, work)
		s.mu.Unlock()
	}
	return best
}

// has reports whether a variant of one kind, ready or not, matches a launch.
func (s *specializer) has(launch *signature, exact bool) bool {
	return slices.ContainsFunc(*s.variants.Load(), func(v *variant) bool { return v.exact == exact && v.matches(launch) })
}

func (s *specializer) insist(launch *signature) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.start(patternOf(launch, &s.general.Shapes), true)
}

// count notes a launch that has no variant of its own.
func (s *specializer) count(launch *signature, work int) {
	at := slices.IndexFunc(s.recent, func(c candidate) bool { return c.matches(launch) })
	if at < 0 || s.exacts == maxExact {
		s.countChange(launch, work)
	}
	if at < 0 {
		if len(s.recent) == cap(s.recent) {
			s.recent = slices.Delete(s.recent, 0, 1)
		}
		s.recent = append(s.recent, candidate{patternOf(launch, &s.general.Shapes), work, 1})
		return
	}
	c := &s.recent[at]
	c.work, c.launches = min(c.work+work, hotWork), c.launches+1
	if c.work == hotWork {
		s.start(c.pattern, true)
	}
}

// countChange notes a launch whose shape is new, or can have no variant of its own.
func (s *specializer) countChange(launch *signature, work int) {
	c := &s.common
	if s.shared == maxCommon || s.has(launch, false) {
		return
	}
	if c.launches == 0 {
		c.pattern = patternOf(launch, &s.general.Shapes)
	}
	c.widen(launch)
	c.work, c.launches = min(c.work+work, hotWork), c.launches+1
	// So few shapes may all come again, and have their own variants.
	if c.work == hotWork && c.launches > 2*cap(s.recent) {
		s.start(c.pattern, false)
		c.work, c.launches = 0, 1
	}
}

// start has a variant compiled, if one is left.
func (s *specializer) start(p pattern, exact bool) {
	made, limit := &s.shared, maxCommon
	if exact {
		made, limit = &s.exacts, maxExact
	}
	if *made == limit || s.freed || exact && s.has(&p.words, true) {
		return
	}
	*made++
	v, at := &variant{pattern: p, exact: exact, done: make(chan struct{})}, len(*s.variants.Load())
	if exact {
		at = 0
	}
	s.variants.Store(new(slices.Insert(slices.Clone(*s.variants.Load()), at, v)))
	go s.compile(v)
}

// compile makes a variant's program. If it cannot, launches go on with the general code, which is just as right.
func (s *specializer) compile(v *variant) {
	defer close(v.done)
	general, d := s.general, s.general.device
	code, err := d.traits.compile(general.kernel, v.shape(&general.Shapes, d.traits.MaxGroups))
	if err != nil || !takesSameArguments(code, general.Program) {
		return
	}
	// Close takes this lock first, so it waits for the driver but not for Kiln's own compiler.
	d.sweeping.Lock()
	defer d.sweeping.Unlock()
	if closed := d.sweeper == nil; closed {
		return
	}
	p, err := d.load(general.kernel, code)
	if err != nil {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.freed {
		p.Free()
		return
	}
	v.program.Store(p)
}

func takesSameArguments(a, b *abi.Program) bool {
	return a.Size == b.Size && a.Inline == b.Inline && a.Spills == b.Spills
}

func (s *specializer) free() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.freed = true
	for _, v := range *s.variants.Load() {
		if p := v.program.Load(); p != nil {
			p.Free()
		}
	}
}
