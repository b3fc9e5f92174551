package inspect

import (
	"runtime"
	"slices"

	"github.com/gokiln/kiln/objfile"
)

// A placedMember is one that is listed.
type placedMember struct {
	*objfile.Member
	at position
}

func (r *Report) members(container *objfile.Object, at position) list {
	return list{"members", func(yield func(node) bool) {
		var waiting []placedMember // to be summarised together
		for _, m := range container.Members {
			inside, possible := r.selection.enterMember(at, m)
			if !possible {
				continue
			}
			// Device code is listed by its kernels alone, unless it was asked for by name.
			if isDeviceCode(m) && m.Format != objfile.SPIRV && (r.options.Member == "" || r.options.Brief) {
				waiting = append(waiting, placedMember{m, inside})
				continue
			}
			if !r.summarise(waiting, yield) {
				return
			}
			waiting = nil
			if n, listed := r.object(m.Load(), inside, nil); listed && !yield(n) {
				return
			}
		}
		r.summarise(waiting, yield)
	}}
}

// summary describes device code. The result does not refer to the buffer.
func (r *Report) summary(m placedMember, buffer []byte) node {
	o := &objfile.Object{Format: m.Format, CPU: m.CPU, Member: m.Member, Err: m.Err}
	if !r.options.Brief {
		o = m.LoadInto(buffer)
	}
	entry, errs := newObjectEntry(o, m.at), &[]error{damageOf(o)}
	var lists []list
	if !r.options.Brief && hasKernels(o) {
		lists = append(lists, kernels(o, &entry, errs))
	}
	return node{entry, append(lists, r.faults(errs))}
}

// ringSize is how much memory members are unpacked in, unless one of them needs more.
const ringSize = 32 << 20

// summarise yields the summaries in order. Nearly all the time goes to unpacking, so it works ahead
// on all cores, each member in the next stretch of one ring of memory.
func (r *Report) summarise(members []placedMember, yield func(node) bool) bool {
	type job struct {
		start, end int // in the ring
		result     chan node
	}
	var running []job
	defer func() {
		for _, j := range running {
			<-j.result
		}
	}()
	finishOldest := func() bool {
		oldest := running[0]
		running = running[1:]
		return yield(<-oldest.result)
	}
	r.growRing(members)
	start := 0
	for _, m := range members {
		size := r.bufferSize(m)
		if start+size > len(r.ring) {
			start = 0
		}
		next := job{start, start + size, make(chan node, 1)}
		inTheWay := func(j job) bool { return j.start < next.end && next.start < j.end }
		for len(running) >= 4*runtime.GOMAXPROCS(0) || slices.ContainsFunc(running, inTheWay) {
			if !finishOldest() {
				return false
			}
		}
		go func() { next.result <- r.summary(m, r.ring[next.start:next.end]) }()
		running, start = append(running, next), next.end
	}
	for len(running) > 0 {
		if !finishOldest() {
			return false
		}
	}
	return true
}

// bufferSize returns a member's share of the ring. One that is not compressed leaves its share
// untouched, but holding it bounds how many are read at once.
func (r *Report) bufferSize(m placedMember) int {
	switch {
	case r.options.Brief:
		return 0
	case m.Format == objfile.Bitcode:
		const growth = 20 // from bitcode to a parsed module
		return max(m.BufferSize(), int(min(growth*m.Size, ringSize)))
	case m.Compression == "":
		return int(min(m.Size, ringSize))
	}
	return m.BufferSize()
}

func (r *Report) growRing(members []placedMember) {
	largest, total := 0, 0
	for _, m := range members {
		largest = max(largest, r.bufferSize(m))
		total = min(total+r.bufferSize(m), ringSize)
	}
	if size := max(largest, total); size > len(r.ring) {
		r.ring = make([]byte, size)
		if r.options.Reserved != nil {
			r.options.Reserved(size)
		}
	}
}
