package llvm_test

import (
	"math"
	"math/big"
	"math/rand/v2"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"testing"

	"github.com/gokiln/kiln/llvm"
	"github.com/gokiln/kiln/llvm/internal/llvmtest"
	"github.com/gokiln/kiln/llvm/text"
	"github.com/gokiln/kiln/llvm/verify"
	"github.com/x448/float16"
)

func TestTypesAreUnique(t *testing.T) {
	build := func() *llvm.Type { return llvm.Func(llvm.Int(200), llvm.Pointer(llvm.Array(3, llvm.I8), 1)) }
	first := build()
	runtime.GC()
	if build() != first {
		t.Error("one type was made twice")
	}
	seen := map[*llvm.Type]bool{}
	for _, typ := range []*llvm.Type{llvm.Struct(llvm.I8), llvm.PackedStruct(llvm.I8), llvm.Func(llvm.I8), llvm.VariadicFunc(llvm.I8),
		llvm.Array(1, llvm.I8), llvm.Vector(1, llvm.I8), llvm.ScalableVector(1, llvm.I8), llvm.Pointer(llvm.I8, 1), llvm.Pointer(nil, 1),
		llvm.NamedStruct("s"), llvm.NamedStruct("s"), llvm.TargetType("a", nil, []uint32{98}), llvm.TargetType("ba", nil, nil)} {
		if seen[typ] {
			t.Errorf("%v is the same as another type", typ)
		}
		seen[typ] = true
	}
}

func TestIntegersAreCutToTheirWidth(t *testing.T) {
	huge := new(big.Int).Lsh(big.NewInt(1), 100)
	for _, c := range []struct {
		got  *llvm.IntConst
		want string
	}{
		{llvm.ConstInt(llvm.I8, 255), "-1"}, {llvm.ConstInt(llvm.I8, 256), "0"}, {llvm.ConstBool(true), "-1"},
		{llvm.ConstBigInt(llvm.Int(101), huge), "-" + huge.String()}, {llvm.ConstBigInt(llvm.Int(102), huge), huge.String()},
		{llvm.ConstBigInt(llvm.I64, new(big.Int).Sub(big.NewInt(5), huge)), "5"},
	} {
		if got := c.got.Big().String(); got != c.want {
			t.Errorf("%v: got %s, want %s", c.got.Typ, got, c.want)
		}
	}
}

func TestFloatsRoundAsOthersDo(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 200000 {
		v := math.Ldexp(random.NormFloat64(), random.IntN(320)-170)
		if got, want := llvm.ConstFloat(llvm.Float, v), float32(v); got.Lo != uint64(math.Float32bits(want)) || got.Float64() != float64(want) {
			t.Fatalf("float %g: got %#x", v, got.Lo)
		}
		small := float32(math.Ldexp(float64(random.IntN(8192)-4096), random.IntN(50)-40))
		if got, want := llvm.ConstFloat(llvm.Half, float64(small)), float16.Fromfloat32(small); got.Lo != uint64(want.Bits()) || got.Float64() != float64(want.Float32()) {
			t.Fatalf("half %g: got %#x, want %#x", small, got.Lo, want.Bits())
		}
	}
}

// LLVM gives the size of each type, and its alignment as the offset behind a byte.
func TestLayoutAgreesWithLLVM(t *testing.T) {
	types := []string{"i1", "i24", "i64", "i128", "half", "double", "x86_fp80", "i8*", "i8 addrspace(1)*", "<3 x float>", "<3 x i8>",
		"<4 x i1>", "[3 x i16]", "{}", "{i8, i64, i8}", "<{i8, i64}>", "{i8, [2 x {i16, i8}], <2 x i32>}"}
	for _, spec := range []string{"", "e-p:32:32-p1:16:16-i64:64-f64:32:64-f80:32-v96:128-a:32-n8:16"} {
		src := "target datalayout = \"" + spec + "\"\n"
		for i, typ := range types {
			src += strings.NewReplacer("T", typ, "N", strconv.Itoa(i)).Replace(`@vN = external global T
define void @nN(i64* %out) {
  store volatile i64 ptrtoint (T* getelementptr (T, T* null, i32 1) to i64), i64* %out
  store volatile i64 ptrtoint (T* getelementptr ({i8, T}, {i8, T}* null, i32 0, i32 1) to i64), i64* %out
  ret void
}
`)
		}
		folded := llvmtest.Parse(t, string(llvmtest.Must(t, "opt", 14, []byte(src), "-S", "-instcombine")))
		layout, err := llvm.ParseLayout(spec)
		if err != nil {
			t.Fatal(err)
		}
		m := llvmtest.Parse(t, src)
		for i := range types {
			typ := m.Variable("v" + strconv.Itoa(i)).ValueType
			want := folded.Function("n" + strconv.Itoa(i)).Blocks[0].Instrs
			for j, got := range []uint64{layout.Size(typ), layout.Align(typ)} {
				if c, ok := want[j].Args[0].(*llvm.IntConst); !ok || c.Uint64() != got {
					t.Errorf("layout %q, type %v: %s is %d, want %v", spec, typ, []string{"size", "alignment"}[j], got, want[j].Args[0])
				}
			}
		}
	}
}

const twoUsers = `
@old = global i32 0
@new = global i32 1
@table = global [1 x i8*] [i8* bitcast (i32* @old to i8*)]
define i8* @f() {
  ret i8* bitcast (i32* @old to i8*)
}
define i32 @g() {
  %v = load i32, i32* @old
  %w = add i32 %v, %v
  ret i32 %w
}
!list = !{!0}
!0 = !{i32* @old}
`

func TestUses(t *testing.T) {
	m := llvmtest.Parse(t, twoUsers)
	load, add := m.Function("g").Blocks[0].Instrs[0], m.Function("g").Blocks[0].Instrs[1]
	uses := m.Uses()
	if got := uses[load]; len(got) != 2 || got[0].User != add || got[1].Slot != &add.Args[1] {
		t.Errorf("the load's uses are %v", got)
	}
	if old, unused := len(uses[m.Variable("old")]), len(uses[m.Variable("new")]); old != 3 || unused != 0 {
		t.Errorf("the variables have %d and %d uses, want 3 and 0", old, unused)
	}
}

func TestReplace(t *testing.T) {
	m := llvmtest.Parse(t, twoUsers)
	f := m.Function("f")
	f.Blocks[0].Instrs[0].Args[0] = m.Variable("table").Init.(*llvm.Aggregate).Elems[0]
	with := map[llvm.Value]llvm.Value{m.Variable("old"): m.Variable("new")}
	f.Replace(with)
	if strings.Count(text.String(m), "@new") != 2 {
		t.Errorf("replacing in one function should change one use, though its constant is shared:\n%s", text.String(m))
	}
	m.Replace(with)
	if strings.Count(text.String(m), "@old") != 1 {
		t.Errorf("only the definition should be left:\n%s", text.String(m))
	}
}

func TestCloneIsEqualAndIndependent(t *testing.T) {
	for _, sample := range llvmtest.Samples() {
		m := llvmtest.Parse(t, sample.Text)
		want, with := text.String(m), map[llvm.Value]llvm.Value{}
		for i, old := range m.Functions {
			clone, copies := old.Clone(old.ValueType)
			for in := range old.Instrs() {
				clear(in.Args)
			}
			for _, b := range old.Blocks {
				with[b] = copies[b]
			}
			m.Functions[i], with[old] = clone, clone
		}
		m.Replace(with)
		if err := verify.Check(m); err != nil {
			t.Errorf("%s: %v", sample.Name, err)
		}
		if got := text.String(m); got != regexp.MustCompile(`\n  uselistorder.*\n`).ReplaceAllString(want, "") {
			t.Errorf("%s became\n%s", sample.Name, got)
		}
	}
}

func TestEditingWhileRanging(t *testing.T) {
	m := llvmtest.Parse(t, "define void @f(i8 %a) {\n %x = add i8 %a, 1\n %y = add i8 %a, 2\n ret void\n}")
	for in := range m.Functions[0].Instrs() {
		if in.Op == llvm.OpAdd {
			llvm.NewBuilder(m).Before(in).Op(llvm.OpSub, in.Args...).Name = "same"
			in.Remove()
		}
	}
	if got, want := text.String(m), "  %same = sub i8 %a, 1\n  %same.1 = sub i8 %a, 2\n  ret void"; !strings.Contains(got, want) {
		t.Errorf("got\n%s", got)
	}
}

func TestNodeFields(t *testing.T) {
	scope := &llvm.Node{Kind: llvm.DISubprogram}
	n := llvm.NewLocation(3, 4, scope, nil)
	n.SetRef("inlinedAt", n).Unset("line")
	if n.Has("line") || n.Int("column") != 4 || n.Child("inlinedAt") != n || n.Subprogram() != scope || n.Has("name") {
		t.Errorf("the fields are wrong: %+v", n)
	}
	loop := &llvm.Node{Kind: llvm.DILexicalBlock}
	if n.SetRef("scope", loop.SetRef("scope", loop)).Subprogram() != nil {
		t.Error("a cycle of scopes has a subprogram")
	}
}
