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
