package main

import (
	"errors"
	"fmt"
	"go/build"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/gokiln/kiln/internal/abi/variables"
	"github.com/gokiln/kiln/internal/frontend"
	"github.com/gokiln/kiln/ir"
)

// A buildKernel is one kernel to compile.
type buildKernel struct {
	*ir.Kernel
	file  string            // what its files are called, without a suffix
	place func(error) error // ties a later stage's error to the input
	uses  variables.Uses
}

// open reads the input if it is a file. Anything else is left for the go command to find.
func (job *buildJob) open() (err error) {
	info, statErr := os.Stat(job.path)
	switch {
	case job.path == "-", statErr == nil && !info.IsDir():
		if job.file, err = loadInput(job.path); err == nil && filepath.Ext(job.path) == ".go" && !isKilnIR(job.file.data) {
			job.file = nil
		}
	case statErr == nil && !filepath.IsAbs(job.path) && !build.IsLocalImport(job.path):
		job.path = "./" + job.path
	case statErr != nil && len(filepath.Ext(job.path)) > 1:
		_, err = loadInput(job.path) // meant as a file, so say what is wrong with it
	}
	return err
}

// eachKernel compiles the kernels that the job asks for, and reports all that are refused.
func (job *buildJob) eachKernel(compile func(k buildKernel) ([]buildOutput, error)) ([]buildOutput, error) {
	kernels, err := job.kernels()
	if err != nil {
		return nil, err
	}
	var outputs []buildOutput
	var errs []error
	for _, k := range kernels {
		files, err := compile(k)
		if err != nil {
			errs = append(errs, k.place(err))
		}
		outputs = append(outputs, files...)
	}
	return outputs, joinDistinct(errs)
}

// joinDistinct drops repeats, which the instances of one generic kernel give.
func joinDistinct(errs []error) error {
	seen := map[string]bool{}
	return errors.Join(slices.DeleteFunc(errs, func(err error) bool {
		repeated := seen[err.Error()]
		seen[err.Error()] = true
		return repeated
	})...)
}

// kernels returns those that the job asks for, which are at least one.
func (job *buildJob) kernels() ([]buildKernel, error) {
	load, name := job.goKernels, job.path
	if job.file != nil {
		load, name = job.irKernels, job.file.name
	}
	kernels, others, err := load()
	switch {
	case err != nil || len(kernels) > 0:
		return kernels, err
	case job.kernel != "" && len(others) > 0:
		return nil, fmt.Errorf("%s: no kernel is called %q: there are %s", name, job.kernel, strings.Join(others, ", "))
	}
	return nil, fmt.Errorf("%s: has no kernels", name)
}

func (job *buildJob) irKernels() (kernels []buildKernel, others []string, err error) {
	in := job.file
	if !isKilnIR(in.data) {
		return nil, nil, fmt.Errorf("%s: is not Kiln IR or a Go package", in.name)
	}
	all, err := ir.Parse(in.name, in.data)
	place := func(err error) error {
		if e, ok := errors.AsType[*ir.Error](err); ok && e.Pos != nil {
			return err
		}
		return fmt.Errorf("%s: %w", in.name, err)
	}
	for _, k := range all {
		if job.kernel == "" || job.kernel == k.Name {
			kernels = append(kernels, buildKernel{k, outputName(k.Name), place, variables.Uses{}})
		} else {
			others = append(others, outputName(k.Name))
		}
	}
	return kernels, others, err
}

// outputName keeps a name from IR text from leading out of the output folder.
func outputName(kernel string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) || r == '-' || r == '.' {
			return r
		}
		return '_'
	}, kernel)
}

// goKernels leaves out the kernels of tests and the instances that calls ask of ondemand kernels,
// unless one is asked for by name.
func (job *buildJob) goKernels() (kernels []buildKernel, others []string, err error) {
	config := frontend.Config{Tags: frontend.SplitTags(job.tags), Running: job.launched}
	collectEarly()
	packages, err := frontend.Load(config, job.path)
	if err != nil {
		return nil, nil, err
	}
	if job.kernel != "" {
		callers, err := frontend.LoadInstances(config, frontend.Leads(packages))
		if err != nil {
			return nil, nil, err
		}
		packages = append(packages, callers...)
	}
	var errs []error
	for _, p := range packages {
		place := func(err error) error { return diagnostics(p.Diagnose(err)) }
		for _, k := range p.Kernels {
			if job.kernel == "" && strings.HasSuffix(k.File, "_test.go") {
				continue
			}
			for _, instance := range k.Instances {
				if job.kernel == "" || job.kernel == k.Func.Name() || job.kernel == instance.Name {
					kernels = append(kernels, buildKernel{instance.IR, instance.Name, place, instance.Uses})
				}
			}
			others = append(others, k.Func.Name())
		}
		if len(p.Errors) > 0 {
			errs = append(errs, diagnostics(p.Errors))
		}
	}
	if job.kernel != "" && len(kernels) > 0 {
		return kernels, nil, nil // a kernel with errors has no instances, so they are another's
	}
	return kernels, others, joinDistinct(errs)
}

func diagnostics(list []*frontend.Diagnostic) error {
	var errs []error
	for _, d := range list {
		errs = append(errs, d)
	}
	return errors.Join(errs...)
}
