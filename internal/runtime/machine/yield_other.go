//go:build !linux

package machine

// Other systems' calls go through Go's scheduler, so these do nothing.

//go:nosplit
func yieldCore() {}

//go:nosplit
func nap() {}
