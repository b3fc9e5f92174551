package tiles_test

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"testing"

	"github.com/gokiln/kiln"
	"github.com/gokiln/kiln/internal/abi"
	"github.com/gokiln/kiln/internal/backend/ptx"
	"github.com/gokiln/kiln/internal/compiler/tiles"
	"github.com/gokiln/kiln/internal/test/judge"
	"github.com/gokiln/kiln/internal/test/kerneltest"
	"github.com/gokiln/kiln/internal/test/kerneltest/trial"
	"github.com/gokiln/kiln/internal/test/lesser"
	"github.com/gokiln/kiln/internal/test/metalrun"
	"github.com/gokiln/kiln/internal/test/models"
	"github.com/gokiln/kiln/ir"
	"github.com/gokiln/kiln/jit"
)

var (
	firstSeed = flag.Int("seed", 0, "of the first random tile kernel")
	programs  = flag.Int("programs", 0, "how many random tile kernels to try, in place of each test's own few")
)

// eachProgram gives test the random kernels, each with its result worked out.
func eachProgram(t *testing.T, few int, test func(*testing.T, *program, *ir.Kernel)) {
	eachProgramThat(t, few, func(*ir.Kernel) bool { return true }, test)
}

// eachProgramThat passes over the seeds whose kernels are not wanted.
func eachProgramThat(t *testing.T, few int, wanted func(*ir.Kernel) bool, test func(*testing.T, *program, *ir.Kernel)) {
	for seed, left := *firstSeed, cmp.Or(*programs, few); left > 0; seed++ {
		p := newProgram(seed)
		k := must(p.Finish())
		if !wanted(k) {
			continue
		}
		left--
		for _, step := range p.steps {
			step()
		}
		if !p.inexact {
			t.Run(fmt.Sprint(seed), func(t *testing.T) { test(t, p, k) })
		}
	}
}

// hasProducer reports whether Hopper gives the kernel's walks to the copy engine, as it does for few random ones.
func hasProducer(k *ir.Kernel) bool {
	return tiles.Unit{Kind: tiles.WarpGroup, Shared: 224 << 10, Role: tiles.Consumer}.Suits(k) && must(ptx.ForDevice(k, models.Devices[0])).Roles != nil
}

func (p *program) compare(t *testing.T, got []byte) {
	for i, want := range p.out.bytes {
		if got[i] != want {
			t.Errorf("byte %d is %#x, want %#x", i, got[i], want)
			return
		}
	}
}

func (p *program) needRoom(t *testing.T, k *ir.Kernel, shared int) {
	const margin = 4 << 10 // a matrix unit pads its factors more
	if int(tiles.SharedBytes(k, tiles.Unit{}))+len(p.shared.bytes)+margin > shared {
		t.Skip("the tiles do not fit")
	}
}

func (p *program) launch() *trial.Launch {
	out, in := len(p.out.bytes), len(p.in.bytes)
	return &trial.Launch{Extent: [3]int{1, 1, 1}, Memory: append(make([]byte, out), p.in.bytes...), Args: []trial.Arg{
		{Buffer: true, Len: out, Stride: 1}, {Buffer: true, Offset: out, Len: in, Stride: 1}, {Value: make([]byte, 8), Align: 8},
	}}
}

func (p *program) compareOutcome(t *testing.T, got *trial.Outcome, err error) {
	if err != nil {
		t.Fatal(err)
	} else if got.Fault != nil {
		t.Fatal(got.Fault)
	}
	p.compare(t, got.Memory)
}

func TestRandomKernelsOnDevices(t *testing.T) {
	lesser.List(t)
	for _, info := range kiln.Devices() {
		t.Run(info.Name, func(t *testing.T) {
			if info.Software && *programs == 0 {
				t.Skip("its compiler is slow; -programs asks for it")
			}
			dev := must(kiln.OpenDevice(info.Name))
			defer dev.Close()
			eachProgram(t, 12, func(t *testing.T, p *program, k *ir.Kernel) {
				if info.Driver != "cpu" {
					p.needRoom(t, k, info.MaxSharedBytes)
				}
				p.runOn(t, dev, k)
			})
		})
	}
}

func (p *program) runOn(t *testing.T, dev *kiln.Device, k *ir.Kernel) {
	out := must(kiln.Alloc[byte](dev, len(p.out.bytes)))
	err := must(jit.Compile(k)).Launch(dev, []int{1}, out, must(kiln.Upload(dev, p.in.bytes)), 0)
	if err := errors.Join(err, dev.Sync(t.Context())); err != nil {
		t.Fatal(err)
	}
	p.compare(t, must(out.Download()))
}

func TestRandomKernelsWithProducers(t *testing.T) {
	devices := kiln.Devices()
	i := slices.IndexFunc(devices, func(d kiln.DeviceInfo) bool { return slices.Contains(d.Features, abi.FeatureWGMMA) })
	if i < 0 {
		t.Skip("there is no Hopper card")
	}
	dev := must(kiln.OpenDevice(devices[i].Name))
	defer dev.Close()
	eachProgramThat(t, 12, hasProducer, func(t *testing.T, p *program, k *ir.Kernel) { p.runOn(t, dev, k) })
}

func TestJudgesAcceptRandomKernels(t *testing.T) {
	architecture := regexp.MustCompile(`\.target (\w+)`)
	accept := func(t *testing.T, _ *program, k *ir.Kernel) {
		for _, name := range []string{abi.TargetPTX, abi.TargetSPIRV} {
			for _, p := range must(models.Programs(k, name)) {
				path := filepath.Join(t.TempDir(), "code")
				call := []string{"spirv-val", "--target-env", "vulkan1.3", path}
				if name == abi.TargetPTX {
					call = []string{"ptxas", "-O0", "-arch=" + string(architecture.FindSubmatch(p.Code)[1]), "-o", path + ".cubin", path}
				}
				if err := os.WriteFile(path, p.Code, 0o666); err != nil {
					t.Fatal(err)
				}
				if out, err := exec.Command(judge.Tool(t, call[0]), call[1:]...).CombinedOutput(); err != nil {
					t.Errorf("for %v: %v\n%s", p.Requires, err, out)
				}
			}
		}
	}
	eachProgram(t, 2, accept)
	eachProgramThat(t, 1, hasProducer, accept)
}

func TestRandomKernelsOnMetal(t *testing.T) {
	if err := metalrun.Available(); err != nil {
		judge.Missing(t, err.Error())
	}
	var apple kerneltest.Metal
	defer apple.Close()
	eachProgram(t, 4, func(t *testing.T, p *program, k *ir.Kernel) {
		p.needRoom(t, k, 32<<10)
		got, err := apple.Executor().Run(k, p.launch())
		p.compareOutcome(t, got, err)
	})
}
