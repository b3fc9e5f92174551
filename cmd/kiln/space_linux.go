package main

import (
	"fmt"
	"math"
	"os"
	"syscall"
)

// addressSpaceLeft returns the bytes that the process may still map. Go's runtime reserves over a gigabyte as it starts.
func addressSpaceLeft() int64 {
	var limit syscall.Rlimit
	var pages int64
	status, _ := os.ReadFile("/proc/self/statm")
	if _, err := fmt.Sscan(string(status), &pages); err != nil || syscall.Getrlimit(syscall.RLIMIT_AS, &limit) != nil {
		return math.MaxInt64
	}
	return max(int64(min(limit.Cur, math.MaxInt64))-pages*int64(os.Getpagesize()), 0)
}

// spareAddressSpace starts the command again if address space is short. Unless it is told otherwise
// before it starts, glibc reserves 64 MiB for each thread.
func spareAddressSpace() {
	const arenas = "MALLOC_ARENA_MAX"
	if addressSpaceLeft() < 2<<30 && os.Getenv(arenas) == "" && os.Setenv(arenas, "1") == nil {
		_ = syscall.Exec("/proc/self/exe", os.Args, os.Environ()) // if it fails, this process goes on
	}
}
