package jit_test

import (
	"slices"
	"testing"

	"github.com/gokiln/kiln"
	"github.com/gokiln/kiln/internal/test/optest"
	"github.com/gokiln/kiln/ir"
	"github.com/gokiln/kiln/jit"
)

// threads leaves the last subgroup short, whatever its size.
const threads = 45

// operand is small enough for all sums to be exact in every type.
func operand(thread int) int64 {
	return map[int]int64{1: 1, 2: 2, 9: 1, 35: 2, 44: 1}[thread]
}

// A crowd is a group kernel that gives each thread an operand of one type, and collects results as i64s.
type crowd struct {
	*ir.Builder
	x     *ir.Value
	out   *ir.Memory
	names []string
	want  []func(thread, lanes int) int64
}

func newCrowd(name string, t ir.Type) *crowd {
	b := ir.NewGroupKernel(name+"_"+t.String(), threads, 1, 1)
	return &crowd{Builder: b, x: b.Convert(t, b.Load(b.Input("in", ir.I64), b.Local(0))), out: b.Output("out", ir.I64)}
}

func (c *crowd) record(name string, v *ir.Value, want func(thread, lanes int) int64) {
	c.Store(c.out, c.Add(c.Local(0), c.Int(ir.U32, int64(len(c.want)*threads))), c.Convert(ir.I64, v))
	c.names, c.want = append(c.names, name), append(c.want, want)
}

func (c *crowd) run(t *testing.T, d *kiln.Device, more ...any) {
	t.Helper()
	c.record("lanes", c.Lanes(), func(_, lanes int) int64 { return int64(lanes) })
	out := must(kiln.Alloc[int64](d, threads*len(c.want)))
	args := append([]any{must(kiln.Upload(d, operands(0, threads))), out}, more...)
	if err := must(jit.Compile(must(c.Finish()))).Launch(d, []int{1}, args...); err != nil {
		t.Fatal(err)
	}
	results := must(out.Download())
	for i, got := range results {
		if want := c.want[i/threads](i%threads, int(results[len(results)-1])); got != want {
			t.Fatalf("%s: %s gave %d in thread %d, want %d", c.Kernel.Name, c.names[i/threads], got, i%threads, want)
		}
	}
}

func operands(lo, hi int) (all []int64) {
	for thread := lo; thread < min(hi, threads); thread++ {
		all = append(all, operand(thread))
	}
	return all
}

func sum(all []int64) (total int64) {
	for _, x := range all {
		total += x
	}
	return total
}

func ofSubgroup(f func([]int64) int64) func(thread, lanes int) int64 {
	return func(thread, lanes int) int64 { return f(operands(thread/lanes*lanes, (thread/lanes+1)*lanes)) }
}

func TestSubgroupOperations(t *testing.T) {
	onDevices(t, func(t *testing.T, d *kiln.Device) {
		for _, typ := range optest.Types[1:] {
			c := newCrowd("subgroups", typ)
			next := c.Add(c.x, c.Int(typ, 1))
			c.record("sum", c.Op(ir.OpSubgroupSum, c.x), ofSubgroup(sum))
			c.record("min", c.Op(ir.OpSubgroupMin, next), ofSubgroup(func(all []int64) int64 { return slices.Min(all) + 1 }))
			c.record("max", c.Op(ir.OpSubgroupMax, c.x), ofSubgroup(slices.Max))
			c.record("prefix sum", c.Op(ir.OpSubgroupPrefixSum, c.x), func(thread, lanes int) int64 { return sum(operands(thread/lanes*lanes, thread)) })
			c.record("uniform", c.Op(ir.OpUniform, next), func(int, int) int64 { return operand(0) + 1 })
			half := c.Add(c.Lanes(), c.Div(c.Lane(), c.Int(ir.U32, 2)))
			c.record("shuffle", c.Op(ir.OpSubgroupShuffle, c.x, half), func(thread, lanes int) int64 { return operand(thread/lanes*lanes + thread%lanes/2) })
			c.run(t, d)
		}
		c := newCrowd("votes", ir.Bool)
		c.record("any", c.Op(ir.OpSubgroupAny, c.x), ofSubgroup(func(all []int64) int64 { return min(sum(all), 1) }))
		c.record("all", c.Op(ir.OpSubgroupAll, c.Not(c.x)), ofSubgroup(func(all []int64) int64 { return 1 - min(sum(all), 1) }))
		c.record("shuffle", c.Op(ir.OpSubgroupShuffle, c.x, c.Lane()), func(thread, _ int) int64 { return min(operand(thread), 1) })
		c.record("ballot", c.Op(ir.OpSubgroupBallot, c.x), ofSubgroup(func(all []int64) (bits int64) {
			for lane, x := range all {
				bits |= min(x, 1) << lane
			}
			return bits
		}))
		c.run(t, d)
	})
}

func TestAtomicOperations(t *testing.T) {
	onDevices(t, func(t *testing.T, d *kiln.Device) {
		for _, typ := range []ir.Type{ir.I32, ir.U32, ir.I64, ir.U64, ir.F32, ir.F64} {
			c := newCrowd("atomics", typ)
			for _, m := range []*ir.Memory{c.Output("cells", typ), c.Shared("cells", typ, threads+1)} {
				c.contend(m, ir.OpAtomicAdd, 5, 5+sum(operands(0, threads)))
				c.contend(m, ir.OpAtomicMin, 5, 0)
				c.contend(m, ir.OpAtomicMax, 1, 2)
				if typ.IsSigned() || typ.IsFloat() {
					c.contend(m, ir.OpAtomicMax, -5, 2)
				}
				own, seven := c.Local(0), c.Int(typ, 7)
				c.Atomic(ir.OpAtomicStore, m, own, c.x)
				c.record("swap", c.Atomic(ir.OpAtomicSwap, m, own, seven), func(thread, _ int) int64 { return operand(thread) })
				if typ.IsInt() {
					c.contend(m, ir.OpAtomicAnd, 7, 0)
					c.contend(m, ir.OpAtomicOr, 8, 11)
					c.contend(m, ir.OpAtomicXor, 8, 9)
					c.Atomic(ir.OpAtomicCAS, m, own, c.Add(seven, c.x), c.x)
					c.record("cas", c.Atomic(ir.OpAtomicLoad, m, own), func(thread, _ int) int64 { return 7 * min(operand(thread), 1) })
				}
			}
			c.run(t, d, uploaders[typ](d, make([]byte, 8*(threads+1))))
		}
	})
}

// contend has all threads apply op to one cell that starts at first.
func (c *crowd) contend(m *ir.Memory, op ir.Op, first, want int64) {
	cell := c.Int(ir.I32, threads)
	c.Atomic(ir.OpAtomicStore, m, cell, c.Int(m.Elem, first))
	c.Barrier()
	c.Atomic(op, m, cell, c.x)
	c.Barrier()
	c.record(op.String()+" in "+m.Space.String(), c.Load(m, cell), func(int, int) int64 { return want })
	c.Barrier()
}
