package cpu

import (
	"os"
	"strconv"
	"strings"
	"syscall"
)

// systemMemory returns the machine's memory, or its container's limit if that is less.
func systemMemory() int64 {
	var info syscall.Sysinfo_t
	if syscall.Sysinfo(&info) != nil {
		return 0
	}
	total := int64(info.Totalram) * int64(info.Unit)
	for _, path := range []string{"/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"} {
		text, _ := os.ReadFile(path)
		if limit, err := strconv.ParseInt(strings.TrimSpace(string(text)), 10, 64); err == nil && limit > 0 {
			total = min(total, limit)
		}
	}
	return total
}

// systemGrants tries a mapping, which meets the same limits as the Go heap would.
func systemGrants(size int64) bool {
	const heapSlack = 128 << 20 // the heap grows by whole arenas
	data, err := syscall.Mmap(-1, 0, int(size+heapSlack), syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_PRIVATE|syscall.MAP_ANON)
	return err == nil && syscall.Munmap(data) == nil
}
