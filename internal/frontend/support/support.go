// Package support holds the operators that Go's runtime implements, written as kernel code.
// The front end compiles them from their source, which may import nothing.
package support

import _ "embed"

// Source is the text of the routines.
//
//go:embed routines.go
var Source []byte
