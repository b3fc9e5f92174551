package kilntest

import (
	"math"
	"strings"
	"testing"

	"github.com/gokiln/kiln"
)

func TestGradientIsJudgedByDifferences(t *testing.T) {
	type doubles = *kiln.Buffer[float64]
	dev, err := kiln.OpenDevice("cpu")
	Must(t, err)
	defer dev.Close()
	product := func(x []float64) float64 { return x[0] * x[1] * x[1] }
	for name, c := range map[string]struct {
		loss    func(x []float64) float64
		claimed []float64
		want    string
	}{
		"right":            {product, []float64{9, 12}, ""},
		"a little wrong":   {product, []float64{9, 12.001}, "the derivative by x[1] is 12.001, and differences give 12 "},
		"not a number":     {product, []float64{math.NaN(), 12}, "the derivative by x[0] is NaN"},
		"at a loss's jump": {func(x []float64) float64 { return math.Floor(x[0]) + math.Floor(x[1]) }, []float64{0, 0}, "differences"},
	} {
		w := &witness{TB: t}
		eval := func(q kiln.Queue, _, dx, _ doubles, _ LossFunc[float64, float64]) error {
			return kiln.Write(q, dx, c.claimed)
		}
		Gradient(w, dev, eval, []float64{2, 3}, func(q kiln.Queue, loss, x doubles) error {
			return kiln.Write(q, loss, []float64{c.loss(Download(t, x))})
		})
		if !strings.Contains(w.failure, c.want) || c.want == "" && w.failure != "" {
			t.Errorf("%s: got %q, want %q", name, w.failure, c.want)
		}
	}
}
