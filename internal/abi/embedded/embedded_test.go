package embedded

import (
	"maps"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/gokiln/kiln/internal/abi"
)

func TestPackRoundTrip(t *testing.T) {
	programs := []*abi.Program{
		{Target: "a", Code: []byte("one\n`"), Sites: []abi.Site{{File: "f.go", Line: 3, Text: "x\xff", Operands: []string{"", "i8"}}}},
		{Target: "b", Code: []byte{0, 255}},
		{Target: "a", Spills: true, Group: [3]int{1 << 20, 0, -1}, Code: []byte(strings.Repeat("two", 1000))},
	}
	text := Pack(programs)
	if strings.Contains(text, "`") {
		t.Fatalf("packed as %q", text)
	}
	got, err := Unpack(text, "a")
	if want := []*abi.Program{programs[0], programs[2]}; err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %v and %v, want %v", got, err, want)
	}
	for _, damaged := range []string{"", text[:len(text)/2], text[:40] + "AAAA" + text[44:]} {
		if _, err := Unpack(damaged, "a"); err == nil {
			t.Errorf("%q was accepted", damaged)
		}
	}
}

func TestPackStoresACommonEndOnce(t *testing.T) {
	body := make([]byte, 100_000)
	rand.NewChaCha8([32]byte{}).Read(body)
	var programs []*abi.Program
	for _, head := range []string{"one", "", "three"} {
		programs = append(programs, &abi.Program{Target: "a", Code: append([]byte(head), body...)})
	}
	text := Pack(programs)
	if got, err := Unpack(text, "a"); err != nil || !reflect.DeepEqual(got, programs) || len(text) > 2*len(body) {
		t.Errorf("%d bytes came back changed or large, with error %v", len(text), err)
	}
}

const source = `package p

import (
	"fmt"
	m "math"
)

const (
	_ = iota
	A, B = 1, 2
	C
)

type List[T, U any] struct{ x, y int }

func (l *List[T, U]) Len() int { return len(` + "`a\nb`" + `) }

//kiln:kernel
func K(i int) {
	println(A, m.Pi) // a remark
}

var v, w [C]int

func main() { fmt.Println() }
`

func TestDeclare(t *testing.T) {
	got := slices.Sorted(maps.Keys(Declare([]byte(source))))
	if want := strings.Fields(`"fmt" "math" A B C K List List.Len _ main v w`); !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestDigest(t *testing.T) {
	keys := []string{`"math"`, "A", "K", "List.Len"}
	want := Declare([]byte(source)).Digest(keys)
	for _, c := range []struct {
		old, new string
		matters  bool
	}{
		{"\n", "\r\n", false},
		{"\n\nvar", " \n\nvar", false},
		{"kiln:kernel", "kiln:kernel ", false},
		{"a remark", "another", false},
		{"(A, m", "( A,m", false},
		{"fmt.Println()", "\n\n", false},
		{`"fmt"`, `"os"`, false},
		{"m.Pi", "m.E", true},
		{"1, 2", "3, 2", true},
		{`"math"`, `"other/math"`, true},
		{"//kiln:kernel", "//kiln:kernel unchecked", true},
		{"package p\n", "package p\n\n", true},
		{"Len()", "Size()", true},
	} {
		if got := Declare([]byte(strings.ReplaceAll(source, c.old, c.new))).Digest(keys); (got != want) != c.matters {
			t.Errorf("%q for %q: changes the digest: %t", c.new, c.old, got != want)
		}
	}
}
