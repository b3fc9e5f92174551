package pass

import (
	"slices"

	"github.com/gokiln/kiln/internal/backend/metal/expr"
	"github.com/gokiln/kiln/llvm"
)

func isWideVector(t *llvm.Type) bool { return t.IsVector() && isWide(t.Elem) }

// asOneInteger returns the integer that a vector of integers can be cast to.
func asOneInteger(t *llvm.Type) *llvm.Type { return llvm.Int(int(t.Len) * t.Elem.Bits) }

// mergeWideVectors holds each vector of wide integers as one still wider integer, and works on it lane by lane.
// Vectorisers make such values, but no type in memory has them.
func (u *unit) mergeWideVectors() {
	u.refuseTypes(func(t *llvm.Type) string {
		if t.IsAggregate() && slices.ContainsFunc(parts(t), isWideVector) {
			return "vectors of integers of over 64 bits in " + t.String()
		}
		return ""
	})
	for _, v := range u.m.Variables {
		if isWideVector(v.ValueType) {
			u.refuse(v, "Metal has no variables of type %v", v.ValueType)
		}
	}
	for _, f := range u.definitions() {
		u.mapOperands(f, func(b *llvm.Builder, _ *llvm.Instr, _ int, v llvm.Value) llvm.Value {
			if c, ok := v.(*llvm.Aggregate); ok && isWideVector(c.Typ) {
				return packLanes(c.Typ, u.in(b).All(c.Elems))
			}
			return v
		})
		u.rewrite(f, u.laneByWideLane)
	}
	u.substitute(substitution{
		leaf: func(t *llvm.Type) *llvm.Type {
			if isWideVector(t) {
				return asOneInteger(t)
			}
			return t
		},
	})
}

// unpackLanes returns the lanes of any vector.
func unpackLanes(v expr.Value) []expr.Value {
	t := v.Type()
	if !isWideVector(t) {
		return v.Lanes()
	}
	whole, lanes := v.As(asOneInteger(t)).U(), make([]expr.Value, t.Len)
	for i := range lanes {
		lanes[i] = whole.Right(i * t.Elem.Bits).To(t.Elem)
	}
	return lanes
}

func packLanes(t *llvm.Type, lanes []expr.Value) llvm.Value {
	b := lanes[0].B
	if !isWideVector(t) {
		return b.Make(t, lanes...).IR
	}
	whole := b.Zero(asOneInteger(t))
	for i, lane := range lanes {
		frozen := b.Of(b.IR.Op(llvm.OpFreeze, lane.IR)) // a lane that is undefined must not spoil the others
		whole = whole.Or(frozen.U().To(whole.Type()).Left(i * t.Elem.Bits))
	}
	return whole.As(t).IR
}

func (u *unit) laneByWideLane(builder *llvm.Builder, in *llvm.Instr) llvm.Value {
	if !isWideVector(in.Typ) && !slices.ContainsFunc(in.Args, func(v llvm.Value) bool { return isWideVector(v.Type()) }) {
		return in
	}
	b := u.in(builder)
	args := b.All(in.Args)
	switch op := in.Op; {
	case op == llvm.OpExtractElement:
		lanes := unpackLanes(args[0])
		picked := lanes[0]
		for i, lane := range lanes {
			picked = args[1].Is(float64(i)).Pick(lane, picked)
		}
		return picked.IR
	case op == llvm.OpInsertElement:
		lanes := unpackLanes(args[0])
		for i, lane := range lanes {
			lanes[i] = args[2].Is(float64(i)).Pick(args[1], lane)
		}
		return packLanes(in.Typ, lanes)
	case op == llvm.OpShuffleVector:
		both, lanes := slices.Concat(unpackLanes(args[0]), unpackLanes(args[1])), make([]expr.Value, in.Typ.Len)
		for i := range lanes {
			lanes[i] = both[maskEntry(in.Args[2], i)]
		}
		return packLanes(in.Typ, lanes)
	case op.IsBinary(), op.IsCast() && op != llvm.OpBitCast, op == llvm.OpICmp, op == llvm.OpSelect && args[0].Type().IsVector():
		operands, lanes := mapped(args, unpackLanes), make([]expr.Value, in.Typ.Len)
		for i := range lanes {
			lane := mapped(operands, func(all []expr.Value) llvm.Value { return all[i].IR })
			lanes[i] = b.Of(builder.Insert(&llvm.Instr{Op: op, Pred: in.Pred, Typ: in.Typ.Elem, Args: lane}))
		}
		return packLanes(in.Typ, lanes)
	case op == llvm.OpGetElementPtr:
		u.refuse(in, "Metal has no indices of over 64 bits in vectors")
	}
	return in
}

// maskEntry returns the lane that a shuffle picks, or 0 where it does not matter.
func maskEntry(mask llvm.Value, i int) int {
	if all, ok := mask.(*llvm.Aggregate); ok {
		if c, ok := all.Elems[i].(*llvm.IntConst); ok {
			return int(c.V)
		}
	}
	return 0
}
