package trial

import (
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/gokiln/kiln/internal/abi"
)

type padded struct {
	N int8
	X float32
}

func halve(i int, in []float32, out []padded) { out[i] = padded{1, in[i] / 2} }

func TestCheckSeesEachKindOfDifference(t *testing.T) {
	c := Each(3, halve, []float32{2, 0, float32(math.NaN())}, make([]padded, 3))
	trial := c.Run(0)
	out := trial.Launch.Args[1]
	flip := func(offset int, bits byte) func(*Outcome) {
		return func(o *Outcome) { o.Memory[out.Offset+offset] ^= bits }
	}
	for name, c := range map[string]struct {
		change func(*Outcome)
		ulps   uint64
		want   string
	}{
		"padding":      {flip(1, 1), 0, ""},
		"NaN's bits":   {flip(20, 1), 0, ""},
		"tolerated":    {flip(4, 2), 2, ""},
		"too far":      {flip(4, 2), 1, "element 0, number 1"},
		"sign of zero": {flip(15, 0x80), 9, "element 1, number 1"},
		"integer":      {flip(0, 1), 9, "element 0, number 0"},
		"guard":        {flip(24, 1), 0, "in no buffer"},
		"fault":        {func(o *Outcome) { o.Fault = &abi.Fault{} }, 0, "Go has none"},
		"output":       {func(o *Outcome) { o.Output = "1\n" }, 0, "printed"},
	} {
		got := &Outcome{Memory: slices.Clone(trial.Memory)}
		c.change(got)
		trial.Tolerance.ULPs = c.ulps
		if err := trial.Check(got); (err == nil) != (c.want == "") || err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %q", name, err, c.want)
		}
	}
}

func TestAnyIndexMayBeTheOneThatFaults(t *testing.T) {
	c := Each(3, halve, make([]float32, 3), make([]padded, 1))
	trial := c.Run(0)
	second := trial.Faults[1]
	if second.Message != "index out of range [2] with length 1" || trial.Check(&Outcome{Memory: trial.Memory, Fault: &second}) != nil {
		t.Errorf("faults: %v", trial.Faults)
	}
	if second.Line++; trial.Check(&Outcome{Memory: trial.Memory, Fault: &second}) == nil || trial.Check(&Outcome{Memory: trial.Memory}) == nil {
		t.Error("a wrong line, or no fault, is accepted")
	}
}

func TestOverlapIsKept(t *testing.T) {
	s := []byte{1, 2, 3, 4, 5}
	c := Each(1, func(_ int, a, b []byte) { a[0] = b[2] + 4 }, s[2:], s[:4])
	trial := c.Run(0)
	if got := trial.Memory[trial.Launch.Args[1].Offset:][:5]; !slices.Equal(got, []byte{1, 2, 7, 4, 5}) || s[2] != 3 {
		t.Errorf("memory holds %v, and the case's own slice %v", got, s)
	}
}
