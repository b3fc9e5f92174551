package spmd

import (
	"slices"
	"sort"

	"github.com/gokiln/kiln/internal/compiler/edit"
	"github.com/gokiln/kiln/ir"
)

// A bundle is a float for each field of a struct, where all fields are treated alike:
//
//	sum.R += w * p[i].R
//	sum.G += w * p[i].G
//	sum.B += w * p[i].B
//
// Such arithmetic does not care which lane holds what. So a bundle stays interleaved, as it is in
// memory, and its loads and stores need no shuffles. One that a loop carries is sorted into lanes
// once, after the loop.
type bundle []*ir.Value

// bundles are those of one copy of a kernel's code.
type bundles struct {
	accesses map[*ir.Value]bool // the loads and stores that move a bundle as it is
	// These are interleaved before a loop and sorted after it.
	carried, results map[*ir.Value][]bundle
}

// A bundler finds bundles, by walking back from stores and from what loops carry.
type bundler struct {
	*gang
	found  bundles
	taken  map[*ir.Value]bool
	uses   map[*ir.Value]int         // in the code that this copy has
	inputs map[*ir.Value][]*ir.Value // of a carried value or a result, where no mask chooses among them
	loads  map[*ir.Value]bundle      // the whole struct that each is a field of
	seeds  []*ir.Value

	// The attempt in progress.
	loop    *ir.Value
	members map[*ir.Value]bundle
	reached map[*ir.Value]int
}

func (g *gang) findBundles() bundles {
	b := &bundler{gang: g, taken: map[*ir.Value]bool{}, uses: map[*ir.Value]int{}, inputs: map[*ir.Value][]*ir.Value{}, loads: map[*ir.Value]bundle{},
		found: bundles{map[*ir.Value]bool{}, map[*ir.Value][]bundle{}, map[*ir.Value][]bundle{}}}
	for _, group := range g.groups {
		if fields := b.whole(group); fields != nil && group[0].Op == ir.OpLoad {
			for _, v := range fields {
				b.loads[v] = fields
			}
		}
	}
	if len(b.loads) == 0 {
		return b.found
	}
	b.survey(g.kernel.Body)
	for _, v := range b.seeds {
		if v.Op == ir.OpLoop {
			b.fromLoop(v)
		} else {
			b.fromStores(b.whole(g.groups[v]))
		}
	}
	return b.found
}

// whole returns a group's accesses in order, if they move all of a struct of floats whose lanes are neighbours.
func (b *bundler) whole(group []*ir.Value) bundle {
	if len(group) < 2 || len(group) > maxPermuted {
		return nil
	}
	first := group[0]
	t, index := edit.Accessed(first), b.shape(first.Args[0])
	size := int64(t.Size())
	if !t.IsFloat() || first.Mem.Space == ir.Private || !index.maybeLinear() || index.stride*first.Scale != size*int64(len(group)) {
		return nil
	}
	fields := byOffset(group)
	for i, v := range fields {
		if edit.Accessed(v) != t || v.Offset != fields[0].Offset+int64(i)*size {
			return nil
		}
	}
	return fields
}

func byOffset(accesses []*ir.Value) []*ir.Value {
	sorted := slices.Clone(accesses)
	sort.Slice(sorted, func(i, j int) bool { return sorted[i].Offset < sorted[j].Offset })
	return sorted
}

func (b *bundler) survey(block *ir.Block) {
	receive := func(values, ends []*ir.Value) {
		for i, v := range values {
			for _, end := range ends {
				b.inputs[v] = append(b.inputs[v], end.Args[i])
			}
		}
	}
	for _, v := range block.Values {
		for _, arg := range v.Args {
			b.uses[arg]++
		}
		together := b.diverges[v.ID] == 0
		switch {
		case v.Op == ir.OpStore && b.whole(b.groups[v]) != nil:
			b.seeds = append(b.seeds, v)
		case v.Op == ir.OpLoop && together:
			body := v.Blocks[0]
			receive(body.Params, append([]*ir.Value{v}, edit.Exits(body, ir.OpContinue)...))
			receive(v.Results, edit.Exits(body, ir.OpBreak))
			if !b.contents.Of(v).Has(edit.GroupOps | edit.Returns) { // or a team might emit it
				b.seeds = append(b.seeds, v)
			}
		}
		for _, inner := range v.Blocks {
			if v.Op == ir.OpIf && b.bails(v, inner) {
				continue
			}
			if v.Op == ir.OpIf && b.branches[v.ID] && together && edit.Yields(inner) {
				receive(v.Results, []*ir.Value{inner.Terminator()})
			}
			b.survey(inner)
		}
	}
}

// sources returns what a float is made of. The loop that an attempt starts from may start with anything.
func (b *bundler) sources(v *ir.Value) []*ir.Value {
	switch {
	case v.Op == ir.OpCarried && b.loop != nil && slices.Contains(b.loop.Blocks[0].Params, v):
		return b.inputs[v][1:]
	case v.Op == ir.OpCarried, v.Op == ir.OpResult:
		return b.inputs[v]
	case v.Op.Pure():
		return v.Args
	}
	return nil
}

func (b *bundler) begin(loop *ir.Value) {
	b.loop, b.members, b.reached = loop, map[*ir.Value]bundle{}, map[*ir.Value]int{}
}

// use notes one use of each value, and reports whether they make a bundle or are one uniform value.
func (b *bundler) use(values bundle) bool {
	if first := values[0]; b.shape(first).uniform() {
		return !slices.ContainsFunc(values, func(v *ir.Value) bool { return v != first })
	}
	for _, v := range values {
		b.reached[v]++
	}
	return b.match(values)
}

func (b *bundler) match(values bundle) bool {
	first := values[0]
	if known := b.members[first]; known != nil {
		return slices.Equal(known, values)
	}
	for _, v := range values {
		if b.taken[v] || b.members[v] != nil || v.Op != first.Op || v.Type != first.Type || !v.Type.IsFloat() ||
			b.shape(v).kind != varying || len(b.sources(v)) != len(b.sources(first)) {
			return false
		}
		b.members[v] = values
	}
	if first.Op == ir.OpLoad {
		return slices.Equal(b.loads[first], values)
	}
	for i := range b.sources(first) {
		var operands bundle
		for _, v := range values {
			operands = append(operands, b.sources(v)[i])
		}
		if !b.use(operands) {
			return false
		}
	}
	return len(b.sources(first)) > 0
}

// commit keeps the attempt's bundles, if nothing else uses them but for those that will be sorted.
func (b *bundler) commit(sorted []bundle) bool {
	for v := range b.members {
		if b.reached[v] != b.uses[v] && !slices.ContainsFunc(sorted, func(values bundle) bool { return slices.Contains(values, v) }) {
			return false
		}
	}
	for v := range b.members {
		b.taken[v], b.found.accesses[v] = true, v.Op == ir.OpLoad
	}
	return true
}

func (b *bundler) fromStores(stores bundle) {
	var values bundle
	for _, v := range stores {
		values = append(values, v.Args[1])
	}
	if b.begin(nil); b.use(values) && b.commit(nil) {
		for _, v := range stores {
			b.found.accesses[v] = true
		}
	}
}

// fromLoop tries the values that a loop carries, and that come from the fields of one struct.
func (b *bundler) fromLoop(loop *ir.Value) {
	b.begin(loop)
	var candidates []bundle
	byStruct := map[*ir.Value]bundle{}
	for _, v := range loop.Blocks[0].Params {
		load := b.someLoad(v, map[*ir.Value]bool{})
		if fields := b.loads[load]; fields != nil {
			if byStruct[fields[0]] == nil {
				byStruct[fields[0]] = make(bundle, len(fields))
				candidates = append(candidates, byStruct[fields[0]])
			}
			byStruct[fields[0]][slices.Index(fields, load)] = v
		}
	}
	for _, values := range candidates {
		if b.begin(loop); slices.Contains(values, nil) || !b.match(values) {
			continue
		}
		var carried []bundle
		for _, v := range loop.Blocks[0].Params {
			if values := b.members[v]; values != nil && values[0] == v {
				carried = append(carried, values)
			}
		}
		if results, ok := b.resultsOf(loop); ok && b.allCarriedBy(loop, carried) && b.commit(results) {
			b.found.carried[loop] = append(b.found.carried[loop], carried...)
			b.found.results[loop] = append(b.found.results[loop], results...)
		}
	}
}

// allCarriedBy reports whether the bundles hold all that the attempt has of a loop's values, and no others.
func (b *bundler) allCarriedBy(loop *ir.Value, carried []bundle) bool {
	own := slices.DeleteFunc(slices.Clone(loop.Blocks[0].Params), func(v *ir.Value) bool { return b.members[v] == nil })
	all := slices.Concat(carried...)
	return len(all) == len(own) && !slices.ContainsFunc(all, func(v *ir.Value) bool { return !slices.Contains(own, v) })
}

// someLoad returns the first field that a float depends on, or nil.
func (b *bundler) someLoad(v *ir.Value, seen map[*ir.Value]bool) *ir.Value {
	if b.loads[v] != nil {
		return v
	}
	if seen[v] || !v.Type.IsFloat() {
		return nil
	}
	seen[v] = true
	for _, source := range b.sources(v) {
		if load := b.someLoad(source, seen); load != nil {
			return load
		}
	}
	return nil
}

// resultsOf adds the results by which bundles leave a loop to the attempt.
func (b *bundler) resultsOf(loop *ir.Value) (all []bundle, ok bool) {
	for _, result := range loop.Results {
		if len(b.inputs[result]) == 0 || b.members[result] != nil {
			continue
		}
		var values bundle
		for _, leaving := range b.members[b.inputs[result][0]] {
			at := slices.IndexFunc(loop.Results, func(r *ir.Value) bool { return b.inputs[r][0] == leaving })
			if at < 0 {
				return nil, false
			}
			values = append(values, loop.Results[at])
		}
		if values == nil {
			continue
		}
		if !slices.Contains(values, result) || !b.match(values) {
			return nil, false
		}
		all = append(all, values)
	}
	return all, true
}
