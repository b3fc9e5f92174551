package opt_test

import (
	"encoding/binary"
	"math"
	"slices"
	"testing"

	"github.com/gokiln/kiln/internal/compiler/edit"
	"github.com/gokiln/kiln/internal/compiler/interp"
	"github.com/gokiln/kiln/internal/compiler/lower"
	"github.com/gokiln/kiln/internal/compiler/opt"
	"github.com/gokiln/kiln/internal/frontend"
	"github.com/gokiln/kiln/internal/test/irtrial"
	"github.com/gokiln/kiln/ir"
)

// usual gives each kernel of testdata/speed a launch whose buffers are just long enough.
var usual = map[string]struct {
	extent [3]int
	args   []int // scalars, and the lengths of buffers
	checks int   // the lines where checks may remain
	wide   int   // and 64-bit arithmetic
}{
	"Saxpy":     {extent: [3]int{50}, args: []int{0, 50, 50}},
	"Interior":  {extent: [3]int{9, 7}, args: []int{9, 7, 63, 63}},
	"Flat":      {extent: [3]int{63}, args: []int{9, 7, 63, 63}},
	"Blur":      {extent: [3]int{9, 7}, args: []int{9, 11, 63, 63}},
	"Convolve":  {extent: [3]int{9, 7}, args: []int{9, 7, 2, 25, 63, 63}},
	"Sparse":    {extent: [3]int{9}, args: []int{10, 9, 9, 9, 9}, checks: 1},
	"Rows":      {extent: [3]int{5}, args: []int{19, 95, 19, 5}},
	"Product":   {extent: [3]int{3, 5}, args: []int{3, 11, 55, 33, 15}},
	"Tiled":     {extent: [3]int{2, 2, 1}, args: []int{17, 18, 19, 17 * 19, 19 * 18, 17 * 18}},
	"Blocked":   {extent: [3]int{1, 1, 1}, args: []int{64, 4096, 4096, 4096}},
	"Sum":       {extent: [3]int{2, 1, 1}, args: []int{5000, 2}, wide: 1},
	"Grey":      {extent: [3]int{10}, args: []int{30, 10}},
	"Gather":    {extent: [3]int{10}, args: []int{10, 0, 10, 10}, checks: 1},
	"Fill":      {extent: [3]int{9, 7}, args: []int{9, 252}},
	"Nearest":   {extent: [3]int{9}, args: []int{9, 20, 9}},
	"Reverse":   {extent: [3]int{9}, args: []int{9, 9}},
	"Triangle":  {extent: [3]int{9}, args: []int{9, 81, 9}},
	"Quads":     {extent: [3]int{3}, args: []int{40, 120, 3}},
	"Pairs":     {extent: [3]int{9}, args: []int{9, 9, 4}, checks: 1},
	"Narrow":    {extent: [3]int{81}, args: []int{9, 81, 81}},
	"Volume":    {extent: [3]int{5, 5, 5}, args: []int{5, 125, 125}},
	"Life":      {extent: [3]int{9, 7}, args: []int{9, 7, 63, 63}},
	"Transpose": {extent: [3]int{2, 2, 1}, args: []int{40, 35, 1400, 1400}},
	"Normalize": {extent: [3]int{2, 1, 1}, args: []int{700, 1400, 1400}},
	"Chunks":    {extent: [3]int{2, 1, 1}, args: []int{1500, 1500}},
	"Layer":     {extent: [3]int{40}, args: []int{3, 4, 5, 54, 60, 40}},
	"Window":    {extent: [3]int{9, 7}, args: []int{9, 7, 63, 63}},
	"Bisect":    {extent: [3]int{12}, args: []int{9, 12, 12}, checks: 1},
	"Find":      {extent: [3]int{12}, args: []int{9, 12, 12}, checks: 1},
	"Factor":    {extent: [3]int{50}, args: []int{50}, wide: 1},
	"Median":    {extent: [3]int{9}, args: []int{9, 9}},
}

// A guard that never passes would give right results too, so this test makes the fallbacks fault.
func TestUsualKernelsTakeCleanFastCode(t *testing.T) {
	packages, err := frontend.Load(frontend.Config{}, "./testdata/speed")
	if err != nil || len(packages[0].Errors) > 0 || len(packages[0].Kernels) != len(usual) {
		t.Fatal(err, packages)
	}
	for _, kernel := range packages[0].Kernels {
		t.Run(kernel.Func.Name(), func(t *testing.T) {
			k, want := kernel.Instances[0].IR, usual[kernel.Func.Name()]
			l := interp.Launch{Extent: want.extent}
			for i, param := range k.Params {
				l.Args = append(l.Args, argument(param, want.args[i]))
			}
			before, err := irtrial.Run(k, l)
			if err != nil || before.Fault != nil {
				t.Fatal(err, before.Fault)
			}
			variants, err := lower.Optimize(k, lower.Target{}, nil)
			if err != nil || variants.Fast == nil {
				t.Fatalf("no fast variant: %v", err)
			}
			for block := range variants.Fallbacks {
				b := &ir.Builder{Kernel: k, Block: block}
				end := block.Terminator()
				block.Values, end.Args = nil, edit.Zeros(k, end.Args)
				b.Check(b.Bool(false), "a guard failed")
				edit.Append(b, end)
			}
			after, err := irtrial.Run(k, l)
			if err == nil {
				err = after.Differs(before, true)
			}
			if slices.ContainsFunc(k.Arrays, func(m *ir.Memory) bool { return m.Space == ir.Private }) {
				t.Error("a private array has not become registers")
			}
			checks, wide := leftovers(k, variants)
			if err != nil || len(checks) > want.checks || len(wide) > want.wide {
				t.Errorf("%v; checks at lines %v, 64-bit arithmetic at %v\n%v", err, checks, wide, k)
			}
		})
	}
}

// argument fills buffers with small whole numbers: floats, or integers that rise.
func argument(p ir.Param, n int) interp.Arg {
	if p.Mem == nil {
		return irtrial.Int(int64(n))
	}
	data := make([]byte, n*int(p.Mem.Stride)+3)
	for i := 0; i+4 <= len(data); i += 4 {
		word := uint32(i / 4)
		if p.Mem.Elem != ir.I32 {
			word = math.Float32bits(float32(word % 7))
		}
		binary.LittleEndian.PutUint32(data[i:], word)
	}
	return interp.Arg{Bytes: append(make([]byte, 0, len(data)+1024), data[:len(data)-3]...)}
}

func leftovers(k *ir.Kernel, variants opt.Variants) (checks, wide map[int]bool) {
	checks, wide = map[int]bool{}, map[int]bool{}
	used := edit.NewSpread(k)
	edit.Flows(k, func(from, to *ir.Value) { used.Edge(to, from) })
	for v := range variants.Fast.All() {
		guard := v.Op == ir.OpIf && (variants.Fallbacks[v.Blocks[0]] || variants.Fallbacks[v.Blocks[1]])
		for _, arg := range v.Args {
			if !guard && v.Op != ir.OpLoop && !v.Op.Terminates() {
				used.Edge(v, arg)
			}
		}
		if !v.Op.Pure() {
			used.Mark(v)
		}
	}
	for v := range variants.Fast.All() {
		switch {
		case v.Pos == nil:
		case v.Op == ir.OpCheck:
			checks[v.Pos.Line] = true
		case used.Marked(v) && v.Op.Lanewise() && v.Op != ir.OpConvert && v.Args[len(v.Args)-1].Type.Signed() == ir.I64 && v.Args[len(v.Args)-1].Type.IsInt():
			wide[v.Pos.Line] = true
		}
	}
	return checks, wide
}
