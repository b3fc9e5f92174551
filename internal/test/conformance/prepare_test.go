package conformance

import (
	"os"
	"testing"

	"github.com/gokiln/kiln"
	"github.com/gokiln/kiln/kilntest"
)

//kiln:kernel
func Prepared(i int, x []int32) { x[i]++ }

func TestPrepareCompilesAndRunsNothing(t *testing.T) {
	dump := t.TempDir()
	t.Setenv("KILN_DUMP", dump)
	compiled := func() bool {
		files, _ := os.ReadDir(dump)
		kilntest.Must(t, os.RemoveAll(dump))
		return len(files) > 0
	}
	kilntest.Run(t, func(t *testing.T, dev *kiln.Device) {
		x := kilntest.Upload(t, dev, []int32{1})
		kilntest.Must(t, kiln.Prepare(dev, func(q kiln.Queue) error { return LaunchPrepared(q, 0, nil) }))
		if onGPU := dev.Info().Driver == "vulkan" || dev.Info().Driver == "cuda"; !compiled() && onGPU {
			t.Error("nothing was compiled")
		}
		kilntest.Must(t, kiln.Prepare(dev, func(q kiln.Queue) error { return LaunchPrepared(q, 1, x) }))
		kilntest.Must(t, LaunchPrepared(dev, 1, x))
		kilntest.Equal(t, kilntest.Download(t, x), []int32{2})
		if compiled() {
			t.Error("the launch compiled the kernel")
		}
	})
}
