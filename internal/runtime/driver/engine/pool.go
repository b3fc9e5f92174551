package engine

import (
	"cmp"
	"errors"
	"slices"
	"sync"

	"github.com/gokiln/kiln/internal/runtime/driver"
)

const (
	alignment = 256
	pageSize  = 2 << 20 // blocks are multiples of this
)

// A pool cuts small regions out of blocks of one size, and gives each large one a block of its
// own. It keeps empty blocks for reuse, because asking the system is slow.
type pool struct {
	backend   Backend
	place     Place
	blockSize int64
	maxBlock  int64

	mu       sync.Mutex
	arenas   []*arena
	byBlock  map[*Block]*arena
	reserved int64
}

type arena struct {
	block *Block
	size  int64
	holes []hole // in order, and never touching
	stale bool   // it has been empty since the last sweep
}

type hole struct{ offset, size int64 }

func roundUp(n, unit int64) int64 { return (n + unit - 1) / unit * unit }

// footprint is never 0, so that every region has an address of its own.
func footprint(size int64) int64 { return roundUp(max(size, 1), alignment) }

func (a *arena) empty() bool { return len(a.holes) == 1 && a.holes[0].size == a.size }

func (a *arena) take(size int64) (Region, bool) {
	need := footprint(size)
	for i, h := range a.holes {
		if h.size < need {
			continue
		}
		if a.holes[i] = (hole{h.offset + need, h.size - need}); h.size == need {
			a.holes = slices.Delete(a.holes, i, i+1)
		}
		a.stale = false
		return Region{a.block, h.offset, size}, true
	}
	return Region{}, false
}

func (a *arena) put(r Region) {
	h := hole{r.Offset, footprint(r.Size)}
	lo, _ := slices.BinarySearchFunc(a.holes, h.offset, func(h hole, offset int64) int { return cmp.Compare(h.offset, offset) })
	hi := lo
	if hi < len(a.holes) && a.holes[hi].offset == h.offset+h.size {
		h.size += a.holes[hi].size
		hi++
	}
	if lo > 0 && a.holes[lo-1].offset+a.holes[lo-1].size == h.offset {
		lo--
		h = hole{a.holes[lo].offset, a.holes[lo].size + h.size}
	}
	if lo == hi {
		a.holes = append(a.holes, h)
		copy(a.holes[lo+1:], a.holes[lo:])
	} else {
		a.holes = slices.Delete(a.holes, lo+1, hi)
	}
	a.holes[lo] = h
}

// take returns a region from the blocks that the pool has.
func (p *pool) take(size int64) (Region, bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, a := range p.arenas {
		// A small region must not keep a large block alive.
		if a.size <= max(p.blockSize, size+size/4+pageSize) {
			if r, ok := a.take(size); ok {
				return r, true
			}
		}
	}
	return Region{}, false
}

// grow returns a region from a new block.
func (p *pool) grow(size int64) (Region, error) {
	least := max(footprint(size), min(roundUp(footprint(size), pageSize), p.maxBlock))
	blockSize := least
	// Pinning memory takes time for each page, and many programs need only their queues' reports. So the host's first block is small.
	if reserved, _ := p.usage(); size <= p.blockSize/2 && (p.place == OnDevice || reserved > 0) {
		blockSize = p.blockSize
	}
	block, err := p.backend.Alloc(p.place, blockSize)
	if errors.Is(err, driver.ErrOutOfMemory) && least < blockSize {
		blockSize = least
		block, err = p.backend.Alloc(p.place, blockSize)
	}
	if err != nil {
		return Region{}, err
	}
	a := &arena{block: block, size: blockSize, holes: []hole{{0, blockSize}}}
	r, _ := a.take(size)
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.byBlock == nil {
		p.byBlock = map[*Block]*arena{}
	}
	p.arenas, p.byBlock[block] = append(p.arenas, a), a
	p.reserved += blockSize
	return r, nil
}

func (p *pool) put(r Region) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.byBlock[r.Block].put(r)
}

// usage returns the bytes in all blocks, and in the empty ones.
func (p *pool) usage() (reserved, idle int64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, a := range p.arenas {
		if a.empty() {
			idle += a.size
		}
	}
	return p.reserved, idle
}

// release gives the chosen blocks back to the system.
func (p *pool) release(chosen func(*arena) bool) {
	var blocks []*Block
	p.mu.Lock()
	p.arenas = slices.DeleteFunc(p.arenas, func(a *arena) bool {
		if !chosen(a) {
			return false
		}
		blocks = append(blocks, a.block)
		delete(p.byBlock, a.block)
		p.reserved -= a.size
		return true
	})
	p.mu.Unlock()
	for _, block := range blocks {
		p.backend.Free(block)
	}
}

// sweep releases the blocks that nothing has used since the last sweep.
func (p *pool) sweep() {
	p.release(func(a *arena) bool {
		wasStale := a.stale
		a.stale = a.empty()
		return wasStale
	})
}
