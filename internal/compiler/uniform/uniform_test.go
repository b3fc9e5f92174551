package uniform_test

import (
	"strings"
	"testing"

	"github.com/gokiln/kiln/internal/compiler/opt"
	"github.com/gokiln/kiln/internal/compiler/uniform"
	"github.com/gokiln/kiln/ir"
)

type builder struct {
	*ir.Builder
	x, shared *ir.Memory
	n, zero   *ir.Value
}

// on runs then where v is above 3. That condition is at line 10.
func (b *builder) on(v *ir.Value, then func()) {
	b.Pos = &ir.Pos{File: "k.go", Line: 10}
	cond := b.Gt(v, b.Int(v.Type, 3))
	b.Pos = &ir.Pos{File: "k.go", Line: 20}
	b.If(cond, then, nil)
}

func (b *builder) sum() { b.Op(ir.OpSubgroupSum, b.n) }

func (b *builder) loop(body func()) { b.For(b.zero, b.n, func(*ir.Value) { body() }) }

func analyze(t *testing.T, build func(*builder)) *uniform.Info {
	t.Helper()
	b := &builder{Builder: ir.NewGroupKernel("k", 64, 1, 1)}
	b.x, b.shared, b.n, b.zero = b.Output("x", ir.U32), b.Shared("s", ir.U32, 64), b.Scalar("n", ir.U32), b.Int(ir.U32, 0)
	b.Pos = &ir.Pos{File: "k.go", Line: 20}
	build(b)
	b.Return()
	if err := opt.Simplify(b.Kernel); err != nil {
		t.Fatal(err)
	}
	return uniform.Analyze(b.Kernel)
}

func TestAccepted(t *testing.T) {
	for name, build := range map[string]func(*builder){
		"a tiled loop": func(b *builder) {
			b.loop(func() {
				b.on(b.Local(0), func() { b.Store(b.shared, b.Local(0), b.n) })
				b.Barrier()
			})
		},
		"the group":           func(b *builder) { b.on(b.Group(0), b.Barrier) },
		"an axis of size 1":   func(b *builder) { b.on(b.Add(b.Local(1), b.n), b.Barrier) },
		"a load at one place": func(b *builder) { b.on(b.Load(b.x, b.Group(0)), b.Barrier) },
		"Uniform":             func(b *builder) { b.on(b.Op(ir.OpUniform, b.Local(0)), b.Barrier) },
		"a return of all":     func(b *builder) { b.on(b.n, b.Return); b.Barrier() },
		"a return after it":   func(b *builder) { b.Barrier(); b.on(b.Local(0), b.Return) },
		"a continue after it": func(b *builder) {
			b.loop(func() { b.Barrier(); b.on(b.Local(0), b.Continue); b.Store(b.x, b.Local(0), b.n) })
		},
		"a break before it":    func(b *builder) { b.loop(func() { b.on(b.Load(b.x, b.Local(0)), b.Break) }); b.Barrier() },
		"a check":              func(b *builder) { b.Check(b.Lt(b.Local(0), b.n), "no"); b.Barrier() },
		"a panic that returns": func(b *builder) { b.on(b.Local(0), func() { b.Check(b.Bool(false), "no"); b.Return() }); b.Barrier() },
		"the subgroup":         func(b *builder) { b.on(b.Add(b.Subgroup(), b.n), b.sum) },
		"a subgroup's sum":     func(b *builder) { b.on(b.Op(ir.OpSubgroupSum, b.Local(0)), b.sum) },
		"a broadcast":          func(b *builder) { b.on(b.Op(ir.OpSubgroupShuffle, b.Local(0), b.n), b.sum) },
		"an array that all fill alike": func(b *builder) {
			sizes := b.Private("sizes", ir.U32, 8)
			b.Store(sizes, b.n, b.n)
			b.on(b.Load(sizes, b.Group(0)), b.Barrier)
		},
	} {
		if errs := analyze(t, build).Refusals(); len(errs) > 0 {
			t.Errorf("%s: %v", name, errs[0])
		}
	}
}

func TestRefused(t *testing.T) {
	for name, build := range map[string]func(*builder){
		"the thread, twice": func(b *builder) { b.on(b.Local(0), func() { b.Barrier(); b.Barrier() }) },
		"a return":          func(b *builder) { b.on(b.Local(0), b.Return); b.Barrier() },
		"a later break":     func(b *builder) { b.loop(func() { b.Barrier(); b.on(b.Local(0), b.Break) }) },
		"a continue":        func(b *builder) { b.loop(func() { b.on(b.Local(0), b.Continue); b.Barrier() }) },
		"a return in a loop": func(b *builder) {
			b.loop(func() { b.on(b.Load(b.x, b.Local(0)), b.Return) })
			b.Barrier()
		},
		"a load":           func(b *builder) { b.on(b.Load(b.x, b.Local(0)), b.Barrier) },
		"an atomic":        func(b *builder) { b.on(b.Atomic(ir.OpAtomicLoad, b.x, b.zero), b.Barrier) },
		"the subgroup":     func(b *builder) { b.on(b.Add(b.Subgroup(), b.n), b.Barrier) },
		"a subgroup's sum": func(b *builder) { b.on(b.Op(ir.OpSubgroupSum, b.Local(0)), b.Barrier) },
		"Uniform itself":   func(b *builder) { b.on(b.Local(0), func() { b.Op(ir.OpUniform, b.n) }) },
		"the lane":         func(b *builder) { b.on(b.Lane(), b.sum) },
		"a prefix sum":     func(b *builder) { b.on(b.Op(ir.OpSubgroupPrefixSum, b.n), b.sum) },
		"a shuffle":        func(b *builder) { b.on(b.Op(ir.OpSubgroupShuffle, b.Local(0), b.Lane()), b.sum) },
		"a count of rounds": func(b *builder) {
			rounds := b.Var(b.zero)
			b.For(b.zero, b.Local(0), func(i *ir.Value) { b.Set(rounds, i) })
			b.on(b.Get(rounds), b.Barrier)
		},
		"a flag from a loop": func(b *builder) {
			found := b.Var(b.Bool(false))
			b.loop(func() { b.on(b.Load(b.x, b.Local(0)), func() { b.Set(found, b.Bool(true)); b.Break() }) })
			b.If(b.Get(found), b.Barrier, nil)
		},
		"an array that some fill": func(b *builder) {
			sizes := b.Private("sizes", ir.U32, 8)
			b.If(b.Eq(b.Local(0), b.n), func() { b.Store(sizes, b.n, b.n) }, nil)
			b.on(b.Load(sizes, b.Group(0)), b.Barrier)
		},
	} {
		errs := analyze(t, build).Refusals()
		if len(errs) != 1 || errs[0].Pos.Line != 20 || !strings.Contains(errs[0].Message, "the condition at k.go:10 ") {
			t.Errorf("%s: got %v, want one error at line 20 that names line 10", name, errs)
		}
	}
}

func TestRaces(t *testing.T) {
	for name, c := range map[string]struct {
		build func(*builder)
		want  int
	}{
		"one place":    {func(b *builder) { b.Store(b.x, b.Group(0), b.Local(0)) }, 1},
		"in a loop":    {func(b *builder) { b.For(b.zero, b.n, func(i *ir.Value) { b.Store(b.x, i, i) }) }, 1},
		"its own":      {func(b *builder) { b.Store(b.x, b.Local(0), b.n) }, 0},
		"some threads": {func(b *builder) { b.on(b.Local(0), func() { b.Store(b.x, b.zero, b.n) }) }, 0},
		"atomic":       {func(b *builder) { b.Atomic(ir.OpAtomicAdd, b.x, b.zero, b.n) }, 0},
	} {
		if got := analyze(t, c.build).Races(); len(got) != c.want {
			t.Errorf("%s: got %v, want %d warnings", name, got, c.want)
		}
	}
}
