package ir

// Tile names a new tile, whose contents are unspecified. [Builder.Op] clears, transposes, steps,
// multiplies and reduces tiles, and reads their elements in a map.
func (b *Builder) Tile(elem Type, rows, cols int) *Value {
	return b.Emit(Value{Op: OpTile, Type: U32, Args: []*Value{b.Kernel.Const(elem, 0), b.Int(I64, int64(rows)), b.Int(I64, int64(cols))}})
}

// MoveTile applies [OpTileLoad], [OpTileStore] or [OpTileWalk] to a tile and a matrix in m.
// The operands are those that follow the tile.
func (b *Builder) MoveTile(op Op, tile *Value, m *Memory, operands ...*Value) {
	b.Emit(Value{Op: op, Mem: m, Args: append([]*Value{tile}, operands...)})
}

// MapTile sets each element of a tile to what element returns for its place, which is two i64s.
func (b *Builder) MapTile(tile *Value, element func(row, col *Value) *Value) {
	v := b.Emit(Value{Op: OpTileMap, Args: []*Value{tile}})
	v.Blocks = []*Block{b.fill(&Block{}, OpYield, func() {
		row, col := b.Emit(Value{Op: OpTileIndex, Type: I64}), b.Emit(Value{Op: OpTileIndex, Type: I64, Imm: 1})
		b.Emit(Value{Op: OpYield, Args: []*Value{element(row, col)}})
	})}
}

// tileResult returns the type of an operation that takes only tiles.
func tileResult(op Op, args []*Value) Type {
	switch {
	case op == OpTileTranspose:
		return U32
	case op == OpTileElement && len(args) == 1 && args[0] != nil:
		return args[0].TileShape().Elem
	}
	return Void
}
