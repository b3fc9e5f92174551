// Package adjoint differentiates a kernel in reverse mode.
//
// The adjoint of a float is the derivative of the loss by it. Those of a buffer's floats are in its shadow,
// a second buffer of the same layout. The kernel that [Source.Derive] makes runs each thread's code again, on the
// buffers as the launch found them, and then goes through it backwards:
//
//	a := x[i]                g := dy[j]; dy[j] = 0    // a store hands over its adjoint, and what it overwrote gets none
//	y[j] = a * a             dx[i] += 2 * a * g       // a load adds to the shadow
//
// The steps, each with its file:
//
//   - activity.go finds the values that depend on the inputs and that matter to the loss;
//   - tree.go turns jumps into conditionals, so that each block runs whole or not at all;
//   - forward.go and reverse.go write the two sweeps, with every value in a variable;
//   - loops.go goes through a loop's rounds backwards, from checkpoints, and undo.go takes back their stores;
//   - prune.go drops what the result does not need, which is often most of the forward sweep;
//   - groups.go and batches.go make atomic additions fewer, and gather.go does without those of a stencil.
package adjoint

import (
	"github.com/gokiln/kiln/internal/compiler/edit"
	"github.com/gokiln/kiln/internal/compiler/opt"
	"github.com/gokiln/kiln/internal/compiler/pass"
	"github.com/gokiln/kiln/internal/compiler/tiles"
	"github.com/gokiln/kiln/ir"
)

// A Source is a kernel that is ready to be differentiated. Any number of goroutines may use it.
type Source struct {
	Kernel *ir.Kernel
	typed  bool
}

// Prepare leaves k as it is. If k is typed, as Go is, each byte of a memory that is not Punned is loaded as the
// type that it was stored as.
func Prepare(k *ir.Kernel, typed bool) (*Source, error) {
	k = k.Clone()
	if tiles.Used(k) {
		if _, err := tiles.Expand(k, tiles.Unit{}); err != nil {
			return nil, err
		}
		typed = false
	}
	// Unrolling turns small arrays into values, whose adjoints need no memory.
	loops := pass.Pass{Name: "unrolling", Rounds: 3, Group: []pass.Pass{
		{Name: "hoist", Run: opt.Hoist},
		{Name: "unroll", Run: opt.NewOptimizer(opt.Options{MayOverlap: true}).Unroll},
		{Name: "counters", Run: opt.CanonicalizeCounters},
		opt.Simplification,
	}}
	hasLoops := func(k *ir.Kernel) bool { return edit.Contains(k.Body, ir.OpLoop) }
	return &Source{k, typed}, pass.Run(k, opt.Simplification, loops.If(hasLoops))
}

// A Buffer describes an argument of one launch. There is one for each parameter, and those of scalars are ignored.
type Buffer struct {
	Class  int // the first of the parameters that overlap this one, directly or through others
	Varies Varies
	Lost   bool // it holds something that depends on the inputs, and that has no derivative
	Wanted bool // it has a shadow
}

// Varies says which floats of a buffer depend on the inputs.
type Varies struct {
	Declared bool    // those that its type has
	Words    ir.Type // or else, each of its integers is the bits of a float of this type
}

// A Cause says why a value has no derivative.
type Cause struct {
	ir.Error
	Param int // whose buffer was Lost, or -1
}

// An Effect is what a launch does with a buffer.
type Effect struct {
	Loads, Stores bool
	Varies        Varies // by its stores
	Lost          *Cause
}

// Effects returns one for each parameter.
func (s *Source) Effects(buffers []Buffer) []Effect {
	return analyze(s.Kernel, s.typed, buffers).effects
}

// A Gradient is a kernel that carries the adjoints of one launch's outputs over to its inputs.
type Gradient struct {
	Kernel *ir.Kernel
	Args   []Arg // for its parameters
	// Share is set if the source is an element kernel, and each group or index of this one takes that many of its indices.
	Share [3]int
	// With an undo log, the kernel has one axis and takes a run of the launch's indices or groups, starting at First.
	Logs bool
}

// An Arg says what to give a parameter.
type Arg struct {
	Kind ArgKind
	Of   int // a parameter of the source, or an axis
}

// An ArgKind is a kind of argument.
type ArgKind uint8

// The kinds. Those for memory are of a class, and so of its first parameter.
const (
	Same    ArgKind = iota // the launch's own scalar or array
	Length                 // of its buffer
	Address                // likewise
	Start                  // the buffer's first byte in the memory of a class that has several
	Extent                 // in indices or groups
	Groups                 // of an element kernel that is taken in groups
	Kept                   // the memory as the launch found it
	Copied                 // a copy of that, which the kernel writes
	Shadow

	Log // of LogEntry bytes for each of LogThreads times LogEntries
	LogThreads
	LogEntries
	First
)

// ClassAlign is what the memory of a class that has several parameters must start and end at a multiple of.
const ClassAlign = 16

// Derive returns the gradient of a launch, as kernels to launch in order.
// A float at byte n of a buffer has its adjoint at byte n*spread of the shadow.
func (s *Source) Derive(buffers []Buffer, spread int64) ([]*Gradient, error) {
	t := newTree(analyze(s.Kernel, s.typed, buffers))
	// A first draft shows what each loop has to remember.
	draft := write(t, spread, nil, (*writer).whole)
	if draft.err != nil {
		return nil, draft.err
	}
	known := draft.findings()
	whole, err := write(t, spread, known, (*writer).whole).finish()
	if err != nil {
		return nil, err
	}
	st := findStencil(t)
	if st == nil {
		return []*Gradient{whole}, nil
	}
	gather, err := write(t, spread, known, st.gather).finish()
	if err != nil || !st.pays(gather, whole) {
		return []*Gradient{whole}, err
	}
	if err := straighten(gather.Kernel); err != nil {
		return nil, err
	}
	rest, err := write(t, spread, known, st.rest).finish()
	return []*Gradient{gather, rest}, err
}

// Needs returns the arguments that Derive's kernels would take, at most, and is quicker.
func (s *Source) Needs(buffers []Buffer) ([]Arg, error) {
	draft := write(newTree(analyze(s.Kernel, s.typed, buffers)), 4, nil, (*writer).whole)
	return draft.args, draft.err
}

// Wide returns the type of a float's adjoint. Small floats have too few bits to add up in.
func Wide(t ir.Type) ir.Type {
	if t.Bits() < 32 {
		return ir.F32.Vector(t.Lanes())
	}
	return t
}

// Spread returns the least spread of a shadow for floats of a type.
func Spread(t ir.Type) int64 { return int64(Wide(t).Bits() / t.Bits()) }

// Floats returns where a parameter's type has floats.
func Floats(m *ir.Memory) []ir.Floats {
	if size := int64(m.Elem.Scalar().Size()); m.Elem.IsFloat() && len(m.Floats) == 0 {
		return []ir.Floats{{Type: m.Elem.Scalar(), Count: m.Stride / size, Step: size}}
	}
	return m.Floats
}
