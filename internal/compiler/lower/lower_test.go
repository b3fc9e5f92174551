package lower

import (
	"encoding/binary"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gokiln/kiln/internal/abi"
	"github.com/gokiln/kiln/internal/compiler/interp"
	"github.com/gokiln/kiln/internal/test/irtrial"
	"github.com/gokiln/kiln/ir"
)

// counter adds 1 to the element for each index.
func counter(t testing.TB, rank int) *ir.Kernel {
	b := ir.NewElementKernel("counter", rank)
	out, i := b.Output("out", ir.I32), b.Int(ir.I64, 0)
	for axis := rank - 1; axis >= 0; axis-- {
		i = b.MulAdd(i, b.Extent(axis), b.Index(axis))
	}
	b.Pos = line(5)
	b.Store(out, i, b.Add(b.Load(out, at(b, out, i)), b.Int(ir.I32, 1)))
	return finish(t, b)
}

func TestEachIndexRunsOnce(t *testing.T) {
	for rank, extents := range [][][3]int{
		1: {{1, 1, 1}, {255, 1, 1}, {1024, 1, 1}, {1025, 1, 1}, {3000, 1, 1}},
		2: {{1, 1, 1}, {64, 8, 1}, {131, 19, 1}, {3, 70, 1}},
		3: {{1, 1, 1}, {67, 9, 3}, {2, 2, 17}},
	} {
		for _, extent := range extents {
			k := counter(t, rank)
			agree(t, k, mustLower(t, k), interp.Launch{Extent: extent, Args: []interp.Arg{irtrial.Ramp(extent[0] * extent[1] * extent[2])}}, true)
		}
	}
}

func TestIndicesPast32Bits(t *testing.T) {
	const extent = 1<<33 + 5
	b := ir.NewElementKernel("far", 1)
	out := b.Output("out", ir.I32)
	back := b.Sub(b.Int(ir.I64, extent-1), b.Index(0))
	b.Store(out, at(b, out, back), b.Convert(ir.I32, b.Op(ir.OpShr, b.Index(0), b.Int(ir.I64, 32))))
	r := mustLower(t, finish(t, b))
	l, status := launchOf(extent, irtrial.Ramp(6)), make([]byte, abi.StatusSize)
	if err := dispatch(r, l, status, [3]int{r.Program.Groups(l.Extent)[0] - 1}, [3]int{1, 1, 1}); err != nil {
		t.Fatal(err)
	}
	if err := outcome(r, l, status).Differs(irtrial.Outcome{Args: []interp.Arg{irtrial.Words(2, 2, 2, 2, 2, 5)}}, true); err != nil {
		t.Error(err)
	}
}

func TestLayout(t *testing.T) {
	b := ir.NewElementKernel("layout", 1)
	b.Scalar("kiln_gate", ir.Bool)
	b.Scalar("half", ir.I16)
	b.Input("x", ir.F32)
	b.Kernel.Params = append(b.Kernel.Params, ir.Param{Name: "s", Mem: &ir.Memory{Name: "s", Space: ir.Argument, Elem: ir.U16, Stride: 6, Count: 1}})
	b.Scalar("a", ir.F32)
	r := mustLower(t, finish(t, b))
	if want := []int{0, 8, 16, 20, 24, 32, 36, 38, 40, 56, 64}; !slices.Equal(r.Offsets, want) || r.Header != 6 || r.Program.Size != 72 {
		t.Errorf("offsets %v, %d in the header, size %d; want %v, 6, 72", r.Offsets, r.Header, r.Program.Size, want)
	}
}

func TestFaultKeepsLineAndOperands(t *testing.T) {
	k := counter(t, 1)
	got := agree(t, k, mustLower(t, k), launchOf(2049, irtrial.Ramp(2048)), true)
	if want := "kiln: kernel counter: k.go:5: index out of range [2048] with length 2048 (at index 2048)"; got.Fault == nil || got.Fault.Error() != want {
		t.Errorf("got %v, want %s", got.Fault, want)
	}
}

func TestGate(t *testing.T) {
	b := ir.NewGroupKernel("group", 1, 1, 1)
	b.Store(b.Output("out", ir.I32), b.Local(0), b.Int(ir.I32, 1))
	group, element := mustLower(t, finish(t, b)), mustLower(t, counter(t, 1))
	for _, c := range []struct {
		r             *Result
		owner, sealed uint32
		want          byte
	}{
		{element, 0, 0, 1}, {element, launchNumber, 0, 0}, {element, 1, 0, 0},
		{group, 0, 0, 1}, {group, launchNumber, 0, 1}, {group, 1, 0, 0}, {group, launchNumber, launchNumber, 0},
	} {
		l, status := launchOf(1, irtrial.Words(0)), make([]byte, abi.StatusSize)
		binary.LittleEndian.PutUint32(status[abi.GateOwner:], c.owner)
		binary.LittleEndian.PutUint32(status[abi.GateSealed:], c.sealed)
		if err := dispatch(c.r, l, status, [3]int{}, l.Extent); err != nil || l.Args[0].Bytes[0] != c.want {
			t.Errorf("%s with owner %d, sealed %d: wrote %d, %v", c.r.Kernel.Name, c.owner, c.sealed, l.Args[0].Bytes[0], err)
		}
	}
}

func TestPrint(t *testing.T) {
	b := ir.NewElementKernel("print", 1)
	i := b.Index(0)
	b.Print("{} {} {} {}\n", b.Op(ir.OpNeg, i), b.Convert(ir.I8, b.Not(i)), b.Convert(ir.F32, i), b.Eq(i, b.Int(ir.I64, 1)))
	k := finish(t, b)
	r := mustLower(t, k)
	if got := agree(t, k, r, launchOf(2), true).Output; got != "0 -1 0 false\n-1 -2 1 true\n" {
		t.Errorf("printed %q", got)
	}
	got, err := launch(r, launchOf(10000))
	if lines := strings.Count(got.Output, "\n"); err != nil || lines != abi.LogSize/40+1 || !strings.Contains(got.Output, "dropped") {
		t.Errorf("a full log has %d lines, %v", lines, err)
	}
}

func TestGroupPositionsUniformAndZeroing(t *testing.T) {
	b := ir.NewGroupKernel("group", 3, 2, 1)
	out, sums := b.Output("out", ir.U32), b.Shared("sums", ir.U32, 100)
	thread := b.MulAdd(b.Local(1), b.Int(ir.U32, 3), b.Local(0))
	b.For(b.Int(ir.U32, 0), b.Groups(0), func(i *ir.Value) {
		place := b.MulAdd(i, b.Int(ir.U32, 18), b.Add(thread, b.Int(ir.U32, 22)))
		first := b.Op(ir.OpUniform, b.Add(b.Add(thread, i), b.Group(0)))
		slot := b.MulAdd(b.Group(0), b.Int(ir.U32, 6), thread)
		b.Store(out, slot, b.Add(b.Load(out, slot), b.Add(first, b.Load(sums, place))))
	})
	k := finish(t, b)
	r := mustLower(t, k)
	agree(t, k, r, launchOf(5, irtrial.Ramp(30)), true)
	if n := count(r.Kernel, ir.OpUniform) + count(r.Kernel, ir.OpGroups); n != 0 {
		t.Errorf("%d operations were not lowered", n)
	}
}

func TestIndicesLoadBeforeTheyStore(t *testing.T) {
	r := mustLower(t, counter(t, 1))
	var order []ir.Op
	for v := range r.Kernel.Body.All() {
		if v.Mem != nil && v.Mem.Name == "out" && len(v.Args) > 0 && v.Args[0].Type.Bits() == 32 {
			order = append(order, v.Op)
		}
	}
	want := slices.Concat(slices.Repeat([]ir.Op{ir.OpLoad}, coarsening), slices.Repeat([]ir.Op{ir.OpStore}, coarsening))
	if !slices.Equal(order, want) || r.Program.Tile[0] != coarsening*r.Program.Group[0] {
		t.Errorf("the accesses with narrow indices are %v:\n%v", order, r.Kernel)
	}
}

func TestRefusalsAndWarnings(t *testing.T) {
	b := ir.NewGroupKernel("wrong", 8, 1, 1)
	b.Pos = line(3)
	b.Store(b.Output("out", ir.U32), b.Group(0), b.Local(0))
	b.Pos = line(4)
	b.If(b.Lt(b.Local(0), b.Int(ir.U32, 4)), b.Barrier, nil)
	k := finish(t, b)
	_, err := Kernel(k, everything)
	for _, err := range []error{err, Check(k)} {
		if e, ok := errors.AsType[*ir.Error](err); !ok || e.Pos.Line != 4 {
			t.Errorf("got %v, want a refusal at line 4", err)
		}
	}
	if warnings := Warnings(k); len(warnings) != 1 || warnings[0].Pos.Line != 3 {
		t.Errorf("got the warnings %v, want one at line 3", warnings)
	}
}

func TestDump(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("KILN_DUMP", dir)
	k := counter(t, 1)
	k.Name = "../counter"
	mustLower(t, k)
	for _, pass := range []string{"000-source", "*-version", "*-faults"} {
		files, _ := filepath.Glob(filepath.Join(dir, "___counter.test."+pass+".kir"))
		if len(files) != 1 {
			t.Fatalf("%s: got the files %v", pass, files)
		}
		text, err := os.ReadFile(files[0])
		if err == nil {
			_, err = ir.Parse(files[0], text)
		}
		if err != nil {
			t.Error(err)
		}
	}
}

func TestOnlyBarriersNextToWritesOrderBuffers(t *testing.T) {
	b := ir.NewGroupKernel("steps", 8, 1, 1)
	out, me := b.Output("out", ir.U32), b.Local(0)
	var barriers []*ir.Value
	barrier := func() {
		b.Barrier()
		barriers = append(barriers, b.Block.Values[len(b.Block.Values)-1])
	}
	barrier()
	b.Loop(func() {
		barrier()
		barrier() // the break leads from here to the write
		b.If(b.Eq(b.Load(out, me), me), b.Break, nil)
		barrier()
	})
	b.If(b.Eq(me, b.Int(ir.U32, 0)), func() { b.Store(out, me, me) }, nil)
	barrier()
	barrier()
	b.Return()
	lightenBarriers(b.Kernel)
	for i, want := range map[int]bool{1: false, 2: true, 4: true, 5: false} {
		if got := !barriers[i].Flags.Has(ir.SharedOnly); got != want {
			t.Errorf("barrier %d orders buffers: %v, want %v", i, got, want)
		}
	}
}
