//go:build !linux

package osthread

import (
	"sync/atomic"
	"time"
)

// Yield returns at once.
//
//go:nosplit
func Yield() {}

// Nap returns at once.
//
//go:nosplit
func Nap() {}

// Cores returns nil, since a thread cannot choose among them.
func Cores() []int { return nil }

// Core returns AnyCore.
func Core() int { return AnyCore }

// Doze returns at once.
func Doze(word *atomic.Uint32, value uint32, core int, most time.Duration) {}

// Wake does nothing.
func Wake(word *atomic.Uint32) {}
