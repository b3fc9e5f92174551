package library

import (
	"slices"
	"strconv"
	"strings"

	"github.com/gokiln/kiln/internal/backend/metal/air"
	"github.com/gokiln/kiln/internal/backend/metal/expr"
	"github.com/gokiln/kiln/llvm"
)

func findIntrinsic(name string) body {
	if rest, ok := strings.CutPrefix(name, "nvvm."); ok {
		return findNVVM(air.IntrinsicName(rest))
	}
	if rest, ok := strings.CutPrefix(name, "amdgcn."); ok {
		return amdgcnIntrinsics[air.IntrinsicName(rest)]
	}
	return intrinsics[air.IntrinsicName(name)]
}

// findDoubleIntrinsic finds the intrinsics that AIR has for float, but that must be composed for double.
func findDoubleIntrinsic(f *llvm.Function) body {
	name := air.IntrinsicName(f.Name)
	if !strings.HasPrefix(f.Name, "llvm.") || f.ValueType.Elem.Scalar() != llvm.Double || !slices.Contains(floatPrimitives, name) {
		return nil
	}
	return mathBody(name)
}

// intrinsics are those of LLVM that reach memory, or that rest on the maths library. The lower pass expands the others.
var intrinsics = map[string]body{
	"masked.load": func(c call) value {
		return c.loadMasked(func(t *llvm.Type, lane int) value { return c.args[0].At(t, c.I32(lane)) })
	},
	"masked.gather": func(c call) value {
		return c.loadMasked(func(_ *llvm.Type, lane int) value { return c.args[0].Lane(lane) })
	},
	"masked.expandload": func(c call) value { return c.loadMasked(packedLanes(c.args[0], c.args[1])) },
	"masked.store": func(c call) value {
		return c.storeMasked(func(t *llvm.Type, lane int) value { return c.args[1].At(t, c.I32(lane)) })
	},
	"masked.scatter": func(c call) value {
		return c.storeMasked(func(_ *llvm.Type, lane int) value { return c.args[1].Lane(lane) })
	},
	"masked.compressstore": func(c call) value { return c.storeMasked(packedLanes(c.args[1], c.args[2])) },
	"experimental.memset.pattern": func(c call) value {
		pattern, count := c.args[1], c.args[2]
		c.For(count.Int(0), count, count.Int(1), func(i value) { storeAligned(c.args[0].At(pattern.Type(), i), pattern, 1) })
		return value{}
	},
	"ptrmask": of(func(a []value) value {
		address := a[0].Cast(llvm.OpPtrToInt, a[1].Type().Scalar())
		return a[0].At(llvm.I8, address.And(a[1]).Sub(address))
	}),
	"get.active.lane.mask": func(c call) value {
		base, limit := c.args[0].U(), c.args[1]
		left := base.Lt(limit).Pick(limit.Sub(base), base.Int(0)).U()
		return c.build(c.result, func(lane int) value { return left.Above(float64(lane)) })
	},
	"experimental.cttz.elts": func(c call) value {
		first := c.Int(c.result, int64(c.args[0].Type().Len))
		for i, lane := range slices.Backward(c.args[0].Lanes()) {
			first = lane.NonZero().Pick(first.Int(int64(i)), first)
		}
		return first
	},
	"experimental.vector.extract.last.active": of(func(a []value) value {
		last := a[2]
		for i, lane := range a[0].Lanes() {
			last = a[1].Lane(i).Pick(lane, last)
		}
		return last
	}),
	"stepvector": func(c call) value {
		return c.build(c.result, func(lane int) value { return c.Int(c.result.Elem, int64(lane)) })
	},
	"vector.reverse": func(c call) value {
		return c.build(c.result, func(lane int) value { return c.args[0].Lane(int(c.result.Len) - 1 - lane) })
	},
	"vector.interleave2": func(c call) value {
		return c.build(c.result, func(lane int) value { return c.args[lane%2].Lane(lane / 2) })
	},
	"vector.deinterleave2": func(c call) value {
		half := func(first int) value {
			return c.build(c.result.Fields[first], func(lane int) value { return c.args[0].Lane(2*lane + first) })
		}
		return c.Make(c.result, half(0), half(1))
	},
	"vector.extract": func(c call) value {
		return c.build(c.result, func(lane int) value { return c.args[0].LaneAt(c.args[1].Plus(float64(lane))) })
	},
	"vector.insert": func(c call) value {
		all := c.args[0]
		for i, lane := range c.args[1].Lanes() {
			all = c.Of(c.IR.Op(llvm.OpInsertElement, all.IR, lane.IR, c.args[2].Plus(float64(i)).IR))
		}
		return all
	},
	"vector.partial.reduce.add": func(c call) value {
		sums := c.args[0].Lanes()
		for i, lane := range c.args[1].Lanes() {
			sums[i%len(sums)] = sums[i%len(sums)].Add(lane)
		}
		return c.Make(c.result, sums...)
	},
	"convert.from.fp16": func(c call) value { return c.args[0].As(llvm.Half).To(c.result) },
	"convert.to.fp16":   func(c call) value { return c.args[0].To(llvm.Half).Bits() },

	"ldexp": mathBody("ldexp"),
	"powi":  of(func(a []value) value { return expr.EachLane(a, powerByProducts) }),
	"frexp": func(c call) value {
		exponent := compute("frexp.exponent", c.args[0]).To(c.result.Fields[1].Scalar())
		return c.Make(c.result, compute("frexp", c.args[0]), exponent)
	},
	"modf":     pairOf("modf", "trunc"),
	"sincos":   pairOf("sin", "cos"),
	"sincospi": pairOf("sinpi", "cospi"),
}

func pairOf(first, second string) body {
	return func(c call) value { return c.Make(c.result, compute(first, c.args[0]), compute(second, c.args[0])) }
}

// build returns a vector, or a scalar as one lane.
func (c call) build(t *llvm.Type, lane func(i int) value) value {
	if !t.IsVector() {
		return lane(0)
	}
	lanes := make([]value, t.Len)
	for i := range lanes {
		lanes[i] = lane(i)
	}
	return c.Make(t, lanes...).Signed(!lanes[0].Unsigned)
}

// A laneAddress says where a lane of type t is in memory. It is asked for each lane in order.
type laneAddress func(t *llvm.Type, lane int) value

// packedLanes puts the lanes that are on one after another.
func packedLanes(next, mask value) laneAddress {
	return func(t *llvm.Type, lane int) value {
		address := next
		next = next.At(t, mask.Lane(lane).U())
		return address
	}
}

// loadMasked takes the mask and the other lanes from the last operands, since LLVM 22 dropped an earlier one.
func (c call) loadMasked(address laneAddress) value {
	mask, others, t := c.args[len(c.args)-2], c.args[len(c.args)-1], c.result.Elem
	align := c.laneAlignment(t, 0)
	return c.build(c.result, func(lane int) value {
		args := []value{mask.Lane(lane), address(t, lane), others.Lane(lane)}
		return c.Routine("load.if."+alignName(align), args, func(b expr.Builder, a []value) value {
			b.ReturnIf(a[0].Not(), a[2])
			return loadAligned(a[1], t, align)
		})
	})
}

func (c call) storeMasked(address laneAddress) value {
	mask, t := c.args[len(c.args)-1], c.args[0].Type().Elem
	align := c.laneAlignment(t, 1)
	for i, lane := range c.args[0].Lanes() {
		at := address(t, i)
		c.If(mask.Lane(i), func() { storeAligned(at, lane, align) })
	}
	return value{}
}

// laneAlignment returns the alignment that all calls promise for each lane. Up to LLVM 21 it follows the pointer.
func (c call) laneAlignment(t *llvm.Type, pointer int) uint64 {
	align := air.NewLayout().Align(t)
	for _, site := range c.sites {
		attr, _ := site.Call.Attrs.Param(pointer).Get("align")
		promised := attr.Int
		if operand, ok := site.Args[pointer+1].(*llvm.IntConst); ok {
			promised = operand.Uint64()
		}
		align = min(align, max(promised, 1))
	}
	return align
}

func alignName(align uint64) string { return "align" + strconv.FormatUint(align, 10) }

func loadAligned(pointer value, t *llvm.Type, align uint64) value {
	load := pointer.B.IR.Load(t, pointer.IR)
	load.Align = align
	return pointer.B.Of(load)
}

func storeAligned(pointer, v value, align uint64) { pointer.B.IR.Store(v.IR, pointer.IR).Align = align }
