// Package tiletest holds every operation on tiles to a float64 reference, on each device that is
// present and in the interpreter, and has the judges read each variant of the code.
package tiletest

//go:generate go run github.com/gokiln/kiln/cmd/kiln gen
