package edit

import (
	"slices"

	"github.com/gokiln/kiln/ir"
)

// RemoveDead drops what has no bearing on the kernel's effects: instructions, results, carried
// values, and arrays that nothing reads. Loops stay, since one may never end.
//
// It starts from the effects and marks what they need, so it also drops cycles, such as a sum that
// a loop carries and only ever adds to.
func RemoveDead(k *ir.Kernel) {
	l := liveness{nodes: NewTable[liveNode](k), arrays: make(map[*ir.Memory]*liveArray, len(k.Arrays))}
	defer l.nodes.Release()
	arrays := make([]liveArray, len(k.Arrays))
	for i, m := range k.Arrays {
		l.arrays[m] = &arrays[i]
	}
	l.link(k.Body, nil, nil)
	l.markEffects(k.Body)
	l.sweep(k.Body, nil, nil)
	k.Arrays = slices.DeleteFunc(k.Arrays, func(m *ir.Memory) bool { return !l.arrays[m].live })
}

type liveness struct {
	nodes  Table[liveNode]
	arrays map[*ir.Memory]*liveArray
	work   []*ir.Value // live, and their operands not marked yet
}

type liveNode struct {
	live  bool
	index int32 // of a result or a carried value, among its owner's
	// For an instruction, link is the conditional or loop around it.
	link *ir.Value
	// The terminators that give values to one conditional or loop form a list, which starts at
	// its next. So do the stores to one array.
	next *ir.Value
}

// An array is live once something live reads it, and then so are its stores.
type liveArray struct {
	live   bool
	stores *ir.Value // the first
}

// link records how the instructions of a block, which belongs to owner and lies in loop, hang together.
func (l *liveness) link(block *ir.Block, owner, loop *ir.Value) {
	for i, carried := range block.Params {
		l.nodes.At(carried).index = int32(i)
	}
	for _, v := range block.Values {
		node := l.nodes.At(v)
		node.link = owner
		switch v.Op {
		case ir.OpYield:
			l.push(&l.nodes.At(owner).next, v)
		case ir.OpBreak, ir.OpContinue:
			l.push(&l.nodes.At(loop).next, v)
		case ir.OpStore:
			if array := l.array(v); array != nil {
				l.push(&array.stores, v)
			}
		}
		for i, result := range v.Results {
			l.nodes.At(result).index = int32(i)
		}
		for _, inner := range v.Blocks {
			l.link(inner, v, Innermost(v, loop))
		}
	}
}

func (l *liveness) push(list **ir.Value, v *ir.Value) {
	l.nodes.At(v).next = *list
	*list = v
}

// array returns nil unless v names one of the kernel's own arrays.
func (l *liveness) array(v *ir.Value) *liveArray {
	if v.Mem == nil || v.Mem.Space == ir.Buffer || v.Mem.Space == ir.Argument {
		return nil
	}
	return l.arrays[v.Mem]
}

func (l *liveness) markEffects(block *ir.Block) {
	for _, v := range block.Values {
		switch {
		case v.Op.Pure(), v.Op == ir.OpLoad, v.Op == ir.OpIf, v.Op == ir.OpYield:
		case v.Op == ir.OpStore && l.array(v) != nil:
		default:
			l.mark(v)
			l.drain()
		}
		for _, inner := range v.Blocks {
			l.markEffects(inner)
		}
	}
}

func (l *liveness) mark(v *ir.Value) {
	if node := l.nodes.At(v); !node.live {
		node.live = true
		l.work = append(l.work, v)
	}
}

func (l *liveness) drain() {
	for len(l.work) > 0 {
		v := l.work[len(l.work)-1]
		l.work = l.work[:len(l.work)-1]
		if v.Owner != nil {
			l.markSources(v)
		} else {
			l.markOperands(v)
		}
	}
}

// markSources marks what a result or a carried value may get its value from.
func (l *liveness) markSources(v *ir.Value) {
	index := l.nodes.At(v).index
	carried := v.Op == ir.OpCarried
	l.mark(v.Owner)
	if carried {
		l.mark(v.Owner.Args[index])
	}
	for end := l.nodes.At(v.Owner).next; end != nil; end = l.nodes.At(end).next {
		if carried == (end.Op == ir.OpContinue) {
			l.mark(end.Args[index])
		}
	}
}

func (l *liveness) markOperands(v *ir.Value) {
	if around := l.nodes.At(v).link; around != nil {
		l.mark(around)
	}
	// What a loop or a terminator passes on is live only if the value that receives it is.
	if v.Op != ir.OpLoop && !v.Op.Terminates() {
		for _, arg := range v.Args {
			l.mark(arg)
		}
	}
	if array := l.array(v); array != nil && !array.live {
		array.live = true
		for store := array.stores; store != nil; store = l.nodes.At(store).next {
			l.mark(store)
		}
	}
}

func (l *liveness) dead(v *ir.Value) bool { return !l.nodes.At(v).live && v.Op != ir.OpYield }

func (l *liveness) sweep(block *ir.Block, owner, loop *ir.Value) {
	block.Values = slices.DeleteFunc(block.Values, l.dead)
	for _, v := range block.Values {
		if receivers := Receivers(v, owner, loop); len(receivers) > 0 {
			kept := v.Args[:0]
			for i, to := range receivers {
				if !l.dead(to) {
					kept = append(kept, v.Args[i])
				}
			}
			v.Args = kept
		}
		for _, inner := range v.Blocks {
			l.sweep(inner, v, Innermost(v, loop))
		}
		if len(v.Results) > 0 {
			v.Results = slices.DeleteFunc(v.Results, l.dead)
		}
	}
	block.Params = slices.DeleteFunc(block.Params, l.dead)
}
