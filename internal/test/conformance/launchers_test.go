package conformance

import (
	"math"
	"testing"

	"github.com/gokiln/kiln"
	"github.com/gokiln/kiln/gpu"
)

func TestValueParameters(t *testing.T) {
	eachDevice(t, func(t *testing.T, d *kiln.Device) {
		out := must(kiln.Alloc[int64](d, 7))
		ok(t, launchScalars(d, 1, true, -2, 3, 4, 5i, padded{true, 1 << 40, [3]int8{2: 6}}, struct{}{}, gpu.NewFloat16(7), 8, out))
		holds(t, out, -2, 3, 4, 5, 1<<40+6, 7, 8)

		first, second := upload[int32](d, 0, 0), upload[int32](d, 0)
		table := wide{1998: 5, 1999: 6}
		ok(t, launchLarge(d, 2, table, first))
		table[1999] = 7 // an argument may be reused at once
		ok(t, launchLarge(d, 1, table, second))
		holds(t, first, 6, 5)
		holds(t, second, 7)
	})
}

func TestPointersAndStrings(t *testing.T) {
	eachDevice(t, func(t *testing.T, d *kiln.Device) {
		text, out, empty := upload(d, []byte("kiln")...), upload(d, [4]int32{}), upload[int32](d)
		ok(t, launchReferences(d, 1, nil, text, nil, out, empty))
		holds(t, out, [4]int32{0, 'n', 0, 0})
		ok(t, launchReferences(d, 1, upload(d, padded{Big: 9}), text.Slice(0, 1), text, out, nil))
		holds(t, out, [4]int32{9, 'k', 4, -1})
		says(t, launchReferences(d, 1, nil, text, nil, out.Slice(0, 0), nil), "argument out: a pointer needs a buffer of length 1")
	})
}

func TestStructsThatHoldSlices(t *testing.T) {
	eachDevice(t, func(t *testing.T, d *kiln.Device) {
		s := sceneArg{
			padded: padded{Big: 1},
			matrix: matrixArg[int32]{Width: 1, Cells: upload[int32](d, 0, 20)},
			Ends:   pairSliceInt32Arg{Second: upload[int32](d, 50000)},
			Table:  TableArg{Scale: 3, bias: 2, rows: upload[int32](d, 0, 200000)},
			Image:  GrayArg{Pix: upload[uint8](d, 0, 4), Stride: 1},
			Total:  upload[int32](d, 0),
		}
		s.Layers[0].Values = upload[int32](d, 4000)
		s.Layers[1].Gain, s.Layers[1].Values = 3, upload[int32](d, 100)
		ok(t, launchTwins(d, 1, s))
		holds(t, s.Total, 654327)
		ok(t, s.Layers[1].Values.Close())
		says(t, launchTwins(d, 1, s), "argument s.Layers[1].Values")
	})
}

func TestGenericKernelsAndVariants(t *testing.T) {
	eachDevice(t, func(t *testing.T, d *kiln.Device) {
		floats, ints := upload[float32](d, 0), upload[int32](d, 0)
		for dim, want := range []int32{0, 1, 3, 7, 15} {
			ok(t, launchRowSums(d, 1, matrixArg[float32]{4, upload[float32](d, 1, 2, 4, 8)}, dim, floats))
			ok(t, launchRowSums(d, 1, matrixArg[int32]{4, upload[int32](d, 1, 2, 4, 8)}, dim, ints))
			holds(t, floats, float32(want))
			holds(t, ints, want)
		}
		longs := upload[int64](d, 0)
		ok(t, launchWiden(d, 1, 1, upload[int8](d, -3), ints), launchWiden(d, 1, 1, upload[uint8](d, 253), longs))
		holds(t, ints, -2)
		holds(t, longs, 254)
		is(t, launchWiden(d, 1, 1, upload[int8](d, -3), longs), kiln.ErrUnsupported)
		ok(t, launchAddPair(d, 1, pairOfInts{2, 3}, ints), launchAddPair(d, 1, pairOfFloats{0.5, 1}, floats))
		holds(t, ints, 5)
		holds(t, floats, 1.5)

		values := upload[int32](d, 1, 2)
		ok(t, launchApplyAll(d, kiln.Groups(1), appliedArg[doubler]{10, values}))
		holds(t, values, 12, 14)

		sign := upload[uint32](d, 9)
		ok(t, launchSignOf(d, 1, 0, false, sign))
		holds(t, sign, 9)
		ok(t, launchSignOf(d, 1, 0, true, sign))
		holds(t, sign, 0)
		ok(t, launchSignOf(d, 1, float32(math.Copysign(0, -1)), true, sign))
		holds(t, sign, 1)
	})
}

func TestAwkwardParameterNames(t *testing.T) {
	eachDevice(t, func(t *testing.T, d *kiln.Device) {
		out := upload[int32](d, 0)
		ok(t, launchCollide(d, 1, 1, 10, 100, 1e3, 1e4, 1e5, 1e6, -1, 1e7, 1e8, out), launchNameless(d, 3, 0, out))
		holds(t, out, 987654321)
	})
}
