//go:build unix

package machine

import "golang.org/x/sys/unix"

// mapCode returns an executable copy of code, which was writable only until then.
// On arm64 the system makes the instruction cache agree when a page becomes executable.
func mapCode(code []byte) ([]byte, error) {
	pages, err := unix.Mmap(-1, 0, len(code), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON)
	if err != nil {
		return nil, err
	}
	copy(pages, code)
	if err := unix.Mprotect(pages, unix.PROT_READ|unix.PROT_EXEC); err != nil {
		unmapCode(pages)
		return nil, err
	}
	return pages, nil
}

func unmapCode(pages []byte) { unix.Munmap(pages) }
