package opt

import (
	"github.com/gokiln/kiln/internal/compiler/edit"
	"github.com/gokiln/kiln/ir"
)

// removeCopies replaces each result and carried value that only ever holds one other value.
// It starts from the hope that all do, so it sees through cycles, which folding cannot.
func removeCopies(k *ir.Kernel) {
	many := &ir.Value{}
	var sources edit.Table[*ir.Value]
	defer sources.Release()
	onward := map[*ir.Value][]*ir.Value{}
	var work []*ir.Value
	give := func(to, source *ir.Value) {
		if old := sources.Get(to); old != source && old != many {
			if old != nil {
				source = many
			}
			sources.Set(to, source)
			work = append(work, to)
		}
	}
	var flow func(from, to *ir.Value)
	flow = func(from, to *ir.Value) {
		if from.Op != ir.OpResult && from.Op != ir.OpCarried && from.Op != ir.OpSelect {
			give(to, from)
			return
		}
		first := onward[from] == nil
		onward[from] = append(onward[from], to)
		if first && from.Op == ir.OpSelect {
			flow(from.Args[1], from)
			flow(from.Args[2], from)
		}
	}
	edit.Flows(k, flow)
	for len(work) > 0 {
		v := work[len(work)-1]
		work = work[:len(work)-1]
		for _, to := range onward[v] {
			give(to, sources.Get(v))
		}
	}

	var replaced edit.Replacements
	defer replaced.Release()
	visible := edit.NewTable[bool](k)
	defer visible.Release()
	arrive := func(v, source *ir.Value) {
		visible.Set(v, true)
		if source != nil && source != many && (source.Op == ir.OpConst || source.Op == ir.OpParam || visible.Get(source)) {
			replaced.Set(v, source)
		}
	}
	var walk func(block *ir.Block)
	walk = func(block *ir.Block) {
		for _, v := range block.Values {
			replaced.Args(v)
			if v.Op == ir.OpLoop {
				continues := edit.Exits(v.Blocks[0], ir.OpContinue)
				for i, p := range v.Blocks[0].Params {
					if unchanged(p, i, continues) {
						replaced.Set(p, v.Args[i])
					} else {
						arrive(p, sources.Get(p))
					}
				}
			}
			for _, inner := range v.Blocks {
				walk(inner)
			}
			for _, result := range v.Results {
				arrive(result, sources.Get(result))
			}
			visible.Set(v, true)
		}
		for _, v := range block.Values {
			visible.Set(v, false)
		}
	}
	walk(k.Body)
}

func unchanged(carried *ir.Value, i int, continues []*ir.Value) bool {
	for _, c := range continues {
		if c.Args[i] != carried {
			return false
		}
	}
	return true
}
