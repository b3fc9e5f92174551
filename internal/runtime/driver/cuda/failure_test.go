//go:build linux && (amd64 || arm64)

package cuda

import (
	"runtime"
	"slices"
	"testing"

	"github.com/gokiln/kiln/internal/runtime/driver"
	"github.com/gokiln/kiln/internal/runtime/driver/native"
	"github.com/gokiln/kiln/internal/test/drivertest"
)

// freedBy gives, for each function that makes an object, the one that frees it.
var freedBy = map[function]function{
	cuMemAlloc: cuMemFree, cuMemHostAlloc: cuMemFreeHost, cuModuleLoadDataEx: cuModuleUnload,
	cuStreamCreate: cuStreamDestroy, cuEventCreate: cuEventDestroy,
	cuGraphCreate: cuGraphDestroy, cuGraphInstantiateWithFlags: cuGraphExecDestroy,
	cuCtxPushCurrent: cuCtxPopCurrent,
}

func TestFailureOfEachCall(t *testing.T) {
	t.Run("Fake", func(t *testing.T) { failEachCall(t, newFake(t).call) })
	t.Run("Driver", func(t *testing.T) {
		devices(t)
		cards, _ := Driver.(cudaDriver).cards()
		failEachCall(t, func(f function, args []uintptr) result { return cards[0].try(f, args...) })
	})
}

func failEachCall(t *testing.T, real func(f function, args []uintptr) result) {
	const invalidValue, illegalAddress = 1, 700
	s := &drivertest.Saboteur{Lost: illegalAddress, Short: int32(outOfMemory), Other: invalidValue}
	// Those that ready a thread come before each call, and so also before those that free.
	for _, f := range []function{cuCtxGetCurrent, cuCtxSetCurrent, cuThreadExchangeStreamCaptureMode} {
		s.Harmless, s.Repeated = append(s.Harmless, symbols[f]), append(s.Repeated, symbols[f])
	}
	s.Repeated = append(s.Repeated, symbols[cuEventQuery])
	var sabotaged library
	for f := range functionCount {
		if f.frees() {
			s.Harmless = append(s.Harmless, symbols[f])
		}
		sabotaged[f] = native.Callback(func(a, b, c, d, e, g, h, i, j, k, l uintptr) uintptr {
			failure, fails := s.Strikes(symbols[f])
			r := result(failure)
			// Where freeing fails, the context has ended and taken the object with it.
			if !fails || f.frees() {
				r = real(f, []uintptr{a, b, c, d, e, g, h, i, j, k, l})
			}
			if frees, makes := freedBy[f]; makes && r == success {
				s.Count(symbols[frees], 1)
			} else if (f.frees() && f != cuStreamSynchronize || f == cuCtxPopCurrent) && r == success {
				s.Count(symbols[f], -1)
			}
			if fails {
				return failure
			}
			return uintptr(r)
		})
	}
	find := func(symbol string) uintptr { return sabotaged[slices.Index(symbols[:], symbol)] }
	s.FailEach(t, func() error { return errOf(findCards(find)) })

	cards, err := findCards(find)
	ok(t, err)
	sub := subject(0)
	sub.Open = func() (driver.Device, error) {
		return cudaDriver{func() ([]*card, error) { return cards, nil }}.Open(0)
	}
	s.FailEach(t, func() error {
		// The thread starts each attempt without a context.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		real(cuCtxSetCurrent, []uintptr{0})
		return sub.Exercise(t.Context())
	})
}

func errOf[T any](_ T, err error) error { return err }
