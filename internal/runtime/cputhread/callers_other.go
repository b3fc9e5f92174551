//go:build !amd64 && !arm64

package cputhread

import "runtime"

func callers(chain []uintptr) int { return runtime.Callers(2, chain) }
