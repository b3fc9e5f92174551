// Package opt holds the optimiser's passes. They keep what a kernel writes and prints, and which fault
// each thread meets first. They may change what a launch that faults leaves in its buffers.
//
// Each pass is an exported function, or a method of [Optimizer] if it shares findings with others.
// The table that puts them in order is in package lower. Two analyses serve several passes:
//
//   - ranges.go gives each integer an interval of constants, which holds for every launch;
//   - bounds.go gives it an interval whose ends are computed at run time, which holds behind a guard.
package opt

import (
	"slices"

	"github.com/gokiln/kiln/internal/compiler/edit"
	"github.com/gokiln/kiln/internal/compiler/pass"
	"github.com/gokiln/kiln/ir"
)

// Simplification turns variables into values, folds what it can, and drops dead code. Each pass makes
// work for the others: a promoted pointer gives constant positions, and a threaded flag gives dead results.
var Simplification = pass.Pass{
	Name: "simplify",
	Group: []pass.Pass{
		{Name: "promote", Run: Promote},
		{Name: "copies", Run: removeCopies},
		{Name: "fold", Run: Fold},
		{Name: "dead", Run: edit.RemoveDead},
		{Name: "branches", Run: simplifyBranches},
	},
	Rounds: 10, // keeps the time in proportion to the kernel
	Enough: isStraightLine,
}

// Simplify runs [Simplification] on a valid kernel.
func Simplify(k *ir.Kernel) error { return pass.Run(k, Simplification) }

// isStraightLine reports whether a kernel has neither branches nor variables.
func isStraightLine(k *ir.Kernel) bool {
	return !hasVariables(k) && !slices.ContainsFunc(k.Body.Values, func(v *ir.Value) bool { return len(v.Blocks) > 0 })
}

func hasVariables(k *ir.Kernel) bool {
	return slices.ContainsFunc(k.Arrays, func(m *ir.Memory) bool { return m.Space == ir.Private })
}
