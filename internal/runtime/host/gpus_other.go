//go:build !kiln_nogpu && !darwin

package host

var metalDriver = absent{"Metal is only on macOS"}
