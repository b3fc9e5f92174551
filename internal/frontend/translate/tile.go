package translate

import (
	"go/types"
	"slices"

	"github.com/gokiln/kiln/ir"
	"golang.org/x/tools/go/ssa"
)

// A tile is a reference to an object without memory, which knows the instruction that names the tile.

var tileOps = map[string]ir.Op{
	"tileDeclare": ir.OpTile, "tileTranspose": ir.OpTileTranspose, "tileClear": ir.OpTileClear,
	"tileLoad": ir.OpTileLoad, "tileStore": ir.OpTileStore, "tileWalk": ir.OpTileWalk, "tileNext": ir.OpTileNext,
	"tileMulAdd": ir.OpTileMulAdd, "tileSum": ir.OpTileSum, "tileMin": ir.OpTileMin, "tileMax": ir.OpTileMax,
	"tileMap": ir.OpTileMap,
}

func (t *translator) tileOperation(op ir.Op, fn *ssa.Function, args []value) value {
	result := resultType(fn.Signature)
	if op == ir.OpTile {
		if t.request.Rank > 0 {
			t.refuseTile("an element kernel has no group of threads to hold a tile", "make gpu.Thread the kernel's first parameter")
			return t.poison(result)
		}
		zero := t.b.Kernel.Const(t.numberType(fn.TypeArgs()[0]), 0)
		return t.nameTile(ir.Value{Op: op, Args: append([]*ir.Value{zero}, scalars(args[1:])...)}, result)
	}
	var tiles []*ir.Value
	for i, arg := range args {
		if _, ok := fn.Signature.Params().At(i).Type().(*types.Pointer); ok {
			tiles = append(tiles, t.tileIn(arg.words[0]))
		}
	}
	switch v := (ir.Value{Op: op, Args: tiles}); {
	case slices.Contains(tiles, nil):
	case op == ir.OpTileTranspose && tiles[0].Op == op:
		return t.referToTile(tiles[0].Args[0])
	case op == ir.OpTileTranspose:
		return t.nameTile(v, result)
	case op == ir.OpTileMap:
		t.mapTile(tiles, args[3].words[0], fn.Signature.Params().At(3).Type().(*types.Signature))
	case op == ir.OpTileLoad, op == ir.OpTileStore, op == ir.OpTileWalk:
		t.moveTile(v, args[1].words[0], scalars(args[2:]))
	case t.suits(&v):
		t.b.Emit(v)
	}
	return t.unreachable(result) // there is none, or the tile was nil or refused
}

// refuseTile complains at the user's line, as if the function of package gpu were built in.
func (t *translator) refuseTile(message, advice string) {
	if t.abandoned == nil {
		t.record(t.refusalAt(t.userFrame().pos, message, advice))
	}
}

func (t *translator) suits(v *ir.Value) bool {
	err := ir.CheckTile(v)
	if err != nil {
		t.refuseTile(err.(*ir.Error).Message, "")
	}
	return err == nil
}

// nameTile puts the instruction that names a tile or a view at the top of the kernel, where every block sees it.
func (t *translator) nameTile(v ir.Value, result types.Type) value {
	v.Type, v.Pos = ir.U32, t.b.Pos
	if !t.suits(&v) {
		return t.poison(result)
	}
	name, body := t.b.Kernel.New(v), t.b.Kernel.Body
	at := 0
	if v.Op == ir.OpTileTranspose {
		at = slices.Index(body.Values, v.Args[0]) + 1
	}
	body.Values = slices.Insert(body.Values, at, name)
	return t.referToTile(name)
}

func (t *translator) referToTile(name *ir.Value) value {
	obj := t.objectAt(t.nextSite(nil))
	obj.name, obj.space = "tile", ir.Private
	t.lifeOf(obj).tile = name
	return single(t.pointTo(obj))
}

// tileIn returns the one tile that a reference names, or nil.
func (t *translator) tileIn(ref word) *ir.Value {
	objects := t.objectsOf(t.notNil(ref))
	if len(objects) > 1 {
		t.refuseTile("which tile this is must be known at compile time", "copy the contents with gpu.Assign, and leave the variable as it is")
	}
	if len(objects) != 1 {
		return nil
	}
	return t.lifeOf(objects[0]).tile
}

func (t *translator) moveTile(v ir.Value, data word, numbers []*ir.Value) {
	objects := t.objectsOf(data)
	if len(objects) != 1 || data.unalignedIn(objects[0]) || data.unboundedIn(objects[0]) {
		if !data.mayName(t.refused) {
			t.refuseTile("which buffer or shared array holds this matrix must be known at compile time, and no cast may lead to it", "")
		}
		return
	}
	v.Mem, v.Args = t.memory(objects[0]), slices.Concat(v.Args, []*ir.Value{data.v}, numbers)
	if v.Op == ir.OpTileStore {
		v.Mem.ReadOnly = false
	}
	if t.suits(&v) {
		t.b.Emit(v)
	}
}

// mapTile inlines f(row, col, x, y) as the block of a map.
func (t *translator) mapTile(tiles []*ir.Value, f word, signature *types.Signature) {
	b, dst := t.b, tiles[0].TileShape()
	f = t.notNil(f)
	outer, block, older := b.Block, &ir.Block{}, len(b.Kernel.Arrays)
	b.Emit(ir.Value{Op: ir.OpTileMap, Args: tiles[:1:1], Blocks: []*ir.Block{block}})
	b.Block = block
	handler := t.handler
	t.handler = nil // nothing can jump out of a map
	t.nested(func() {
		var args []value
		for axis := range 2 {
			args = append(args, scalar(b.Emit(ir.Value{Op: ir.OpTileIndex, Type: ir.I64, Imm: uint64(axis)})))
		}
		for i, x := range tiles[1:] {
			s := x.TileShape()
			if s.Rows != dst.Rows && s.Rows != 1 || s.Cols != dst.Cols && s.Cols != 1 {
				t.refuseTile("a "+s.String()+" tile cannot be repeated to fill a "+dst.String()+" one", "")
			}
			element := b.Emit(ir.Value{Op: ir.OpTileElement, Type: s.Elem, Args: []*ir.Value{x}})
			args = append(args, scalar(b.Bitcast(t.shape(signature.Params().At(2 + i).Type()).leaves()[0].typ, element)))
		}
		typ := resultType(signature)
		result := t.dispatch(f, typ, func(obj *object) value { return t.inline(obj.fn, obj, args, &ssa.CallCommon{}) })
		b.Emit(ir.Value{Op: ir.OpYield, Args: []*ir.Value{b.Bitcast(dst.Elem, t.wordsOf(result, t.shape(typ))[0].v)}})
	})()
	b.Block, t.handler = outer, handler
	own := b.Kernel.Arrays[older:]
	for v := range block.All() {
		nested := v.Op.OnTiles() && v.Op != ir.OpTileElement && v.Op != ir.OpTileIndex
		if nested || v.Op.GroupWide() || v.Op.SubgroupWide() || v.Op.Atomic() || v.Op == ir.OpPrint ||
			v.Op.Writes() && (v.Mem.Space != ir.Private || !slices.Contains(own, v.Mem)) {
			t.refuseTile("a tile's function runs in any thread and perhaps in several, so it may only compute its result",
				"write only variables that the function declares")
		}
	}
}
