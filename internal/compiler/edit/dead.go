package edit

import (
	"slices"

	"github.com/gokiln/kiln/ir"
)

// RemoveDead drops what has no bearing on the kernel's effects: instructions, results, carried
// values, and arrays that nothing reads. Loops stay, since one may never end.
func RemoveDead(k *ir.Kernel) {
	live := NewSpread(k)
	Flows(k, func(from, to *ir.Value) { live.Edge(to, from) })
	// An array has a stand-in, which its loads keep alive and which keeps its stores alive.
	arrays := map[*ir.Memory]*ir.Value{}
	for _, m := range k.Arrays {
		arrays[m] = k.New(ir.Value{})
	}
	var link func(block *ir.Block, owner *ir.Value)
	link = func(block *ir.Block, owner *ir.Value) {
		for _, v := range block.Values {
			if owner != nil {
				live.Edge(v, owner)
			}
			if v.Op != ir.OpLoop && !v.Op.Terminates() {
				for _, arg := range v.Args {
					live.Edge(v, arg)
				}
			}
			for _, result := range v.Results {
				live.Edge(result, v)
			}
			var array *ir.Value
			if v.Mem != nil {
				array = arrays[v.Mem]
			}
			if array != nil && v.Op != ir.OpStore {
				live.Edge(v, array)
			}
			switch {
			case array != nil && v.Op == ir.OpStore:
				live.Edge(array, v)
			case !v.Op.Pure() && v.Op != ir.OpLoad && v.Op != ir.OpIf && v.Op != ir.OpYield:
				live.Mark(v)
			}
			for _, inner := range v.Blocks {
				link(inner, v)
			}
		}
	}
	link(k.Body, nil)
	sweep(k.Body, nil, nil, live)
	k.Arrays = slices.DeleteFunc(k.Arrays, func(m *ir.Memory) bool { return !live.Marked(arrays[m]) })
}

func sweep(block *ir.Block, owner, loop *ir.Value, live *Spread) {
	dead := func(v *ir.Value) bool { return !live.Marked(v) && v.Op != ir.OpYield }
	block.Values = slices.DeleteFunc(block.Values, dead)
	for _, v := range block.Values {
		if receivers := Receivers(v, owner, loop); len(receivers) > 0 {
			kept := v.Args[:0]
			for i, to := range receivers {
				if !dead(to) {
					kept = append(kept, v.Args[i])
				}
			}
			v.Args = kept
		}
		for _, inner := range v.Blocks {
			if v.Op == ir.OpLoop {
				sweep(inner, v, v, live)
			} else {
				sweep(inner, v, loop, live)
			}
		}
		v.Results = slices.DeleteFunc(v.Results, dead)
	}
	block.Params = slices.DeleteFunc(block.Params, dead)
}
