// Package fuse joins the neighbouring launches of a graph into fewer kernels, with the same results.
//
// A graph's arguments are known when it is recorded. So facts.go works out, for those very arguments,
// which checks are sure to pass and which bytes each index reaches. plan.go then finds three shapes:
//
//   - elements.go: element kernels in which each index uses only what the same index wrote;
//   - reduction.go: element kernels that a reduction computes in place of loading their results;
//   - product.go: element kernels that are applied to a product's tiles or elements before those are stored.
//
// A value that passes between steps is held in a variable (cells.go). A [Recipe] says all that the fused
// kernel depends on, and has no sizes or addresses, so one kernel serves many graphs. build.go follows it.
//
// A fused kernel has at most one step that can fault, and the steps before that one write nothing that
// a program can read. So any fault is that step's, and leaves the earlier steps' results whole.
package fuse

import (
	"crypto/sha256"
	"encoding/binary"
	"sync"

	"github.com/gokiln/kiln/internal/abi"
	"github.com/gokiln/kiln/internal/abi/params"
	"github.com/gokiln/kiln/internal/compiler/edit"
	"github.com/gokiln/kiln/internal/compiler/opt"
	"github.com/gokiln/kiln/internal/compiler/tiles"
	"github.com/gokiln/kiln/ir"
)

// A Source is a kernel that is ready to be fused. Any number of goroutines may use it.
type Source struct {
	kernel   *ir.Kernel
	digest   [sha256.Size]byte
	confined bool // an access out of range is a fault
	tiled    bool
	summary  edit.Summary
	offsets  []int              // of each parameter in the argument block
	params   map[*ir.Memory]int // the number of each buffer and argument array
	read     []bool             // for each parameter
	written  []bool
	probes   sync.Map // from a buffer that it stores tiles to, to its *interp.Program
}

// NewSource prepares a verified kernel, which it does not change. Confined says that a CPU checks each of its accesses.
func NewSource(source *ir.Kernel, digest [sha256.Size]byte, confined bool) (*Source, error) {
	k := source.Clone()
	for v := range k.Body.All() {
		v.Flags &= ir.Optional
	}
	s := &Source{kernel: k, digest: digest, confined: confined, tiled: tiles.Used(k), params: map[*ir.Memory]int{}}
	if !s.tiled { // the optimiser does not know what tiles do
		if err := opt.Simplify(k); err != nil {
			return nil, err
		}
	}
	s.summary = edit.Summarize(k.Body.Values...)
	s.offsets, _ = params.Offsets(k)
	s.read, s.written = make([]bool, len(k.Params)), make([]bool, len(k.Params))
	for i, p := range k.Params {
		if p.Mem != nil {
			s.params[p.Mem] = i
		}
	}
	for v := range k.Body.All() {
		if i, ok := s.params[v.Mem]; ok {
			s.read[i] = s.read[i] || v.Op.Reads() || v.Op == ir.OpTileLoad || v.Op == ir.OpTileWalk
			s.written[i] = s.written[i] || v.Op.Writes() || v.Op == ir.OpTileStore
		}
	}
	return s, nil
}

// A span is the addresses from lo up to hi.
type span struct{ lo, hi int64 }

func (s span) size() int64           { return max(s.hi-s.lo, 0) }
func (s span) meets(other span) bool { return max(s.lo, other.lo) < min(s.hi, other.hi) }
func (s span) holds(other span) bool { return s.lo <= other.lo && other.hi <= s.hi }

// A launch is a step with its arguments taken apart.
type launch struct {
	abi.Step
	*Source // nil if the step cannot be fused
	buffers []buffer
	count   span // of a limited launch
	*facts
}

// A buffer is what a launch gives for one buffer parameter.
type buffer struct {
	span
	param         int
	scratch       int
	read, written bool
	filled        bool // the launch has promised to store each element exactly once
}

func newLaunch(step abi.Step, source *Source) *launch {
	l := &launch{Step: step, Source: source}
	if source == nil {
		return l
	}
	for i, p := range source.kernel.Params {
		if p.Mem != nil && p.Mem.Space == ir.Buffer {
			n := len(l.buffers)
			l.buffers = append(l.buffers, buffer{l.view(p.Mem), i, step.Scratch[n], source.read[i], source.written[i], step.Filled[n]})
		}
	}
	if step.Limited {
		address, _ := abi.ReadBuffer(step.Args, len(step.Args)-abi.BufferSize)
		l.count = span{int64(address), int64(address) + 8}
		l.buffers = append(l.buffers, buffer{span: l.count, param: -1, scratch: step.Scratch[len(l.buffers)], read: true})
	}
	return l
}

// argument returns the bytes of a parameter.
func (l *launch) argument(param int) []byte {
	size, _ := params.Slot(l.kernel.Params[param])
	return l.Args[l.offsets[param]:][:size]
}

func (l *launch) length(m *ir.Memory) int64 {
	_, length := abi.ReadBuffer(l.argument(l.params[m]), 0)
	return length
}

// view returns the bytes of a buffer parameter.
func (l *launch) view(m *ir.Memory) span {
	address, length := abi.ReadBuffer(l.argument(l.params[m]), 0)
	return span{int64(address), int64(address) + length*m.Stride}
}

func (l *launch) buffer(m *ir.Memory) *buffer {
	for i := range l.buffers {
		if l.buffers[i].param == l.params[m] {
			return &l.buffers[i]
		}
	}
	return nil
}

// bitsOf reads up to 8 little-endian bytes.
func bitsOf(data []byte) uint64 {
	var word [8]byte
	copy(word[:], data)
	return binary.LittleEndian.Uint64(word[:])
}

func volume(extent [3]int) int64 { return int64(extent[0]) * int64(extent[1]) * int64(extent[2]) }
