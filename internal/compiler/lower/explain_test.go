package lower

import (
	"fmt"
	"testing"

	"github.com/gokiln/kiln/ir"
)

func TestExplainGivesTheCostOfSoftwareFloat64(t *testing.T) {
	b := ir.NewElementKernel("k", 1)
	data := b.Output("data", ir.F64)
	x := b.Load(data, b.Index(0))
	ops := []ir.Op{ir.OpAdd, ir.OpMul, ir.OpDiv, ir.OpPow}
	for i, op := range ops {
		b.Pos = &ir.Pos{File: "k.go", Line: i + 1}
		x = b.Op(op, x, b.Float(ir.F64, 1.1))
	}
	b.Store(data, b.Index(0), x)
	b.Return()
	e, err := Explain(b.Kernel)
	if err != nil || len(e.Notes) != len(ops) {
		t.Fatalf("got %v and %v, want a note for each line", e, err)
	}
	for i, least := range []int{50, 50, 100, 5000} {
		var cost int
		fmt.Sscanf(e.Notes[i].Why, "about %d integer instructions", &cost)
		t.Log(ops[i], cost)
		if cost < least || cost > 4*least {
			t.Errorf("%v: %s", ops[i], e.Notes[i].Why)
		}
	}
}
