package main

import (
	"bytes"
	"errors"
	"flag"

	"github.com/gokiln/kiln/internal/abi"
	"github.com/gokiln/kiln/internal/backend/target"
	"github.com/gokiln/kiln/spirv"
)

func init() { registerTarget(abi.TargetSPIRV, setupSPIRV) }

func setupSPIRV(flags *flag.FlagSet) func(*buildJob) ([]buildOutput, error) {
	var opts spirv.Options
	flags.Func("abi", "the `convention` for buffers: address (the default) or descriptor", func(name string) error {
		var known bool
		if opts.ABI, known = map[string]spirv.ABI{"address": spirv.Address, "descriptor": spirv.Descriptor}[name]; !known {
			return errors.New("the conventions are address and descriptor")
		}
		return nil
	})
	flags.Func("features", "a comma-separated `list` of what the device has: float16, bfloat16, float8,\n"+
		"fma, dot4, atomic-float32-add, atomic-float64-add, denormals", func(list string) error {
		features, err := spirv.ParseFeatures(list)
		opts.Features = append(opts.Features, features...)
		return err
	})
	flags.BoolVar(&opts.Lines, "g", false, "include line information")
	flags.BoolVar(&opts.NoFloatControls, "no-float-controls", false, "do not require the device to keep NaN, infinities and signed zero")
	return func(job *buildJob) ([]buildOutput, error) {
		return job.eachKernel(func(k buildKernel) ([]buildOutput, error) {
			m, err := spirv.Compile(k.Kernel, opts)
			if err != nil {
				return nil, err
			}
			code := m.Bytes()
			var text bytes.Buffer
			if job.text {
				err = spirv.Disassemble(&text, code, spirv.DisassembleOptions{})
			}
			outputs := []buildOutput{{k.file + ".spv", code, text.Bytes()}, {name: k.file + ".json", data: m.JSON}}
			return outputs, errors.Join(err, target.Dump(k.Name, abi.TargetSPIRV, code))
		})
	}
}
