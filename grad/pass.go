package grad

import (
	"unsafe"

	"github.com/gokiln/kiln"
	"github.com/gokiln/kiln/internal/compiler/adjoint"
	"github.com/gokiln/kiln/internal/runtime/host"
)

// A Pass is one way back along a tape, as a [Rule] sees it.
type Pass struct {
	tape     *Tape
	needed   segments[struct{}] // what the loss depends on, at the step that is being planned
	position int                // of that step, among those that will run
	shadows  map[*host.Allocation]*shadow
	spread   int64 // bytes of a shadow for each of its allocation

	whole, step *kiln.Scope   // which own the shadows, and what the present step needs
	call        *callReversal // if that is the step
}

// A shadow holds the adjoints of the floats in a span.
type shadow struct {
	span
	bytes   *kiln.Buffer[byte] // made at its first use
	lastUse int
}

// Scope returns the queue for the step's work. Its buffers last as long as the step, and [Backward] returns its first error.
func (p *Pass) Scope() *kiln.Scope { return p.step }

// need notes that the loss depends on a span, whose floats have a layout.
func (p *Pass) need(s span, floats layout) {
	p.needed.add(s, struct{}{})
	p.reserve(s, floats)
}

// reserve gives a span a shadow until the step that is being planned.
func (p *Pass) reserve(s span, floats layout) {
	if s.size() == 0 {
		return
	}
	if p.shadows[s.alloc] == nil {
		p.shadows[s.alloc] = &shadow{}
	}
	own := p.shadows[s.alloc]
	own.span, own.lastUse = own.union(aligned(s)), p.position
	for _, t := range floats.types() {
		p.spread = max(p.spread, adjoint.Spread(t))
	}
}

// shadowOf returns the adjoints of a span that has been reserved.
func (p *Pass) shadowOf(s span) *kiln.Buffer[byte] {
	own := p.shadows[s.alloc]
	if own.bytes == nil {
		own.bytes = kiln.Temp[byte](p.whole, int(own.size()*p.spread))
		kiln.Clear(p.whole, own.bytes)
	}
	return own.bytes.Slice(int((s.lo-own.lo)*p.spread), int((s.hi-own.lo)*p.spread))
}

// inStep runs work, and frees what it took.
func (p *Pass) inStep(work func()) {
	p.step = kiln.NewScope(p.whole)
	defer p.step.Close()
	work()
}

func (p *Pass) runAll(loss Buffer, reversals []reversal, targets []Target) error {
	p.whole = kiln.NewScope(p.tape.queue)
	defer p.whole.Close()
	expiring := make([][]*shadow, len(reversals)+1)
	for _, s := range p.shadows {
		expiring[s.lastUse] = append(expiring[s.lastUse], s)
	}
	if seed := p.shadowOf(loss.span); loss.size() == 8 {
		kiln.Write(p.whole, viewAs[float64](p.whole, seed).Slice(0, 1), []float64{1})
	} else {
		kiln.Write(p.whole, viewAs[float32](p.whole, seed).Slice(0, 1), []float32{1})
	}
	for i, r := range reversals {
		p.inStep(func() { r.run(p) })
		for _, s := range expiring[i] {
			s.bytes.Close()
		}
	}
	for _, target := range targets {
		p.inStep(func() { p.read(target.bytes, target.x) })
	}
	return p.whole.Err()
}

// viewAs is kiln.View for a scope, which keeps the error.
func viewAs[U, T any](s *kiln.Scope, b *kiln.Buffer[T]) *kiln.Buffer[U] {
	view, err := kiln.View[U](b)
	if kiln.Fail(s, err) != nil {
		return kiln.Temp[U](s, b.Len()*int(unsafe.Sizeof(*new(T)))/max(int(unsafe.Sizeof(*new(U))), 1))
	}
	return view
}

// words returns some bytes as a buffer of unsigned integers of a size, for a kernel's parameter.
func words(s *kiln.Scope, b *kiln.Buffer[byte], size int64) any {
	switch size {
	case 2:
		return viewAs[uint16](s, b)
	case 4:
		return viewAs[uint32](s, b)
	case 8:
		return viewAs[uint64](s, b)
	}
	return b
}
