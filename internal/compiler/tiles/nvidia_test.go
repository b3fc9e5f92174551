package tiles_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"unsafe"

	"github.com/gokiln/kiln"
	"github.com/gokiln/kiln/gpu"
	"github.com/gokiln/kiln/internal/backend/ptx"
	"github.com/gokiln/kiln/internal/compiler/tiles"
	"github.com/gokiln/kiln/internal/test/kerneltest"
	"github.com/gokiln/kiln/internal/test/kerneltest/trial"
	"github.com/gokiln/kiln/internal/test/lesser"
	"github.com/gokiln/kiln/internal/test/models"
	"github.com/gokiln/kiln/ir"
	"github.com/gokiln/kiln/jit"
)

// A shape describes a kernel in which one group multiplies two matrices.
type shape struct {
	elem, result               ir.Type
	threads, rows, cols, depth int
	turned                     [2]bool // the factor is stored by columns
	twice                      bool    // a second sum, with a walk of its own, is added at the end, and each step has a check
	reduced                    bool    // each element loses its row's greatest, and gains its column's least
	uses                       string  // is in the best PTX
}

var shapes = []shape{
	{ir.F16, ir.F16, 256, 128, 256, 64, [2]bool{}, false, false, "wait_group.sync.aligned 1"},
	{ir.F16, ir.F32, 128, 128, 64, 64, [2]bool{true, false}, true, false, "wait_group.sync.aligned 1"},
	{ir.BF16, ir.BF16, 128, 64, 64, 128, [2]bool{false, true}, false, true, "wait_group.sync.aligned 1"},
	{ir.F16, ir.F16, 128, 128, 128, 64, [2]bool{true, true}, false, false, "wait_group.sync.aligned 1"},
	{ir.F16, ir.F32, 128, 128, 128, 32, [2]bool{}, false, false, "wait_group.sync.aligned 1"},
	{ir.F16, ir.F16, 256, 128, 32, 16, [2]bool{false, true}, false, false, "wait_group.sync.aligned 1"},
	{ir.BF16, ir.BF16, 128, 64, 16, 32, [2]bool{false, true}, true, false, "wait_group.sync.aligned 1"},
	{ir.F16, ir.F16, 32, 32, 32, 16, [2]bool{true, false}, true, true, "m16n8k16"},
	{ir.BF16, ir.BF16, 64, 32, 16, 32, [2]bool{true, true}, false, false, "m16n8k16"},
	{ir.I8, ir.I32, 128, 128, 64, 64, [2]bool{}, false, false, "m16n8k32"},
	{ir.I8, ir.I32, 64, 32, 32, 32, [2]bool{false, true}, false, true, "m16n8k32"},
	{ir.I8, ir.I32, 32, 16, 16, 128, [2]bool{true, false}, true, true, "m16n8k32"},
	{ir.I8, ir.F32, 64, 64, 32, 32, [2]bool{true, true}, false, false, "m16n8k32"},
	{ir.F32, ir.F32, 128, 64, 128, 16, [2]bool{}, false, true, "cp.async.ca"},
	{ir.F32, ir.F32, 32, 32, 64, 4, [2]bool{false, true}, false, false, "cp.async.ca"},
	{ir.F32, ir.F32, 32, 16, 32, 8, [2]bool{false, true}, true, false, "cp.async"},
	{ir.F32, ir.F32, 32, 2, 256, 4, [2]bool{true, false}, false, false, "cp.async"},
}

// kernel takes the result and the factors, their three sizes, and the stride of all three.
func (s shape) kernel() (*ir.Kernel, error) {
	b := ir.NewGroupKernel("product", s.threads, 1, 1)
	out, factors := b.Output("out", s.result), [2]*ir.Memory{b.Input("a", s.elem), b.Input("b", s.elem)}
	sizes, depth, stride := [2]*ir.Value{b.Scalar("m", ir.I64), b.Scalar("n", ir.I64)}, b.Scalar("k", ir.I64), b.Scalar("stride", ir.I64)
	n := func(x int) *ir.Value { return b.Int(ir.I64, int64(x)) }
	walk := func(i int) (tile, factor *ir.Value) {
		if side := [2]int{s.rows, s.cols}[i]; s.turned[i] == (i == 1) {
			tile = b.Tile(s.elem, side, s.depth)
			b.MoveTile(ir.OpTileWalk, tile, factors[i], n(0), sizes[i], depth, stride, n(1), n(1))
		} else {
			tile = b.Tile(s.elem, s.depth, side)
			b.MoveTile(ir.OpTileWalk, tile, factors[i], n(0), depth, sizes[i], stride, n(1), n(0))
		}
		if s.turned[i] {
			return tile, b.Op(ir.OpTileTranspose, tile)
		}
		return tile, tile
	}
	elem := ir.F32
	if s.elem == ir.I8 {
		elem = ir.I32
	}
	sum, second := b.Tile(elem, s.rows, s.cols), b.Tile(elem, s.rows, s.cols)
	b.Op(ir.OpTileClear, sum)
	b.Op(ir.OpTileClear, second)
	as, left := walk(0)
	bs, right := walk(1)
	var again, other *ir.Value
	if s.twice {
		again, other = walk(1)
	}
	b.For(n(0), b.Div(b.Add(depth, n(s.depth-1)), n(s.depth)), func(step *ir.Value) {
		if s.twice {
			b.Check(b.Lt(b.Mul(step, n(s.depth)), stride), "too deep")
		}
		b.Op(ir.OpTileNext, as)
		b.Op(ir.OpTileNext, bs)
		b.Op(ir.OpTileMulAdd, sum, left, right)
		if s.twice {
			b.Op(ir.OpTileNext, again)
			b.Op(ir.OpTileMulAdd, second, left, other)
		}
	})
	most, least, result := b.Tile(elem, s.rows, 1), b.Tile(elem, 1, s.cols), b.Tile(s.result, s.rows, s.cols)
	if s.reduced {
		b.Op(ir.OpTileMax, most, sum)
		b.Op(ir.OpTileMin, least, sum)
	}
	b.MapTile(result, func(_, _ *ir.Value) *ir.Value {
		x := b.Add(b.Op(ir.OpTileElement, sum), b.Op(ir.OpTileElement, second))
		if s.reduced {
			x = b.Add(b.Sub(x, b.Op(ir.OpTileElement, most)), b.Op(ir.OpTileElement, least))
		}
		return b.Convert(s.result, x)
	})
	b.MoveTile(ir.OpTileStore, result, out, n(0), sizes[0], sizes[1], stride, n(1))
	return b.Finish()
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// An engine is a device or, if that is nil, an imitation of a unit.
type engine struct {
	dev  *kiln.Device
	unit tiles.Unit
}

func bytesOf[T any](s []T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(s))), len(s)*int(unsafe.Sizeof(s[0])))
}

// multiplyOn runs a shape's kernel, and returns what out becomes. An imitation's factors start at odd elements.
func multiplyOn[T, R gpu.TileElement](on engine, s shape, out []R, factors [2][]T, numbers ...int) []R {
	k := must(s.kernel())
	if on.dev != nil {
		result := must(kiln.Upload(on.dev, out))
		args := []any{result, must(kiln.Upload(on.dev, factors[0])), must(kiln.Upload(on.dev, factors[1]))}
		for _, n := range numbers {
			args = append(args, n)
		}
		must(0, must(jit.Compile(k)).Launch(on.dev, []int{1}, args...))
		return must(result.Download())
	}
	l := &trial.Launch{Extent: [3]int{1, 1, 1}, Memory: slices.Clone(bytesOf(out))}
	l.Args = []trial.Arg{{Buffer: true, Len: len(out), Stride: s.result.Size()}}
	for _, data := range factors {
		l.Memory = append(l.Memory, make([]byte, -len(l.Memory)&15+s.elem.Size())...)
		l.Args = append(l.Args, trial.Arg{Buffer: true, Offset: len(l.Memory), Len: len(data), Stride: s.elem.Size()})
		l.Memory = append(l.Memory, bytesOf(data)...)
	}
	for _, n := range numbers {
		l.Args = append(l.Args, trial.Arg{Value: binary.LittleEndian.AppendUint64(nil, uint64(n)), Align: 8})
	}
	got := must(kerneltest.LoweredFor(on.unit, func(k *ir.Kernel) { imitate(k, on.unit) }).Run(k, l))
	copy(bytesOf(out), got.Memory)
	return out
}

// check multiplies whole numbers that are small enough for every sum to be exact. Each factor ends with its buffer.
func check[T, R gpu.TileElement](t *testing.T, on engine, s shape, m, n, depth, stride int) {
	const untouched = -99
	r, span := rand.New(rand.NewPCG(uint64(depth), 1)), 8
	if s.elem == ir.I8 {
		span = 256
	}
	var values [2][]float64
	var factors [2][]T
	for i, side := range []int{m, n} {
		data, end := make([]T, max(side, depth)*stride), 0
		for at := range data {
			data[at] = gpu.Convert[T](1 + at%7)
		}
		for at := range side * depth {
			outer, inner := at/depth, at%depth
			if s.turned[i] != (i == 1) {
				outer, inner = inner, outer
			}
			values[i] = append(values[i], float64(r.IntN(span)-span/2))
			data[outer*stride+inner] = gpu.Convert[T](values[i][at])
			end = max(end, outer*stride+inner+1)
		}
		factors[i] = data[:end]
	}
	out := multiplyOn(on, s, slices.Repeat([]R{gpu.Convert[R](untouched)}, s.rows*stride), factors, m, n, depth, stride)
	sums, most, least := make([]float64, s.rows*s.cols), slices.Repeat([]float64{math.Inf(-1)}, s.rows), slices.Repeat([]float64{math.Inf(1)}, s.cols)
	for at := range sums {
		row, col := at/s.cols, at%s.cols
		for k := 0; k < depth && row < m && col < n; k++ {
			sums[at] += values[0][row*depth+k] * values[1][col*depth+k]
		}
		most[row], least[col] = max(most[row], sums[at]), min(least[col], sums[at])
	}
	for at, got := range out {
		row, col, want := at/stride, at%stride, float64(untouched)
		if row < m && col < n {
			want = sums[row*s.cols+col]
			if s.twice {
				want *= 2
			}
			if s.reduced {
				want += least[col] - most[row]
			}
		}
		if gpu.Convert[float64](got) != gpu.Convert[float64](gpu.Convert[R](want)) {
			t.Fatalf("%dx%dx%d, stride %d: (%d, %d) is %v, want %v", m, n, depth, stride, row, col, got, want)
		}
	}
}

// fault stops a product halfway.
func (s shape) fault(t *testing.T, dev *kiln.Device) {
	buffer := func(elem ir.Type) any {
		const n = 1 << 18
		switch elem {
		case ir.I8:
			return must(kiln.Alloc[int8](dev, n))
		case ir.I32:
			return must(kiln.Alloc[int32](dev, n))
		case ir.F32:
			return must(kiln.Alloc[float32](dev, n))
		}
		return must(kiln.Alloc[uint16](dev, n))
	}
	err := must(jit.Compile(must(s.kernel()))).Launch(dev, []int{1}, buffer(s.result), buffer(s.elem), buffer(s.elem), s.rows, s.cols, 512, 256)
	if fault, ok := errors.AsType[*kiln.Fault](errors.Join(err, dev.Sync(t.Context()))); !ok || !strings.Contains(fault.Error(), "too deep") {
		t.Errorf("got %v and %v, want the check to fail", err, fault)
	}
}

var checks = map[[2]ir.Type]func(*testing.T, engine, shape, int, int, int, int){
	{ir.F16, ir.F16}: check[gpu.Float16, gpu.Float16], {ir.F16, ir.F32}: check[gpu.Float16, float32], {ir.BF16, ir.BF16}: check[gpu.BFloat16, gpu.BFloat16],
	{ir.I8, ir.I32}: check[int8, int32], {ir.I8, ir.F32}: check[int8, float32], {ir.F32, ir.F32}: check[float32, float32],
}

func TestShapesReachNVIDIAsUnits(t *testing.T) {
	for _, s := range shapes {
		if !bytes.Contains(must(ptx.ForDevice(must(s.kernel()), models.Devices[0])).Code, []byte(s.uses)) {
			t.Errorf("%v: the code for sm_90a lacks %s", s, s.uses)
		}
	}
}

func TestShapesOnGPUs(t *testing.T) {
	lesser.List(t)
	devices := slices.DeleteFunc(kiln.Devices(), func(d kiln.DeviceInfo) bool { return d.Driver == "cpu" || d.Software })
	if len(devices) == 0 {
		t.Skip("there is no GPU")
	}
	for _, info := range devices {
		for i, s := range shapes {
			t.Run(fmt.Sprint(info.Name, "/", i), func(t *testing.T) {
				if tiles.SharedBytes(must(s.kernel()), tiles.Unit{}) > int64(info.MaxSharedBytes) {
					t.Skip("the tiles do not fit")
				}
				t.Parallel()
				dev, check := must(kiln.OpenDevice(info.Name)), checks[[2]ir.Type{s.elem, s.result}]
				defer dev.Close()
				if s.twice {
					s.fault(t, dev)
				}
				on := engine{dev: dev}
				check(t, on, s, 1, 1, 1, 256)
				check(t, on, s, s.rows, s.cols, 0, 256)
				check(t, on, s, s.rows, s.cols, 1040, 1040)
				check(t, on, s, s.rows-1, s.cols-3, 331, 331)
				check(t, on, s, min(s.rows, 13), 16, 1031, 1040)
				for cols := 1; cols < s.cols; cols += tiles.WidthStep {
					check(t, on, s, s.rows, cols, 136, 264)
				}
			})
		}
	}
}

// A product is narrowed to the columns that are stored, unless the others reach those.
func TestNarrowedProducts(t *testing.T) {
	for _, reduced := range []bool{false, true} {
		s := shape{ir.F16, ir.F32, 128, 64, 256, 16, [2]bool{}, false, reduced, ""}
		if narrowed := bytes.Contains(must(ptx.ForDevice(must(s.kernel()), models.Devices[0])).Code, []byte("m64n160k16")); narrowed == reduced {
			t.Errorf("%v: narrowed is %v", s, narrowed)
		}
		for _, cols := range []int{160, 161, 241} {
			check[gpu.Float16, float32](t, engine{unit: tiles.Unit{Kind: tiles.WarpGroup, Shared: 224 << 10}}, s, 3, cols, 9, 256)
		}
	}
}

// Rows that start anywhere are read in words, none of which may lie outside the buffer.
func TestRowsWithOddStrides(t *testing.T) {
	half := shape{ir.F16, ir.F32, 32, 32, 32, 32, [2]bool{false, true}, false, false, ""}
	integer := shape{ir.I8, ir.I32, 32, 32, 32, 32, [2]bool{}, false, false, ""}
	for _, size := range [][4]int{{32, 32, 67, 67}, {9, 31, 33, 35}, {1, 2, 5, 5}, {7, 3, 3, 3}} {
		m, n, depth, stride := size[0], size[1], size[2], size[3]
		check[gpu.Float16, float32](t, engine{unit: tiles.Unit{Kind: tiles.Opaque, Side: 16, Lanes: 32}}, half, m, n, depth, stride)
		check[int8, int32](t, engine{unit: tiles.Unit{Kind: tiles.Warp, Shared: 96 << 10}}, integer, m, n, depth, stride)
	}
}

// Fragments are stored in runs of two or four, up to any edge that is a multiple of those.
func TestRaggedFragments(t *testing.T) {
	on := engine{unit: tiles.Unit{Kind: tiles.Opaque, Side: 16, Lanes: 32}}
	for _, result := range []ir.Type{ir.F16, ir.F32} {
		s := shape{ir.F16, result, 64, 32, 64, 16, [2]bool{}, false, false, ""}
		for _, size := range [][2]int{{32, 64}, {9, 44}, {25, 6}} {
			checks[[2]ir.Type{s.elem, result}](t, on, s, size[0], size[1], 8, 72)
		}
	}
}
