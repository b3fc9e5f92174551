//go:build unix

package cpurun

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// besideGuard returns memory that ends, or starts, at a page that cannot be touched.
func besideGuard(size int, before bool) (room []byte, free func(), err error) {
	page := os.Getpagesize()
	inner := (size + page - 1) / page * page
	all, err := unix.Mmap(-1, 0, inner+2*page, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON)
	if err != nil {
		return nil, nil, err
	}
	room = all[page+inner-size:]
	if before {
		room = all[page:]
	}
	err = errors.Join(unix.Mprotect(all[:page], unix.PROT_NONE), unix.Mprotect(all[page+inner:], unix.PROT_NONE))
	return room[:size], func() { unix.Munmap(all) }, err
}
