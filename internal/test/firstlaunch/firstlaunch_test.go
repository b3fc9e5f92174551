package firstlaunch

import (
	"fmt"
	"log"
	"maps"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gokiln/kiln"
	"github.com/gokiln/kiln/algo"
	"github.com/gokiln/kiln/gpu"
	"github.com/gokiln/kiln/internal/abi"
	"github.com/gokiln/kiln/internal/runtime/driver"
	"github.com/gokiln/kiln/internal/runtime/driver/cpu"
	"github.com/gokiln/kiln/internal/runtime/host"
	"github.com/gokiln/kiln/internal/test/models"
)

//kiln:kernel
func Blur(p gpu.XY, width, height int, dst, src []float32) {
	var sum, weight float32
	for y := max(p.Y-2, 0); y < min(p.Y+3, height); y++ {
		for x := max(p.X-2, 0); x < min(p.X+3, width); x++ {
			w := gpu.Exp(-float32((x-p.X)*(x-p.X) + (y-p.Y)*(y-p.Y)))
			sum += w * src[y*width+x]
			weight += w
		}
	}
	dst[p.Y*width+p.X] = sum / weight
}

const side = 4096

func square[T any](dev *kiln.Device) algo.Matrix[T] {
	data, err := kiln.Alloc[T](dev, side*side)
	if err != nil {
		log.Fatal(err)
	}
	return algo.RowMajor(data, side, side)
}

func product[T algo.Real](dev *kiln.Device) func() error {
	c, a := square[T](dev), square[T](dev)
	return func() error { return algo.MatMul(dev, c, a, a) }
}

// jobs allocate their buffers, and return the launch.
var jobs = map[string]func(*kiln.Device) func() error{
	"blur": func(dev *kiln.Device) func() error {
		dst, src := square[float32](dev).Data, square[float32](dev).Data
		return func() error { return LaunchBlur(dev, gpu.XY{X: side, Y: side}, side, side, dst, src) }
	},
	"product16": product[gpu.Float16],
	"product32": product[float32],
}

// A model is a device that has kernels compiled as a GPU would, and runs nothing.
type model struct {
	driver.Driver
	target abi.Target
}

type modelDevice struct {
	driver.Device
	target abi.Target
}

type idleQueue struct{ driver.Queue }

func (m model) Open(int) (driver.Device, error) {
	device, err := m.Driver.Open(0)
	return modelDevice{device, m.target}, err
}

func (d modelDevice) Info() driver.Info {
	info := d.Device.Info()
	info.Features, info.MaxSharedBytes = d.target.Features, d.target.SharedBytes
	return info
}

func (d modelDevice) Load(k *driver.Kernel) (driver.Program, error) {
	_, err := k.Compile(d.target)
	return program{k}, err
}

type program struct{ kernel *driver.Kernel }

func (p program) Kernel() *driver.Kernel { return p.kernel }

func (program) Free() {}

func (d modelDevice) NewQueue() (driver.Queue, error) {
	q, err := d.Device.NewQueue()
	return idleQueue{q}, err
}

func (idleQueue) Launch(*driver.Launch) error { return nil }

// A launch is the first only once in a process, so the benchmark starts itself again with this set to "target job".
const childVariable = "FIRST_LAUNCH"

func TestMain(m *testing.M) {
	target, job, isChild := strings.Cut(os.Getenv(childVariable), " ")
	if !isChild {
		os.Exit(m.Run())
	}
	best := slices.IndexFunc(models.Devices, func(d abi.Target) bool { return d.Name == target })
	host.Register("model", model{cpu.Driver, models.Devices[best]})
	dev, err := kiln.OpenDevice("model")
	if err != nil {
		log.Fatal(err)
	}
	launch := jobs[job](dev)
	start := time.Now()
	if err := launch(); err != nil {
		log.Fatal(err)
	}
	fmt.Print(time.Since(start))
}

func timeChild(b *testing.B, work, cache string) time.Duration {
	child := exec.Command(os.Args[0])
	child.Env = append(child.Environ(), childVariable+"="+work, "KILN_CACHE="+cache)
	out, err := child.CombinedOutput()
	elapsed, errParse := time.ParseDuration(string(out))
	if err != nil || errParse != nil {
		b.Fatalf("%v: %s", err, out)
	}
	return elapsed
}

// BenchmarkFirstLaunch reports medians.
func BenchmarkFirstLaunch(b *testing.B) {
	for _, job := range slices.Sorted(maps.Keys(jobs)) {
		for _, target := range models.Targets {
			b.Run(job+"/"+target, func(b *testing.B) {
				var compiled, cached []time.Duration
				for b.Loop() {
					cache := b.TempDir()
					compiled = append(compiled, timeChild(b, target+" "+job, cache))
					cached = append(cached, timeChild(b, target+" "+job, cache))
				}
				for unit, times := range map[string][]time.Duration{"ms-compiled": compiled, "ms-cached": cached} {
					slices.Sort(times)
					b.ReportMetric(times[len(times)/2].Seconds()*1e3, unit)
				}
				b.ReportMetric(0, "ns/op")
			})
		}
	}
}
