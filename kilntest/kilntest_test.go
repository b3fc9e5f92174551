package kilntest

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/gokiln/kiln"
	"github.com/gokiln/kiln/ir"
	"github.com/gokiln/kiln/jit"
)

func compile(t *testing.T, text string) *jit.Kernel {
	kernels, err := ir.Parse("test.kir", []byte("kiln ir 1\n"+text))
	Must(t, err)
	k, err := jit.Compile(kernels[0])
	Must(t, err)
	return k
}

func TestRunTakesEveryDeviceOrTheNamedOne(t *testing.T) {
	var all []string
	for _, info := range kiln.Devices() {
		all = append(all, info.Name)
	}
	for setting, want := range map[string][]string{"": all, "cpu": {"cpu"}} {
		t.Setenv("KILN_DEVICE", setting)
		var got []string
		var last *kiln.Device
		Run(t, func(t *testing.T, dev *kiln.Device) { got, last = append(got, dev.Info().Name), dev })
		if err := last.Sync(t.Context()); !slices.Equal(got, want) || !errors.Is(err, kiln.ErrClosed) {
			t.Errorf("ran on %v, want %v; afterwards the device gives %v", got, want, err)
		}
	}
}

func TestFaultsFail(t *testing.T) {
	k := compile(t, "kernel fail rank 1 {\ncheck false, \"planted\"\n}\n")
	for _, download := range []bool{false, true} {
		w := new(witness)
		t.Run("", func(t *testing.T) {
			w.TB = t
			dev := open(w, "cpu")
			Must(t, k.Launch(dev, []int{1}))
			if download {
				Download(w, Upload(t, dev, []int{1}))
			}
		})
		if strings.Count(w.failure, "planted") != 1 {
			t.Errorf("the test ended with %q", w.failure)
		}
	}
}

func TestOnlyWhatADeviceLacksSkips(t *testing.T) {
	greedy := compile(t, `kernel greedy group 2 {
		buffer @x: i64
		shared @s: i64[32768]
		%i: i64 = load @x[i64(0)]
		store @s[%i], %i
		%j: i64 = load @x[i64(1)]
		%v: i64 = load @s[%j]
		store @x[i64(0)], %v
	}
	`)
	Run(t, func(t *testing.T, dev *kiln.Device) {
		lacking := greedy.Load(dev)
		if dev.Info().Driver == "cpu" {
			_, lacking = dev.Handle()
		}
		_, mistake := kiln.Alloc[string](dev, 1)
		for err, skips := range map[error]bool{lacking: true, errors.Join(lacking, lacking): true, mistake: false, errors.Join(lacking, mistake): false} {
			w := &witness{TB: t}
			if Must(w, err); (w.skip != "") != skips || (w.failure != "") == skips {
				t.Errorf("%v: skipped with %q, and failed with %q", err, w.skip, w.failure)
			}
		}
	})
}
