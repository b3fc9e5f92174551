//go:build (linux || windows) && (amd64 || arm64)

package vulkan

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/gokiln/kiln/internal/driver"
	"github.com/gokiln/kiln/internal/driver/drivertest"
	"github.com/gokiln/kiln/internal/driver/native"
	"github.com/gokiln/kiln/internal/driver/vulkan/vk"
)

// A saboteur stands between Kiln and Vulkan, counts objects, and makes one call fail.
type saboteur struct {
	loader vk.Loader

	mu        sync.Mutex
	real      map[string]uintptr
	callbacks map[string]uintptr
	calls     map[string]int // of the commands that can fail
	live      map[string]int // by the kind of object
	victim    string
	nth       int
	result    vk.Result
}

func (s *saboteur) commands(instance vk.Instance) *vk.Commands {
	return vk.Resolve(func(name string) uintptr {
		if address := s.loader.Find(instance, name); address != 0 {
			s.real[name] = address
		}
		if s.callbacks[name] == 0 {
			method, _ := reflect.TypeFor[*vk.Commands]().MethodByName(name[2:])
			canFail := method.Type.NumOut() == 1 && method.Type.Out(0) == reflect.TypeFor[error]()
			s.callbacks[name] = native.Callback(func(a, b, c, d, e, f, g, h, i, j uintptr) uintptr {
				return s.call(name, canFail, a, b, c, d, e, f, g, h, i, j)
			})
		}
		return s.callbacks[name]
	})
}

func (s *saboteur) call(name string, canFail bool, args ...uintptr) uintptr {
	s.mu.Lock()
	if canFail {
		s.calls[name]++
	}
	fails := name == s.victim && s.calls[name] == s.nth
	real, result := s.real[name], s.result
	if !fails {
		s.count(strings.Replace(name, "ComputePipelines", "Pipeline", 1), args)
	}
	s.mu.Unlock()
	if fails {
		return uintptr(uint32(result))
	}
	return native.Call(real, args...)
}

func (s *saboteur) count(name string, args []uintptr) {
	name = strings.NewReplacer("AllocateMemory", "CreateMemory", "FreeMemory", "DestroyMemory").Replace(name)
	if kind, ok := strings.CutPrefix(name, "vkCreate"); ok {
		s.live[kind]++
	} else if kind, ok := strings.CutPrefix(name, "vkDestroy"); ok && (args[1] != 0 || kind == "Device" || kind == "Instance") {
		if s.live[kind]--; s.live[kind] == 0 {
			delete(s.live, kind)
		}
	}
}

// exercise uses every part of a device, and stops at the first error.
func exercise(ctx context.Context, d driver.Device, k *driver.Kernel) (err error) {
	do := func(step func() error) {
		if err == nil {
			err = step()
		}
	}
	var (
		p        driver.Program
		q, other driver.Queue
		g        driver.Graph
		a, b     = driver.Span{Size: 8}, driver.Span{Size: 8}
		got      = make([]byte, 8)
	)
	do(func() (err error) { p, err = d.Load(k); return })
	do(func() (err error) { q, err = d.NewQueue(); return })
	do(func() (err error) { other, err = d.NewQueue(); return })
	do(func() (err error) { a.Memory, err = d.Upload([]byte{1, 0, 0, 0, 2, 0, 0, 0}); return })
	do(func() (err error) { b.Memory, err = d.Alloc(40 << 20); return })
	step := func() *driver.Launch { return drivertest.Step(p, [3]int{2, 1, 1}, a, 1, 1) }
	do(func() (err error) { g, err = d.NewGraph([]driver.Command{{Launch: step()}}); return })
	do(func() error { return q.Launch(step()) })
	do(func() error { return q.Replay(g) })
	do(func() error { return other.After(q) })
	do(func() error { return other.Copy(b, a) })
	do(func() error { g.Free(); a.Memory.Free(); return other.Read(ctx, got, b) })
	if want := []byte{13, 0, 0, 0, 26, 0, 0, 0}; err == nil && !bytes.Equal(got, want) {
		return fmt.Errorf("read %v, want %v", got, want)
	}
	return err
}

// attempt runs work with one call failing, and returns how often each command was called.
func (s *saboteur) attempt(t *testing.T, victim string, nth int, result vk.Result, work func() error) map[string]int {
	s.calls, s.live, s.victim, s.nth, s.result = map[string]int{}, map[string]int{}, victim, nth, result
	name := fmt.Sprintf("call %d of %s gives %d", nth, victim, result)
	watchdog := time.AfterFunc(2*time.Minute, func() { panic(name + ": no end") })
	defer watchdog.Stop()
	err := work()
	// Only the pipeline cache is lost with these. The last comes after every queue has been waited for.
	harmless := victim == "vkGetPipelineCacheData" || victim == "vkDeviceWaitIdle"
	struck := s.calls[victim] >= nth && nth > 0 && !harmless
	switch {
	case err == nil && struck && result == vk.ErrorDeviceLost:
		t.Errorf("%s: no error", name)
	case err == nil: // a lack of memory may be got round
	case !struck || !strings.Contains(err.Error(), victim) || strings.Contains(err.Error(), "\n"):
		t.Errorf("%s: %v", name, err)
	case !errors.Is(err, driver.ErrDeviceLost) && (result == vk.ErrorDeviceLost || !errors.Is(err, driver.ErrOutOfMemory)):
		t.Errorf("%s: the error has the wrong type: %v", name, err)
	}
	if len(s.live) > 0 {
		t.Errorf("%s: leaked %v", name, s.live)
	}
	return s.calls
}

func (s *saboteur) failEach(t *testing.T, work func() error) {
	calls, attempts := s.attempt(t, "", 0, 0, work), 0
	for _, victim := range slices.Sorted(maps.Keys(calls)) {
		for nth := 1; nth <= min(calls[victim], 16); nth++ { // only polling goes on for longer
			s.attempt(t, victim, nth, vk.ErrorDeviceLost, work)
			if attempts++; nth <= 2 {
				s.attempt(t, victim, nth, vk.ErrorOutOfDeviceMemory, work)
			}
		}
	}
	t.Logf("failed each of %d calls of %d commands", attempts, len(calls))
}

func TestFailureOfEachCall(t *testing.T) {
	if !slices.ContainsFunc(devices(t, true), func(i driver.Info) bool { return i.Software }) {
		t.Skip("a hardware device takes too long to open this often")
	}
	t.Setenv("KILN_VULKAN_STAGING", "1")
	validate, kernel := switchedOn("KILN_VULKAN_VALIDATE"), stepKernel(t, true)
	s := &saboteur{loader: must(vk.OpenLoader())(t), real: map[string]uintptr{}, callbacks: map[string]uintptr{}}
	s.calls, s.live = map[string]int{}, map[string]int{}
	if len(must(Driver.Devices())(t)) == 1 { // with more, the failure of one is no error
		s.failEach(t, func() error {
			in, err := newInstance(s.commands, validate)
			if err == nil {
				in.destroy()
			}
			return err
		})
	}
	s.victim = ""
	in := must(newInstance(s.commands, validate))(t)
	defer in.destroy()
	s.failEach(t, func() error {
		d, err := open(in, in.adapters[len(in.adapters)-1])
		if err == nil {
			err = exercise(t.Context(), d, kernel)
			if closeErr := d.Close(); err == nil || closeErr != nil && strings.Contains(closeErr.Error(), "validation") {
				err = closeErr
			}
		}
		if complaint := in.Check(); complaint != nil {
			return complaint
		}
		return err
	})
}
