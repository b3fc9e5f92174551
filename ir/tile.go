package ir

import (
	"fmt"
	"slices"
)

// MaxTileSide is the most rows or columns that a tile has.
const MaxTileSide = 256

// A TileShape describes a tile.
type TileShape struct {
	Elem       Type
	Rows, Cols int
}

// String returns text such as "16x64 f16".
func (s TileShape) String() string { return fmt.Sprintf("%dx%d %v", s.Rows, s.Cols, s.Elem) }

// Tile returns the [OpTile] that v is, or is a view of, and whether the view is transposed.
// It returns nil if v names no tile.
func (v *Value) Tile() (tile *Value, transposed bool) {
	if v.Op == OpTileTranspose {
		v, transposed = v.Args[0], true
	}
	if v.Op != OpTile {
		return nil, false
	}
	return v, transposed
}

// TileShape returns the shape of the tile that v names, or zero if it names none.
func (v *Value) TileShape() TileShape {
	tile, transposed := v.Tile()
	if tile == nil {
		return TileShape{}
	}
	s := TileShape{tile.Args[0].Type, int(tile.Args[1].Imm), int(tile.Args[2].Imm)}
	if transposed {
		s.Rows, s.Cols = s.Cols, s.Rows
	}
	return s
}

// OnTiles reports whether op is one of the operations on tiles.
func (op Op) OnTiles() bool { return OpTile <= op && op <= OpTileIndex }

func (op Op) movesTile() bool { return op == OpTileLoad || op == OpTileStore || op == OpTileWalk }

// tileOperands returns how many of op's first operands are tiles.
func (op Op) tileOperands() int {
	switch {
	case !op.OnTiles() || op == OpTile || op == OpTileIndex:
		return 0
	case op.movesTile():
		return 1
	}
	return ops[op].arity
}

// CheckTile returns an error if the operands of one operation on tiles do not suit it.
// [Verify] includes this; it lets a front end complain at the right place.
func CheckTile(v *Value) error {
	if message := checkTile(v); message != "" {
		return &Error{Pos: v.Pos, Message: message}
	}
	return nil
}

func checkTile(v *Value) string {
	if v.Op == OpTile {
		return checkDeclaration(v)
	}
	var s [3]TileShape
	for i, arg := range v.Args[:v.Op.tileOperands()] {
		s[i] = arg.TileShape()
	}
	switch dst := s[0]; v.Op {
	case OpTileTranspose:
		if v.Args[0].Op != OpTile {
			return "only a tile can be transposed, not a view of one"
		}
		return wantResult(v, U32)
	case OpTileLoad, OpTileStore, OpTileWalk, OpTileNext:
		return checkMove(v)
	case OpTileMulAdd:
		return checkProduct(v, dst, s[1], s[2])
	case OpTileSum, OpTileMin, OpTileMax:
		if x := s[1]; dst != (TileShape{x.Elem, x.Rows, 1}) && dst != (TileShape{x.Elem, 1, x.Cols}) || x.Elem.Bits() != 32 {
			return fmt.Sprintf("a %v tile cannot be reduced to a %v one: it takes one row or one column, of f32 or i32", x, dst)
		}
	case OpTileElement:
		return wantResult(v, dst.Elem)
	case OpTileIndex:
		if v.Imm > 1 {
			return "the axis must be 0 for the row or 1 for the column"
		}
		return wantResult(v, I64)
	}
	return ""
}

func checkDeclaration(v *Value) string {
	if elem := v.Args[0]; elem.Op != OpConst || !slices.Contains([]Type{F32, I32, I8, F16, BF16, F64, F8E4M3, F8E5M2}, elem.Type) {
		return "a tile holds floats, i32 or i8"
	}
	for _, side := range v.Args[1:] {
		if n, ok := side.Int(); !ok || side.Type.Lanes() > 1 || n < 1 || n > MaxTileSide || n&(n-1) != 0 {
			return fmt.Sprintf("a tile's sides must be powers of two up to %d, known at compile time", MaxTileSide)
		}
	}
	return wantResult(v, U32)
}

func checkMove(v *Value) string {
	switch {
	case (v.Op == OpTileWalk || v.Op == OpTileNext) && v.Args[0].Op != OpTile:
		return "a transposed view cannot walk"
	case v.Op == OpTileNext:
		return ""
	case v.Mem.Space != Buffer && v.Mem.Space != Shared:
		return fmt.Sprintf("tiles move to and from buffers and shared memory, not %v memory", v.Mem.Space)
	case v.Op == OpTileStore && v.Mem.ReadOnly:
		return "the memory is read-only"
	case v.Op == OpTileWalk && (v.Args[6].Op != OpConst || v.Args[6].Imm > 1):
		return "the axis must be the constant 0 or 1"
	}
	return wantRest(v, 1, I64)
}

func checkProduct(v *Value, sum, a, b TileShape) string {
	target, _ := v.Args[0].Tile()
	left, _ := v.Args[1].Tile()
	right, _ := v.Args[2].Tile()
	switch {
	case a.Cols != b.Rows || sum.Rows != a.Rows || sum.Cols != b.Cols:
		return fmt.Sprintf("the shapes do not fit: %v times %v, added to %v", a, b, sum)
	case a.Elem != b.Elem || sum.Elem != sumOf(a.Elem):
		return fmt.Sprintf("%v times %v cannot be added to %v: floats go into f32, but f64 into f64, and i8 into i32", a.Elem, b.Elem, sum.Elem)
	case target == left || target == right:
		return "the sum must be another tile than the factors"
	}
	return ""
}

// sumOf returns the type that products of a factor's elements are added to, or Void if there is none.
func sumOf(factor Type) Type {
	switch {
	case factor == F64:
		return F64
	case factor.IsFloat():
		return F32
	case factor == I8:
		return I32
	}
	return Void
}

// checkTileContext applies the rules on where tiles may be named, and on what a map's block may hold.
func checkTileContext(v *Value, in nest) string {
	for i, arg := range v.Args {
		if tile, _ := arg.Tile(); tile == nil && i < v.Op.tileOperands() {
			return fmt.Sprintf("operand %d must be a tile", i+1)
		} else if tile != nil && i >= v.Op.tileOperands() {
			return fmt.Sprintf("operand %d cannot be a tile", i+1)
		}
	}
	inner := v.Op == OpTileElement || v.Op == OpTileIndex
	switch {
	case in.mapping == nil && inner:
		return fmt.Sprintf("%v is outside a map", v.Op)
	case in.mapping == nil:
	case v.Op == OpTileElement:
		if x, dst := v.Args[0].TileShape(), in.mapping.Args[0].TileShape(); x.Rows != dst.Rows && x.Rows != 1 || x.Cols != dst.Cols && x.Cols != 1 {
			return fmt.Sprintf("a %v tile cannot be repeated to fill a %v one", x, dst)
		}
	case v.Op == OpYield && in.owner == in.mapping:
		return wantOperands(v, []*Value{{Type: in.mapping.Args[0].TileShape().Elem}}, "a map takes")
	case v.Op.OnTiles() && !inner, v.Op.has(groupWide | subgroupWide | atomic), v.Op == OpReturn, v.Op == OpPrint,
		v.Op.Writes() && v.Mem.Space != Private:
		return fmt.Sprintf("a map may only compute a value, and cannot hold %v", v.Op)
	}
	return ""
}
