package ptx

import (
	"fmt"
	"strings"
	"testing"

	"github.com/gokiln/kiln/ir"
)

const quotient = `kiln ir 1
kernel k group 32 {
buffer @xs: %[1]s
%%i: u32 = local 0
%%x: %[1]s = load @xs[%%i]
%%y: %[1]s = div %[1]s(%[2]d), %%x
store @xs[%%i], %%y
}
`

func TestOneOverIsAReciprocal(t *testing.T) {
	for _, typ := range []string{"f32", "f64"} {
		for dividend, want := range map[int]string{1: "rcp.rn.", -1: "div.rn.", 3: "div.rn."} {
			kernels, err := ir.Parse("k.kir", fmt.Appendf(nil, quotient, typ, dividend))
			if err != nil {
				t.Fatal(err)
			}
			p, _, err := Compile(kernels[0], false)
			if err != nil {
				t.Fatal(err)
			}
			if !strings.Contains(string(p.Code), want+typ) {
				t.Errorf("%d over a %s has no %s:\n%s", dividend, typ, want, p.Code)
			}
		}
	}
}
