package host

import (
	"errors"
	"math"
	"math/bits"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/gokiln/kiln/internal/runtime/driver"
)

const (
	minScratch = 4 << 10
	spareShare = 64 // a queue keeps at most this part of the device's memory
)

// spares are a queue's blocks of scratch memory that no buffer holds. One may be lent again at
// once, because the queue runs the work of its last user first.
type spares struct {
	mu     sync.Mutex
	blocks []*block
	bytes  int64
	closed bool

	loans     uint64 // so far
	loopBegan uint64 // after so many loans, if the body of a loop is being recorded
}

// A block is freed when its queue or buffer, and every graph that uses it, have dropped it.
type block struct {
	driver.Memory
	size   int64
	owners atomic.Int32
	loan   uint64  // the number of its latest
	tether *tether // between loans

	number uint64     // gives the order in which the turns of several blocks are taken
	turn   sync.Mutex // is held while a graph that uses the block is being queued
	user   *Queue     // that the latest such graph was given to
}

var blockNumbers atomic.Uint64

func (b *block) drop() {
	if b.owners.Add(-1) == 0 {
		b.Free()
	}
}

// Scratch makes v a buffer of n elements with any contents, for work on q.
func Scratch(v *View, q *Queue, n, stride int) error {
	if err := q.enter(); err != nil {
		return failed("scratch", err)
	}
	defer q.leave()
	a := &Allocation{Origin: Lent, lender: q}
	return failed("scratch", v.own(q.device, n, stride, a, func(size int64) (_ driver.Memory, err error) {
		if a.block, err = q.spares.take(q.device, size); err != nil {
			return nil, err
		}
		return a.block.Memory, nil
	}))
}

func (s *spares) take(d *Device, size int64) (*block, error) {
	// Sizes go up in steps of an eighth at most, so that similar ones share blocks.
	step := max(int64(1)<<bits.Len64(uint64(size))/16, minScratch)
	size = max((size+step-1)/step, 1) * step
	s.mu.Lock()
	s.loans++
	loan := s.loans
	if i := slices.IndexFunc(s.blocks, func(b *block) bool { return b.size == size }); i >= 0 {
		defer s.mu.Unlock()
		b := s.blocks[i]
		s.blocks, s.bytes = slices.Delete(s.blocks, i, i+1), s.bytes-size
		b.loan = loan
		return b, nil
	}
	s.mu.Unlock()
	memory, err := d.allocate(size, d.driver.Alloc)
	b := &block{Memory: memory, size: size, loan: loan, number: blockNumbers.Add(1)}
	b.owners.Store(1)
	return b, err
}

// adopt makes s an owner of the blocks of a graph, to lend them to the recording that replaces it, and returns them.
// It leaves those that an open buffer or another graph has too.
func (s *spares) adopt(blocks []*block) []*block {
	for _, b := range blocks {
		if b.owners.CompareAndSwap(1, 2) {
			s.blocks, s.bytes = append(s.blocks, b), s.bytes+b.size
		}
	}
	return slices.Clone(s.blocks)
}

// beginLoop keeps the blocks that are out now from being lent again before end is called.
// A loop's next round may need one whose buffer its body has closed.
func (s *spares) beginLoop() (end func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	outer := s.loopBegan
	s.loopBegan = s.loans
	return func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.loopBegan = outer
	}
}

// spareBudget returns the most bytes that q keeps to lend again. A graph holds its blocks in any case.
func (q *Queue) spareBudget() int64 {
	if q.recording != nil {
		return math.MaxInt64
	}
	return q.device.Info.Memory / spareShare
}

// put keeps a block, and drops the oldest to stay within the budget.
func (s *spares) put(b *block, budget int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed || b.size > budget || b.loan <= s.loopBegan {
		b.drop()
		return
	}
	s.blocks, s.bytes = append(s.blocks, b), s.bytes+b.size
	for s.bytes > budget {
		s.blocks[0].drop()
		s.blocks, s.bytes = s.blocks[1:], s.bytes-s.blocks[0].size
	}
}

// close drops the blocks, and any that come back later. The caller is inside the device's gate.
func (s *spares) close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, b := range s.blocks {
		b.drop()
	}
	s.blocks, s.closed = nil, true
}

// keep makes a recording an owner of a block. The caller holds r.mu.
func (r *recording) keep(b *block) {
	if !slices.Contains(r.blocks, b) {
		b.owners.Add(1)
		r.blocks = append(r.blocks, b)
	}
}

// takeOver puts q behind the other queues on which graphs may still be using the blocks, which are
// in order of their numbers. Even if it fails, giveBack must follow.
func (q *Queue) takeOver(blocks []*block) error {
	for _, b := range blocks {
		b.turn.Lock()
	}
	followed := q
	for _, b := range blocks {
		if b.user != nil && b.user != q && b.user != followed {
			if err := q.follow(b.user); err != nil {
				return err
			}
			followed = b.user
		}
		b.user = q
	}
	return nil
}

// follow is After for a queue that may have been closed.
func (q *Queue) follow(other *Queue) error {
	err := q.after(other)
	if errors.Is(err, errStreamClosed) && !q.gate.closed() {
		<-other.drained
		return nil
	}
	return err
}

func giveBack(blocks []*block) {
	for _, b := range blocks {
		b.turn.Unlock()
	}
}
