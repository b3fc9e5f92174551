//go:build !((darwin || linux || windows) && (amd64 || arm64))

package native

import (
	"errors"
	"runtime"
)

var errPlatform = errors.New("GPU drivers cannot be loaded on " + runtime.GOOS + "/" + runtime.GOARCH)

func open(string) (uintptr, error) { return 0, errPlatform }

func symbol(uintptr, string) uintptr { return 0 }

func call(uintptr, []uintptr) uintptr { panic(errPlatform) }

// Callback returns 0, since no library is loaded that could call back.
func Callback(any) uintptr { return 0 }
