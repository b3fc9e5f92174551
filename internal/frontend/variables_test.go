package frontend_test

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gokiln/kiln/internal/compiler/interp"
	"github.com/gokiln/kiln/internal/frontend"
	"github.com/gokiln/kiln/ir"
)

func loadRunning(t *testing.T, text string) *frontend.Package {
	t.Helper()
	path, _ := filepath.Abs(filepath.Join("testdata", "overlay", "k.go"))
	return load(t, frontend.Config{Running: true, Overlay: map[string][]byte{path: []byte("package overlay\n" + text)}}, "./testdata/overlay")
}

// Each case declares V, which a kernel reads as the expression says, and does something with it on the host.
func TestWhichVariablesAreConstants(t *testing.T) {
	const array, slice, pointers = "var V [4]int", "var V = []int{1, 2}", "var V = []*box{{}}"
	type variable struct{ declare, read, host string }
	constants := []variable{
		{array, "V[i]", "_ = V[1] + len(V); c := V; c[0]++; for range V {}"},
		{array, "V[i]", "_ = sum(V[:]) + sum(tail(V[:])); p := &V; _ = p[0]; Launch(V[0], V)"},
		{array + "; func init() { set(V[:]); fillV() }; func fillV() { V[1] = 2 }", "V[i]", ""},
		{"var V = [4]int{1, 2}; func init() { V[3] = V[0] + 1 }", "V[i]", ""},
		{array + "; func rowV() []int { return V[1:] }", "V[i]", "_ = rowV()[0]"},
		{slice, "V[i]", "c := slices.Clone(V); copy(c, V); c = append(c, V...); _ = slices.Max(V); fmt.Println(V)"},
		{slice, "V[i]", "each(V, func(int) {})"},
		{pointers, "V[i].get()", "for _, b := range V { _ = b.get() }"},
		{"var V getter = &box{}", "V.get()", "_ = V == nil"},
		{`var V = errors.New("x")`, "len(V.Error())", "sink = V"},
		{`var V = "fast"`, "len(V)", "sink = V[1:]"},
	}
	live := []variable{
		{array, "V[i]", "V[0] = 1"},
		{array, "V[i]", "(V)[0]++"},
		{array, "V[i]", "for V[0] = range 3 {}"},
		{array, "V[i]", "set(tail(V[:]))"},
		{array, "V[i]", "tail(V[:])[0] = 1"},
		{array, "V[i]", "p := &V; func() { p[0] = 1 }()"},
		{array, "V[i]", "s := struct{ p *int }{&V[0]}; *s.p = 1"},
		{array, "V[i]", "m := map[int][]int{0: V[:]}; m[0][0] = 1"},
		{array, "V[i]", "ch := make(chan *int); ch <- &V[0]"},
		{array, "V[i]", "fmt.Sscan(\"1\", &V[0])"},
		{array, "V[i]", "*(*int)(unsafe.Pointer(&V)) = 1"},
		{array, "V[i]", "clear(V[:]); Launch()"},
		{array, "V[i]", "Launch(V[:])"},
		{array, "V[i]", "a, b := both(V[:]); _ = a; b[0] = 1"},
		{array, "V[i]", "named(V[:])[0] = 1"},
		{array, "V[i]", "late(V[:])"},
		{array + "; func rowV() (r []int) { defer func() { r[0]++ }(); return V[:] }", "V[i]", "rowV()"},
		{array, "V[i]", "move(V[:2], V[2:])"},
		{array + "; func init() { sink = func() { V[0] = 1 } }", "V[i]", ""},
		{array + "; func init() { fillV() }; func fillV() { V[1]++ }", "V[i]", "fillV()"},
		{array + "; func rowV() []int { return V[1:] }", "V[i]", "rowV()[0] = 1"},
		{array + "; var aliasV = V[:]", "V[i]", "aliasV[0] = 1"},
		{"var V, otherV = both(make([]int, 2))", "V[i]", "otherV[0] = 1"},
		{"var baseV = 1; var V = baseV + 1", "V", "baseV++"},
		{slice, "V[i]", "slices.Sort(V)"},
		{slice, "V[i]", "_ = append(V[:1], 2)"},
		{slice, "V[i]", "generic(V)"},
		{"var V = sorting{2, 1}", "V[i]", "fmt.Println(V)"},
		{slice, "V[i]", "switch s := any(V).(type) { case []int: s[0] = 1 }"},
		{pointers, "V[i].n", "for _, b := range V { b.bump() }"},
		{pointers, "V[i].n", "f := V[0].bump; f()"},
		{pointers, "V[i].n", "(*box).bump(V[0])"},
		{pointers, "V[i].n", "var b bumper = V[0]; b.bump()"},
		{pointers, "V[i].n", "each(V, (*box).bump)"},
		{pointers, "V[i].n", "bumpAll(V)"},
		{"var V box", "V.n", "V.bump()"},
		{"var V struct{ *box }", "V.n", "V.n = 1"},
		{"var V getter = &box{}", "V.get()", "V.(bumper).bump()"},
		{"var V = len(os.Args)", "V", ""},
	}
	var text strings.Builder
	text.WriteString(`import ("errors"; "fmt"; "os"; "slices"; "unsafe")
type (box struct{ n int }; getter interface{ get() int }; bumper interface{ bump() })
func (b *box) get() int { return b.n }
func (b *box) bump() { b.n++ }
type sorting []int
func (s sorting) String() string { slices.Sort(s); return "" }
var sink any
func sum(s []int) (n int) { for _, x := range s { n += x }; return n }
func set(s []int) { s[0] = 1 }
func move(from, to []int) { to[0] = from[0] }
func tail(s []int) []int { return s[1:] }
func both(s []int) ([]int, []int) { return s, s }
func named(s []int) (r []int) { r = s; return }
func late(s []int) (r []int) { defer func(p *[]int) { set(*p) }(&r); return s }
func generic[S ~[]int](s S) { s[0] = 1 }
func each[T any](s []T, f func(T)) { for _, x := range s { f(x) } }
func bumpAll[T bumper](s []T) { s[0].bump() }
`)
	all := append(constants, live...)
	for i, v := range all {
		one := fmt.Sprintf("%s\nfunc hostV() { %s }\n//kiln:kernel\nfunc kernelV(i int, out []int) { out[i] = %s }\n", v.declare, v.host, v.read)
		text.WriteString(strings.ReplaceAll(one, "V", fmt.Sprint("v", i)))
	}
	p := loadRunning(t, text.String())
	if len(p.Errors) > 0 || len(p.Kernels) != len(all) {
		t.Fatalf("%d kernels, and %v", len(p.Kernels), p.Errors)
	}
	for i, k := range p.Kernels {
		if uses := k.Instances[0].Uses; (len(uses.Live) > 0) != (i >= len(constants)) {
			t.Errorf("%+v: the live variables are %+v", all[i], uses.Live)
		}
	}
}

// A launch cannot tell how much memory another unsafe.Pointer would lead to.
func TestAnUnsafePointerThatIsFollowedMustNotBeAssigned(t *testing.T) {
	const code = `import "unsafe"
var p = unsafe.Pointer(new(int))
func host() { %s }
//kiln:kernel
func k(i int, out []int) { out[i] = *(*int)(p) }`
	for host, refused := range map[string]bool{"": false, "p = unsafe.Pointer(new(7))": true, "*(*int)(p) = 7": false} {
		if errs := loadRunning(t, fmt.Sprintf(code, host)).Errors; (len(errs) > 0) != refused {
			t.Errorf("%q: got %v", host, errs)
		}
	}
}

// Package gpu stands in for the standard library, whose own uses of sync.Once change with its releases.
func TestALibrarysOnceRunsAtCompileTime(t *testing.T) {
	library, _ := filepath.Abs("../../gpu/lazy.go")
	kernel, _ := filepath.Abs("testdata/overlay/k.go")
	p := load(t, frontend.Config{Running: true, Overlay: map[string][]byte{
		library: []byte(`package gpu
import "sync"
var once sync.Once
var first, second, changing [3]uint8
func init() { first[0] = 7 }
func Lazy(i int) uint8 { once.Do(func() { first[1], second[2] = first[0]+1, 9 }); return first[i] + second[i] }
func Change() { changing[0]++ }
func Changing(i int) uint8 { return changing[i] }`),
		kernel: []byte(`package overlay
import "github.com/gokiln/kiln/gpu"
//kiln:kernel
func K(i int, x []uint8) { x[i] = gpu.Lazy(i) }
//kiln:kernel
func L(i int, x []uint8) { x[i] = gpu.Changing(i) }`),
	}}, "./testdata/overlay")
	if len(p.Errors) != 1 || !strings.Contains(p.Errors[0].Error(), "changing may change") {
		t.Fatalf("got %v, want a refusal of the variable that changes", p.Errors)
	}
	x := make([]byte, 3)
	err := interp.Run(p.Kernels[0].Instances[0].IR, interp.Launch{Extent: [3]int{3, 1, 1}, Args: []interp.Arg{{Bytes: x}}})
	if want := []byte{7, 8, 9}; err != nil || !bytes.Equal(x, want) {
		t.Errorf("got %v and %v, want %v", x, err, want)
	}
}

func TestTablesHaveLimits(t *testing.T) {
	calls := strings.Repeat("part() + ", 500)
	for text, want := range map[string]string{
		"var table [1<<22 + 1]int32": "more than the limit of 16 MiB",
		// A row of this one is wrong, which would be the complaint if go/types had read them.
		"type row struct { a [250]int32; s string }\nvar table = []row{{1}, " + strings.Repeat("{}, ", 1<<14) + "}":  "more than the limit of 16 MiB",
		"type row struct { a [250]int32; s string }\nvar table = []*row{{1}, " + strings.Repeat("{}, ", 1<<14) + "}": "more than the limit of 16 MiB",
		"var table = []int32{1 << 22: 1}": "more than the limit of 16 MiB",
		"var table = [...]int32{" + calls + "0}\n" + "func part() int32 { return make([]int32, 4<<20)[1] }": "allocates more than the limit of 256 MiB",
	} {
		p := loadRunning(t, text+"\n//kiln:kernel\nfunc K(i int, x []int32) { x[i] = table[i] }")
		if len(p.Errors) != 1 || !strings.Contains(p.Errors[0].Error(), want) {
			t.Errorf("%.40s: got %v, want %q", text, p.Errors, want)
		}
	}
}

func TestALiteralInAFunctionHasALimit(t *testing.T) {
	p := loadRunning(t, "//kiln:kernel\nfunc K(i int, x []int32) { x[i] = []int32{"+strings.Repeat("1, ", 1<<18)+"2}[i] }")
	if len(p.Errors) != 1 || !strings.Contains(p.Errors[0].Error(), "make it a package variable") {
		t.Errorf("got %v, want a refusal of the literal", p.Errors)
	}
}

func TestALongListOfNumbersKeepsItsValues(t *testing.T) {
	list := strings.Repeat("1, -0x10, 'a', 1e2, ", 500) + "-7"
	p := loadRunning(t, "var whole, parts = [...]int8{"+list+"}, []float32{"+list+", 0.1}\n"+
		"//kiln:kernel\nfunc K(i int, x []float32) { x[len(whole)] = float32(whole[i]) + parts[i] }")
	if len(p.Errors) > 0 {
		t.Fatal(p.Errors)
	}
	whole := slices.Concat(bytes.Repeat([]byte{1, 0xf0, 'a', 100}, 500), []byte{0xf9})
	parts, _ := binary.Append(nil, binary.LittleEndian, append(slices.Repeat([]float32{1, -16, 'a', 100}, 500), -7, 0.1))
	for _, want := range [][]byte{whole, parts} {
		if !slices.ContainsFunc(p.Kernels[0].Instances[0].IR.Arrays, func(m *ir.Memory) bool { return bytes.Equal(m.Data, want) }) {
			t.Errorf("no constant has the %d bytes of the list", len(want))
		}
	}
}

// These have too many elements to be parsed.
func TestHugeLists(t *testing.T) {
	const repeats = 1<<19 + 1
	list := strings.Repeat("1,-2,'a',3,", repeats)
	p := loadRunning(t, "var table = [...]int8{"+list+"/* } */ 9}\n//kiln:kernel\nfunc K(i int, x []int8) { x[len(table)] = table[i] }")
	want := append(bytes.Repeat([]byte{1, 0xfe, 'a', 3}, repeats), 9)
	if len(p.Errors) > 0 || !slices.ContainsFunc(p.Kernels[0].Instances[0].IR.Arrays, func(m *ir.Memory) bool { return bytes.Equal(m.Data, want) }) {
		t.Errorf("no constant has the %d bytes of the list: %v", len(want), p.Errors)
	}
	for text, want := range map[string]string{
		"var table = []int8{" + list + "1-2}\nfunc f(i int) int8 { return table[i] }": "more than the limit of 2097152 elements",
		"func f(i int) int8 { return []int8{" + list + "}[i] }":                       "make it a package variable",
	} {
		p := loadRunning(t, text+"\n//kiln:kernel\nfunc K(i int, x []int8) { x[i] = f(i) }")
		if len(p.Errors) != 1 || !strings.Contains(p.Errors[0].Error(), want) {
			t.Errorf("%.30s: got %v, want %q", text, p.Errors, want)
		}
	}
}

func TestHugeListsKeepThePlacesThatFollow(t *testing.T) {
	p := loadRunning(t, "var table = []int8{\n"+strings.Repeat("1,\n", 1<<21+1)+"}; func f() { go f() }\n//kiln:kernel\nfunc K(i int) { f() }")
	if want := fmt.Sprintf("k.go:%d:15:", 1<<21+4); len(p.Errors) != 1 || !strings.Contains(p.Errors[0].Error(), want) {
		t.Errorf("got %v, want a refusal at %s", p.Errors, want)
	}
}

func TestTooManyNumbersAreNotRead(t *testing.T) {
	p := loadRunning(t, "var table = []int8{"+strings.Repeat("1,", 1<<24+1)+"}\n//kiln:kernel\nfunc K(i int, x []int8) { x[i] = table[i] }")
	if len(p.Errors) != 1 || !strings.Contains(p.Errors[0].Error(), "more than the limit of 16 MiB") {
		t.Errorf("got %v, want a refusal of the table", p.Errors)
	}
}

func TestATableOfTooMuchCode(t *testing.T) {
	const rows, kernel = 1<<15 + 1, "\n//kiln:kernel\nfunc K(i int, x []int) { x[i] = "
	p := loadRunning(t, "var table = []func() int{"+strings.Repeat("func() int { return 1 },", rows)+"}"+kernel+"table[i]() }")
	if len(p.Errors) != 1 || !strings.Contains(p.Errors[0].Error(), "more than the limit of 32768 elements") {
		t.Errorf("got %v, want a refusal of the table", p.Errors)
	}
	// Launches read one of plain values. Its rows are not all checked, but what one of them does must still count.
	p = loadRunning(t, "var gain = 1\nvar kept *int\nfunc keep(p *int) int { kept = p; return 0 }\nfunc Raise() { *kept++ }\nfunc get(n int) int { return n }\n"+
		"var table = []int{"+strings.Repeat("get(1),", rows)+"keep(&gain), get(2)}"+kernel+"table[i] * gain }")
	if len(p.Errors) > 0 || len(p.Kernels[0].Instances[0].Uses.Live) != 2 {
		t.Errorf("launches do not read both variables: %v", p.Errors)
	}
}

func TestTheInterfaceValuesOfATableShareTheirMemory(t *testing.T) {
	var rows strings.Builder
	for i := range 10_000 {
		fmt.Fprintf(&rows, "%d, []any{nil, &pair{1, %[1]d}},\n", i)
	}
	p := loadRunning(t, "type pair struct{ a, b int }\nvar table = []any{"+rows.String()+"}\n"+
		"//kiln:kernel\nfunc K(i int, x []int) { x[i] = table[2*i+19990].(int) + 3*table[2*i+1].([]any)[1].(*pair).b }")
	if len(p.Errors) > 0 {
		t.Fatal(p.Errors)
	}
	k, x := p.Kernels[0].Instances[0].IR, make([]byte, 24)
	err := interp.Run(k, interp.Launch{Extent: [3]int{3, 1, 1}, Args: []interp.Arg{{Bytes: x}}})
	if got := binary.LittleEndian.Uint64(x[16:]); err != nil || got != 9997+3*2 || k.NumValues() > 400 {
		t.Errorf("got %d and %v, from a kernel of %d values", got, err, k.NumValues())
	}
}

// The type checker sees only one row of each pattern, and the others must come out as if it had seen them.
func TestALongTableKeepsItsRows(t *testing.T) {
	type row struct {
		Number int16
		Level  uint16
		Pair   [2]float32
	}
	var text strings.Builder
	rows := make([]row, 20_000)
	for i := range rows {
		switch n := int16(i - 9000); i % 4 {
		case 0:
			rows[i] = row{n, 7, [2]float32{float32(i) + 0.5, 1}}
			fmt.Fprintf(&text, "{%d, low, [2]float32{%d.5, 1}},\n", n, i)
		case 1:
			rows[i] = row{n, 9, [2]float32{float32(i) + 0.5, 1}}
			fmt.Fprintf(&text, "{%d, high, [2]float32{%d.5, 1}},\n", n, i)
		case 2:
			rows[i].Level, rows[i].Pair[i/4%2] = uint16(i), 'a'
			fmt.Fprintf(&text, "{Pair: [2]float32{%d: 'a'}, Level: %d},\n", i/4%2, i)
		default:
			rows[i].Number = 7 << (i % 3)
			fmt.Fprintf(&text, "row{Number: low << %d},\n", i%3)
		}
	}
	load := func(last string) *frontend.Package {
		return loadRunning(t, "const low, high = 7, 9\ntype row struct { Number int16; Level uint16; Pair [2]float32 }\n"+
			"var table = [...]row{"+text.String()+last+"}\n//kiln:kernel\nfunc K(i int, x []row) { x[len(table)] = table[i] }")
	}
	p := load("")
	if len(p.Errors) > 0 {
		t.Fatal(p.Errors)
	}
	want, _ := binary.Append(nil, binary.LittleEndian, rows)
	if !slices.ContainsFunc(p.Kernels[0].Instances[0].IR.Arrays, func(m *ir.Memory) bool { return bytes.Equal(m.Data, want) }) {
		t.Errorf("no constant has the %d bytes of the table", len(want))
	}
	for _, wrong := range []string{"{32768, low, [2]float32{0.5, 1}}", "{1, low, [2]float32{1e39, 1}}"} {
		if p := load(wrong); len(p.Errors) == 0 && len(p.Kernels[0].Instances[0].Uses.Live) == 0 {
			t.Errorf("the row %s has become part of a constant", wrong)
		}
	}
}

func TestTheRowsOfATableShareTheirMemory(t *testing.T) {
	var rows strings.Builder
	for i := range 3000 {
		fmt.Fprintf(&rows, "{\"row %d\", []int8{%d}},\n", i, i%100)
	}
	p := loadRunning(t, "var table = []struct{ name string; list []int8 }{"+rows.String()+"}\n"+
		"//kiln:kernel\nfunc K(i int, x []int8) { x[i] = int8(table[i].name[i]) + table[i].list[i] }")
	if len(p.Errors) > 0 {
		t.Fatal(p.Errors)
	}
	if k := p.Kernels[0].Instances[0].IR; k.NumValues() > 200 {
		t.Errorf("the kernel has %d values", k.NumValues())
	}
}

// A launch knows a dynamic type by its name, and what a needed variable points to by its value.
func TestWhatALaunchCouldNotTellApartIsRefused(t *testing.T) {
	const needed = "type mode struct{ loud bool }\nvar a, b mode\nvar now = &a\nfunc Set(m *mode) { now = m }\n" +
		"func check() { if now.loud { go check() } }\n"
	const twins = "type square struct{ side int }\nvar figure any = square{2}\n" +
		"func Set() { type square struct{ area int }; figure = square{4} }\n"
	for _, c := range []struct{ declare, condition, want string }{
		{needed, "check(); now == &a", "which object package variable now points to"},
		{needed, "check(); any(&b) != any(now)", "which object package variable now points to"},
		{needed, "check(); &now.loud == &a.loud", "which object package variable now points to"},
		{needed, "check(); map[*mode]bool{&a: true}[now]", "which object package variable now points to"},
		{needed, "check(); now != nil && *now == a", ""},
		{needed + "var Last, Other = new(1), new(2)\n", "check(); Last == Other", ""},
		{twins, "_, ok := figure.(square); ok", "a launch could not tell what that holds"},
		{strings.Replace(twins, "type square struct{ area", "type square = struct{ area", 1), "_, ok := figure.(square); ok", ""},
	} {
		p := loadRunning(t, c.declare+"//kiln:kernel\nfunc K(i int, x []int) { if "+c.condition+" { x[i] = 1 } }")
		if got := fmt.Sprint(p.Errors); !strings.Contains(got, c.want) || c.want == "" && len(p.Errors) > 0 {
			t.Errorf("%s: got %s, want %q", c.condition, got, c.want)
		}
	}
}

func TestAMapIsReadIfWhatFillsItMayHaveChanged(t *testing.T) {
	p := loadRunning(t, "var step = 4\nvar _ = func() int { step = 9; return 0 }()\nvar filled = map[int]int{}\n"+
		"func init() { step++; filled[0] = step }\n//kiln:kernel\nfunc K(i int, x []int) { x[i] = filled[i] }")
	if len(p.Errors) > 0 || len(p.Kernels[0].Instances[0].Uses.Live) != 1 {
		t.Errorf("launches do not read the map: %v", p.Errors)
	}
}
