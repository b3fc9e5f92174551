package opt

import (
	"slices"

	"github.com/gokiln/kiln/internal/compiler/edit"
	"github.com/gokiln/kiln/ir"
)

// prefetchDistance is how many loads a thread may have in flight early. Each holds registers meanwhile.
const prefetchDistance = 8

// Prefetch moves loads from buffers that nothing writes ahead of barriers. Otherwise the whole
// group waits for memory once after each barrier. Those loads pass atomic operations too. A load in a conditional gets one of its own.
func Prefetch(k *ir.Kernel) {
	var contents edit.Contents
	var walk func(block *ir.Block)
	walk = func(block *ir.Block) {
		if !contents.Of(block.Values...).Has(edit.GroupOps) {
			return
		}
		b := &ir.Builder{Kernel: k, Block: block}
		var run []*ir.Value
		for _, v := range edit.Take(block) {
			// A load may rest on a check, or on the test that leaves its block. Nor should it hold registers through a loop.
			if !contents.Of(v).Has(edit.Checks | edit.Escapes | edit.Loops) {
				run = append(run, v)
				continue
			}
			prefetchIn(b, run)
			run = nil
			for _, inner := range v.Blocks {
				walk(inner)
			}
			edit.Append(b, v)
		}
		prefetchIn(b, run)
	}
	walk(k.Body)
}

// An earlyLoad is one that can be made anywhere in its run.
type earlyLoad struct {
	load *ir.Value
	at   int       // in the run: itself, or its conditional
	arm  *ir.Block // nil if it has none
}

// A prefetcher reorders a run of instructions that control goes straight through.
type prefetcher struct {
	b     *ir.Builder
	run   []*ir.Value
	free  map[*ir.Value]bool // for each value that the run defines, whether it is arithmetic on what was known before
	moved map[*ir.Value]bool // it has been emitted
}

// prefetchIn emits a run. Each load goes to where the one was that came prefetchDistance before it.
func prefetchIn(b *ir.Builder, run []*ir.Value) {
	if !slices.ContainsFunc(run, isBarrier) {
		edit.Append(b, run...)
		return
	}
	p := &prefetcher{b, run, map[*ir.Value]bool{}, map[*ir.Value]bool{}}
	loads := p.find()
	var replaced edit.Replacements
	defer replaced.Release()
	next := 0
	for at, v := range run {
		for ; next < len(loads) && (next < prefetchDistance || loads[next-prefetchDistance].at < at); next++ {
			// One that would pass nothing gains nothing.
			if l := loads[next]; l.at > at && slices.ContainsFunc(run[at:l.at], holdsLoadsBack) {
				replaced.Set(l.load, p.emit(l))
			}
		}
		if !p.moved[v] {
			for _, arm := range v.Blocks {
				arm.Values = slices.DeleteFunc(arm.Values, func(v *ir.Value) bool { return p.moved[v] })
				replaced.Block(arm)
			}
			p.place(v)
		}
	}
}

func (p *prefetcher) place(v *ir.Value) {
	p.moved[v] = true
	edit.Append(p.b, v)
}

func isBarrier(v *ir.Value) bool { return v.Op == ir.OpBarrier }

// holdsLoadsBack reports whether a driver keeps the loads that follow v behind it.
func holdsLoadsBack(v *ir.Value) bool { return isBarrier(v) || v.Op.Atomic() }

// find returns the loads after the run's first barrier whose places and conditions need only arithmetic.
func (p *prefetcher) find() (loads []earlyLoad) {
	isFree := func(v *ir.Value) bool {
		free, inside := p.free[v]
		return free || !inside
	}
	pastBarrier := false
	note := func(v *ir.Value, at int, arm *ir.Block) {
		p.free[v] = v.Op.Pure() && every(v.Args, isFree)
		for _, result := range v.Results {
			p.free[result] = false
		}
		if pastBarrier && v.Op == ir.OpLoad && v.Flags.Has(ir.Unaliased) && isFree(v.Args[0]) {
			loads = append(loads, earlyLoad{v, at, arm})
		}
	}
	for at, v := range p.run {
		pastBarrier = pastBarrier || isBarrier(v)
		note(v, at, nil)
		for _, arm := range v.Blocks {
			if isFree(v.Args[0]) {
				for _, inner := range arm.Values {
					note(inner, at, arm)
				}
			}
		}
	}
	return loads
}

// emit emits a load early, and returns its value.
func (p *prefetcher) emit(l earlyLoad) *ir.Value {
	b := p.b
	p.bring(l.load.Args[0])
	if l.arm == nil {
		p.place(l.load)
		return l.load
	}
	choice := p.run[l.at]
	p.bring(choice.Args[0])
	taken := func() {
		p.place(l.load)
		edit.End(b, ir.OpYield, l.load)
	}
	skipped := func() { edit.End(b, ir.OpYield, b.Kernel.Const(l.load.Type, 0)) }
	if l.arm == choice.Blocks[1] {
		taken, skipped = skipped, taken
	}
	b.If(choice.Args[0], taken, skipped)
	return edit.AddResult(b.Kernel, edit.Last(b), l.load.Type)
}

// bring emits the arithmetic for v that is still to come.
func (p *prefetcher) bring(v *ir.Value) {
	if !p.free[v] || p.moved[v] {
		return
	}
	for _, arg := range v.Args {
		p.bring(arg)
	}
	p.place(v)
}
