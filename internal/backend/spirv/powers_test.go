package spirv

import (
	"fmt"
	"testing"

	"github.com/gokiln/kiln/internal/abi"
	"github.com/gokiln/kiln/ir"
)

const flushedPower = `kiln ir 1
kernel k group 32 {
buffer @xs: f32
%%i: u32 = local 0
%%x: f32 = load @xs[%%i]
%%power: f32 = exp2 %%x
%%tiny: bool = lt %%x, f32(-126)
%%flushed: f32 = select %%tiny, f32(0), %%power
%%sum: f32 = add %%flushed, %%%s
store @xs[%%i], %%sum
}
`

func TestOnlyAFlushedPowerIsTheDevicesOwn(t *testing.T) {
	size := func(added string, features ...string) int {
		kernels, err := ir.Parse("k.kir", fmt.Appendf(nil, flushedPower, added))
		if err != nil {
			t.Fatal(err)
		}
		p, err := ForDevice(kernels[0], abi.Target{Features: features})
		if err != nil {
			t.Fatal(err)
		}
		return len(p.Code)
	}
	if own, emulated := size("x", abi.FeatureCloseExp2), size("x"); own >= emulated {
		t.Errorf("the code takes %d bytes with the feature, and %d without", own, emulated)
	}
	if with, without := size("power", abi.FeatureCloseExp2), size("power"); with != without {
		t.Errorf("a power that is also used whole takes %d bytes with the feature, and %d without", with, without)
	}
}
