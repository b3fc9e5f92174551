package main

import (
	"bytes"
	"cmp"
	"errors"
	"flag"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/gokiln/kiln/llvm/bitcode"
	"github.com/gokiln/kiln/metal"
	"github.com/gokiln/kiln/metallib"
)

func init() { registerTarget("metal", setupMetal) }

func setupMetal(flags *flag.FlagSet) func(*buildJob) ([]buildOutput, error) {
	var opts metal.Options
	flags.Func("macos", "the oldest `release` that loads the library: 12 to 15, 26 or 27, or in full, such as 12.1 (default 15)", func(text string) (err error) {
		opts.MacOS, err = metal.ParseMacOS(text)
		return err
	})
	flags.BoolVar(&opts.ArgumentBuffers, "argument-buffers", false, "describe a struct of LLVM IR that holds pointers as an argument buffer")
	native := flags.Bool("native", false, "on a Mac, also have Metal compile each kernel, and write the GPU's machine code")
	return func(job *buildJob) ([]buildOutput, error) {
		outputs, err := buildMetal(job, opts)
		if err != nil || !*native {
			return outputs, err
		}
		compiled, err := nativeOutputs(inputStem(job), outputs[0].data)
		return append(outputs, compiled...), err
	}
}

func buildMetal(job *buildJob, opts metal.Options) ([]buildOutput, error) {
	if job.kernel != "" {
		opts.Kernels = []string{job.kernel}
	}
	b, err := metal.NewBuilder(opts)
	if err != nil {
		return nil, err
	}
	if in := job.file; in != nil && !isKilnIR(in.data) {
		err = addLLVM(b, in)
	} else {
		_, err = job.eachKernel(func(k buildKernel) ([]buildOutput, error) {
			named := *k.Kernel
			named.Name = k.file // which tells the instances of a generic kernel apart
			return nil, b.AddKernel(&named)
		})
	}
	if err != nil {
		return nil, err
	}
	return metalOutputs(job, b)
}

func addLLVM(b *metal.Builder, in *input) error {
	if !bitcode.Is(in.data) && (isMetalFile(in.data) || !looksLikeText(in.data)) {
		return fmt.Errorf("%s: is not LLVM IR, Kiln IR or a Go package", in.name)
	}
	modules, err := in.llvmModules()
	for _, m := range modules {
		err = errors.Join(err, b.AddModule(m))
	}
	return err
}

func metalOutputs(job *buildJob, b *metal.Builder) ([]buildOutput, error) {
	stem := inputStem(job)
	code := buildOutput{name: stem + ".metallib"}
	library, err := b.Library(code.name)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", job.path, err)
	}
	if code.data = library.Bytes; job.text {
		var text bytes.Buffer
		written, err := metallib.Parse(library.Bytes)
		if err != nil {
			return nil, err
		}
		if err := metal.Disassemble(&text, code.name, written); err != nil {
			return nil, err
		}
		code.text = text.Bytes()
	}
	return []buildOutput{code, {name: stem + ".json", data: library.JSON}}, nil
}

// inputStem returns the name of the input file without its suffix, or that of the package's folder.
func inputStem(job *buildJob) string {
	if job.path == "-" {
		return "stdin"
	}
	path := strings.TrimSuffix(job.path, "...")
	if absolute, err := filepath.Abs(path); err == nil {
		path = absolute
	}
	name := strings.Trim(filepath.Base(path), `/\`)
	if job.file != nil || filepath.Ext(name) == ".go" {
		name = strings.TrimSuffix(name, filepath.Ext(name))
	}
	return cmp.Or(name, "kernels")
}
