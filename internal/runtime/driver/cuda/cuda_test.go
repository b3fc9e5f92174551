package cuda

import (
	"bytes"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/gokiln/kiln/internal/runtime/driver"
	"github.com/gokiln/kiln/internal/runtime/driver/native"
	"github.com/gokiln/kiln/internal/test/drivertest"
	"github.com/gokiln/kiln/internal/test/judge"
)

//go:embed testdata/step.ptx
var stepSource []byte

func stepCode(spills bool) []byte {
	other := map[bool]string{false: "spills", true: "plain"}[spills]
	return regexp.MustCompile(`(?m)^.*// `+other+`$`).ReplaceAll(stepSource, nil)
}

func subject(index int) drivertest.Subject {
	return drivertest.Subject{
		Open:  func() (driver.Device, error) { return Driver.Open(index) },
		Plain: drivertest.Kernel(stepCode(false), false), Spilled: drivertest.Kernel(stepCode(true), true),
	}
}

func devices(t testing.TB) []driver.Info {
	infos, err := Driver.Devices()
	if err != nil {
		t.Skip(err)
	}
	return infos
}

func ok(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func openFirst(t *testing.T) (device, driver.Queue) {
	devices(t)
	d, err := Driver.Open(0)
	ok(t, err)
	t.Cleanup(func() { d.Close() })
	q, err := d.NewQueue()
	ok(t, err)
	return d.(device), q
}

func TestKernelAssembles(t *testing.T) {
	for _, code := range [][]byte{stepCode(false), stepCode(true), copyProgram.Code} {
		source := filepath.Join(t.TempDir(), "kernel.ptx")
		ok(t, os.WriteFile(source, code, 0o600))
		if out, err := exec.Command(judge.Tool(t, "ptxas"), "-arch=sm_90", "-o", source+".o", source).CombinedOutput(); err != nil {
			t.Errorf("%v\n%s", err, out)
		}
	}
}

func TestDevices(t *testing.T) {
	for i, info := range devices(t) {
		t.Logf("%+v", info)
		t.Run(fmt.Sprint(i), subject(i).Test)
		t.Run(fmt.Sprint(i, "Allocations"), subject(i).TestAllocations)
	}
}

func BenchmarkDevices(b *testing.B) {
	for i := range devices(b) {
		b.Run(fmt.Sprint(i), subject(i).Benchmark)
	}
}

func TestFailedCompilationHasItsLog(t *testing.T) {
	d, _ := openFirst(t)
	for _, c := range []struct{ old, new, want string }{
		{"ret;", "retire;", "retire"},
		{".version 6.3", ".version 99.0", "too old"},
	} {
		_, err := d.Load(drivertest.Kernel(bytes.Replace(stepCode(false), []byte(c.old), []byte(c.new), 1), false))
		if err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want a mention of %q", err, c.want)
		}
	}
	_, err := d.Load(subject(0).Plain)
	ok(t, err)
}

func TestForeignMemoryAndWork(t *testing.T) {
	d, q := openFirst(t)
	const size = 64 << 20
	address, err := d.backend.create(cuMemAlloc, size)
	ok(t, err)
	defer d.backend.try(cuMemFree, address)
	for _, bad := range [][2]uint64{{uint64(address), size + 1}, {uint64(address) + 8, size}, {4096, 4}} {
		if _, err := d.Wrap(bad[0], int64(bad[1])); err == nil {
			t.Errorf("%d bytes at %#x were wrapped", bad[1], bad[0])
		}
	}
	m, err := d.Wrap(uint64(address)+1, size-1)
	ok(t, err)
	other, err := d.NewQueue()
	ok(t, err)
	handle, got := q.(queue).Handle(), make([]byte, 9)
	for i := range uintptr(100) {
		ok(t, d.backend.call(cuMemsetD32Async, address, i*0x01010101, size/4, handle))
	}
	ok(t, other.After(q))
	ok(t, other.Clear(driver.Span{Memory: m, Offset: size - 9, Size: 7}))
	ok(t, other.Read(t.Context(), got, driver.Span{Memory: m, Offset: size - 10, Size: 9}))
	if want := []byte{99, 0, 0, 0, 0, 0, 0, 0, 99}; !bytes.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestAnotherContextStaysCurrent(t *testing.T) {
	d, q := openFirst(t)
	loaded, err := native.Open("libcuda.so.1", "nvcuda.dll")
	ok(t, err)
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	var theirs, current uintptr
	if r := result(native.Call(loaded.Symbol("cuCtxCreate_v2"), native.Address(&theirs), 0, uintptr(d.backend.card.handle))); r != success {
		t.Skipf("no second context: error %d", r)
	}
	defer native.Call(loaded.Symbol("cuCtxDestroy_v2"), theirs)
	m, err := d.Upload([]byte{2, 0, 0, 0})
	ok(t, err)
	p, err := d.Load(subject(0).Plain)
	ok(t, err)
	got := []byte{0}
	ok(t, q.Launch(drivertest.Step(p, [3]int{1, 1, 1}, driver.Span{Memory: m, Size: 4}, 1, 1)))
	ok(t, q.Read(t.Context(), got, driver.Span{Memory: m, Size: 1}))
	d.backend.library.try(cuCtxGetCurrent, native.Address(&current))
	if got[0] != 7 || current != theirs {
		t.Errorf("read %d, want 7; the thread's context is %#x, want %#x", got[0], current, theirs)
	}
}

func TestAnotherThreadsCaptureSurvives(t *testing.T) {
	d, q := openFirst(t)
	loaded, err := native.Open("libcuda.so.1", "nvcuda.dll")
	ok(t, err)
	theirs, err := d.backend.create(cuStreamCreate, 1)
	ok(t, err)
	defer d.backend.try(cuStreamDestroy, theirs)
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	d.backend.library.try(cuCtxSetCurrent, d.backend.handle)
	const global = 0
	if r := native.Call32(loaded.Symbol("cuStreamBeginCapture_v2"), theirs, global); r != 0 {
		t.Fatalf("beginning a capture: error %d", r)
	}
	worked := make(chan error)
	go func() {
		m, err := d.Alloc(100 << 20)
		if first, second := (driver.Span{Memory: m, Size: 4}), (driver.Span{Memory: m, Offset: 4, Size: 4}); err == nil {
			err = errors.Join(q.Write(first, make([]byte, 4)), q.Clear(first), q.Copy(second, first), q.Read(t.Context(), make([]byte, 4), second))
		}
		worked <- err
	}()
	err = <-worked
	var graph uintptr
	if r := native.Call32(loaded.Symbol("cuStreamEndCapture"), theirs, native.Address(&graph)); r != 0 || err != nil {
		t.Fatalf("the capture ended with result %d, and Kiln's work with %v", r, err)
	}
	d.backend.try(cuGraphDestroy, graph)
}

func TestLaunchFromNewThreads(t *testing.T) {
	d, q := openFirst(t)
	p, err := d.Load(subject(0).Plain)
	ok(t, err)
	m, err := d.Alloc(4)
	ok(t, err)
	span, got, want := driver.Span{Memory: m, Size: 4}, []byte{0, 0, 0, 0}, byte(0)
	for range 100 {
		launched := make(chan error)
		go func() {
			runtime.LockOSThread() // the thread ends with the goroutine
			launched <- q.Launch(drivertest.Step(p, [3]int{1, 1, 1}, span, 1, 1))
		}()
		ok(t, <-launched)
		want = want*3 + 1
	}
	if ok(t, q.Read(t.Context(), got, span)); got[0] != want {
		t.Errorf("got %d, want %d", got[0], want)
	}
}

// A crash ends CUDA for the process, so the test has one of its own.
func TestLostDevice(t *testing.T) {
	d, q := openFirst(t)
	if os.Getenv("KILN_TEST_CHILD") == "" {
		child := exec.Command(os.Args[0], "-test.run=^TestLostDevice$")
		child.Env = append(os.Environ(), "KILN_TEST_CHILD=1")
		if out, err := child.CombinedOutput(); err != nil {
			t.Errorf("%v\n%s", err, out)
		}
		return
	}
	p, err := d.Load(drivertest.Kernel(bytes.Replace(stepCode(false), []byte("ret;"), []byte("ret; trap;"), 1), false))
	ok(t, err)
	m, err := d.Alloc(4)
	ok(t, err)
	launchErr := q.Launch(drivertest.Step(p, [3]int{1, 1, 1}, driver.Span{Memory: m, Size: 4}, 1, 1))
	waitErr := q.Wait(t.Context())
	_, allocErr := d.Alloc(4)
	if launchErr != nil || !errors.Is(waitErr, driver.ErrDeviceLost) || !errors.Is(allocErr, driver.ErrDeviceLost) {
		t.Errorf("launch: %v; wait: %v; alloc: %v", launchErr, waitErr, allocErr)
	}
}
