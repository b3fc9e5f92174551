package opt

import (
	"slices"

	"github.com/gokiln/kiln/internal/compiler/edit"
	"github.com/gokiln/kiln/internal/compiler/linear"
	"github.com/gokiln/kiln/ir"
)

// NarrowArrays keeps in 32 bits the elements of each private array of 64-bit integers whose values fit.
// Such an array lives in slow memory unless it became registers, and Go's plain int would double the traffic.
//
// An interval that holds from one store to the next is seldom enough, since elements tend to be counts.
// So this bounds how far they can grow. In
//
//	var counts [16]int
//	for j := range 256 { counts[data[j]&15]++ }
//
// each store writes a constant, or an element plus 1. That store runs 256 times at most, so no element
// ever passes 0 + 256*1.
func (o *Optimizer) NarrowArrays(k *ir.Kernel) {
	// The fast variant may have limits that the fallback lacks. A thread runs only one of them.
	for _, region := range []*ir.Block{k.Body, o.Fast} {
		if region == nil {
			continue
		}
		arrays := wideArrays(k, region)
		if len(arrays) == 0 {
			return
		}
		g := o.surveyGrowth(k, region)
		narrowed := map[*ir.Memory]interval{}
		for _, m := range arrays {
			if values, ok := g.elements(m); ok {
				narrowed[m] = values
			}
		}
		o.halveAccesses(k, region, narrowed)
		for m := range narrowed {
			if region == k.Body {
				m.Elem, m.Stride, m.Count = ir.I32, 4, m.Size()/8
			}
		}
	}
}

// wideArrays returns the private arrays that a region reaches only as whole 64-bit integers.
func wideArrays(k *ir.Kernel, region *ir.Block) (arrays []*ir.Memory) {
	if !hasVariables(k) {
		return nil
	}
	mixed := map[*ir.Memory]bool{}
	for v := range region.All() {
		if v.Mem == nil || v.Mem.Space != ir.Private {
			continue
		}
		if _, seen := mixed[v.Mem]; !seen {
			arrays = append(arrays, v.Mem)
		}
		whole := edit.Accesses(v) && is64(edit.Accessed(v)) && (v.Scale|v.Offset|v.Mem.Size())%8 == 0
		mixed[v.Mem] = mixed[v.Mem] || !whole
	}
	return slices.DeleteFunc(arrays, func(m *ir.Memory) bool { return mixed[m] })
}

func (o *Optimizer) halveAccesses(k *ir.Kernel, region *ir.Block, narrowed map[*ir.Memory]interval) {
	if len(narrowed) == 0 {
		return
	}
	edit.Rewrite(k, region, func(b *ir.Builder, v *ir.Value) *ir.Value {
		values, ok := narrowed[v.Mem]
		if !ok {
			return v
		}
		v.Scale, v.Offset, v.Imm = v.Scale/2, v.Offset/2, 0
		if v.Op == ir.OpStore {
			v.Args[1] = b.Convert(ir.I32, v.Args[1])
			return v
		}
		load := *v
		load.Type = ir.I32
		element := b.Convert(v.Type, b.Emit(load))
		o.assumed[element] = values
		return element
	})
}

// A growth has what a scan found of the 64-bit values that can be copied from an array's element and back.
type growth struct {
	*ranges
	stores   map[*ir.Memory][]transfer
	arrivals map[*ir.Value][]transfer // for each result and carried value
	defined  map[*ir.Value]interval   // each value's interval where it is computed
}

// A transfer is a store, or the passing of a value to a result or a carried value.
type transfer struct {
	value *ir.Value
	known interval // of the value, there
	times int64    // the most that a thread makes it; often if that is not known
}

// often is a count that is too high for any growth to fit.
const often = 1 << 32

func (o *Optimizer) surveyGrowth(k *ir.Kernel, region *ir.Block) *growth {
	g := &growth{
		ranges:   newRanges(k),
		stores:   map[*ir.Memory][]transfer{},
		arrivals: map[*ir.Value][]transfer{},
		defined:  map[*ir.Value]interval{},
	}
	defer g.release()
	g.assumed = o.assumed
	places := map[*ir.Value]nesting{}
	findNesting(region, nesting{}, places)
	loops := map[*ir.Value][]counter{}
	g.scan(k.Body, nil, nil, func(v *ir.Value) []*ir.Value {
		at, inRegion := places[v]
		if !inRegion {
			return nil
		}
		if is64(v.Type) && v.Op.Pure() {
			g.defined[v] = g.compute(v)
		}
		receivers := edit.Receivers(v, at.owner, at.loop)
		if len(receivers) > 0 || v.Op == ir.OpStore {
			times := int64(1)
			for loop := at.loop; loop != nil; loop = places[loop].loop {
				times = min(times*g.iterations(loops[loop]), often)
			}
			for i, to := range receivers {
				g.arrivals[to] = append(g.arrivals[to], transfer{v.Args[i], g.of(v.Args[i]), times})
			}
			if v.Op == ir.OpStore {
				g.stores[v.Mem] = append(g.stores[v.Mem], transfer{v.Args[1], g.of(v.Args[1]), times})
			}
		}
		if v.Op == ir.OpLoop {
			loops[v] = counters(v, g.seen)
		}
		return nil
	})
	return g
}

// A nesting says where an instruction is: its block belongs to owner, and loop is the innermost around it.
type nesting struct{ owner, loop *ir.Value }

func findNesting(block *ir.Block, at nesting, places map[*ir.Value]nesting) {
	for _, v := range block.Values {
		if v.Op != ir.OpYield || at.owner != nil { // the region's own passes nothing on
			places[v] = at
		}
		for _, inner := range v.Blocks {
			findNesting(inner, nesting{v, edit.Innermost(v, at.loop)}, places)
		}
	}
}

// iterations returns in how many iterations of a loop the scan's place can be reached: a counter has
// another value in each, and all lie in the interval that it has there.
func (g *growth) iterations(found []counter) int64 {
	least := int64(often/2 - 1) // which leaves a product room
	for _, c := range found {
		_, step := linear.Split(c.next)
		step = max(step, -step)
		// A counter of 64 bits would take years to wrap around and repeat a value. A narrower one must be known not to.
		_, neverWraps := g.counterInterval(c)
		values := g.of(c.carried)
		if step > 0 && values.within(int32Interval) && (neverWraps || is64(c.carried.Type) && step <= maxSlowStep) {
			least = min(least, (values.hi-values.lo)/step+1)
		}
	}
	return least
}

// A web is the values that may pass from an array's elements back to them. Each is a seed, or another
// plus a step. So all lie within the seeds' interval, widened by every step as often as it is taken.
type web struct {
	*growth
	array *ir.Memory
	seeds interval
	work  []transfer
	seen  map[*ir.Value]bool
	steps int
}

// maxWebSteps bounds the instructions that are followed for one array.
const maxWebSteps = 4000

// elements returns an interval of 32 bits that holds every element of an array, if there is one.
func (g *growth) elements(m *ir.Memory) (interval, bool) {
	w := &web{growth: g, array: m, work: slices.Clone(g.stores[m]), seen: map[*ir.Value]bool{}}
	var drift interval
	for len(w.work) > 0 {
		t := w.work[len(w.work)-1]
		w.work = w.work[:len(w.work)-1]
		step, ok := w.step(t.value, t.known)
		if !ok {
			return interval{}, false
		}
		total, fits := step.mul(exactly(t.times))
		if step != (interval{}) && t.times >= often/2-1 || !fits || !total.within(int32Interval) {
			return interval{}, false
		}
		drift, _ = drift.add(total)
	}
	values, _ := w.seeds.add(drift)
	return values, values.within(int32Interval)
}

// step returns how far below and above the rest of the web a value can be, which lies in known.
func (w *web) step(v *ir.Value, known interval) (interval, bool) {
	w.steps++
	switch {
	case w.steps > maxWebSteps:
		return interval{}, false
	case known.within(int32Interval):
		w.seeds = w.seeds.union(known)
		return interval{}, true
	case v.Op == ir.OpLoad:
		return interval{}, v.Mem == w.array
	case v.Owner != nil:
		if !w.seen[v] {
			w.seen[v] = true
			w.work = append(w.work, w.arrivals[v]...)
		}
		return interval{}, len(w.arrivals[v]) > 0
	}
	switch v.Op {
	case ir.OpConvert:
		if is64(v.Args[0].Type) {
			return w.step(v.Args[0], w.known(v.Args[0]))
		}
	case ir.OpMin, ir.OpMax, ir.OpSelect:
		x, y := v.Args[len(v.Args)-2], v.Args[len(v.Args)-1]
		first, firstOK := w.step(x, w.known(x))
		second, secondOK := w.step(y, w.known(y))
		return first.union(second), firstOK && secondOK
	case ir.OpAdd, ir.OpSub:
		return w.sum(v)
	}
	return interval{}, false
}

// sum is step for a value of the web plus or minus something small.
func (w *web) sum(v *ir.Value) (interval, bool) {
	x, y := v.Args[0], v.Args[1]
	if v.Op == ir.OpAdd && w.known(x).within(int32Interval) {
		x, y = y, x
	}
	added := w.known(y)
	if !added.within(int32Interval) {
		return interval{}, false
	}
	if v.Op == ir.OpSub {
		added = interval{-added.hi, -added.lo}
	}
	step, ok := w.step(x, w.known(x))
	step, _ = step.add(added.union(interval{}))
	return step, ok
}

// known returns what holds of a value wherever it is used.
func (w *web) known(v *ir.Value) interval {
	if n, ok := v.Int(); ok {
		return exactly(n)
	}
	if values, ok := w.defined[v]; ok {
		return values
	}
	return anything
}
