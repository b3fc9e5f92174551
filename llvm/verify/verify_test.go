package verify_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/gokiln/kiln/llvm"
	"github.com/gokiln/kiln/llvm/internal/llvmtest"
	"github.com/gokiln/kiln/llvm/text"
	"github.com/gokiln/kiln/llvm/verify"
)

// A line of testdata that ends in "; ERROR words" or "; WARNING words" must have that problem,
// and no other line may have any.
func TestProblemsAreWhereTheCommentsSay(t *testing.T) {
	paths, _ := filepath.Glob("testdata/*.ll")
	for _, path := range paths {
		data, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		problems := verify.Module(llvmtest.Parse(t, string(data)), verify.Options{})
		for i, line := range strings.Split(string(data), "\n") {
			want := regexp.MustCompile(`; (ERROR|WARNING) (.*)`).FindStringSubmatch(line)
			found := slices.IndexFunc(problems, func(p verify.Problem) bool {
				return want != nil && strings.HasPrefix(p.Place, fmt.Sprintf("test.ll:%d:", i+1)) && strings.Contains(p.Message, want[2]) && p.Warning == (want[1] == "WARNING")
			})
			if found >= 0 {
				problems = slices.Delete(problems, found, found+1)
			} else if want != nil {
				t.Errorf("%s:%d: missing %s", path, i+1, want[0])
			}
		}
		for _, p := range problems {
			t.Errorf("%s: unexpected %v", path, p)
		}
	}
}

func TestSamplesHaveNoProblem(t *testing.T) {
	for _, f := range llvmtest.Samples() {
		if problems := verify.Module(llvmtest.Parse(t, f.Text), verify.Options{Lint: true}); len(problems) > 0 {
			t.Errorf("%s: %v", f.Name, problems)
		}
	}
}

// misuses are the files in which LLVM 14 finds no fault only because it does not know the
// intrinsic, bundle or metadata that they misuse. They must be refused, as by LLVM 15 and 22.
var misuses = []string{"extract-vector-mismatched-element-types.ll", "insert-extract-intrinsics-invalid.ll",
	"invalid-vp-intrinsics.ll", "llvm.fptrunc.round.ll", "memprof-metadata-bad.ll", "ptrauth-operand-bundles.ll"}

func TestCorpusVerdicts(t *testing.T) {
	var invalid, missed []string
	for _, f := range llvmtest.Corpus(t) {
		m, err := text.Parse(f.Name, f.Text)
		if err == nil {
			err = verify.Check(m)
		}
		switch {
		case len(f.Releases) == 0:
			invalid = append(invalid, f.Name)
			if err == nil {
				missed = append(missed, f.Name)
			}
		case slices.Equal(f.Releases, []int{14}) && slices.Contains(misuses, filepath.Base(f.Name)):
			if err == nil {
				t.Errorf("accepted %s", f.Name)
			}
		case err != nil:
			t.Errorf("LLVM %v accepts this: %v", f.Releases, err)
		}
	}
	t.Logf("refused %d of %d invalid files", len(invalid)-len(missed), len(invalid))
	if len(missed) > 1 {
		t.Errorf("accepted %v", missed)
	}
}

// The judge is the definition: a dominates b if b cannot be reached without passing a.
func TestDominanceOnRandomGraphs(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 1000 {
		n := 2 + random.IntN(12)
		m, edges, b := &llvm.Module{}, make([][2]int, n), llvm.NewBuilder(nil)
		f := m.NewFunction("f", llvm.Func(llvm.Void, llvm.I1))
		var defs []llvm.Value
		for i := range n {
			defs = append(defs, b.AtEnd(f.NewBlock("")).Op(llvm.OpFreeze, f.Params[0]))
			edges[i] = [2]int{1 + random.IntN(n-1), 1 + random.IntN(n-1)}
		}
		want := 0
		for i, block := range f.Blocks {
			used := random.IntN(n)
			b.AtEnd(block).CondBr(defs[used], f.Blocks[edges[i][0]], f.Blocks[edges[i][1]])
			if reaches(edges, 0, i, map[int]bool{used: true}) {
				want++
			}
		}
		if got := verify.Module(m, verify.Options{}); len(got) != want {
			t.Fatalf("want %d problems, got %v in\n%s", want, got, text.String(m))
		}
	}
}

func reaches(edges [][2]int, from, to int, closed map[int]bool) bool {
	if closed[from] {
		return false
	}
	closed[from] = true
	return from == to || reaches(edges, edges[from][0], to, closed) || reaches(edges, edges[from][1], to, closed)
}

// These mistakes cannot be written as text, but a pass can make them.
func TestMistakesOfPasses(t *testing.T) {
	for want, damage := range map[string]func(m *llvm.Module, f *llvm.Function, first *llvm.Instr){
		"does not have terminator": func(_ *llvm.Module, f *llvm.Function, _ *llvm.Instr) { f.NewBlock("") },
		"not in this function":     func(_ *llvm.Module, _ *llvm.Function, in *llvm.Instr) { in.Remove() },
		"null operand":             func(_ *llvm.Module, _ *llvm.Function, in *llvm.Instr) { in.Args[0] = nil },
		"different types":          func(_ *llvm.Module, _ *llvm.Function, in *llvm.Instr) { in.Args[0] = llvm.Zero(llvm.I8) },
		"global in another module": func(m *llvm.Module, _ *llvm.Function, _ *llvm.Instr) { m.Variables = nil },
		"redefinition":             func(_ *llvm.Module, f *llvm.Function, _ *llvm.Instr) { f.Name = "g" },
		"cannot be mixed":          func(m *llvm.Module, _ *llvm.Function, _ *llvm.Instr) { m.OpaquePointers = true },
		"argument in another": func(m *llvm.Module, f *llvm.Function, _ *llvm.Instr) {
			m.Functions[0], _ = f.Clone(llvm.Func(llvm.Void))
		},
	} {
		m := llvmtest.Parse(t, "@g = global i32 0\ndefine void @f(i32 %a) {\n %b = add i32 %a, 1\n store i32 %b, i32* @g\n ret void\n}")
		damage(m, m.Functions[0], m.Functions[0].Blocks[0].Instrs[0])
		if err := verify.Check(m); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
