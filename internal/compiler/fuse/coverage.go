package fuse

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/gokiln/kiln/internal/compiler/edit"
	"github.com/gokiln/kiln/internal/compiler/interp"
	"github.com/gokiln/kiln/internal/compiler/opt"
	"github.com/gokiln/kiln/ir"
)

// Which tiles a product stores is found by running a probe: the kernel with one thread in each
// group, and with nothing left but the arithmetic that leads to its stores.

const (
	maxProbedGroups = 1 << 16
	maxProbedTiles  = 1 << 17
)

// A placement is where one tile is stored, in the order in which a probe logs it.
type placement struct{ First, Rows, Cols, RowStride, ColStride, Size int64 }

const placementWords = 6

// coverage returns what the launch stores to m, if its tiles fill one dense matrix with no overlap.
func (l *launch) coverage(m *ir.Memory) (result, bool) {
	tiles := l.placements(m)
	if len(tiles) == 0 {
		return result{}, false
	}
	size, start, width := tiles[0].Size, tiles[0].First, max(tiles[0].RowStride, tiles[0].ColStride)
	for _, t := range tiles {
		start = min(start, t.First)
	}
	// Count +1 at two opposite corners of each rectangle and -1 at the others. The rectangles cover a
	// larger one exactly once if and only if these sums are the same for both.
	corners := map[[2]int64]int{}
	add := func(row, col, rows, cols int64, sign int) {
		corners[[2]int64{row, col}] += sign
		corners[[2]int64{row + rows, col + cols}] += sign
		corners[[2]int64{row + rows, col}] -= sign
		corners[[2]int64{row, col + cols}] -= sign
	}
	var height int64
	for _, t := range tiles {
		if t.RowStride < t.ColStride {
			t.Rows, t.Cols, t.RowStride, t.ColStride = t.Cols, t.Rows, t.ColStride, t.RowStride
		}
		if t.Size != size || t.RowStride != width || t.ColStride != 1 || (t.First-start)%size != 0 {
			return result{}, false
		}
		element := (t.First - start) / size
		add(element/width, element%width, t.Rows, t.Cols, 1)
		height = max(height, element/width+t.Rows)
	}
	add(0, 0, height, width, -1)
	for _, sum := range corners {
		if sum != 0 {
			return result{}, false
		}
	}
	view := l.view(m)
	bytes := span{view.lo + start, view.lo + start + height*width*size}
	return result{m, bytes, size, true}, view.holds(bytes)
}

// placements returns the tiles that the launch stores to m, or nil if that is not known ahead.
func (l *launch) placements(m *ir.Memory) []placement {
	probe := l.probeFor(m)
	if probe == nil || volume(l.Extent) > maxProbedGroups {
		return nil
	}
	var args, sizes []interp.Arg
	for i, p := range l.kernel.Params {
		switch {
		case p.Value != nil:
			args = append(args, interp.Arg{Bits: bitsOf(l.argument(i))})
		case p.Mem.Space == ir.Argument:
			args = append(args, interp.Arg{Bytes: l.argument(i)})
		default:
			args = append(args, interp.Arg{})
			sizes = append(sizes, interp.Arg{Bits: uint64(l.view(p.Mem).lo)}, interp.Arg{Bits: uint64(l.length(p.Mem))})
		}
	}
	// A group may store many tiles, but few have under 256 elements.
	room := min(volume(l.Extent)+l.length(m)/256, maxProbedTiles)
	log := make([]byte, 8*(1+placementWords*room))
	job, err := probe.Bind(interp.Launch{Extent: l.Extent, Args: append(append(args, sizes...), interp.Arg{Bytes: log})})
	if err != nil || job.Run(0, job.Units()) != nil {
		return nil
	}
	tiles := make([]placement, binary.LittleEndian.Uint64(log)/placementWords)
	if _, err := binary.Decode(log[8:], binary.LittleEndian, tiles); err != nil {
		return nil
	}
	return slices.DeleteFunc(tiles, func(t placement) bool { return t.Rows <= 0 || t.Cols <= 0 })
}

func (s *Source) probeFor(m *ir.Memory) *interp.Program {
	probe, ok := s.probes.Load(m)
	if !ok {
		probe, _ = s.probes.LoadOrStore(m, s.newProbe(s.params[m]))
	}
	return probe.(*interp.Program)
}

// newProbe returns nil if the kernel uses a parameter in other ways than to store tiles, or if
// where it stores them depends on memory. The probe's further parameters are the address and the
// length of each buffer, and a log, whose first word counts the others.
func (s *Source) newProbe(param int) *interp.Program {
	k := s.kernel.Clone()
	k.Group = [3]int{1, 1, 1}
	b, target := &ir.Builder{Kernel: k}, k.Params[param].Mem
	sizes := map[*ir.Memory][2]*ir.Value{}
	for _, p := range k.Params {
		if p.Mem != nil && p.Mem.Space == ir.Buffer {
			sizes[p.Mem] = [2]*ir.Value{b.Scalar(p.Name+".address", ir.U64), b.Scalar(p.Name+".len", ir.I64)}
		}
	}
	log, known := b.Output(".log", ir.I64), true
	edit.Rewrite(k, k.Body, func(b *ir.Builder, v *ir.Value) *ir.Value {
		switch {
		case v.Op == ir.OpAddress:
			return sizes[v.Mem][0]
		case v.Op == ir.OpLen:
			return sizes[v.Mem][1]
		case v.Op == ir.OpUniform:
			return v.Args[0]
		case v.Op == ir.OpTileStore && v.Mem == target:
			logPlacement(b, log, v)
			return nil
		case v.Mem == target:
			known = false
		}
		if v.Op.OnTiles() || v.Op == ir.OpBarrier || v.Op == ir.OpCheck || v.Op == ir.OpStore && v.Mem.Space != ir.Private {
			return nil
		}
		return v
	})
	if !known || opt.Simplify(k) != nil {
		return nil
	}
	dropIdleLoops(k)
	for v := range k.Body.All() {
		ofThread := ir.OpLane <= v.Op && v.Op <= ir.OpSubgroups || v.Op == ir.OpLocal || v.Op.SubgroupWide()
		if ofThread || v.Op.Reads() && v.Mem != log && (v.Mem.Space == ir.Buffer || v.Mem.Space == ir.Shared) {
			return nil
		}
	}
	program, _ := interp.Compile(k)
	return program
}

func logPlacement(b *ir.Builder, log *ir.Memory, store *ir.Value) {
	number := func(n int) *ir.Value { return b.Int(ir.I64, int64(n)) }
	shape, matrix := store.Args[0].TileShape(), store.Args[1:]
	words := [placementWords]*ir.Value{
		matrix[0], b.Op(ir.OpMin, matrix[1], number(shape.Rows)), b.Op(ir.OpMin, matrix[2], number(shape.Cols)),
		b.Op(ir.OpMin, matrix[3], number(math.MaxInt32)), b.Op(ir.OpMin, matrix[4], number(math.MaxInt32)), number(shape.Elem.Size()),
	}
	count := b.Load(log, number(0))
	for _, word := range words {
		count = b.Add(count, number(1))
		b.Store(log, count, word)
	}
	b.Store(log, number(0), count)
}

// dropIdleLoops removes what is left of those that went through the factors.
func dropIdleLoops(k *ir.Kernel) {
	edit.Rewrite(k, k.Body, func(_ *ir.Builder, v *ir.Value) *ir.Value {
		if v.Op == ir.OpLoop && len(v.Results) == 0 && !edit.Summarize(v).Has(edit.Stores|edit.Returns) {
			return nil
		}
		return v
	})
	edit.RemoveDead(k)
}
