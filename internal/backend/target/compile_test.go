//go:build unix

package target_test

import (
	"path"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/gokiln/kiln/internal/abi"
	"github.com/gokiln/kiln/internal/backend/spirv"
	"github.com/gokiln/kiln/internal/backend/target"
	"github.com/gokiln/kiln/internal/frontend"
	"github.com/gokiln/kiln/internal/test/judge"
)

// BenchmarkCompile times what a first launch waits for, from the front end's IR to a driver's input,
// for the kernels of the examples, of the benchmark, and of algo.MatMul. Its cpu-ms/op includes the collector's time.
func BenchmarkCompile(b *testing.B) {
	b.Setenv("KILN_VERIFY", "0")
	packages, err := frontend.Load(frontend.Config{Dir: judge.ModuleRoot()}, "./examples/...", "./bench", "./algo")
	if err != nil {
		b.Fatal(err)
	}
	vulkan := []string{
		abi.FeatureFloat64, abi.FeatureBFloat16, abi.FeatureMatrixExtended, abi.FeatureInt8, abi.FeatureInt16, abi.FeatureInt64,
		abi.FeatureStorage8, abi.FeatureStorage16, abi.FeatureDeviceAddress, abi.FeatureMemoryModel, abi.FeatureSubgroups,
		abi.MatrixFeature("f16", 16, 16, 32), abi.MatrixFeature("bf16", 16, 16, 32), abi.MatrixFeature("i8", 16, 32, 32),
	}
	hopper := []abi.Target{
		{Name: abi.TargetPTX, Features: []string{abi.FeatureMMA, abi.FeatureWGMMA}, SharedBytes: 227 << 10},
		{Name: abi.TargetSPIRV, Features: slices.Concat(vulkan, spirv.Float16, spirv.Specials), SharedBytes: 48 << 10},
	}
	for _, p := range packages {
		for _, kernel := range p.Kernels {
			if p.Name == "algo" && !strings.HasPrefix(kernel.Func.Name(), "multiply") {
				continue
			}
			for _, instance := range kernel.Instances {
				for _, device := range hopper {
					b.Run(path.Base(p.Path)+"."+instance.Name+"/"+device.Name, func(b *testing.B) {
						b.ReportAllocs()
						start := processorTime(b)
						for b.Loop() {
							if _, err := target.Compile(instance.IR, device); err != nil {
								b.Fatal(err)
							}
						}
						b.ReportMetric((processorTime(b)-start).Seconds()*1e3/float64(b.N), "cpu-ms/op")
					})
				}
			}
		}
	}
}

func processorTime(b *testing.B) time.Duration {
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		b.Fatal(err)
	}
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
