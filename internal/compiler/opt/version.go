package opt

import (
	"maps"
	"slices"

	"github.com/gokiln/kiln/internal/compiler/edit"
	"github.com/gokiln/kiln/ir"
)

const (
	maxVersionedKernel = 20000 // instructions
	maxVersionedAlways = 2000  // a larger kernel needs an access for every so many instructions:
	sparse             = 20
	fewChecks          = 50  // instructions for each check that a group kernel's guard removes
	smallKernel        = 400 // instructions: a copy of so few costs little
	maxVersionedLoop   = 2000
	guardSize          = 40 // a usual one
	maxVersions        = 2  // guarded loops inside each other
)

// VersionKernel gives the kernel a fast variant, and keeps it as it was for the launches or groups that fail the guard.
// Behind the guard, checks are gone, integers fit 32 bits, and buffers are aligned and apart. bounds.go has an example.
func (o *Optimizer) VersionKernel(k *ir.Kernel) {
	o.MarkKnown(k) // again, since unrolling has made more positions plain
	all := edit.Summarize(k.Body.Values...)
	if all.Size > maxVersionedKernel || all.Size > maxVersionedAlways && accesses(k)*sparse < all.Size {
		return
	}
	values, r := edit.Take(k.Body), newRanges(k)
	defer r.release()
	b := &ir.Builder{Kernel: k, Block: k.Body}
	for len(values) > 0 && (len(values[0].Args) == 0 && values[0].Op.Pure() || launchLoad(values[0])) {
		edit.Append(b, values[0])
		values = values[1:]
	}
	body := &ir.Block{Values: values}
	extents := declareSizes(b, body)
	uniform := map[*ir.Value]bool{}
	for _, v := range k.Body.Values {
		r.define(v)
		uniform[v] = !slices.Contains([]ir.Op{ir.OpIndex, ir.OpLocal, ir.OpLane, ir.OpSubgroup}, v.Op)
	}
	p := newProver(r, func(v *ir.Value) bool { return uniform[v] || v.Op == ir.OpConst || v.Op == ir.OpParam })
	p.extents, p.floats, p.strided = extents, indexFloats(body), o.SlowStrides
	for _, extent := range extents[:k.Rank] {
		p.accept(p.bound(extent).needs)
	}
	p.limitBuffers(body, k.Rank > 0 || all.Has(edit.Checks|edit.Loops))
	scope := p.open()
	p.walk(values, nil)
	p.close(scope)
	safe := p.safeAnywhere()
	var aligned map[*ir.Memory]int64
	if !o.AnyAlignment {
		aligned = p.alignBuffers(body, o.Aligned)
	}
	var unaliased []*ir.Memory
	if !o.MayOverlap && !o.Apart {
		unaliased = p.separateBuffers(body)
	}
	atomics := findChain(k, body)
	if atomics != nil && (!o.Fences || !o.Apart && (o.MayOverlap || len(atomics.written) > maxPairs || !p.separate(atomics.written, atomics.written))) {
		atomics = nil
	}
	speedUp := func() {
		o.apply(p, body)
		markAccesses(body, aligned, unaliased)
		hoistLoads(k, body, safe)
		if atomics != nil {
			atomics.relax(k, body)
		}
	}

	if p.accepted == (needSet{}) {
		speedUp()
		edit.Append(b, body.Values...)
		return
	}
	if k.Rank == 0 && len(aligned) == 0 && atomics == nil && !p.gainsMuch(body, all.Size) {
		edit.Append(b, body.Values...)
		return
	}
	if end := body.Terminator(); end.Op == ir.OpReturn {
		end.Op = ir.OpYield
	}
	fallback := &ir.Builder{Kernel: k, Block: &ir.Block{}}
	edit.Copier{}.Copy(fallback, values...)
	speedUp()
	cond := o.test(p)
	edit.Append(b, p.out.Values...)
	b.Emit(ir.Value{Op: ir.OpIf, Args: []*ir.Value{cond}, Blocks: []*ir.Block{body, fallback.Block}})
	b.Return()
	o.Fast = body
	o.addFallback(fallback.Block)
}

// gainsMuch reports whether a group kernel is worth a second copy. Each thread runs the guard, and
// the copy takes registers, which a few checks outside loops do not pay for. Loops without barriers
// get guards of their own.
func (p *prover) gainsMuch(body *ir.Block, size int) bool {
	var contents edit.Contents
	proved := 0
	for v := range body.All() {
		if p.proved[v] {
			proved++
		}
		if v.Op != ir.OpLoop || !contents.Of(v).Has(edit.Convergent) {
			continue
		}
		for inner := range v.Blocks[0].All() {
			if p.proved[inner] || edit.Accesses(inner) && !inner.Op.Atomic() && inner.Mem.Space == ir.Buffer {
				return true
			}
		}
	}
	return size < smallKernel || proved*fewChecks >= size
}

// accesses counts those of a kernel. A byte of a buffer counts several times, since the guard lets it join its neighbours.
func accesses(k *ir.Kernel) (n int) {
	for v := range k.Body.All() {
		switch {
		case !edit.Accesses(v):
		case v.Mem.Space == ir.Buffer && edit.Accessed(v).Size() == 1:
			n += 4
		default:
			n++
		}
	}
	return n
}

// test finishes a guard, and returns its condition. The guard's own arithmetic can be narrow too:
// where a proxy does not fit, the condition is false whatever the rest of it finds.
func (o *Optimizer) test(p *prover) *ir.Value {
	for _, s := range p.proxies {
		o.assumed[s.value] = p.of(s.value)
	}
	cond := p.condition()
	p.dropUnusedFloats()
	return cond
}

// declareSizes emits the extents, and the lengths of the buffers that body reaches, unless they are there already.
func declareSizes(b *ir.Builder, body *ir.Block) (extents [3]*ir.Value) {
	measured := map[*ir.Memory]bool{}
	for _, v := range b.Block.Values {
		if v.Op == ir.OpExtent {
			extents[v.Imm] = v
		}
		measured[v.Mem] = measured[v.Mem] || v.Op == ir.OpLen
	}
	for axis := range b.Kernel.Rank {
		if extents[axis] == nil {
			extents[axis] = b.Extent(axis)
		}
	}
	for v := range body.All() {
		if edit.Accesses(v) && v.Mem.Space == ir.Buffer && !measured[v.Mem] {
			b.Len(v.Mem)
			measured[v.Mem] = true
		}
	}
	return extents
}

// limitBuffers requires buffers to be so short that 32 bits of an index are enough.
// An index that has only 32 gains less, and only counts if every is set.
func (p *prover) limitBuffers(body *ir.Block, every bool) {
	for v := range body.All() {
		if !edit.Accesses(v) || v.Mem.Space != ir.Buffer || isConst(v.Args[0]) || v.Scale <= 0 {
			continue
		}
		length := p.length(v.Mem)
		if length == nil || !every && !is64(v.Args[0].Type) {
			continue
		}
		p.accept(p.bound(length).needs)
		if steps := (v.Mem.Stride + v.Scale - 1) / v.Scale; steps > 1 && is64(v.Args[0].Type) {
			p.accept(p.holds(p.op(ir.OpLt, length, p.i64(Small/steps))))
		}
	}
}

// apply makes a region what it can be behind the prover's guard.
func (o *Optimizer) apply(p *prover, block *ir.Block) {
	maps.Copy(o.fitting, p.fitting)
	for _, v := range p.inRange {
		o.inRange[v] = true
	}
	var drop func(block *ir.Block)
	drop = func(block *ir.Block) {
		block.Values = slices.DeleteFunc(block.Values, func(v *ir.Value) bool { return p.proved[v] })
		for _, v := range block.Values {
			for _, inner := range v.Blocks {
				drop(inner)
			}
		}
	}
	drop(block)
	p.clampFloatIndices(block)
}

func (o *Optimizer) addFallback(block *ir.Block) {
	o.Fallbacks[block] = true
	for v := range block.All() {
		switch v.Op {
		case ir.OpLoop:
			v.Flags |= ir.NoUnroll
		case ir.OpCheck:
			v.Flags |= ir.Cold
		}
	}
}

// inherit gives copies what is known of their originals.
func (o *Optimizer) inherit(c edit.Copier) {
	for original, copied := range c {
		if w := o.fitting[original]; w != wide {
			o.fitting[copied] = w
		}
		if values, ok := o.assumed[original]; ok {
			o.assumed[copied] = values
		}
	}
}
