package ptx

import (
	"strings"
	"testing"

	"github.com/gokiln/kiln/ir"
)

func TestOnlyLongGroupsThatWaitLeaveRoomForAnother(t *testing.T) {
	for _, c := range []struct {
		steps       int
		waits, want bool
	}{{2000, true, true}, {2000, false, false}, {10, true, false}} {
		b := ir.NewGroupKernel("k", 256, 1, 1)
		words := b.Output("words", ir.U32)
		x := b.Load(words, b.Local(0))
		for range c.steps {
			x = b.Op(ir.OpXor, b.Mul(x, x), x)
		}
		if c.waits {
			b.Loop(func() { b.If(b.Eq(b.Atomic(ir.OpAtomicLoad, words, b.Group(0)), x), b.Break, nil) })
		}
		b.Barrier()
		b.Store(words, b.Local(0), x)
		k, err := b.Finish()
		if err != nil {
			t.Fatal(err)
		}
		p, _, err := Compile(k, false)
		if err != nil {
			t.Fatal(err)
		}
		if got := strings.Contains(string(p.Code), ".minnctapersm 2"); got != c.want {
			t.Errorf("%+v: got %v", c, got)
		}
	}
}
