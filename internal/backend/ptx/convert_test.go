package ptx

import (
	"fmt"
	"strings"
	"testing"

	"github.com/gokiln/kiln/internal/abi"
	"github.com/gokiln/kiln/ir"
)

const roundingTwo = `kiln ir 1
kernel k group 32 {
buffer @from: f32
buffer @to: u32
%%i: u32 = local 0
%%x: f32 = load @from[%%i]
%%y: f32 = mul %%x, %%x
%%a: %s = convert %%x
%%b: %s = convert %%y
%%low: u16 = bitcast %%a
%%high: u16 = bitcast %%b
%%pair: u16x2 = vector %%low, %%high
%%word: u32 = bitcast %%pair
store @to[%%i], %%word
}
`

func TestTwoOfATypeAreRoundedAtOnce(t *testing.T) {
	for _, types := range [][2]string{{"f16", "f16"}, {"bf16", "bf16"}, {"f16", "bf16"}} {
		kernels, err := ir.Parse("k.kir", fmt.Appendf(nil, roundingTwo, types[0], types[1]))
		if err != nil {
			t.Fatal(err)
		}
		p, err := ForDevice(kernels[0], abi.Target{Name: abi.TargetPTX, Features: []string{abi.FeatureMMA}, SharedBytes: sharedSM80})
		if err != nil {
			t.Fatal(err)
		}
		if packed := strings.Contains(string(p.Code), "x2.f32"); packed != (types[0] == types[1]) {
			t.Errorf("%v: packed is %v in\n%s", types, packed, p.Code)
		}
	}
}
