package stored

import (
	"go/types"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/gokiln/kiln/ir"
)

const source = `package p

import (
	"math/rand"
	m "math"
)

const (
	zero = iota
	one
)

var (
	gain  = 2
	other = 3
)

type T struct{ inner }

func (T) Hidden() {}

//kiln:kernel
func K(x []int) {
	x[0] = rand.Int() + one
	f(gain, m.Pi)
}

func init() { gain = 4 }
`

func syntaxOf(t *testing.T, text, goVersion string) *Syntax {
	t.Helper()
	file, err := ParseFile("k.go", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return NewSyntax([]*File{file}, goVersion)
}

func TestWhatChangesADigest(t *testing.T) {
	sources := &Sources{Selectors: []string{"Hidden", "Promoted"}}
	pkg := &Package{Imports: map[string]string{"math/rand": "rand", "math": "math"}}
	original := syntaxOf(t, source, "go1.24")
	keys := []string{"K", "one", "gain", "T", MethodsKey("T"), "len", original.decls["K"][0].file.At(strings.Index(source, "func init"))[0].Key}
	digests := func(s *Syntax) (all []string) {
		for _, key := range keys {
			all = append(all, sources.Digest(pkg, s, key))
		}
		return all
	}
	for _, edit := range []struct {
		old, new string
		changes  bool
	}{
		{"\n", "\r\n", false},
		{"package p", "\uFEFF// A comment.\npackage p", false},
		{"f(gain, m.Pi)", "f(\ngain, // why\nm.Pi,\n)", false},
		{"one\n\tf(", "one; f(", false},
		{"other = 3", "other = 5", false},
		{"\tone\n", "\tone\n\ttwo\n", false},
		{`m "math"`, `m "math"; "os"`, false},
		{"func (T) Hidden() {}", "func (T) Hidden() { println() }; func (T) String() {}", false},
		{"func init()", "func init() {}; func init()", false},
		{"package p", "//go:build go1.23\npackage p", false},

		{"+ one", "- one", true},
		{"one\n\tf(", "one + f(", true},
		{"\tone\n", "\thalf\n\tone\n", true},
		{"zero = iota", "zero = iota + 1", true},
		{"gain  = 2", "gain = 3", true},
		{"gain = 4", "gain = 5", true},
		{`"math/rand"`, `"math/rand/v2"`, true},
		{`m "math"`, `m "example.com/math"`, true},
		{`m "math"`, `m "math"; . "os"`, true},
		{"//kiln:kernel", "//kiln:kernel fastmath", true},
		{"func (T) Hidden() {}", "", true},
		{"func (T) Hidden()", "func (*T) Hidden()", true},
		{"func init()", "func (*T) Promoted() {}; func init()", true},
		{"func init()", "type A = B; type B = T; func (A) Promoted() {}; func init()", true},
		{"func init()", "var len int; func init()", true},
		{"package p", "//go:build go1.21\npackage p", true},
		{"\tf(gain", "//line other.go:9\n\tf(gain", true},
	} {
		edited := strings.ReplaceAll(source, edit.old, edit.new)
		changed := !reflect.DeepEqual(digests(syntaxOf(t, edited, "go1.24")), digests(original))
		if edited == source || changed != edit.changes {
			t.Errorf("from %q to %q: changed is %v", edit.old, edit.new, changed)
		}
	}
	for version, changes := range map[string]bool{"go1.26.3": false, "go1.22": false, "go1.21.9": true, "": true, "go1.99": true} {
		if changed := !reflect.DeepEqual(digests(syntaxOf(t, source, version)), digests(original)); changed != changes {
			t.Errorf("under %q: changed is %v", version, changed)
		}
	}
}

func TestMovingAFilesCodeChangesOneRowOfLines(t *testing.T) {
	table := func(text string) (Lines, []string) {
		lines, syntax := Lines{}, syntaxOf(t, text, "")
		for _, key := range []string{"T.Hidden", "K"} {
			lines[Name{"example.com/a,b", key}] = syntax.Lookup(key).Layout()
		}
		return lines, strings.Split(string(lines.Encode()), "\n")
	}
	long := strings.Replace(source, "\tf(", strings.Repeat("\tf()\n", 3*linesInRow)+"\tf(", 1)
	lines, before := table(long)
	_, after := table("// One.\n// Two.\n" + long)
	if before[1] == after[1] || !reflect.DeepEqual(before[2:], after[2:]) {
		t.Errorf("the rows went from\n%q\nto\n%q", before, after)
	}
	read, err := DecodeLines(strings.Join(before, "\r\n"))
	if err != nil || !reflect.DeepEqual(read, lines) {
		t.Errorf("read %v, %v; want %v", read, err, lines)
	}
}

func TestArchiveKeepsPlacesAndFindsDamage(t *testing.T) {
	name := Name{"example.com/p", "K"}
	b := ir.NewElementKernel("K", 1)
	out, i := b.Output("out", ir.I64), b.Index(0)
	b.Pos = &ir.Pos{File: "moved.y", Line: 90, Func: "f", Caller: &ir.Pos{File: "example.com/p/k.go", Line: 3, Func: "K"}}
	b.Store(out, i, i)
	b.Print(`100%1 of "":7 \" %-2 {}\`+"\t", b.Add(i, i)) // none of which is a number to be rewritten
	b.Return()
	locate := func(pos *ir.Pos) (Token, bool) { return Token{name, 4}, pos.Func == "K" }
	packed := Pack(Members([]byte("{}"), []*ir.Kernel{b.Kernel}, locate))
	read := func(packed []byte) (string, error) {
		archive, err := Open(string(packed))
		if err != nil {
			return "", err
		}
		k, err := archive.Instance(0, Lines{name: {File: "k.go", Line: 1, Tokens: []int{4, 0, 1}}})
		if err != nil {
			return "", err
		}
		return k.String(), nil
	}
	want := b.Kernel.String()
	if got, err := read(packed); got != want {
		t.Fatalf("got %v\n%s\nwant\n%s", err, got, want)
	}
	for i := range packed {
		packed[i] ^= 0x10
		if got, err := read(packed); err == nil && got != want {
			t.Errorf("with byte %d damaged, it read\n%s", i, got)
		}
		packed[i] ^= 0x10
		if _, err := read(packed[:i]); err == nil {
			t.Errorf("it read the first %d bytes alone", i)
		}
	}
}

func TestPredeclaredNamesAreGos(t *testing.T) {
	if got, want := slices.Sorted(slices.Values(predeclared)), types.Universe.Names(); !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
