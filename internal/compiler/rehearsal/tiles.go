package rehearsal

import (
	"cmp"
	"slices"

	"github.com/gokiln/kiln/internal/abi/intrinsic"
	"github.com/gokiln/kiln/internal/compiler/edit"
	"github.com/gokiln/kiln/internal/compiler/tiles"
	"github.com/gokiln/kiln/ir"
)

// mapsMayRace reports whether a function that runs for each element reads what threads may write.
func mapsMayRace(k *ir.Kernel) bool {
	for v := range k.Body.All() {
		if v.Op != ir.OpTileMap {
			continue
		}
		for inner := range v.Blocks[0].All() {
			if inner.Op.Reads() && visible(inner.Mem) && !inner.Mem.ReadOnly {
				return true
			}
		}
	}
	return false
}

// expandTiles turns the operations on tiles, if there are any, into plain code. The function that it
// returns tells their accesses from the kernel's own, after any later pass.
func expandTiles(k *ir.Kernel) (byTile func(*ir.Value) bool, err error) {
	places := map[*ir.Pos]bool{}
	for v := range k.Body.All() {
		if v.Op.OnTiles() && v.Op != ir.OpTileMap {
			v.Pos = new(*cmp.Or(v.Pos, &ir.Pos{File: k.Name}))
			places[v.Pos] = true
		}
	}
	var staging []*ir.Memory
	if tiles.Used(k) {
		staging, err = tiles.Expand(k, tiles.Unit{})
	}
	return func(v *ir.Value) bool { return places[v.Pos] || slices.Contains(staging, v.Mem) }, err
}

type walk struct {
	memory *ir.Memory
	axis   int
	rest   [5]*ir.Memory // the matrix that is yet to be read
}

// outlineTiles leaves of the operations on tiles only the memory that they reach, and their barriers.
func outlineTiles(k *ir.Kernel) {
	walks, source := map[*ir.Value]*walk{}, slices.Collect(k.Body.All())
	edit.Prepend(k, func(b *ir.Builder) {
		for _, v := range source {
			if v.Op == ir.OpTileWalk && walks[v.Args[0]] == nil {
				w := &walk{memory: v.Mem, axis: int(v.Args[6].Imm)}
				for i := range w.rest {
					w.rest[i] = b.Var(b.Int(ir.I64, 0))
				}
				walks[v.Args[0]] = w
			}
		}
	})
	edit.Rewrite(k, k.Body, func(b *ir.Builder, v *ir.Value) *ir.Value {
		switch v.Op {
		case ir.OpTileLoad:
			moveTile(b, intrinsic.ReadMatrix, v.Args[0], v.Mem, v.Args[1:])
		case ir.OpTileStore:
			moveTile(b, intrinsic.WriteMatrix, v.Args[0], v.Mem, v.Args[1:])
		case ir.OpTileWalk:
			b.Barrier()
			for i, variable := range walks[v.Args[0]].rest {
				b.Set(variable, v.Args[1+i])
			}
		case ir.OpTileNext:
			if w := walks[v.Args[0]]; w != nil {
				w.step(b, v.Args[0])
			}
		}
		if v.Op.OnTiles() {
			return nil
		}
		return v
	})
}

func (w *walk) step(b *ir.Builder, tile *ir.Value) {
	var matrix []*ir.Value
	for _, variable := range w.rest {
		matrix = append(matrix, b.Get(variable))
	}
	moveTile(b, intrinsic.ReadMatrix, tile, w.memory, matrix)
	shape := tile.TileShape()
	n := int64([]int{shape.Rows, shape.Cols}[w.axis])
	b.Set(w.rest[0], b.Add(matrix[0], b.Mul(matrix[3+w.axis], b.Int(ir.I64, n*int64(shape.Elem.Size())))))
	b.Set(w.rest[1+w.axis], b.Sub(matrix[1+w.axis], b.Int(ir.I64, n)))
}

func moveTile(b *ir.Builder, move intrinsic.ID, tile *ir.Value, memory *ir.Memory, matrix []*ir.Value) {
	shape := tile.TileShape()
	args := append(slices.Clone(matrix), b.Int(ir.I64, int64(shape.Elem.Size())))
	args[1] = b.Op(ir.OpMin, args[1], b.Int(ir.I64, int64(shape.Rows)))
	args[2] = b.Op(ir.OpMin, args[2], b.Int(ir.I64, int64(shape.Cols)))
	b.Barrier()
	b.Emit(ir.Value{Op: ir.OpTarget, Intrinsic: move, Type: ir.U32, Mem: memory, Args: args})
	b.Barrier()
}
