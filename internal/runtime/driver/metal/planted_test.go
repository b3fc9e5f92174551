//go:build linux && (amd64 || arm64)

package metal_test

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/gokiln/kiln/internal/runtime/driver/metal"
	"github.com/gokiln/kiln/internal/runtime/driver/native"
	"github.com/gokiln/kiln/internal/test/metalsim"
)

// A message is the receiver, the selector and the arguments of objc_msgSend.
type message [12]uintptr

func (m *message) selector() string { return native.GoString(native.Pointer[byte](m[1])) }

var msgSend = sync.OnceValue(func() uintptr { return metalsim.Symbol("objc_msgSend") })

func (m *message) send() uintptr { return native.Call(msgSend(), m[:]...) }

// A mistake sends a message as a faulty driver would.
type mistake func(m *message) uintptr

func omitted(m *message) uintptr { return m[0] }

func doubled(m *message) uintptr {
	m.send()
	return m.send()
}

func changed(change func(m *message)) mistake {
	return func(m *message) uintptr {
		change(m)
		return m.send()
	}
}

// planted has mistakes by the selector that they strike, and what the stand-in or the results then say.
var planted = []struct {
	selector, name string
	mistake        mistake
	says           string
}{
	{"endEncoding", "omitted", omitted, "unended encoder"},
	{"endEncoding", "doubled", doubled, "has ended"},
	{"commit", "doubled", doubled, "is committed"},
	{"setComputePipelineState:", "omitted", omitted, "no pipeline"},
	{"setBytes:length:atIndex:", "omitted", omitted, "not bound"},
	{"setBytes:length:atIndex:", "short", changed(func(m *message) { m[3] -= 8 }), "needs"},
	{"setBuffer:offset:atIndex:", "swapped", changed(func(m *message) { m[2], m[4] = m[4], m[2] }), "Metal stand-in"},
	{"setBuffer:offset:atIndex:", "unaligned", changed(func(m *message) { m[3]++ }), "multiple of"},
	{"setBuffer:offset:atIndex:", "further argument", changed(func(m *message) { m[5] = 1 }), "wrong signature"},
	{"newFunctionWithName:", "C string", changed(func(m *message) { m[2] = m[1] }), "wrong signature"},
	{"newLibraryWithData:error:", "no error", changed(func(m *message) { m[3] = 0 }), "wrong signature"},
	{"contents", "misspelt", changed(func(m *message) { m[1] = native.Address(misspelt) }), "unknown selector"},
	{"fillBuffer:range:value:", "omitted", omitted, "want"},
	{"copyFromBuffer:sourceOffset:toBuffer:destinationOffset:size:", "unaligned", changed(func(m *message) { m[3]++ }), "whole words"},
	{"dispatchThreadgroups:threadsPerThreadgroup:", "in registers", changed(func(m *message) { copy(m[2:], []uintptr{1, 1, 1, 4, 1, 1}) }), "wrong signature"},
}

var misspelt = native.CString("content")

// siteOf returns the line of the driver that is sending a message.
func siteOf() string {
	callers := make([]uintptr, 32)
	frames := runtime.CallersFrames(callers[:runtime.Callers(0, callers)])
	for frame, more := frames.Next(); more; frame, more = frames.Next() {
		if strings.Contains(frame.Function, "driver/metal.") && !strings.HasSuffix(frame.File, "objc.go") {
			return fmt.Sprintf("%s:%d", path.Base(frame.File), frame.Line)
		}
	}
	return ""
}

// workThrough uses all of a driver whose messages pass through intercept.
func workThrough(t *testing.T, intercept mistake, withPools bool) error {
	system := metal.StandIn(func(symbol string) uintptr {
		switch {
		case symbol == "objc_msgSend":
			return native.Callback(func(a, b, c, d, e, f, g, h, i, j, k, l uintptr) uintptr {
				return intercept(&message{a, b, c, d, e, f, g, h, i, j, k, l})
			})
		case strings.HasPrefix(symbol, "objc_autoreleasePool") && !withPools:
			return native.Callback(func() uintptr { return 0 })
		}
		return metalsim.Symbol(symbol)
	})
	return cmp.Or(archiveOnce(t, system), subject(system).Exercise(t.Context()), archiveOnce(t, system), metalsim.Leak())
}

const plantVariable = "KILN_PLANTED_MISTAKE"

// Each mistake is made in a process of its own, which the stand-in must end or whose results must be wrong.
// Every line that retains or releases an object is tried without that, and one that releases with it twice.
func TestPlantedMistakesAreCaught(t *testing.T) {
	needStandIn(t)
	if plant := os.Getenv(plantVariable); plant != "" {
		makeMistake(t, plant)
		return
	}
	t.Setenv("KILN_CACHE", t.TempDir())
	var mu sync.Mutex
	plants := map[string]string{"pools,omitted": "no autorelease pool"}
	must(0, workThrough(t, func(m *message) uintptr {
		mu.Lock()
		if m.selector() == "retain" {
			plants["retain at "+siteOf()+",omitted"] = "Metal stand-in"
		} else if m.selector() == "release" && m[0] != 0 {
			plants["release at "+siteOf()+",omitted"] = "is leaked"
			plants["release at "+siteOf()+",doubled"] = "after its release"
		}
		mu.Unlock()
		return m.send()
	}, true))
	for _, p := range planted {
		plants[p.selector+","+p.name] = p.says
	}
	if len(plants) < 40 {
		t.Errorf("only %d mistakes are planted", len(plants))
	}
	for _, plant := range slices.Sorted(maps.Keys(plants)) {
		words := append(strings.Fields(os.Getenv("KILN_EMULATOR")), os.Args[0], "-test.run=^"+t.Name()+"$", "-test.timeout=2m")
		cmd := exec.Command(words[0], words[1:]...)
		cmd.Env = append(os.Environ(), plantVariable+"="+plant)
		out, err := cmd.CombinedOutput()
		if _, failed := errors.AsType[*exec.ExitError](err); !failed || !strings.Contains(string(out), plants[plant]) {
			t.Errorf("%s: got %v, want a failure that says %q:\n%.2000s", plant, err, plants[plant], out)
		}
	}
	t.Logf("%d mistakes", len(plants))
}

func makeMistake(t *testing.T, plant string) {
	victim, name, _ := strings.Cut(plant, ",")
	wrong := map[string]mistake{"omitted": omitted, "doubled": doubled}[name]
	for _, p := range planted {
		if p.selector == victim && p.name == name {
			wrong = p.mistake
		}
	}
	err := workThrough(t, func(m *message) uintptr {
		if s := m.selector(); s == victim || strings.HasPrefix(victim, s+" at ") && victim == s+" at "+siteOf() {
			return wrong(m)
		}
		return m.send()
	}, victim != "pools")
	if err != nil {
		t.Fatal(err)
	}
}
