package arith_test

import (
	"testing"

	"github.com/gokiln/kiln/internal/compiler/arith"
	"github.com/gokiln/kiln/internal/test/optest"
	"github.com/gokiln/kiln/ir"
)

func TestEvalAgreesWithTheOracle(t *testing.T) {
	for _, typ := range optest.Types {
		rows := optest.Rows(typ, 300)
		for _, c := range optest.Cases(typ) {
			limit := 0.0
			switch {
			case c.Op == ir.OpSelect: // its condition is not of the case's type
				continue
			case typ == ir.F64 && (c.Op == ir.OpSin || c.Op == ir.OpCos): // plain math.Sin and Cos
				continue
			case typ == ir.F64 && ir.OpRsqrt <= c.Op && c.Op <= ir.OpTanh:
				limit = 2
			case typ.IsFloat() && c.Op == ir.OpPow: // the oracle's series cannot tell an exact tie
				limit = 0.5
			}
			for _, row := range rows {
				got := arith.Eval(c.Op, c.Result, typ, row[:c.Arity()]...)
				if ulps := optest.Error(c, row, got); ulps > limit || got > arith.Mask(c.Result) {
					t.Error(optest.Worst{Case: c, Ulps: ulps, Row: row, Got: got})
					break
				}
			}
		}
	}
}
