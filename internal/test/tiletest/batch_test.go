package tiletest

import (
	"errors"
	"strings"
	"testing"

	"github.com/gokiln/kiln"
	"github.com/gokiln/kiln/gpu"
)

// pickedProducts gives each group the rows of a that a table names, and adds a bias for each row of the result.
//
//kiln:kernel group=128
func pickedProducts(t gpu.Thread, out gpu.Matrix[float32], a, b gpu.Matrix[gpu.Float16], table []int32, picks []int32, bias []float32) {
	group := (t.Group().Z*t.Groups().Y+t.Group().Y)*t.Groups().X + t.Group().X
	sum := gpu.NewTile[float32](t, side, side)
	as, bs := gpu.Across(t, a.From(int(table[picks[group]]), 0), side, side), gpu.Down(t, b, side, side)
	for k := 0; k < a.Cols; k += side {
		gpu.MulAdd(sum, as.Next(), bs.Next())
	}
	sum.Update(func(row, _ int, x float32) float32 { return x + bias[group*side+row] })
	sum.Store(out.From(group*side, 0))
}

// On Hopper one group of the device runs many of the launch's in turn, and its producer is ahead of the
// kernel's own threads. Neither may wait for ever when the other meets a fault.
func TestMoreGroupsThanRunAtOnce(t *testing.T) {
	onEachDevice(t, func(t *testing.T, dev *kiln.Device) {
		across := 2
		if info := dev.Info(); info.Driver != "cpu" && !info.Software {
			across = info.Processors
		}
		const depth, cols = 3 * side, 8
		grid, count, f := kiln.Groups(across, 3, 2), across*3*2, forms[0]
		a, b := host[gpu.Float16](f, 2*side, depth, whole), host[gpu.Float16](f, depth, cols, whole)
		table, picks, bias := []int32{0, 5, side, side + 9}, make([]int32, count), make([]float32, count*side)
		for i := range bias {
			picks[i/side], bias[i] = int32(i/side*7%len(table)), float32(i%101)
		}
		out, left, right := blank[float32](t, dev, f, count*side, cols), upload(t, dev, f, a), upload(t, dev, f, b)
		run := func(bias []float32) error {
			tableOn, errTable := kiln.Upload(dev, table)
			picksOn, errPicks := kiln.Upload(dev, picks)
			biasOn, errBias := kiln.Upload(dev, bias)
			must(t, errors.Join(errTable, errPicks, errBias))
			return errors.Join(launchPickedProducts(dev, grid, out, left, right, tableOn, picksOn, biasOn), dev.Sync(t.Context()))
		}
		faults := func(err error, text string) {
			t.Helper()
			if fault, ok := errors.AsType[*kiln.Fault](err); !ok || !strings.Contains(fault.Error(), text) {
				t.Errorf("got %v, want a fault that says %q", err, text)
			}
		}
		faults(run(bias[:len(bias)-1]), "index out of range")
		picks[count/2] += 100
		faults(run(bias), "with length 4")
		picks[count/2] -= 100

		must(t, run(bias))
		product := productOf(a, b)
		expect(t, "products", out, exactly(func(row, col int) float64 {
			sum, _ := product(int(table[picks[row/side]])+row%side, col)
			return sum + float64(bias[row])
		}))
	})
}
