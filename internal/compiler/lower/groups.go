package lower

import (
	"slices"

	"github.com/gokiln/kiln/internal/compiler/edit"
	"github.com/gokiln/kiln/internal/compiler/opt"
	"github.com/gokiln/kiln/ir"
)

// The groups of element kernels by rank: for one index a thread, and for several.
var (
	groupSizes       = [4][3]int{1: {256, 1, 1}, 2: {32, 8, 1}, 3: {32, 4, 2}}
	coarseGroupSizes = [4][3]int{1: {256, 1, 1}, 2: {64, 2, 1}, 3: {64, 2, 1}}
)

// patch is the group of a kernel of rank 2 that only computes. A subgroup's indices lie closer together
// than in a row, and so branch more alike.
var patch = [3]int{16, 8, 1}

// walksMemory reports whether a load in a loop follows the index, so that a row of threads reads a row of memory.
func walksMemory(code []*ir.Value) bool {
	follows := map[*ir.Value]bool{}
	var walk func(values []*ir.Value, inLoop bool) bool
	walk = func(values []*ir.Value, inLoop bool) bool {
		for _, v := range values {
			follows[v] = v.Op == ir.OpIndex || !v.Type.IsFloat() && slices.ContainsFunc(v.Args, func(arg *ir.Value) bool { return follows[arg] })
			if inLoop && edit.Accesses(v) && v.Mem.Space == ir.Buffer && follows[v.Args[0]] {
				return true
			}
			for _, inner := range v.Blocks {
				for i, p := range inner.Params {
					follows[p] = follows[v.Args[i]]
				}
				if walk(inner.Values, inLoop || v.Op == ir.OpLoop) {
					return true
				}
			}
		}
		return false
	}
	return walk(code, false)
}

// wide is the group of a short kernel that gathers in a loop, as a sparse product does. Neighbouring indices tend
// to gather from the same places, and the more of them share a processor, the more they find in its cache.
// It needs a launch that is known to be large, since a small one would leave processors idle.
var wide = [3]int{512, 1, 1}

const (
	leastWideExtent = 1 << 20
	maxWideSize     = 600 // instructions; a longer kernel may need so many registers that few such groups fit
)

// gathersInLoop reports whether the code is short, and has a loop that loads at a position which it has loaded.
func gathersInLoop(code []*ir.Value) bool {
	if edit.Summarize(code...).Size > maxWideSize {
		return false
	}
	for loop := range (&ir.Block{Values: code}).All() {
		if loop.Op != ir.OpLoop {
			continue
		}
		loaded := map[*ir.Value]bool{}
		for v := range loop.Blocks[0].All() {
			loaded[v] = slices.ContainsFunc(v.Args, func(arg *ir.Value) bool { return loaded[arg] })
			if v.Op == ir.OpLoad && v.Mem.Space == ir.Buffer {
				if loaded[v] {
					return true
				}
				loaded[v] = true
			}
		}
	}
	return false
}

// A mapping gives the indices of an element kernel to threads.
//
// A thread has copies indices along one axis, step apart. In one dimension a group takes runs of
// neighbouring indices in turn. In more, a thread takes neighbouring rows, whose stencils overlap.
type mapping struct {
	*lowering
	rank, axis   int
	copies, step int
	closed       *ir.Value // the gate, if a thread has one index
}

// variants is an element kernel that the optimiser has split. Each list runs from the kernel's start to a return.
type variants struct {
	guard         *ir.Value // computed by start; nil if there is only the fallback
	start         []*ir.Value
	fast, general []*ir.Value
}

// mapToGroups makes every kernel a group kernel that works in a launch of several dispatches.
func (l *lowering) mapToGroups(k *ir.Kernel) {
	if !l.element {
		l.Program.Tile = [3]int{1, 1, 1}
		l.fixGrid(k)
		edit.Rewrite(k, k.Body, l.position)
		return
	}
	m := &mapping{lowering: l, rank: k.Rank, copies: 1}
	k.Rank, k.Grid, k.Group = 0, [3]int{}, groupSizes[m.rank]
	parts := l.split(edit.Take(k.Body))
	hot := findPath(parts.fast, parts.start)
	if parts.guard != nil && hot != nil && !edit.Summarize(parts.general...).Has(edit.Loops) {
		k.Group, m.copies, m.step = coarseGroupSizes[m.rank], hot.copies(), coarseGroupSizes[1][0]
		if m.rank > 1 {
			m.axis, m.step = 1, 1
		}
	} else if m.rank == 2 && edit.Summarize(parts.general...).Has(edit.Loops) && !walksMemory(parts.general) {
		k.Group = patch
	} else if m.rank == 1 && l.target.Lanes > 0 && k.Extent[0] >= leastWideExtent && gathersInLoop(parts.general) {
		k.Group = wide
	}
	l.spread = spread{m.axis, m.copies, m.step}
	l.Program.Tile = k.Group
	l.Program.Tile[m.axis] *= m.copies
	l.fixGrid(k)

	b := &ir.Builder{Kernel: k, Block: k.Body}
	if m.copies == 1 {
		m.closed = l.gateClosed(b)
	}
	if parts.guard != nil {
		unused := b.Int(ir.I64, 0)
		guard := m.copy(b, [3]*ir.Value{unused, unused, unused}, parts.start).Get(parts.guard)
		b.If(guard, func() {
			// The guard has kept the extents small.
			first := m.first(b, ir.U32)
			if m.copies == 1 {
				m.one(b, first, parts.fast)
			} else {
				// Testing the first index too shows the optimiser that the others do not wrap around.
				last := m.nth(b, first, b.Int(ir.U32, int64(m.copies-1)))
				b.If(b.And(m.inside(b, first), m.inside(b, last)), func() { m.interleave(b, first, hot) }, nil)
				// The other threads can share the fallback only if that has learnt nothing from the guard's failing.
				if parts.guard.Op != ir.OpAnd && parts.guard.Op != ir.OpConst {
					m.each(b, m.first(b, ir.I64), parts.fast)
				}
			}
		}, nil)
	}
	if first := m.first(b, ir.I64); m.copies == 1 {
		m.one(b, first, parts.general)
	} else {
		m.each(b, first, parts.general)
	}
}

func (l *lowering) split(body []*ir.Value) variants {
	at := slices.IndexFunc(body, func(v *ir.Value) bool { return !v.Op.Pure() && (v.Op != ir.OpLoad || v.Mem.Space != ir.Argument) })
	choice := body[at]
	fast := slices.Index(choice.Blocks, l.optimizer.Fast)
	if fast < 0 || at != len(body)-2 {
		if l.hasSmallExtent() {
			return variants{guard: l.Kernel.Const(ir.Bool, 1), fast: body, general: body}
		}
		return variants{general: body}
	}
	b := &ir.Builder{Kernel: l.Kernel, Block: &ir.Block{Values: slices.Clip(body[:at])}}
	whole := func(arm *ir.Block) []*ir.Value {
		arm.Terminator().Op = ir.OpReturn
		return slices.Concat(body[:at], arm.Values)
	}
	guard := choice.Args[0]
	if fast == 1 {
		guard = b.Not(guard)
	}
	return variants{guard, b.Block.Values, whole(choice.Blocks[fast]), whole(choice.Blocks[1-fast])}
}

// hasSmallExtent reports whether the extent is known, and is as small as a guard would require.
func (l *lowering) hasSmallExtent() bool {
	return !slices.ContainsFunc(l.Kernel.Extent[:l.Program.Axes], func(n int) bool { return n == 0 || n >= opt.Small })
}

// first returns the thread's first index, as values of type t.
func (m *mapping) first(b *ir.Builder, t ir.Type) (index [3]*ir.Value) {
	for axis := range m.rank {
		group, local := b.Convert(t, b.Add(b.Group(axis), m.base[axis])), b.Convert(t, b.Local(axis))
		if axis == m.axis && m.step == 1 {
			local = b.Mul(local, b.Int(t, int64(m.copies)))
		}
		index[axis] = b.MulAdd(group, b.Int(t, int64(m.Program.Tile[axis])), local)
	}
	return index
}

func (m *mapping) nth(b *ir.Builder, index [3]*ir.Value, n *ir.Value) [3]*ir.Value {
	t := index[m.axis].Type
	index[m.axis] = b.MulAdd(b.Convert(t, n), b.Int(t, int64(m.step)), index[m.axis])
	return index
}

func (m *mapping) inside(b *ir.Builder, index [3]*ir.Value) *ir.Value {
	inside := b.Bool(true)
	for axis, i := range index[:m.rank] {
		inside = b.And(inside, b.Lt(i, b.Convert(i.Type, m.extent[axis])))
	}
	return inside
}

// one emits code for a thread's only index. It ends in a return.
func (m *mapping) one(b *ir.Builder, index [3]*ir.Value, code []*ir.Value) {
	b.If(m.inside(b, index), nil, b.Return)
	first := leadingLoads(code)
	c := m.copy(b, index, code[:first])
	b.If(m.closed, b.Return, nil)
	for _, v := range code[first:] {
		m.copyOne(b, c, index, v)
	}
}

// each emits code for each of a thread's indices in turn, and returns. The code has no loops.
func (m *mapping) each(b *ir.Builder, first [3]*ir.Value, code []*ir.Value) {
	b.If(m.gateClosed(b), b.Return, nil)
	b.For(b.Int(ir.U32, 0), b.Int(ir.U32, int64(m.copies)), func(n *ir.Value) {
		index := m.nth(b, first, n)
		b.If(m.inside(b, index), nil, b.Break)
		m.copy(b, index, code)
		m.noteCopy(n, b.Block.Values...)
		for v := range b.Block.All() {
			if v.Op == ir.OpReturn {
				v.Op = ir.OpContinue
			}
		}
	})
	edit.Last(b).Flags = ir.NoUnroll
	b.Return()
}

// copy emits code for an index.
func (m *mapping) copy(b *ir.Builder, index [3]*ir.Value, code []*ir.Value) edit.Copier {
	c := make(edit.Copier, len(code))
	for _, v := range code {
		m.copyOne(b, c, index, v)
	}
	return c
}

// copyOne relies on folding, which has moved every OpIndex and OpExtent to the kernel's start.
func (m *mapping) copyOne(b *ir.Builder, c edit.Copier, index [3]*ir.Value, v *ir.Value) {
	switch v.Op {
	case ir.OpIndex:
		c[v] = b.Convert(ir.I64, index[v.Imm])
	case ir.OpExtent:
		c[v] = m.extent[v.Imm]
	default:
		c.Copy(b, v)
	}
}

// position rewrites the operations by which a group kernel asks where in the launch it is.
func (l *lowering) position(b *ir.Builder, v *ir.Value) *ir.Value {
	switch v.Op {
	case ir.OpGroups:
		return b.Convert(ir.U32, l.extent[v.Imm])
	case ir.OpGroup:
		return b.Add(b.Group(int(v.Imm)), l.base[v.Imm])
	}
	return v
}
