package frontend_test

import (
	"fmt"
	"testing"
)

func TestRecordsSayWhereTheirFloatsAre(t *testing.T) {
	p := loadText(t, map[string]string{"k.go": `import "github.com/gokiln/kiln/gpu"

type half gpu.BFloat16

type body struct {
	id      int32
	x, y, z float32
	phase   complex128
	marks   [5]struct {
		weight float32
		kind   uint8
	}
	h half
}

//kiln:kernel
func K(i int, plain []float32, whole [][2]int, bodies []body, grid [4][3]float64, small []gpu.Float16) {}`})
	if len(p.Errors) > 0 {
		t.Fatal(p.Errors)
	}
	want := []string{"[]", "[]", "[f32[3] at 4 f64[2] at 16 f32[5] at 32 step 8 bf16[1] at 72]", "[f64[12] at 0]", "[f16[1] at 0]"}
	for i, param := range p.Kernels[0].Instances[0].IR.Params {
		if got := fmt.Sprint(param.Mem.Floats); got != want[i] {
			t.Errorf("%s: got %s, want %s", param.Name, got, want[i])
		}
	}
}
