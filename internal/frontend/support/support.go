// Package support holds what Go's runtime and package fmt implement, written as kernel code.
// The front end compiles it from its source, which may import nothing.
package support

import "embed"

// Source holds the files of kernel code.
//
//go:embed routines.go errors.go maps.go once.go
var Source embed.FS

// FormatSource is that of package format, which a program has if it imports fmt.
//
//go:embed format/format.go
var FormatSource string
