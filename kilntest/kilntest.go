// Package kilntest runs a test on every device present, and compares results with plain Go's.
//
//	func TestSaxpy(t *testing.T) {
//		xs, ys := []float32{1, 2, 3}, []float32{4, 5, 6}
//		want := slices.Clone(ys)
//		for i := range want {
//			Saxpy(i, 2, xs, want)
//		}
//		kilntest.Run(t, func(t *testing.T, dev *kiln.Device) {
//			x, y := kilntest.Upload(t, dev, xs), kilntest.Upload(t, dev, ys)
//			kilntest.Must(t, LaunchSaxpy(dev, len(ys), 2, x, y))
//			kilntest.Within(t, kilntest.Download(t, y), want, 1)
//		})
//	}
package kilntest

import (
	"errors"
	"os"
	"slices"
	"testing"

	"github.com/gokiln/kiln"
	"github.com/gokiln/kiln/internal/runtime/driver"
)

// Run calls test in a subtest for each device, the CPU included, or for the one that KILN_DEVICE
// names. Each has its own opening of the device, and fails if that ends with an unseen [kiln.Fault].
func Run(t *testing.T, test func(t *testing.T, dev *kiln.Device)) {
	t.Helper()
	names := []string{os.Getenv("KILN_DEVICE")}
	if names[0] == "" {
		names = nil
		for _, info := range kiln.Devices() {
			names = append(names, info.Name)
		}
	}
	for _, name := range names {
		t.Run(name, func(t *testing.T) {
			t.Helper()
			test(t, open(t, name))
		})
	}
}

func open(t testing.TB, name string) *kiln.Device {
	t.Helper()
	dev, err := kiln.OpenDevice(name)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		t.Helper()
		if err := dev.Close(); err != nil {
			t.Error(err)
		}
	})
	return dev
}

// Must ends the test if err is not nil. It is a skip if the device lacks what a kernel or call needs,
// and otherwise a failure.
func Must(t testing.TB, err error) {
	t.Helper()
	switch {
	case err == nil:
	case onlyLacking(err):
		t.Skip(err)
	default:
		t.Fatal(err)
	}
}

// onlyLacking keeps a skip from hiding the other errors of a Join.
func onlyLacking(err error) bool {
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		return !slices.ContainsFunc(joined.Unwrap(), func(err error) bool { return !onlyLacking(err) })
	}
	return err == driver.ErrLacking || err != nil && onlyLacking(errors.Unwrap(err))
}

// Upload is [kiln.Upload], with the buffer closed when the test ends. An error fails the test.
func Upload[T any](t testing.TB, dev *kiln.Device, src []T) *kiln.Buffer[T] {
	t.Helper()
	b, err := kiln.Upload(dev, src)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { b.Close() })
	return b
}

// Download is [kiln.Buffer.Download]. An error, such as a kernel's fault, fails the test.
func Download[T any](t testing.TB, b *kiln.Buffer[T]) []T {
	t.Helper()
	data, err := b.Download()
	if err != nil {
		t.Fatal(err)
	}
	return data
}
