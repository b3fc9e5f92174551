package metal

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/gokiln/kiln/internal/test/judge"
	"github.com/gokiln/kiln/ir"
	"github.com/gokiln/kiln/llvm"
	"github.com/gokiln/kiln/metallib"
)

func apples(t *testing.T, name string) []byte {
	return must(os.ReadFile(judge.Corpus(t, "metal", "metallib", name+".metallib")))
}

// Neither the rules nor the lint may be stricter than Apple.
func TestCorpusKeepsTheRules(t *testing.T) {
	paths := must(filepath.Glob(filepath.Join(judge.Corpus(t, "metal", "metallib"), "*.metallib")))
	if len(paths) == 0 {
		t.Fatal("the corpus has no libraries")
	}
	for _, path := range paths {
		data, name := must(os.ReadFile(path)), filepath.Base(path)
		l := must(metallib.Parse(data))
		if !bytes.Equal(must(l.Bytes()), data) {
			t.Errorf("%s is not rewritten byte for byte", name)
		}
		if err := CheckLibrary(name, l, func(doubt error) { t.Error(doubt) }); err != nil {
			t.Error(err)
		}
		if err := Disassemble(io.Discard, name, l); err != nil {
			t.Error(err)
		}
	}
}

func checkVectorAdd(t *testing.T, library []byte) {
	a, b, want := make([]float32, 100), make([]float32, 100), make([]float32, 101)
	for i := range a {
		a[i], b[i] = float32(i), 1/float32(i+1)
		want[i] = a[i] + b[i]
	}
	if got := run(t, load(t, library), "vadd", line(100), line(32), a, b, make([]float32, 101))[2]; !slices.Equal(got, want) {
		t.Errorf("got %v", got)
	}
}

// This is what gives the executor's other verdicts their worth.
func TestApplesVectorAdd(t *testing.T) { checkVectorAdd(t, apples(t, "vadd-source-macos12")) }

func TestVectorAdd(t *testing.T) { checkVectorAdd(t, build(t, testdata("vadd.ll"), Options{}).Bytes) }

// fields spells a library's header and its one module's metadata, with a line for each field.
func fields(library []byte) (lines []string) {
	l := must(metallib.Parse(library))
	f := l.Functions[0]
	lines = append(lines, fmt.Sprint("container ", l.Version, l.MacOS, l.Type, l.Platform, l.Deployment), fmt.Sprint("function ", f.Name, " ", f.Type, f.AIR, f.Language))
	for m, err := range modules("", l) {
		must(m, err)
		lines = append(lines, "triple "+m.Triple, "layout "+m.DataLayout, "source "+m.SourceFilename)
		for _, named := range m.NamedMetadata {
			for _, n := range named.Nodes {
				if named.Name != "air.kernel" {
					lines = append(lines, named.Name+" "+spell(n))
					continue
				}
				lines = append(lines, "kernel "+spell(n.Ops[0])+" "+spell(n.Ops[1]), "kernel options "+spell(llvm.Tuple(n.Ops[3:]...)))
				for _, argument := range n.Ops[2].(*llvm.Node).Ops {
					lines = append(lines, "argument "+builtinName.ReplaceAllString(spell(argument), "$1"))
				}
			}
		}
	}
	return lines
}

func spell(v llvm.Value) string {
	var parts []llvm.Value
	switch v := v.(type) {
	case llvm.MDString:
		return string(v)
	case *llvm.IntConst:
		return fmt.Sprint(v.Typ, ":", v.V)
	case llvm.GlobalValue:
		return fmt.Sprint(v.Base().Name, ":", v.Base().ValueType)
	case *llvm.Aggregate:
		parts = v.Elems
	case *llvm.Node:
		parts = v.Ops
		if v.Kind != llvm.MDTuple {
			return v.Kind.String()
		}
	}
	var words []string
	for _, part := range parts {
		words = append(words, spell(part))
	}
	return "{" + strings.Join(words, " ") + "}"
}

// A difference is a field that one side lacks, or that the two disagree on.
type difference struct{ text, reason string }

var always = []difference{
	{"llvm.ident", "each compiler names itself"},
	{"air.compile.fast_math", "Apple's default is fast math; Kiln relaxes floating point only on request"},
}

// builtinName is for LLVM IR, in which a builtin has no name of its own.
var builtinName = regexp.MustCompile(`(air.thread_position_in_grid .*air.arg_name) \w+`)

var withDebugInfo = []difference{
	{"Dwarf Version", "Apple's file was built with debug information"},
	{"Debug Info Version", "likewise"},
	{"llvm.dbg.cu", "likewise"},
}

var withConstants = []difference{
	{"air.function_constants", "Apple's kernel scales by function constants"},
}

func compareFields(t *testing.T, ours, theirs []byte, allowed []difference) {
	t.Helper()
	used := map[difference]bool{}
	for i, sides := range [][2][]string{{fields(ours), fields(theirs)}, {fields(theirs), fields(ours)}} {
		for _, field := range sides[0] {
			if slices.Contains(sides[1], field) {
				continue
			}
			if at := slices.IndexFunc(allowed, func(d difference) bool { return strings.Contains(field, d.text) }); at >= 0 {
				used[allowed[at]] = true
			} else {
				t.Errorf("only %s has: %s", [...]string{"Kiln", "Apple"}[i], field)
			}
		}
	}
	for _, d := range allowed {
		if !used[d] {
			t.Errorf("%q is listed as a difference (%s), but is none", d.text, d.reason)
		}
	}
}

func TestMetadataIsApples(t *testing.T) {
	framePointer := difference{"frame-pointer", "a flag of clang's, for code with a stack of frames"}
	sdk := difference{"SDK Version", "Kiln has no SDK, and states the deployment target"}
	for _, c := range []struct {
		file, macOS string
		allowed     []difference
	}{
		{"vadd-source-macos12", "12.1", withDebugInfo},
		{"constants-macos13", "13", append(withConstants, sdk)},
		{"constants-macos15", "15", append(withConstants, framePointer)},
		{"constants-macos26", "26", append(withConstants, framePointer, sdk)},
	} {
		t.Run(c.file, func(t *testing.T) {
			ours := build(t, testdata("vadd.ll"), Options{MacOS: must(ParseMacOS(c.macOS))})
			compareFields(t, ours.Bytes, apples(t, c.file), slices.Concat(always, c.allowed))
		})
	}
}

func TestMetadataOfKilnsKernel(t *testing.T) {
	k := ir.NewElementKernel("vadd", 1)
	a, b, c, i := k.Input("a", ir.F32), k.Input("b", ir.F32), k.Output("c", ir.F32), k.Index(0)
	k.Store(c, i, k.Add(k.Load(a, i), k.Load(b, i)))
	builder := must(NewBuilder(Options{MacOS: must(ParseMacOS("12.1"))}))
	if err := builder.AddKernel(must(k.Finish())); err != nil {
		t.Fatal(err)
	}
	compareFields(t, must(builder.Library("")).Bytes, apples(t, "vadd-source-macos12"), slices.Concat(always, withDebugInfo, []difference{
		{"kiln_arguments", "the extent and the lengths travel in a further buffer"},
		{"kiln_status", "so do faults"},
		{"_position_in_", "the index comes from the group and the place in it, so that it can pass 32 bits"},
		{"kernel vadd", "the signature has those parameters"},
		{"kernel options", "Kiln knows the size of a group"},
	}))
}
