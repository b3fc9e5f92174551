package stored

import (
	"strings"
	"testing"
)

func TestWhichEditsOfMethodsBreakAWitness(t *testing.T) {
	const before = `package p

type Cells [100]int
type Table struct {
	Cells
	size int
}

var table Table

func (c Cells) Touch() { c[0]++ }
func (c *Cells) size() { c[0]++ }
func (c Cells) Unused() {}

func host() { table.Touch() }
`
	witness := Witness{Name: Name{Key: "table"}, Fields: []string{"Cells", "size"}}
	witness.Trusted = witness.Suspects(syntaxOf(t, before, "go1.26"))
	for _, edit := range []struct {
		name, old, new string
		holds          bool
	}{
		{"the body of a method that gets a copy", "Touch() { c[0]++ }", "Touch() { c[1]++ }", true},
		{"a method that is not called", "(c Cells) Unused", "(c *Cells) Unused", true},
		{"a receiver that becomes a pointer", "(c Cells) Touch", "(c *Cells) Touch", false},
		{"a method that hides another", "func host", "func (t *Table) Touch() { t.Cells[0]++ }\nfunc host", false},
		{"a call of a method with a field's name", "func host", "func other() { table.Cells.size() }\nfunc host", false},
	} {
		after := strings.Replace(before, edit.old, edit.new, 1)
		if holds := witness.Holds(syntaxOf(t, after, "go1.26")); holds != edit.holds {
			t.Errorf("%s: holds is %v", edit.name, holds)
		}
	}
}

func TestALocalOfTheSameNameBreaksNoWitness(t *testing.T) {
	const before = "package p\n\nvar table = map[int]int{1: 2}\n\n"
	witness := Witness{Name: Name{Key: "table"}, Depth: 1}
	witness.Trusted = witness.Suspects(syntaxOf(t, before, "go1.26"))
	for code, holds := range map[string]bool{
		"func f(table []int) { table[0]++ }":                               true,
		"func f() { table := []int{1}; func() { table[0]++ }() }":          true,
		"func f() { var table [1]int; table[0]++ }":                        true,
		"func f() { for _, table := range [][]int{} { table[0]++ } }":      true,
		"func f() { if table := 0; table == 0 { table++ } }":               true,
		"func f() { table := table; table[0]++ }":                          false,
		"func f() { table[0]++; table := 0; _ = table }":                   false,
		"func f() { { table := 0; _ = table }; table[0]++ }":               false,
		"func f() { for table := range clear2(table) { _ = table } }":      false,
		"func f() { switch { case true: table := 0; default: g(table) } }": false,
	} {
		if got := witness.Holds(syntaxOf(t, before+code, "go1.26")); got != holds {
			t.Errorf("%s: holds is %v", code, got)
		}
	}
}

func TestMentionsThatOnlyLookLikeReads(t *testing.T) {
	const before = "package p\n\nvar table = map[*int]int{new(int): 2}\n\n"
	witness := Witness{Name: Name{Key: "table"}, Depth: 2, Keys: true}
	witness.Trusted = witness.Suspects(syntaxOf(t, before, "go1.26"))
	for code, holds := range map[string]bool{
		"func f() int { return len(table) }":                             true,
		"func f(len func(map[*int]int)) { len(table) }":                  false,
		"func f() { cap(table) }; func cap(m map[*int]int) { clear(m) }": false,
		"func f() { for key := range table { *key++ } }":                 false,
	} {
		if got := witness.Holds(syntaxOf(t, before+code, "go1.26")); got != holds {
			t.Errorf("%s: holds is %v", code, got)
		}
	}
}
