//go:build !linux

// Package osthread does nothing here, where system calls go through Go's scheduler.
package osthread

// Yield returns at once.
//
//go:nosplit
func Yield() {}

// Nap returns at once.
//
//go:nosplit
func Nap() {}
