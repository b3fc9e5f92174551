// Package support holds what Go's runtime and package fmt implement, written as kernel code.
// The front end compiles it from its source, which may import nothing.
package support

import "embed"

// Source holds the files of kernel code.
//
//go:embed routines.go errors.go maps.go once.go
var Source embed.FS

// Optional holds the packages that stand in for parts of the standard library: format and elementary.
// A program has each only if it has what that imports.
//
//go:embed format/format.go elementary/elementary.go elementary/angles.go elementary/exponentials.go elementary/roots.go elementary/series.go
var Optional embed.FS
