package verify

import (
	"slices"

	"github.com/gokiln/kiln/llvm"
)

// sameValue reports whether LLVM, which shares equal constants and nodes, would have one value
// for a and b. Of two very large or cyclic values it compares only the beginning.
func sameValue(a, b llvm.Value) bool {
	budget := 10000
	return same(a, b, &budget)
}

func same(a, b llvm.Value, budget *int) bool {
	*budget--
	if a == b || *budget < 0 {
		return true
	}
	if a == nil || b == nil || a.Type() != b.Type() {
		return false
	}
	parts := func(x, y []llvm.Value) bool {
		return slices.EqualFunc(x, y, func(a, b llvm.Value) bool { return same(a, b, budget) })
	}
	switch x := a.(type) {
	case *llvm.IntConst:
		y, ok := b.(*llvm.IntConst)
		return ok && compareInts(x, y) == 0
	case *llvm.FloatConst:
		return equalTo(x, b)
	case *llvm.Special:
		return equalTo(x, b) || llvm.IsZero(a) && llvm.IsZero(b)
	case *llvm.Bytes:
		return equalTo(x, b)
	case *llvm.Aggregate:
		y, ok := b.(*llvm.Aggregate)
		return ok && parts(x.Elems, y.Elems) || llvm.IsZero(a) && llvm.IsZero(b)
	case *llvm.Expr:
		y, ok := b.(*llvm.Expr)
		return ok && x.Op == y.Op && x.Pred == y.Pred && x.Flags == y.Flags && x.Elem == y.Elem && parts(x.Args, y.Args)
	case *llvm.Node:
		y, ok := b.(*llvm.Node)
		return ok && x != nil && y != nil && !x.Distinct && !y.Distinct && x.Kind == y.Kind && slices.Equal(x.Ints, y.Ints) && parts(x.Ops, y.Ops)
	}
	return false
}

func equalTo[T comparable, P interface {
	*T
	llvm.Value
}](x P, b llvm.Value) bool {
	y, ok := b.(P)
	return ok && *x == *y
}
