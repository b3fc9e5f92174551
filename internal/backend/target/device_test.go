package target_test

import (
	"context"
	"encoding/binary"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/gokiln/kiln/internal/abi"
	"github.com/gokiln/kiln/internal/abi/params"
	writer "github.com/gokiln/kiln/internal/backend/spirv"
	"github.com/gokiln/kiln/internal/runtime/driver"
	"github.com/gokiln/kiln/internal/runtime/driver/cuda"
	"github.com/gokiln/kiln/internal/runtime/driver/vulkan"
	"github.com/gokiln/kiln/internal/test/judge"
	"github.com/gokiln/kiln/internal/test/samples"
	"github.com/gokiln/kiln/ir"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// onDevices runs a test on each device of a driver, and reports whether there was one.
func onDevices(t *testing.T, drv driver.Driver, test func(*testing.T, driver.Device)) bool {
	infos, _ := drv.Devices()
	for i, info := range infos {
		t.Run(info.Model, func(t *testing.T) {
			dev := must(drv.Open(i))
			defer dev.Close()
			test(t, dev)
		})
	}
	return len(infos) > 0
}

// run launches one variant of a sample, and compares the outcome with the interpreter's.
func run(dev driver.Device, s samples.Sample, p *abi.Program) error {
	program, err := dev.Load(&driver.Kernel{Name: s.Kernel.Name, Compile: func(abi.Target) (*abi.Program, error) { return p, nil }})
	if err != nil {
		return err
	}
	l := &driver.Launch{Program: program, Extent: s.Extent, Args: make([]byte, abi.HeaderSize(p.Axes))}
	le, spans := binary.LittleEndian, map[int]driver.Span{}
	for i, param := range s.Kernel.Params {
		size, align := params.Slot(param)
		switch arg := s.Args[i]; {
		case param.Value != nil:
			l.Args = abi.AppendValue(l.Args, le.AppendUint64(nil, arg.Bits)[:size], align)
		case param.Mem.Space == ir.Argument:
			l.Args = abi.AppendValue(l.Args, arg.Bytes, align)
		default:
			spans[i] = driver.Span{Memory: must(dev.Upload(arg.Bytes)), Size: int64(len(arg.Bytes))}
			defer spans[i].Memory.Free()
			l.Args = abi.AppendBuffer(l.Args, spans[i].Memory.Address(), int(spans[i].Size/param.Mem.Stride))
			l.Buffers = append(l.Buffers, driver.Use{Span: spans[i], Writes: true})
		}
	}
	l.Args = abi.EndBlock(l.Args)
	q := must(dev.NewQueue())
	defer q.Close()
	if err := q.Launch(l); err != nil {
		return err
	}
	err = q.Wait(context.Background())
	fault, faulted := errors.AsType[*abi.Fault](err)
	if err != nil && !faulted {
		return err
	}
	buffers := make([][]byte, len(s.Args))
	for i, span := range spans {
		buffers[i] = make([]byte, span.Size)
		if err := q.Read(context.Background(), buffers[i], span); err != nil {
			return err
		}
	}
	return s.Check(dev.Info().Lanes, buffers, fault)
}

func takes(dev driver.Device, p *abi.Program) bool {
	return !slices.ContainsFunc(p.Requires, func(f string) bool { return !slices.Contains(dev.Info().Features, f) })
}

// runSamples runs each variant that the device takes, down to the last that keeps NaN.
func runSamples(name string) func(*testing.T, driver.Device) {
	return func(t *testing.T, dev driver.Device) {
		for _, s := range samples.All() {
			t.Run(s.Kernel.Name, func(t *testing.T) {
				var ran *abi.Program
				for _, p := range compile(t, s.Kernel, name) {
					lost := func(f string) bool { return slices.Contains(ran.Requires, f) && !slices.Contains(p.Requires, f) }
					if takes(dev, p) && (ran == nil || !slices.ContainsFunc(writer.Specials, lost)) {
						if err := run(dev, s, p); err != nil {
							t.Errorf("requiring %v:\n%v", p.Requires, err)
						}
						ran = p
					}
				}
				if ran == nil {
					t.Error("the device takes no variant")
				}
			})
		}
	}
}

func TestSamplesOnVulkan(t *testing.T) {
	if !onDevices(t, vulkan.Driver, runSamples(abi.TargetSPIRV)) {
		judge.Missing(t, "a Vulkan device")
	}
}

func TestSamplesOnCUDA(t *testing.T) {
	if !onDevices(t, cuda.Driver, runSamples(abi.TargetPTX)) {
		t.Skip("there is no CUDA device")
	}
}

// A device that may flush float16 denormals gets no variant with its own float16,
// but the samples have no denormals, so that code can be tried there too.
func TestNativeFloat16(t *testing.T) {
	onDevices(t, vulkan.Driver, func(t *testing.T, dev driver.Device) {
		for _, s := range samples.All() {
			if strings.HasSuffix(s.Kernel.Name, "_f16") && slices.Contains(dev.Info().Features, abi.FeatureFloat16) {
				m := must(writer.Compile(s.Kernel, writer.Options{Features: dev.Info().Features}))
				if err := run(dev, s, m.Program); err != nil || !slices.Contains(m.Program.Requires, abi.FeatureFloat16) {
					t.Errorf("%s, requiring %v:\n%v", s.Kernel.Name, m.Program.Requires, err)
				}
			}
		}
	})
}
