package adjoint

import (
	"slices"

	"github.com/gokiln/kiln/internal/compiler/edit"
	"github.com/gokiln/kiln/ir"
)

// prune keeps only what the shadows of buffers depend on. Unlike the optimiser, it knows that all loops end,
// and that nobody looks at the other buffers afterwards.
func (w *writer) prune() {
	p := pruner{live: map[*ir.Value]bool{}, around: map[*ir.Value]*ir.Value{}, stores: map[*ir.Memory][]*ir.Value{}, used: map[*ir.Value]bool{}}
	p.link(w.Kernel.Body, nil)
	for v := range w.Kernel.Body.All() {
		if v.Op == ir.OpCheck || v.Op == ir.OpBarrier || v.Op.Writes() && v.Mem.Space == ir.Buffer && w.sums[v.Mem] {
			p.mark(v)
		}
	}
	p.spread()
	for _, v := range w.atomics {
		if p.used[v] {
			w.refuse(v, "the gradient depends on the result of %v, which depends on timing; store that in a launch of its own", v.Op)
		}
	}
	w.live = p.live
	p.sweep(w.Kernel.Body)
	w.dropUnused()
}

type pruner struct {
	live, used map[*ir.Value]bool
	around     map[*ir.Value]*ir.Value
	stores     map[*ir.Memory][]*ir.Value // until something reads the memory
	work       []*ir.Value
}

func (p *pruner) link(block *ir.Block, owner *ir.Value) {
	for _, v := range block.Values {
		p.around[v] = owner
		if v.Op.Writes() {
			p.stores[v.Mem] = append(p.stores[v.Mem], v)
		}
		for _, inner := range v.Blocks {
			p.link(inner, v)
		}
	}
}

func (p *pruner) mark(values ...*ir.Value) {
	for _, v := range values {
		if v != nil && !p.live[v] {
			p.live[v], p.work = true, append(p.work, v)
		}
	}
}

func (p *pruner) spread() {
	for len(p.work) > 0 {
		v := p.work[len(p.work)-1]
		p.work = p.work[:len(p.work)-1]
		p.mark(p.around[v])
		p.mark(v.Args...)
		for _, arg := range v.Args {
			p.used[arg] = true
		}
		switch v.Op {
		case ir.OpLoop:
			p.mark(edit.Exits(v.Blocks[0], ir.OpBreak)...)
		case ir.OpLoad, ir.OpAtomicSwap:
			p.mark(p.stores[v.Mem]...)
			delete(p.stores, v.Mem)
		}
	}
}

func (p *pruner) sweep(block *ir.Block) {
	block.Values = slices.DeleteFunc(block.Values, func(v *ir.Value) bool { return !p.live[v] && !v.Op.Terminates() })
	for _, v := range block.Values {
		for _, inner := range v.Blocks {
			p.sweep(inner)
		}
	}
}

// dropUnused removes memories and parameters that are left with no use, and notes which buffers are written.
func (w *writer) dropUnused() {
	k := w.Kernel
	accessed, written := map[*ir.Memory]bool{}, map[*ir.Memory]bool{}
	for v := range k.Body.All() {
		accessed[v.Mem], written[v.Mem] = true, written[v.Mem] || v.Op.Writes()
	}
	k.Arrays = slices.DeleteFunc(k.Arrays, func(m *ir.Memory) bool { return !accessed[m] })
	params, args := k.Params, w.args
	k.Params, w.args = nil, nil
	for i, p := range params {
		if p.Mem == nil && !w.live[p.Value] || p.Mem != nil && !accessed[p.Mem] {
			continue
		}
		if p.Mem != nil && p.Mem.Space == ir.Buffer {
			p.Mem.ReadOnly = !written[p.Mem]
		}
		if args[i].Kind == Kept && written[p.Mem] {
			args[i].Kind = Copied
		}
		k.Params, w.args = append(k.Params, p), append(w.args, args[i])
	}
}

// findings are what a first draft shows.
type findings struct {
	reloads      map[*region][]*ir.Value // the source's loads that rounds repeat
	carriedBytes map[*loop]int64         // that a checkpoint must have
}

func (w *writer) findings() *findings {
	f := &findings{map[*region][]*ir.Value{}, map[*loop]int64{}}
	for copied, load := range w.reloads {
		if r := w.tree.regions[load.Mem]; w.live[copied] {
			f.reloads[r] = append(f.reloads[r], load)
		}
	}
	for _, m := range w.Kernel.Arrays {
		if kept, ok := w.kept[m]; ok {
			f.carriedBytes[kept.loop] += kept.size
		}
	}
	return f
}

func (f *findings) isUndone(t *tree, store *ir.Value) bool {
	return slices.ContainsFunc(f.reloads[t.regions[store.Mem]], func(load *ir.Value) bool { return t.mayFollow(store, load) })
}

// changes reports whether a region may change between the first run of a round that reads it and the next.
func (f *findings) changes(t *tree, r *region) bool {
	return slices.ContainsFunc(r.stores, func(store *ir.Value) bool { return f.isUndone(t, store) })
}
