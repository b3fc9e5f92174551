package main

import (
	"errors"

	"github.com/gokiln/kiln/internal/runtime/driver/native"
)

// The kinds of work, as peers/launch_library.cu numbers them.
const (
	backToBack = iota
	andWait
	inGraph
	passing
)

func launchPeer(library native.Library, l line, work uintptr, each int) *contestant {
	l.peer = "CUDA C++"
	repeat, counted := library.Symbol("repeat"), library.Symbol("counted")
	return &contestant{
		line: l,
		repeat: func(n int) error {
			native.Call32(repeat, work, uintptr(n))
			return nil
		},
		check: func(calls int) error {
			if native.Call32(counted, work, uintptr(each*calls)) == 0 {
				return errors.New("CUDA C++ gave a wrong result")
			}
			return nil
		},
	}
}
