package lower

import (
	"flag"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gokiln/kiln/internal/abi"
	"github.com/gokiln/kiln/internal/compiler/interp"
	"github.com/gokiln/kiln/internal/compiler/pass"
	"github.com/gokiln/kiln/internal/compiler/tiles"
	"github.com/gokiln/kiln/internal/test/irtrial"
	"github.com/gokiln/kiln/ir"
	"golang.org/x/tools/txtar"
)

var update = flag.Bool("update", false, "rewrite the output in the passes' test files")

func TestPipelineKeepsItsOrder(t *testing.T) {
	if err := pass.CheckOrder(newLowering(counter(t, 1), Target{}).pipeline(), order); err != nil {
		t.Error(err)
	}
}

// TestPassFiles runs each pass on its files, testdata/passes/PASS.txtar and PASS_CASE.txtar.
//
// A file has a comment, the IR that goes in, and the IR or the error that comes out. Only that pass runs,
// unless the comment has a line such as "run: version narrow". The target lacks nothing but OpNeg on floats.
func TestPassFiles(t *testing.T) {
	var names []string
	for _, p := range pass.Flatten(newLowering(counter(t, 1), Target{}).pipeline()) {
		names = append(names, p.Name)
	}
	files, err := filepath.Glob("testdata/passes/*.txtar")
	if err != nil {
		t.Fatal(err)
	}
	for _, name := range names {
		if !slices.Contains(files, filepath.FromSlash("testdata/passes/"+name+".txtar")) {
			t.Errorf("pass %s has no test file", name)
		}
	}
	for _, path := range files {
		t.Run(strings.TrimSuffix(filepath.Base(path), ".txtar"), func(t *testing.T) { testPassFile(t, path) })
	}
}

func testPassFile(t *testing.T, path string) {
	archive, err := txtar.ParseFile(path)
	if err != nil || len(archive.Files) != 2 {
		t.Fatalf("want an input and an output: %v", err)
	}
	subject, _, _ := strings.Cut(strings.TrimSuffix(filepath.Base(path), ".txtar"), "_")
	names := []string{subject}
	for line := range strings.Lines(string(archive.Comment)) {
		if list, ok := strings.CutPrefix(line, "run:"); ok {
			names = strings.Fields(list)
		}
	}
	kernels, err := ir.Parse("in", archive.Files[0].Data)
	if err != nil {
		t.Fatal(err)
	}
	source, k := kernels[0], kernels[0].Clone()
	got := ""
	if err := pass.Run(k, passesNamed(t, k, names)...); err != nil {
		got = err.Error() + "\n"
	} else {
		got = k.String()
		checkSameResults(t, source, k)
	}
	if got == source.String() {
		t.Error("nothing changed: put what the pass must keep beside something that it changes")
	}
	out := &archive.Files[1]
	if *update {
		out.Data = []byte(got)
		if err := os.WriteFile(path, txtar.Format(archive), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	if got != string(out.Data) {
		t.Errorf("got what follows; if that is right, run this test with -update\n%s", got)
	}
}

// knownScalar is the first scalar of the launches that a pass file is specialised for.
const knownScalar = 5

// passesNamed returns passes of the pipeline for k, without their conditions.
func passesNamed(t *testing.T, k *ir.Kernel, names []string) (passes []pass.Pass) {
	native := func(_ *ir.Kernel, v *ir.Value) bool { return v.Op != ir.OpNeg || !v.Type.IsFloat() }
	shape := abi.Shape{Extent: [3]int{8}, Integers: []abi.Fixed{{Offset: abi.Align(abi.HeaderSize(1), 8), Bits: knownScalar}}, MaxGroups: [3]int{1}}
	if slices.Contains(names, "align") {
		shape.Aligned = []int{abi.Align(abi.HeaderSize(1), 8) + 8}
	}
	all := pass.Flatten(newLowering(k, Target{Native: native, Shape: &shape, Votes: true, Lanes: 32}).pipeline())
	for _, name := range names {
		at := slices.IndexFunc(all, func(p pass.Pass) bool { return p.Name == name })
		if at < 0 {
			t.Fatalf("there is no pass %s", name)
		}
		passes = append(passes, all[at].If(nil))
	}
	return passes
}

// checkSameResults has the interpreter judge an output, unless it has the header and so needs a driver, or the input has a target's instructions.
// Every buffer has 256 bytes, and every scalar the same value.
func checkSameResults(t *testing.T, source, k *ir.Kernel) {
	if len(k.Params) != len(source.Params) || tiles.CheckSource(source) != nil {
		return
	}
	for _, n := range []int64{0, 1, 5, 19, 70, -3} {
		if k.Extent[0] > 0 && n != knownScalar {
			continue
		}
		l := interp.Launch{Extent: [3]int{8, 1, 1}}
		if k.Rank == 0 {
			l.Extent[0] = 1
		}
		for _, p := range k.Params {
			if p.Mem != nil {
				l.Args = append(l.Args, irtrial.Ramp(64))
			} else {
				l.Args = append(l.Args, irtrial.Int(n))
			}
		}
		want, err := irtrial.Run(source, l)
		if err != nil {
			t.Fatalf("the input, with scalars of %d: %v", n, err)
		}
		got, err := irtrial.Run(k, l)
		if err == nil {
			err = got.Differs(want, true)
		}
		if err != nil {
			t.Errorf("with scalars of %d: %v", n, err)
		}
	}
}
