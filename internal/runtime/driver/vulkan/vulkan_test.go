package vulkan

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gokiln/kiln/internal/runtime/driver"
	"github.com/gokiln/kiln/internal/runtime/driver/engine"
	"github.com/gokiln/kiln/internal/runtime/driver/vulkan/vk"
	"github.com/gokiln/kiln/internal/test/drivertest"
	"github.com/gokiln/kiln/internal/test/judge"
)

func TestMain(m *testing.M) {
	os.Setenv("KILN_CACHE", "off")
	os.Exit(m.Run())
}

var shaders = map[bool][]byte{}

func compile(t testing.TB, args ...string) []byte {
	output := filepath.Join(t.TempDir(), "out.spv")
	args = append(args, "--target-env", "vulkan1.2", "-o", output)
	if out, err := exec.Command(judge.Tool(t, "glslang"), args...).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	return must(os.ReadFile(output))(t)
}

func stepKernel(t testing.TB, spills bool) *driver.Kernel {
	if shaders[spills] == nil {
		shaders[spills] = compile(t, "testdata/step.comp", map[bool]string{false: "-DPLAIN", true: "-DSPILLS"}[spills])
	}
	return drivertest.Kernel(shaders[spills], spills)
}

func must[T any](v T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return v
	}
}

// devices lists the devices present, under the validation layer if that is asked for and installed.
func devices(t testing.TB, validate bool) []driver.Info {
	t.Setenv("KILN_VULKAN_VALIDATE", map[bool]string{true: "1"}[validate])
	infos, err := Driver.Devices()
	if errors.Is(err, ErrNoValidation) && os.Getenv("CI") == "" {
		t.Log("the validation layer is not installed")
		return devices(t, false)
	}
	if err != nil {
		judge.Missing(t, fmt.Sprintf("Vulkan (%v)", err))
	}
	return infos
}

func subject(t testing.TB, index int) drivertest.Subject {
	return drivertest.Subject{
		Open:  func() (driver.Device, error) { return Driver.Open(index) },
		Plain: stepKernel(t, false), Spilled: stepKernel(t, true),
	}
}

func TestDevices(t *testing.T) {
	for i, info := range devices(t, true) {
		t.Logf("%+v", info)
		t.Run(fmt.Sprint(i), subject(t, i).Test)
		if !info.Discrete {
			t.Run(fmt.Sprint(i, "Staged"), func(t *testing.T) {
				t.Setenv("KILN_VULKAN_STAGING", "1")
				t.Setenv("KILN_WATCHDOG", "1") // as for a card with a display
				subject(t, i).Test(t)
			})
		}
	}
}

func TestAllocations(t *testing.T) {
	for i := range devices(t, false) {
		subject(t, i).TestAllocations(t)
	}
}

func BenchmarkDevices(b *testing.B) {
	for i := range devices(b, false) {
		b.Run(fmt.Sprint(i), subject(b, i).Benchmark)
	}
}

func TestValidationMessagesAreErrors(t *testing.T) {
	devices(t, true)
	d := must(Driver.Open(0))(t)
	b := d.(*engine.Device).Backend().(*backend)
	if b.messenger == 0 {
		defer d.Close()
		judge.Missing(t, "the validation layer")
	}
	// Any driver survives a semaphore that outlives its device, and the layer objects to it.
	must(create(b.device, b.CreateSemaphore, vk.New(&vk.SemaphoreCreateInfo{})))(t)
	if err := d.Close(); err == nil || !strings.Contains(err.Error(), "VUID-vkDestroyDevice") {
		t.Errorf("got %v, want the layer's message", err)
	}
}

func TestBorrowUsesMemoryInPlace(t *testing.T) {
	info := devices(t, true)[0]
	if !info.Software {
		t.Skip("only a software device is sure to read host memory")
	}
	d := must(Driver.Open(0))(t)
	q, data, got := must(d.NewQueue())(t), make([]byte, 3<<20)[256:], []byte{0}
	m := must(d.Borrow(data))(t)
	data[7] = 42
	err := q.Read(t.Context(), got, driver.Span{Memory: m, Offset: 7, Size: 1})
	if err = errors.Join(err, d.Close()); err != nil || got[0] != 42 {
		t.Errorf("read %d, %v; want the 42 that was put in the borrowed slice", got[0], err)
	}
}

func TestTheLimitOnAllocationsIsKept(t *testing.T) {
	devices(t, true)
	in := must(sharedInstance())(t)
	limited := *in.adapters[0]
	limited.properties.Limits.MaxMemoryAllocationCount = 4
	d := must(open(in, &limited))(t)
	defer d.Close()
	data := make([]byte, 2<<20)
	for range 5 {
		must(d.Borrow(data))(t)
	}
	var held []driver.Memory
	for {
		m, err := d.Alloc(65 << 20)
		if errors.Is(err, driver.ErrOutOfMemory) {
			break
		}
		if held = append(held, must(m, err)(t)); len(held) > 3 {
			t.Fatal("the device has more than 4 allocations")
		}
	}
	held[0].Free()
	must(d.Alloc(65 << 20))(t)
}

func TestBadCode(t *testing.T) {
	devices(t, true)
	d := must(Driver.Open(0))(t)
	defer d.Close()
	for _, code := range []string{"", "\x03\x02\x23\x07", strings.Repeat("text", 9)} {
		if _, err := d.Load(drivertest.Kernel([]byte(code), false)); err == nil || !strings.Contains(err.Error(), "not SPIR-V") {
			t.Errorf("%q: got %v", code, err)
		}
	}
}

func TestNoDriverIsOneLine(t *testing.T) {
	if os.Getenv("KILN_TEST_CHILD") != "" {
		_, err := Driver.Devices()
		fmt.Print(err)
		os.Exit(0)
	}
	child := exec.Command(os.Args[0], "-test.run=^TestNoDriverIsOneLine$")
	child.Env = append(os.Environ(), "KILN_TEST_CHILD=1", "VK_DRIVER_FILES="+filepath.Join(t.TempDir(), "none.json"))
	out := string(must(child.CombinedOutput())(t))
	if !strings.HasPrefix(out, "no Vulkan ") || strings.Contains(out, "\n") {
		t.Errorf("got %q", out)
	}
}

// Versions of glslang write different code, so the stored kernel and its source are both run.
func TestMoveKernelAtEveryAlignment(t *testing.T) {
	devices(t, true)
	t.Setenv("KILN_VULKAN_STAGING", "1")
	stored := moveProgram.Code
	defer func() { moveProgram.Code = stored }()
	for _, moveProgram.Code = range [][]byte{stored, compile(t, "move.comp")} {
		d := must(Driver.Open(0))(t)
		defer d.Close()
		q, source := must(d.NewQueue())(t), make([]byte, 2*moveGroup+100)
		for i := range source {
			source[i] = byte(i%251 + 1)
		}
		src, dst := must(d.Upload(source))(t), must(d.Alloc(int64(len(source))))(t)
		whole, got := driver.Span{Memory: dst, Size: int64(len(source))}, make([]byte, len(source))
		for i := range int64(17 * 19) {
			to, from, size := i%17, i%19, i%37+i%3*moveGroup+1
			want := bytes.Repeat([]byte{255}, len(source))
			must(0, q.Write(whole, want))(t)
			must(0, q.Copy(driver.Span{Memory: dst, Offset: to, Size: size}, driver.Span{Memory: src, Offset: from, Size: size}))(t)
			must(0, q.Clear(driver.Span{Memory: dst, Offset: to + size, Size: i % 41}))(t)
			must(0, q.Read(t.Context(), got, whole))(t)
			copy(want[to:], source[from:from+size])
			if clear(want[to+size:][:i%41]); !bytes.Equal(got, want) {
				t.Fatalf("copying %d bytes from %d to %d and clearing %d more went wrong", size, from, to, i%41)
			}
		}
	}
}
