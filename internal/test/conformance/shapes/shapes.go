// Package shapes declares parameter types for kernels of another package.
package shapes

type numbers []int32

// A Table hides its slice, so that a launcher cannot build one by name.
type Table struct {
	Scale int32
	bias  int8
	rows  numbers
}

// At returns the scaled row.
func (t Table) At(i int) int32 { return t.Scale*t.rows[i] + int32(t.bias) }
