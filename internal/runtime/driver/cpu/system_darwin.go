package cpu

import "golang.org/x/sys/unix"

func systemMemory() int64 {
	total, _ := unix.SysctlUint64("hw.memsize")
	return int64(total)
}

// systemGrants has nothing to ask: macOS maps any size, and swaps.
func systemGrants(int64) bool { return true }
