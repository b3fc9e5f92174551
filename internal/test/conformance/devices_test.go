package conformance

import (
	"errors"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/gokiln/kiln"
	"github.com/gokiln/kiln/internal/runtime/driver/vulkan"
)

// TestMain turns on Vulkan's validation layer where it is installed. Its messages become errors.
func TestMain(m *testing.M) {
	const validate = "KILN_VULKAN_VALIDATE"
	if _, set := os.LookupEnv(validate); !set {
		os.Setenv(validate, "1")
		if _, err := vulkan.Driver.Devices(); errors.Is(err, vulkan.ErrNoValidation) {
			os.Unsetenv(validate)
		}
	}
	m.Run()
}

// must panics on an error, which eachDevice turns into a failure.
func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func ok(t testing.TB, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func open(t *testing.T, name string) *kiln.Device {
	t.Helper()
	d, err := kiln.OpenDevice(name)
	ok(t, err)
	t.Cleanup(func() { ok(t, d.Close()) })
	return d
}

func eachDevice(t *testing.T, test func(t *testing.T, d *kiln.Device)) {
	for _, info := range kiln.Devices() {
		t.Run(info.Name, func(t *testing.T) {
			defer func() {
				if err := recover(); err != nil {
					t.Fatal(err)
				}
			}()
			test(t, open(t, info.Name))
		})
	}
}

func isGPU(d *kiln.Device) bool { return d.Info().Driver != "cpu" && !d.Info().Software }

func upload[T any](d *kiln.Device, values ...T) *kiln.Buffer[T] { return must(kiln.Upload(d, values)) }

func holds[T comparable](t *testing.T, b *kiln.Buffer[T], want ...T) {
	t.Helper()
	got, err := b.Download()
	ok(t, err)
	same(t, got, want)
}

func same[T comparable](t *testing.T, got, want []T) {
	t.Helper()
	if len(got) != len(want) {
		t.Fatalf("got %d elements, want %d", len(got), len(want))
	}
	for i := range got {
		if got[i] != want[i] {
			t.Fatalf("element %d of %d is %v, want %v", i, len(got), got[i], want[i])
		}
	}
}

func says(t *testing.T, err error, words string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), words) {
		t.Errorf("got %v, want an error that says %q", err, words)
	}
}

func is(t *testing.T, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Errorf("got %v, want %v", err, want)
	}
}

func errOf[T any](_ T, err error) error { return err }

func TestOpenChoosesInOrder(t *testing.T) {
	t.Setenv("KILN_DEVICE", "")
	d := must(kiln.Open())
	defer d.Close()
	devices := kiln.Devices()
	best := slices.IndexFunc(devices, func(i kiln.DeviceInfo) bool { return !i.Software })
	if d.Info().Driver != devices[best].Driver || d.Info().Software {
		t.Errorf("opened %v of %v", d, devices)
	}
	for _, info := range devices {
		t.Setenv("KILN_DEVICE", info.Name)
		d := must(kiln.Open())
		defer d.Close()
		if d.Info().Name != info.Name || info.Model == "" || info.Memory <= 0 || info.MaxGroupThreads < 128 || info.SubgroupSize < 1 || len(info.Features) == 0 {
			t.Errorf("opened %v for %+v", d, info)
		}
	}
}

func TestOpenNeverSubstitutes(t *testing.T) {
	for _, name := range []string{"abacus", "", "cpu:1", "cpu:x", "cpu:-1", "vulkan:99", "cuda:99"} {
		says(t, errOf(kiln.OpenDevice(name)), `"`+name+`"`)
	}
	t.Setenv("KILN_DEVICE", "abacus")
	says(t, errOf(kiln.Open()), "KILN_DEVICE")
}

func TestOpeningsAreIndependent(t *testing.T) {
	eachDevice(t, func(t *testing.T, d *kiln.Device) {
		other := open(t, d.Info().Name)
		mine, theirs := upload[int32](d, 1), upload[int32](other, 2)
		says(t, launchAdd(d, 1, 1, theirs), "another device")
		says(t, kiln.Write(d, theirs, []int32{1}), "another device")
		says(t, kiln.Read(t.Context(), d, []int32{1}, theirs), "another device")
		says(t, kiln.Clear(d, theirs), "another device")
		says(t, kiln.Copy(d, theirs, theirs), "another device")
		says(t, d.After(other), "another device")
		ok(t, other.Close(), launchAdd(d, 1, 1, mine))
		holds(t, mine, 2)
	})
}

func TestClosedDevice(t *testing.T) {
	eachDevice(t, func(t *testing.T, d *kiln.Device) {
		x, s := upload[int32](d, 1), must(d.NewStream())
		g := must(kiln.Record(d, func(q kiln.Queue) error { return launchAdd(q, 1, 1, x) }))
		ok(t, g.Launch(s), d.Close(), d.Close())
		for _, err := range []error{
			errOf(kiln.Alloc[int32](d, 1)), errOf(d.NewStream()), errOf(x.Download()), x.Write([]int32{1}),
			launchAdd(d, 1, 1, x), launchAdd(s, 1, 1, x), d.Sync(t.Context()), s.Sync(t.Context()), g.Launch(d),
			errOf(kiln.Record(d, func(kiln.Queue) error { return nil })),
		} {
			is(t, err, kiln.ErrClosed)
		}
		ok(t, x.Close(), s.Close(), g.Close())
	})
}

func TestKernelNeedsWhatTheDeviceLacks(t *testing.T) {
	eachDevice(t, func(t *testing.T, d *kiln.Device) {
		x := upload(d, append(make([]int32, 63), 5)...)
		err := launchReverse(d, kiln.Groups(1), x)
		if d.Info().MaxSharedBytes >= roomy {
			ok(t, err)
			holds(t, x.Slice(0, 1), 5)
			return
		}
		is(t, err, kiln.ErrUnsupported)
		says(t, err, "shared memory")
		holds(t, x.Slice(0, 1), 0)
	})
}

func TestForeignMemory(t *testing.T) {
	eachDevice(t, func(t *testing.T, d *kiln.Device) {
		x := upload[int32](d, 1, 2)
		wrapped, err := kiln.Wrap[int32](d, must(x.Slice(1, 2).Address()), 1)
		if d.Info().Driver != "cuda" {
			is(t, err, kiln.ErrUnsupported)
			is(t, errOf(d.Handle()), kiln.ErrUnsupported)
			return
		}
		ok(t, err, errOf(d.Handle()), launchAdd(d, 1, 10, wrapped), wrapped.Close())
		holds(t, x, 1, 12)
	})
}

func TestMemoryFigures(t *testing.T) {
	eachDevice(t, func(t *testing.T, d *kiln.Device) {
		a, b := must(kiln.Alloc[int32](d, 1000)), upload[byte](d, 1, 2, 3)
		ok(t, a.Slice(1, 2).Close())
		if m := d.Memory(); m.Buffers != 2 || m.InUse != 4003 || m.Reserved < m.InUse || m.Total < m.Reserved {
			t.Errorf("with two buffers: %+v", m)
		}
		ok(t, a.Close(), a.Close(), b.Close())
		if m := d.Memory(); m.Buffers != 0 || m.InUse != 0 || m.Peak != 4003 {
			t.Errorf("with none: %+v", m)
		}
	})
}

func TestOutOfMemory(t *testing.T) {
	eachDevice(t, func(t *testing.T, d *kiln.Device) {
		for _, n := range []int{1 << 42, 1 << 59, 1<<63 - 1} {
			is(t, errOf(kiln.Alloc[int32](d, n)), kiln.ErrOutOfMemory)
		}
		if isGPU(d) {
			exhaust(t, d)
		}
		x := must(kiln.Alloc[int32](d, 1<<20))
		ok(t, launchAdd(d, x.Len(), 5, x))
		holds(t, x.Slice(x.Len()-1, x.Len()), 5)
	})
}

func exhaust(t *testing.T, d *kiln.Device) {
	size := min(d.Info().Memory/8, d.Info().MaxAllocation)
	for held := int64(0); held <= 4*d.Info().Memory; held += size {
		b, err := kiln.Alloc[byte](d, int(size))
		if err != nil {
			is(t, err, kiln.ErrOutOfMemory)
			return
		}
		defer b.Close()
	}
	t.Error("the device gave four times the memory that it has")
}
