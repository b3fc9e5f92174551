package main

import (
	"math/rand/v2"

	"github.com/gokiln/kiln"
	"github.com/gokiln/kiln/ir"
	"github.com/gokiln/kiln/jit"
)

type buffer = *kiln.Buffer[float32]

// A workspace holds the variables of an expression, each of n random numbers.
type workspace struct {
	device  *kiln.Device
	n       int
	host    map[string][]float32
	buffers map[string]buffer
	results []buffer
}

func (w *workspace) close() {
	for _, b := range w.buffers {
		b.Close()
	}
	for _, b := range w.results {
		b.Close()
	}
}

func (w *workspace) variable(name string) (b buffer, err error) {
	if w.buffers[name] == nil {
		random, data := rand.New(rand.NewPCG(uint64(len(w.host)), 0)), make([]float32, w.n)
		for i := range data {
			data[i] = 2*random.Float32() - 1
		}
		w.host[name] = data
		w.buffers[name], err = kiln.Upload(w.device, data)
	}
	return w.buffers[name], err
}

// A plan is the launches that compute an expression. The last one writes the result.
type plan struct {
	*workspace
	fuse  bool
	steps []step
}

type step struct {
	source *ir.Kernel
	kernel *jit.Kernel
	args   []any
}

// add plans a launch that computes e into a new buffer.
func (p *plan) add(e *expr) (out buffer, err error) {
	if out, err = kiln.Alloc[float32](p.device, p.n); err != nil {
		return nil, err
	}
	p.results = append(p.results, out)
	k := &kernel{plan: p, b: ir.NewElementKernel("fuse", 1), loaded: map[buffer]*ir.Value{}}
	k.i = k.b.Index(0)
	result, err := k.value(e, true)
	if err != nil {
		return nil, err
	}
	k.b.Store(k.b.Output("out", ir.F32), k.i, result)
	s := step{args: append(k.inputs, out)}
	if s.source, err = k.b.Finish(); err == nil {
		s.kernel, err = jit.Compile(s.source)
	}
	p.steps = append(p.steps, s)
	return out, err
}

func (p *plan) launch() error {
	for _, s := range p.steps {
		if err := s.kernel.Launch(p.device, []int{p.n}, s.args...); err != nil {
			return err
		}
	}
	return nil
}

// A kernel is a step while it is built.
type kernel struct {
	*plan
	b      *ir.Builder
	i      *ir.Value
	loaded map[buffer]*ir.Value
	inputs []any
}

// value emits the code for one element of e. Without fusion, each operator below the root
// becomes an earlier launch, whose result is loaded like a variable.
func (k *kernel) value(e *expr, root bool) (*ir.Value, error) {
	switch {
	case e.variable != "":
		in, err := k.variable(e.variable)
		return k.load(e.variable, in), err
	case e.operator == nil:
		return k.b.Float(ir.F32, float64(e.number)), nil
	case !root && !k.fuse:
		in, err := k.add(e)
		return k.load("", in), err
	}
	var operands []*ir.Value
	for _, operand := range e.operands {
		v, err := k.value(operand, false)
		if err != nil {
			return nil, err
		}
		operands = append(operands, v)
	}
	return k.b.Op(e.operator.op, operands...), nil
}

func (k *kernel) load(name string, in buffer) *ir.Value {
	if k.loaded[in] == nil {
		k.loaded[in], k.inputs = k.b.Load(k.b.Input(name, ir.F32), k.i), append(k.inputs, in)
	}
	return k.loaded[in]
}
