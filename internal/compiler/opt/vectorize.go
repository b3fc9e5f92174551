package opt

import (
	"math/bits"
	"slices"
	"sort"

	"github.com/gokiln/kiln/internal/compiler/edit"
	"github.com/gokiln/kiln/ir"
)

// maxWindow is how many accesses are searched for neighbours.
const maxWindow = 64

// Vectorize joins loads, and stores, of neighbouring places where the first is aligned for all.
// Loads move up to the first of them and stores down to the last, past nothing that bears on them.
func Vectorize(k *ir.Kernel) {
	var contents edit.Contents
	joined := map[*ir.Value][]*ir.Value{} // for each access, those that it joins, by their offsets
	leads := map[*ir.Value]bool{}         // the accesses where the joined ones go
	var search func(block *ir.Block)
	search = func(block *ir.Block) {
		var windows [ir.Private + 1][]*ir.Value
		flush := func(space ir.Space) {
			window := windows[space]
			for _, run := range neighbours(window) {
				byPlace := func(a, b *ir.Value) int { return slices.Index(window, a) - slices.Index(window, b) }
				if run[0].Op == ir.OpLoad {
					leads[slices.MinFunc(run, byPlace)] = true
				} else {
					leads[slices.MaxFunc(run, byPlace)] = true
				}
				for _, v := range run {
					joined[v] = run
				}
			}
			windows[space] = nil
		}
		for _, v := range block.Values {
			switch {
			case v.Op.Pure():
			case (v.Op == ir.OpLoad || v.Op == ir.OpStore) && v.Mem.Space != ir.Buffer && v.Mem.Space != ir.Shared:
			case v.Op == ir.OpLoad || v.Op == ir.OpStore:
				space := v.Mem.Space
				if window := windows[space]; len(window) == maxWindow || slices.ContainsFunc(window, func(w *ir.Value) bool { return conflict(v, w) }) {
					flush(space)
				}
				windows[space] = append(windows[space], v)
			case v.Op != ir.OpIf || contents.Of(v).Effects != 0:
				flush(ir.Buffer)
				flush(ir.Shared)
			}
			for _, inner := range v.Blocks {
				search(inner)
			}
		}
	}
	search(k.Body)
	if len(joined) == 0 {
		return
	}
	lanes := map[*ir.Value]*ir.Value{}
	edit.Rewrite(k, k.Body, func(b *ir.Builder, v *ir.Value) *ir.Value {
		run := joined[v]
		if run == nil {
			return v
		}
		if leads[v] {
			emitJoined(b, v, run, lanes)
		}
		return lanes[v]
	})
}

// maxLanes is the most that a vector has. A longer run of narrow values travels packed in words.
const maxLanes = 4

func emitJoined(b *ir.Builder, lead *ir.Value, run []*ir.Value, lanes map[*ir.Value]*ir.Value) {
	elem, packed := edit.Accessed(lead), 1
	if slices.ContainsFunc(run, func(v *ir.Value) bool { return edit.Accessed(v) != elem }) {
		emitMixed(b, lead, run, lanes)
		return
	}
	lane := elem
	if len(run) > maxLanes {
		lane, packed = ir.U32, ir.U32.Size()/elem.Size()
	}
	t := lane.Vector(len(run) / packed)
	access := joinedAccess(lead, run, t)
	if lead.Op == ir.OpStore {
		values := make([]*ir.Value, len(run))
		for i, v := range run {
			values[i] = v.Args[1]
		}
		if packed > 1 {
			var words []*ir.Value
			for part := range slices.Chunk(values, packed) {
				words = append(words, b.Bitcast(lane, b.Vector(part...)))
			}
			values = words
		}
		access.Args = append(access.Args, b.Vector(values...))
		b.Emit(access)
		return
	}
	access.Type = t
	loaded := b.Emit(access)
	for i, v := range run {
		lanes[v] = b.Extract(loaded, i/packed)
		if packed > 1 {
			lanes[v] = b.Extract(b.Bitcast(elem.Vector(packed), lanes[v]), i%packed)
		}
	}
}

// joinedAccess returns the access of type t that stands for a run, as yet without a value or a result.
func joinedAccess(lead *ir.Value, run []*ir.Value, t ir.Type) ir.Value {
	return ir.Value{
		Op: lead.Op, Flags: lead.Flags, Imm: uint64(t.Size()),
		Mem: lead.Mem, Args: []*ir.Value{lead.Args[0]}, Scale: lead.Scale, Offset: run[0].Offset,
	}
}

// emitMixed joins the fields of a struct such as {int64; float32; int32}, which travel as words.
func emitMixed(b *ir.Builder, lead *ir.Value, run []*ir.Value, lanes map[*ir.Value]*ir.Value) {
	const word = 4
	last, pair := run[len(run)-1], ir.U32.Vector(2)
	t := ir.U32.Vector(int(last.Offset+accessBytes(last)-run[0].Offset) / word)
	access := joinedAccess(lead, run, t)
	if lead.Op == ir.OpStore {
		var words []*ir.Value
		for _, v := range run {
			if accessBytes(v) == word {
				words = append(words, b.Bitcast(ir.U32, v.Args[1]))
			} else {
				halves := b.Bitcast(pair, v.Args[1])
				words = append(words, b.Extract(halves, 0), b.Extract(halves, 1))
			}
		}
		access.Args = append(access.Args, b.Vector(words...))
		b.Emit(access)
		return
	}
	access.Type = t
	loaded := b.Emit(access)
	for _, v := range run {
		first := int(v.Offset-run[0].Offset) / word
		bits := b.Extract(loaded, first)
		if accessBytes(v) > word {
			bits = b.Vector(bits, b.Extract(loaded, first+1))
		}
		lanes[v] = b.Bitcast(v.Type, bits)
	}
}

// conflict reports whether two accesses to one space must keep their order.
func conflict(a, b *ir.Value) bool {
	switch {
	case a.Op == ir.OpLoad && b.Op == ir.OpLoad, (a.Flags | b.Flags).Has(ir.Unaliased):
		return false
	case a.Mem != b.Mem:
		return a.Mem.Space == ir.Buffer
	}
	apart := a.Offset+int64(edit.Accessed(a).Size()) <= b.Offset || b.Offset+int64(edit.Accessed(b).Size()) <= a.Offset
	return a.Args[0] != b.Args[0] || a.Scale != b.Scale || !apart
}

// neighbours returns the runs of accesses that can be one vector each.
func neighbours(window []*ir.Value) (runs [][]*ir.Value) {
	for rest := slices.Clone(window); len(rest) > 1; {
		first := lineOf(rest[0])
		var same []*ir.Value
		rest = slices.DeleteFunc(rest, func(v *ir.Value) bool {
			if lineOf(v) == first {
				same = append(same, v)
			}
			return lineOf(v) == first
		})
		if first.typ.Lanes() > 1 || first.typ == ir.Bool {
			continue
		}
		sort.SliceStable(same, func(i, j int) bool { return same[i].Offset < same[j].Offset })
		for len(same) > 0 {
			align, n := int64(same[0].Imm), 1
			if first.mem.Space == ir.Shared {
				align = alignment(same[0])
			}
			// Take the most that follow each other, and whose bytes are a power of two.
			var bytes int64
			for i, v := range same {
				if v.Offset != same[0].Offset+bytes || bytes+accessBytes(v) > min(align, maxVectorBytes) {
					break
				}
				bytes += accessBytes(v)
				if bits.OnesCount64(uint64(bytes)) == 1 {
					n = i + 1
				}
			}
			if n > 1 {
				runs = append(runs, same[:n])
			}
			same = same[n:]
		}
	}
	return runs
}
