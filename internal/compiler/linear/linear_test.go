package linear

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/gokiln/kiln/internal/compiler/arith"
	"github.com/gokiln/kiln/ir"
)

func everything(Term) bool { return true }

func TestForms(t *testing.T) {
	b := ir.NewElementKernel("k", 1)
	x, y := b.Scalar("x", ir.U32), b.Scalar("y", ir.U32)
	row := b.Op(ir.OpShl, y, b.Int(ir.U32, 2))
	v := b.Add(b.Add(row, x), b.Int(ir.U32, -3))
	for name, c := range map[string]struct{ got, want Form }{
		"all the way":  {Of(v, everything), Form{[]Term{{y, 4}, {x, 1}}, -3}},
		"sums only":    {Of(v, Additive), Form{[]Term{{row, 1}, {x, 1}}, -3}},
		"terms cancel": {Of(b.Sub(v, x), everything), Form{[]Term{{y, 4}}, -3}},
	} {
		if !slices.Equal(c.got.Terms, c.want.Terms) || c.got.Offset != c.want.Offset {
			t.Errorf("%s: got %v, want %v", name, c.got, c.want)
		}
	}
	if base, offset := SplitBits(b.Add(b.Convert(ir.I32, v), b.Int(ir.I32, 5))); base != v.Args[0] || offset != 2 {
		t.Errorf("through a change of sign: got %v + %d", base, offset)
	}
}

func TestFormEqualsItsValue(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, typ := range []ir.Type{ir.I8, ir.U16, ir.U32, ir.I32, ir.I64, ir.U64} {
		b := ir.NewElementKernel("k", 1)
		values, bits := []*ir.Value{}, map[*ir.Value]uint64{}
		for range 12 {
			v := b.Scalar("", typ)
			values, bits[v] = append(values, v), random.Uint64()&arith.Mask(typ)
		}
		for range 300 {
			x, y := values[random.IntN(len(values))], values[random.IntN(len(values))]
			if random.IntN(3) == 0 {
				y = b.Kernel.Const(typ, random.Uint64()>>random.IntN(64))
				bits[y] = y.Imm
			}
			op := []ir.Op{ir.OpAdd, ir.OpAdd, ir.OpSub, ir.OpMul, ir.OpShl}[random.IntN(5)]
			v := b.Op(op, x, y)
			values, bits[v] = append(values, v), arith.Eval(op, typ, typ, bits[x], bits[y])

			form := Of(v, everything)
			sum := uint64(form.Offset)
			for _, term := range form.Terms {
				sum += uint64(term.Scale) * bits[term.Value]
			}
			if sum&arith.Mask(typ) != bits[v] {
				t.Fatalf("%v: the form %v gives %#x, not %#x", typ, form, sum, bits[v])
			}
		}
	}
}
