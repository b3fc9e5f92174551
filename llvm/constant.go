package llvm

import (
	"math"
	"math/big"
)

// A Value is anything that can be an operand:
//
//   - local to a function: [*Instr], [*Param], [*Block]
//   - global: [*Function], [*Variable], [*Alias]
//   - constant: [*IntConst], [*FloatConst], [*Special], [*Bytes], [*Aggregate], [*Expr], [*InlineAsm]
//   - metadata: [*Node], [MDString], [*MDValue]
type Value interface {
	Type() *Type
}

// IsConstant reports whether v is a constant, which the address of a global is.
func IsConstant(v Value) bool {
	switch v.(type) {
	case *IntConst, *FloatConst, *Special, *Bytes, *Aggregate, *Expr, *Function, *Variable, *Alias:
		return true
	}
	return false
}

// IsLocal reports whether v belongs to one function.
func IsLocal(v Value) bool {
	switch v.(type) {
	case *Instr, *Param, *Block:
		return true
	}
	return false
}

// An IntConst is an integer constant.
type IntConst struct {
	Typ  *Type
	V    int64    // the value, extended by its sign (so true is -1); its low 64 bits if Wide is set
	Wide *big.Int // the signed value, only if it does not fit in V
}

// ConstInt returns v, cut to the width of the integer type t.
func ConstInt(t *Type, v int64) *IntConst {
	if spare := 64 - t.Bits; spare > 0 {
		v = v << spare >> spare
	}
	return &IntConst{Typ: t, V: v}
}

// ConstBigInt returns v, cut to the width of the integer type t.
func ConstBigInt(t *Type, v *big.Int) *IntConst {
	if v.BitLen() >= t.Bits {
		modulus := new(big.Int).Lsh(big.NewInt(1), uint(t.Bits))
		v = new(big.Int).And(v, new(big.Int).Sub(modulus, big.NewInt(1)))
		if v.Bit(t.Bits-1) == 1 {
			v.Sub(v, modulus)
		}
	}
	if v.IsInt64() {
		return ConstInt(t, v.Int64())
	}
	low := new(big.Int).And(v, new(big.Int).SetUint64(math.MaxUint64))
	return &IntConst{Typ: t, V: int64(low.Uint64()), Wide: v}
}

// ConstBool returns true or false, of type i1.
func ConstBool(v bool) *IntConst {
	if v {
		return ConstInt(I1, 1)
	}
	return ConstInt(I1, 0)
}

// Uint64 returns the low 64 bits of the value read without a sign.
func (c *IntConst) Uint64() uint64 {
	if c.Typ.Bits < 64 {
		return uint64(c.V) & (1<<c.Typ.Bits - 1)
	}
	return uint64(c.V)
}

// Big returns the signed value, which the caller must not change.
func (c *IntConst) Big() *big.Int {
	if c.Wide != nil {
		return c.Wide
	}
	return big.NewInt(c.V)
}

// A FloatConst is a floating-point constant, held as the bits of its own format.
type FloatConst struct {
	Typ    *Type
	Lo, Hi uint64
}

// A Special is a constant that needs nothing but a type. Integers and floats use
// [IntConst] and [FloatConst] for their zero.
type Special struct {
	Typ  *Type
	Kind SpecialKind
}

// A SpecialKind tells the [Special] constants apart.
type SpecialKind uint8

// The special constants. ZeroValue is spelled null, none or zeroinitializer.
const (
	ZeroValue SpecialKind = iota
	UndefValue
	PoisonValue
)

// Zero returns the zero of any type.
func Zero(t *Type) Value {
	switch {
	case t.IsInt():
		return &IntConst{Typ: t}
	case t.IsFloat():
		return &FloatConst{Typ: t}
	}
	return &Special{Typ: t}
}

// IsZero reports whether v is a constant whose bits are all zero.
func IsZero(v Value) bool {
	switch c := v.(type) {
	case *IntConst:
		return c.V == 0 && c.Wide == nil
	case *FloatConst:
		return c.Lo|c.Hi == 0
	case *Special:
		return c.Kind == ZeroValue
	case *Bytes:
		for i := range len(c.Data) {
			if c.Data[i] != 0 {
				return false
			}
		}
		return true
	case *Aggregate:
		for _, e := range c.Elems {
			if !IsZero(e) {
				return false
			}
		}
		return true
	case *Expr:
		return c.Op == OpSplat && IsZero(c.Args[0])
	}
	return false
}

// Undef returns the undefined value of type t.
func Undef(t *Type) *Special { return &Special{Typ: t, Kind: UndefValue} }

// Poison returns the poison value of type t.
func Poison(t *Type) *Special { return &Special{Typ: t, Kind: PoisonValue} }

// Bytes is a constant array of i8.
type Bytes struct {
	Typ  *Type
	Data string
}

// ConstBytes returns an array that holds data, with no terminator added.
func ConstBytes(data string) *Bytes { return &Bytes{Array(uint64(len(data)), I8), data} }

// An Aggregate is a constant struct, array or vector.
type Aggregate struct {
	Typ   *Type
	Elems []Value
}

// ConstAggregate returns a constant of the struct, array or vector type t.
func ConstAggregate(t *Type, elems ...Value) *Aggregate { return &Aggregate{t, elems} }

// An Expr is a constant expression. Its fields mean what those of an [Instr] do.
type Expr struct {
	Op      Opcode
	Pred    Predicate
	Flags   Flags
	Typ     *Type
	Elem    *Type
	Args    []Value
	InRange *InRange
}

// InRange limits what may be reached through a constant getelementptr.
type InRange struct {
	Arg        int   // up to LLVM 18, the marked index of Args; otherwise 0
	Start, End int64 // from LLVM 19, in bytes from the result
}

// Instr returns an instruction that computes the same as e, for the opcodes that have one.
func (e *Expr) Instr() *Instr {
	return &Instr{Op: e.Op, Pred: e.Pred, Flags: e.Flags, Typ: e.Typ, Elem: e.Elem, Args: append([]Value(nil), e.Args...)}
}

// ConstCast returns the constant v converted to t by the cast op.
func ConstCast(op Opcode, v Value, t *Type) *Expr { return &Expr{Op: op, Typ: t, Args: []Value{v}} }

// ConstGEP returns a constant, in-bounds address. It panics as a [Builder] does.
func ConstGEP(elem *Type, base Value, indices ...Value) *Expr {
	in := typed(&Instr{Op: OpGetElementPtr, Elem: elem, Args: append([]Value{base}, indices...)})
	return &Expr{Op: in.Op, Flags: InBounds, Typ: in.Typ, Elem: elem, Args: in.Args}
}

// InlineAsm is assembly text that can be called.
type InlineAsm struct {
	Typ         *Type // a pointer
	Sig         *Type
	Asm         string
	Constraints string
	SideEffect  bool
	AlignStack  bool
	Intel       bool
	Unwind      bool
}

// StripCasts returns the pointer under any bit casts, address-space casts and zero offsets.
func StripCasts(v Value) Value {
	// Unreachable code may hold a cycle of casts.
	for range MaxNesting {
		var op Opcode
		var args []Value
		switch u := v.(type) {
		case *Expr:
			op, args = u.Op, u.Args
		case *Instr:
			op, args = u.Op, u.Args
		}
		if op != OpBitCast && op != OpAddrSpaceCast && op != OpGetElementPtr || len(args) == 0 {
			break
		}
		for _, index := range args[1:] {
			if !IsZero(index) {
				return v
			}
		}
		v = args[0]
	}
	return v
}

// Type returns the constant's type.
func (c *IntConst) Type() *Type { return c.Typ }

// Type returns the constant's type.
func (c *FloatConst) Type() *Type { return c.Typ }

// Type returns the constant's type.
func (c *Special) Type() *Type { return c.Typ }

// Type returns the constant's type.
func (c *Bytes) Type() *Type { return c.Typ }

// Type returns the constant's type.
func (c *Aggregate) Type() *Type { return c.Typ }

// Type returns the type of the result.
func (e *Expr) Type() *Type { return e.Typ }

// Type returns a pointer type.
func (a *InlineAsm) Type() *Type { return a.Typ }
