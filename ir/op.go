package ir

import "strconv"

// An Op says what a [Value] computes. Operators work lane by lane, and unless noted their
// operands and result have one type. Integers wrap around, and their type decides the sign.
// Floats round to nearest even and keep NaN, infinities and the sign of zero.
// The numbers behind the names may change; the names do not.
type Op uint8

// The operations.
const (
	OpInvalid Op = iota

	// Values outside the instruction lists.
	OpConst   // every lane has the bits Imm, zero above the type's width
	OpParam   // a scalar parameter
	OpCarried // one of the Params of a loop's block; Owner is the loop
	OpResult  // one of the Results of a conditional or loop; Owner is that

	// Where the thread is. Imm is the axis, where there is one.
	OpIndex     // i64: the index of an element kernel
	OpExtent    // i64: the extent of an element kernel
	OpLocal     // u32: the thread's place in its group
	OpGroup     // u32: the group's place in the grid
	OpGroups    // u32: the size of the grid
	OpLane      // u32: the thread's place in its subgroup
	OpLanes     // u32: the size of a full subgroup, a power of two up to 64
	OpSubgroup  // u32: the subgroup's place in its group
	OpSubgroups // u32: the subgroups in the group, of which the last may not be full

	OpNeg
	OpNot // bitwise for integers, logical for bool
	OpAbs // the most negative integer stays as it is
	OpRecip
	OpSqrt
	OpRsqrt
	OpExp
	OpExp2
	OpLog
	OpLog2
	OpSin
	OpCos
	OpTanh
	OpFloor
	OpCeil
	OpTrunc
	OpRoundEven
	OpPopCount
	OpLeadingZeros  // the width, for zero
	OpTrailingZeros // the width, for zero
	OpBitReverse

	OpAdd
	OpSub
	OpMul
	OpMulHigh // the upper half of the full product
	OpDiv     // integers: truncates; the value is unspecified for a zero divisor and for MinInt / -1
	OpRem     // has the dividend's sign; unspecified where OpDiv is; exact for floats
	OpPow     // floats: C's special cases. Integers: wraps, and a negative exponent gives 1/x^-n truncated (0 for x = 0)
	OpMin     // floats: NaN wins, and -0 is less than +0
	OpMax
	OpAnd // also for bool, like OpOr and OpXor
	OpOr
	OpXor
	OpShl // the count is taken modulo the width
	OpShr // likewise; keeps the sign of a signed type

	// Comparisons give bool lanes. With a NaN only OpNe is true.
	OpEq
	OpNe
	OpLt
	OpLe

	OpSelect   // (condition, if true, if false); the condition has as many lanes as the rest
	OpFMA      // x*y + z, rounded once
	OpMaybeFMA // x*y + z, rounded once or twice, whichever is faster on the device
	OpDot4     // (x, y, sum), all i32 or all u32: sum plus the products of the four bytes, signed as the type is

	OpConvert // true is 1, and all but zero is true; a float that does not fit an integer gives an unspecified value
	OpBitcast // between types of one size, bool apart; lane 0 has the lowest bits
	OpVector  // one scalar operand for each lane
	OpExtract // lane Imm of a vector

	// Accesses reach the byte Args[0]*Scale + Offset of Mem. The index may have any integer type.
	// The position is a multiple of one lane's size, and for loads and stores also of Imm unless that is 0.
	OpLoad  // (index)
	OpStore // (index, value)
	// Atomics work on 32 and 64 bits of buffer or shared memory, and give the old value.
	// Imm is [Ordered] or [Relaxed].
	OpAtomicLoad  // (index)
	OpAtomicStore // (index, value), with no result
	OpAtomicSwap  // (index, value), like those below
	OpAtomicAdd
	OpAtomicMin
	OpAtomicMax
	OpAtomicAnd
	OpAtomicOr
	OpAtomicXor
	OpAtomicCAS // (index, expected, new), integers only

	OpLen     // i64: the elements in buffer Mem
	OpAddress // u64: where buffer Mem starts, to test for nil (0), alignment and overlap

	// All threads of the group must reach these.
	OpBarrier // orders shared and buffer memory within the group
	OpUniform // the operand of the group's first thread

	// All lanes of the subgroup must reach these. Their operands are scalars.
	OpSubgroupSum
	OpSubgroupMin
	OpSubgroupMax
	OpSubgroupPrefixSum // the sum over the lower lanes
	OpSubgroupShuffle   // (value, u32 lane modulo OpLanes); unspecified where a partial subgroup lacks the lane
	OpSubgroupBallot    // u64: bit n is the condition of lane n
	OpSubgroupAny
	OpSubgroupAll

	// A tile is a matrix that a group holds together. All its threads must reach these, with the same operands.
	// A matrix in Mem is five i64s: its first byte, its rows and columns, and their strides in elements.
	OpTile          // (a constant of the element's type, constant rows, constant columns): names a tile with unspecified contents
	OpTileTranspose // (tile): names the same elements, transposed
	OpTileClear     // (tile)
	OpTileLoad      // (tile, matrix): its top left corner, with zeros past its edges, between two barriers
	OpTileStore     // (tile, matrix): as much as fits, between two barriers
	OpTileWalk      // (tile, matrix, constant axis): after a barrier, starts to read tiles down (0) or across (1)
	OpTileNext      // (tile): loads the walk's next tile
	OpTileMulAdd    // (sum, a, b)
	OpTileSum       // (one column or one row, tile): reduces each row or column; so do the next two
	OpTileMin
	OpTileMax
	OpTileMap     // (tile): sets each element to what Blocks[0] yields for it
	OpTileElement // (tile): in a map, that tile's element as it was before the map; one row or column repeats
	OpTileIndex   // i64: in a map, the element's row or column, as Imm says

	// OpTarget is an instruction of one target, named by Intrinsic. Only the compiler makes these.
	OpTarget

	// In Text, each "{}" stands for the next operand and "{{" for a brace.
	OpCheck // (condition, up to two scalars): unless the condition holds, the launch ends with the fault Text
	OpPrint // (scalars): writes Text to the host's standard error

	OpIf   // (condition): runs Blocks[0] or Blocks[1]
	OpLoop // (first values of the block's Params): runs Blocks[0] until it breaks

	// Terminators.
	OpYield    // (the Results of the conditional whose block this ends)
	OpBreak    // (the Results of the innermost loop)
	OpContinue // (the next Params of the innermost loop)
	OpReturn   // ends the thread, or this index of an element kernel

	// OpSurrogate (x, y) is x, whose derivative is taken to be that of y. Only a gradient computes y.
	OpSurrogate

	opCount
)

// The orderings of an atomic operation.
const (
	Ordered = 0 // sequentially consistent, and publishes earlier writes, as Go's sync/atomic does
	Relaxed = 1 // orders nothing else
)

// A class is a set of scalar types.
type class uint8

const (
	bools class = 1 << iota
	ints
	floats
	numbers = ints | floats
	every   = bools | numbers
)

type traits uint16

const (
	pure traits = 1 << iota
	lanewise
	commutes
	compares
	reads
	writes
	atomic
	groupWide
	subgroupWide
	terminates
	hasAxis

	arithmetic = pure | lanewise
	modifies   = reads | writes | atomic
)

const variadic = -1

// ops has a row for every byte, so that no look at it needs a check.
var ops = [1 << 8]struct {
	name     string
	arity    int
	operands class // what the data operands may be
	traits   traits
}{
	OpInvalid: {"invalid", 0, 0, 0},
	OpConst:   {"const", 0, every, pure},
	OpParam:   {"param", 0, every, pure},
	OpCarried: {"carried", 0, every, 0},
	OpResult:  {"result", 0, every, 0},

	OpIndex:     {"index", 0, 0, pure | hasAxis},
	OpExtent:    {"extent", 0, 0, pure | hasAxis},
	OpLocal:     {"local", 0, 0, pure | hasAxis},
	OpGroup:     {"group", 0, 0, pure | hasAxis},
	OpGroups:    {"groups", 0, 0, pure | hasAxis},
	OpLane:      {"lane", 0, 0, pure},
	OpLanes:     {"lanes", 0, 0, pure},
	OpSubgroup:  {"subgroup", 0, 0, pure},
	OpSubgroups: {"subgroups", 0, 0, pure},

	OpNeg:           {"neg", 1, numbers, arithmetic},
	OpNot:           {"not", 1, bools | ints, arithmetic},
	OpAbs:           {"abs", 1, numbers, arithmetic},
	OpRecip:         {"recip", 1, floats, arithmetic},
	OpSqrt:          {"sqrt", 1, floats, arithmetic},
	OpRsqrt:         {"rsqrt", 1, floats, arithmetic},
	OpExp:           {"exp", 1, floats, arithmetic},
	OpExp2:          {"exp2", 1, floats, arithmetic},
	OpLog:           {"log", 1, floats, arithmetic},
	OpLog2:          {"log2", 1, floats, arithmetic},
	OpSin:           {"sin", 1, floats, arithmetic},
	OpCos:           {"cos", 1, floats, arithmetic},
	OpTanh:          {"tanh", 1, floats, arithmetic},
	OpFloor:         {"floor", 1, floats, arithmetic},
	OpCeil:          {"ceil", 1, floats, arithmetic},
	OpTrunc:         {"trunc", 1, floats, arithmetic},
	OpRoundEven:     {"roundeven", 1, floats, arithmetic},
	OpPopCount:      {"popcount", 1, ints, arithmetic},
	OpLeadingZeros:  {"leadingzeros", 1, ints, arithmetic},
	OpTrailingZeros: {"trailingzeros", 1, ints, arithmetic},
	OpBitReverse:    {"bitreverse", 1, ints, arithmetic},

	OpAdd:     {"add", 2, numbers, arithmetic | commutes},
	OpSub:     {"sub", 2, numbers, arithmetic},
	OpMul:     {"mul", 2, numbers, arithmetic | commutes},
	OpMulHigh: {"mulhigh", 2, ints, arithmetic | commutes},
	OpDiv:     {"div", 2, numbers, arithmetic},
	OpRem:     {"rem", 2, numbers, arithmetic},
	OpPow:     {"pow", 2, numbers, arithmetic},
	OpMin:     {"min", 2, numbers, arithmetic | commutes},
	OpMax:     {"max", 2, numbers, arithmetic | commutes},
	OpAnd:     {"and", 2, bools | ints, arithmetic | commutes},
	OpOr:      {"or", 2, bools | ints, arithmetic | commutes},
	OpXor:     {"xor", 2, bools | ints, arithmetic | commutes},
	OpShl:     {"shl", 2, ints, arithmetic},
	OpShr:     {"shr", 2, ints, arithmetic},

	OpEq: {"eq", 2, every, arithmetic | compares | commutes},
	OpNe: {"ne", 2, every, arithmetic | compares | commutes},
	OpLt: {"lt", 2, numbers, arithmetic | compares},
	OpLe: {"le", 2, numbers, arithmetic | compares},

	OpSelect:   {"select", 3, every, arithmetic},
	OpFMA:      {"fma", 3, floats, arithmetic},
	OpMaybeFMA: {"maybefma", 3, floats, arithmetic},
	OpDot4:     {"dot4", 3, ints, arithmetic},

	OpConvert: {"convert", 1, every, arithmetic},
	OpBitcast: {"bitcast", 1, numbers, pure},
	OpVector:  {"vector", variadic, every, pure},
	OpExtract: {"extract", 1, every, pure},

	OpLoad:        {"load", 1, every, reads},
	OpStore:       {"store", 2, every, writes},
	OpAtomicLoad:  {"atomic.load", 1, numbers, reads | atomic},
	OpAtomicStore: {"atomic.store", 2, numbers, writes | atomic},
	OpAtomicSwap:  {"atomic.swap", 2, numbers, modifies},
	OpAtomicAdd:   {"atomic.add", 2, numbers, modifies},
	OpAtomicMin:   {"atomic.min", 2, numbers, modifies},
	OpAtomicMax:   {"atomic.max", 2, numbers, modifies},
	OpAtomicAnd:   {"atomic.and", 2, ints, modifies},
	OpAtomicOr:    {"atomic.or", 2, ints, modifies},
	OpAtomicXor:   {"atomic.xor", 2, ints, modifies},
	OpAtomicCAS:   {"atomic.cas", 3, ints, modifies},

	OpLen:     {"len", 0, 0, pure},
	OpAddress: {"address", 0, 0, pure},

	OpBarrier: {"barrier", 0, 0, groupWide},
	OpUniform: {"uniform", 1, every, groupWide},

	OpSubgroupSum:       {"subgroup.sum", 1, numbers, subgroupWide},
	OpSubgroupMin:       {"subgroup.min", 1, numbers, subgroupWide},
	OpSubgroupMax:       {"subgroup.max", 1, numbers, subgroupWide},
	OpSubgroupPrefixSum: {"subgroup.prefixsum", 1, numbers, subgroupWide},
	OpSubgroupShuffle:   {"subgroup.shuffle", 2, every, subgroupWide},
	OpSubgroupBallot:    {"subgroup.ballot", 1, bools, subgroupWide},
	OpSubgroupAny:       {"subgroup.any", 1, bools, subgroupWide},
	OpSubgroupAll:       {"subgroup.all", 1, bools, subgroupWide},

	OpTile:          {"tile", 3, every, 0},
	OpTileTranspose: {"tile.transpose", 1, every, 0},
	OpTileClear:     {"tile.clear", 1, every, 0},
	OpTileLoad:      {"tile.load", 6, every, 0},
	OpTileStore:     {"tile.store", 6, every, 0},
	OpTileWalk:      {"tile.walk", 7, every, 0},
	OpTileNext:      {"tile.next", 1, every, 0},
	OpTileMulAdd:    {"tile.muladd", 3, every, 0},
	OpTileSum:       {"tile.sum", 2, every, 0},
	OpTileMin:       {"tile.min", 2, every, 0},
	OpTileMax:       {"tile.max", 2, every, 0},
	OpTileMap:       {"tile.map", 1, every, 0},
	OpTileElement:   {"tile.element", 1, every, 0},
	OpTileIndex:     {"tile.index", 0, 0, hasAxis},

	OpTarget: {"target", variadic, every, subgroupWide},

	OpCheck: {"check", variadic, every, 0},
	OpPrint: {"print", variadic, every, 0},

	OpIf:   {"if", 1, bools, 0},
	OpLoop: {"loop", variadic, every, 0},

	OpYield:    {"yield", variadic, every, terminates},
	OpBreak:    {"break", variadic, every, terminates},
	OpContinue: {"continue", variadic, every, terminates},
	OpReturn:   {"return", 0, 0, terminates},

	OpSurrogate: {"surrogate", 2, floats, arithmetic},
}

// String returns the name in the text form.
func (op Op) String() string {
	if op >= opCount {
		return "op" + strconv.Itoa(int(op))
	}
	return ops[op].name
}

func (op Op) has(t traits) bool { return ops[op].traits&t != 0 }

// Pure reports whether the value depends only on the operands, the launch and the thread,
// so that it may be moved, repeated or dropped.
func (op Op) Pure() bool { return op.has(pure) }

// Lanewise reports whether each lane of the value depends only on that lane of the operands.
func (op Op) Lanewise() bool { return op.has(lanewise) }

// Commutes reports whether the two operands may change places.
func (op Op) Commutes() bool { return op.has(commutes) }

// Compares reports whether op is a comparison.
func (op Op) Compares() bool { return op.has(compares) }

// Reads reports whether op reads its Mem.
func (op Op) Reads() bool { return op.has(reads) }

// Writes reports whether op writes its Mem.
func (op Op) Writes() bool { return op.has(writes) }

// Atomic reports whether op is an atomic access.
func (op Op) Atomic() bool { return op.has(atomic) }

// GroupWide reports whether all threads of a group must reach op together.
func (op Op) GroupWide() bool { return op.has(groupWide) }

// SubgroupWide reports whether all lanes of a subgroup must reach op together.
func (op Op) SubgroupWide() bool { return op.has(subgroupWide) }

// Terminates reports whether op ends a block.
func (op Op) Terminates() bool { return op.has(terminates) }
