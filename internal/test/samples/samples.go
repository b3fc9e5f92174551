// Package samples holds kernels that reach each corner of a back end, with launches whose results
// the IR defines to the bit. Tests give them to outside judges, and compare devices with the interpreter.
package samples

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/gokiln/kiln/internal/abi"
	"github.com/gokiln/kiln/internal/compiler/interp"
	"github.com/gokiln/kiln/internal/test/irtrial"
	"github.com/gokiln/kiln/ir"
)

// A Sample is a kernel and one launch of it.
type Sample struct {
	Kernel *ir.Kernel
	Extent [3]int
	Args   []interp.Arg

	threads int
	results []*ir.Value // the first parameter has each of them for each thread
}

// All returns every sample, newly built.
func All() []Sample {
	return slices.Concat(operators(), conversions(), quotients(), memory(), control(), groups())
}

// A builder collects a kernel's arguments along with its parameters.
type builder struct {
	*ir.Builder
	extent [3]int
	args   []interp.Arg
	random *rand.ChaCha8

	out     *ir.Memory // see put
	thread  *ir.Value
	threads int
	results []*ir.Value
}

func elementKernel(name string, n int) *builder {
	b := start(ir.NewElementKernel(name, 1), n, n)
	b.thread = b.Index(0)
	return b
}

// groupKernel starts a kernel that is launched as two groups.
func groupKernel(name string, x, y, z int) *builder {
	b := start(ir.NewGroupKernel(name, x, y, z), 2, 2*x*y*z)
	b.thread = b.MulAdd(b.Group(0), b.u32(x*y*z), b.local())
	return b
}

func start(inner *ir.Builder, extent, threads int) *builder {
	return &builder{
		Builder: inner,
		extent:  [3]int{extent, 1, 1},
		args:    []interp.Arg{{}},
		random:  rand.NewChaCha8([32]byte{}),
		out:     inner.Output("out", ir.U64),
		threads: threads,
	}
}

func (b *builder) done() Sample {
	if b.Block.Terminator() == nil {
		b.Return()
	}
	b.args[0].Bytes = make([]byte, 8*b.threads*len(b.results))
	return Sample{b.Kernel, b.extent, b.args, b.threads, b.results}
}

func (b *builder) u32(n int) *ir.Value { return b.Int(ir.U32, int64(n)) }

// local returns the thread's number in its group.
func (b *builder) local() *ir.Value {
	g := b.Kernel.Group
	return b.MulAdd(b.MulAdd(b.Local(2), b.u32(g[1]), b.Local(1)), b.u32(g[0]), b.Local(0))
}

func (b *builder) noise(n int) []byte {
	data := make([]byte, n)
	b.random.Read(data)
	return data
}

// buffer adds a parameter with the given contents.
func (b *builder) buffer(name string, elem ir.Type, data []byte) *ir.Memory {
	b.args = append(b.args, interp.Arg{Bytes: data})
	return b.Output(name, elem)
}

// put stores each lane of v as a result of its own. Integers are widened, so that stray upper bits
// show, and every NaN becomes one value.
func (b *builder) put(v *ir.Value) {
	result, t := v, v.Type
	if t.Lanes() > 1 {
		for lane := range t.Lanes() {
			b.put(b.Extract(v, lane))
		}
		return
	}
	if t.IsFloat() {
		v = b.Select(b.Ne(v, v), b.Int(t.Unsigned(), -1), b.Bitcast(t.Unsigned(), v))
	}
	b.Emit(ir.Value{Op: ir.OpStore, Mem: b.out, Scale: 8, Offset: int64(8 * b.threads * len(b.results)), Args: []*ir.Value{b.thread, b.Convert(ir.U64, v)}})
	b.results = append(b.results, result)
}

// access emits a load, a store or an atomic at the byte index*scale + offset.
func (b *builder) access(op ir.Op, t ir.Type, m *ir.Memory, index *ir.Value, scale, offset int, operands ...*ir.Value) *ir.Value {
	if op == ir.OpStore || op == ir.OpAtomicStore {
		t = ir.Void
	}
	return b.Emit(ir.Value{Op: op, Type: t, Mem: m, Scale: int64(scale), Offset: int64(offset), Args: append([]*ir.Value{index}, operands...)})
}

// Check compares what a device left in the buffers, or the fault that it reported, with the interpreter.
// Buffers has an entry for each parameter.
func (s Sample) Check(lanes int, buffers [][]byte, fault *abi.Fault) error {
	want, err := irtrial.Run(s.Kernel, interp.Launch{Extent: s.Extent, Args: s.Args, Lanes: lanes})
	if err != nil {
		return err
	}
	got := irtrial.Outcome{Args: slices.Clone(s.Args), Fault: fault}
	for i, data := range buffers {
		if data != nil {
			got.Args[i].Bytes = data
		}
	}
	var errs []error
	for i := 0; i < len(buffers[0])/8 && want.Fault == nil && len(errs) < 10; i++ {
		if x, y := binary.LittleEndian.Uint64(buffers[0][8*i:]), binary.LittleEndian.Uint64(want.Args[0].Bytes[8*i:]); x != y {
			result := s.results[i/s.threads]
			errs = append(errs, fmt.Errorf("thread %d: result %d, a %s of type %s, is %#x, not %#x", i%s.threads, i/s.threads, result.Op, result.Type, x, y))
			i += s.threads - 1 - i%s.threads
		}
	}
	return cmp.Or(errors.Join(errs...), got.Differs(want, true))
}
